//! Internal to Sleuth: PDF bytes to pages of Markdown.
//!
//! `content` records what a page draws, `text` makes words and lines of its glyphs, `table` finds
//! the tables, and `layout` puts all in reading order. Lengths are in points, and `y` grows
//! downwards. An em is the size of the font in question.

mod block;

mod content;
mod file;
mod index;
mod layout;
mod page;
mod prose;
mod reading_order;
mod rules;
mod table;
mod text;
mod turned;

pub use file::{Bitmap, OpenError, Pdf};
pub use hayro::kurbo::Rect;
pub use page::{Page, PageReader, TextOrigin};
