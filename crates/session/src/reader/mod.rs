//! The one reader behind `sleuth read`, the `read` tool and evidence gathering.

mod cache;
mod converters;
mod document;
mod duckdb;
mod fetcher;
mod find;
mod masked_folder;
mod media;
mod page_cache;
mod paging;
mod parse_cache;
pub(crate) mod passages;
mod tables;
mod task_page;
mod task_reader;

pub use converters::Converters;
pub(crate) use document::SavedFile;
pub use document::{LoadedDocument, ReadOptions};
pub use fetcher::{DownloadError, Network};
pub use page_cache::{PageCache, PageCaches};
pub(crate) use parse_cache::CacheEntry;
pub use parse_cache::ParseCache;
pub use task_page::PendingScreenshot;
pub use task_reader::TaskReader;
