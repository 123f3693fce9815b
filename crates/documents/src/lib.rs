//! Internal to Sleuth: bytes to Markdown, one file for each format. No network.

mod context;
mod database;
mod decode;
mod document;
mod format;
mod formats;
mod html;
mod input;
mod installed;
mod limits;
mod markdown;
mod media_type;
mod members;
mod ocr;
mod office;
mod outline;
mod package;
mod panics;
mod picture;
mod pixels;
mod program;
mod reader;
mod request;
mod shape;
mod sound;
mod symbol_fonts;
mod table;
mod worker;

pub use database::{
    DATABASE_SHARES, DatabaseColumn, DatabaseTable, ForeignKey, SAMPLE_CELL_CHARS, SAMPLE_ROWS,
    database_preview, describe_database, whole_schema,
};
pub use decode::decode_text;
pub use document::{Column, Document, Link, LinkKind, MediaFile, MediaKind, Options, Table};
pub use formats::parquet::parquet_rows;
pub use input::parts_folder;
pub use limits::Limits;
pub use media_type::media_type;
pub use reader::Reader;
pub use table::literal as python_literal;
pub use worker::run_worker_if_asked;
