//! The arguments that tell pandas or DuckDB a file's dialect.

use super::records::Dialect;
use crate::decode::FileEncoding;
use crate::table::{duckdb, literal};

fn character(byte: u8) -> String {
    literal(&char::from(byte).to_string())
}

/// The call without its closing bracket. `has_errors` if some bytes are not in the encoding.
pub(super) fn pandas(
    name: &str,
    dialect: Dialect,
    encoding: &FileEncoding,
    has_errors: bool,
) -> String {
    let separator = match dialect.delimiter {
        b',' => None,
        b' ' => Some(r"sep=r'\s+'".to_owned()),
        other => Some(format!("sep={}", character(other))),
    };
    let quoting = match dialect.quote {
        Some(b'"') => None,
        Some(other) => Some(format!("quotechar={}", character(other))),
        None => Some("quoting=3".to_owned()),
    };
    // pandas would unpack a file with such a name, whatever is in it.
    let looks_packed =
        matches!(&*crate::media_type::extension(name), "gz" | "zip" | "tar" | "bz2" | "xz" | "zst");
    let parts = [
        Some(format!("pd.read_csv({}", literal(name))),
        separator,
        encoding.python_name().map(|codec| format!("encoding='{codec}'")),
        has_errors.then(|| "encoding_errors='replace'".into()),
        looks_packed.then(|| "compression=None".into()),
        quoting,
        dialect.has_escapes.then(|| r"escapechar='\\'".into()),
        (dialect.skips_spaces && dialect.delimiter != b' ').then(|| "skipinitialspace=True".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// `None` for a file that DuckDB would not read as pandas does.
pub(super) fn duckdb(name: &str, dialect: Dialect, encoding: &FileEncoding) -> Option<String> {
    let quote = dialect.quote.map_or("''".to_owned(), character);
    let escape = if dialect.has_escapes { character(b'\\') } else { quote.clone() };
    let (file, separator) = (duckdb::path(name), character(dialect.delimiter));
    (encoding.encoding == encoding_rs::UTF_8 && !dialect.skips_spaces)
        .then(|| format!("{file}, sep={separator}, quotechar={quote}, escapechar={escape}"))
}
