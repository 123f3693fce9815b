//! The one reader behind `sleuth read`, the `read` tool and evidence gathering.

mod cache;
mod document;
mod duckdb;
mod fetcher;
mod find;
mod masked_folder;
mod media;
mod page_cache;
mod paging;
mod tables;
mod task_page;
mod task_reader;

pub(crate) use document::SavedFile;
pub use document::{LoadedDocument, ReadOptions};
pub use fetcher::{DownloadError, Network};
pub use media::Converters;
pub use page_cache::{PageCache, PageCaches};
pub use task_page::PendingScreenshot;
pub use task_reader::TaskReader;
