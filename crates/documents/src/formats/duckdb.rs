//! DuckDB databases, which only Python opens.

use sleuth_agent::text;

use crate::format::{Format, Match};
use crate::{Document, database};

pub(super) const FORMAT: Format = Format {
    name: "duckdb",
    labels: &[],
    is_text: false,
    recognise: |input| Match::sure_if(!input.is_text() && input.head.get(8..12) == Some(b"DUCK")),
    read: |input| {
        let (size, query) = (text::size(input.size), database::how_to_query(input.name));
        let markdown = format!("DuckDB database, {size}. {query}\n");
        Ok(Document { complete: false, ..Document::new(markdown) })
    },
};
