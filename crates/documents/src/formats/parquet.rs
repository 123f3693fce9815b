//! Parquet.

use std::fs::File;

use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use parquet::schema::types::Type;
use serde_json::Value;
use sleuth_agent::{Problem, text};

use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::table::{duckdb, literal, typed};
use crate::{Column, Document, Table, panics};

const MAX_ROWS: usize = 200_000;
const MAX_BYTES: usize = 200_000_000;

pub(super) const FORMAT: Format = Format {
    name: "parquet",
    labels: &["parquet"],
    is_text: false,
    recognise: |input| {
        Match::sure_if(input.detected_type() == Some("application/vnd.apache.parquet"))
    },
    read,
};

/// Each row as a JSON object. This blocks, and parses in the calling process.
pub fn parquet_rows(file: File) -> Result<Vec<Value>, Problem> {
    let invalid = |error| Problem::caused("the Parquet file cannot be read", &error);
    panics::catch("the Parquet file", || {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for row in
            SerializedFileReader::new(file).map_err(invalid)?.get_row_iter(None).map_err(invalid)?
        {
            let row = row.map_err(invalid)?.to_json_value();
            bytes += row.to_string().len();
            if rows.len() == MAX_ROWS || bytes > MAX_BYTES {
                let most = text::size(MAX_BYTES as u64);
                let message = format!("the Parquet file holds more than {MAX_ROWS} rows or {most}");
                return Err(Problem::new(message).hint("split it into smaller files"));
            }
            rows.push(row);
        }
        Ok(rows)
    })
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    let corrupt = |error: ParquetError| input.corrupt("Parquet file", error);
    let file = SerializedFileReader::new(input.open()?).map_err(corrupt)?;
    let about = file.metadata().file_metadata();
    let column = |field: &Type| Column {
        name: field.name().to_owned(),
        kind: kind(field).to_owned(),
        ..Column::default()
    };
    let rows = about.num_rows().try_into().unwrap_or(0_u64);
    let cells = rows.saturating_mul(about.schema_descr().num_columns() as u64);
    let sizes =
        file.metadata().row_groups().iter().map(|group| group.total_byte_size().unsigned_abs());
    let is_large =
        duckdb::is_needed(cells, sizes.fold(0, u64::saturating_add), &input.context.limits);
    let pandas = || format!("pd.read_parquet({})", literal(input.name));
    let table = Table {
        warnings: Vec::new(),
        load: if is_large { duckdb::parquet(input.name) } else { pandas() },
        columns: about.schema().get_fields().iter().map(|field| column(field)).collect(),
        rows,
    };
    let cells = |row: Row| row.get_column_iter().map(|(_, field)| cell(field)).collect();
    // The row reader panics on some damaged pages, and on types that it does not know.
    let mut document = panics::catch(input.name, || {
        let rows = file.get_row_iter(None).map_err(corrupt);
        let rows = rows.map(|rows| rows.map(|row| row.map(cells).map_err(corrupt)));
        Ok(rows.and_then(|rows| typed::present(table, rows, input.share(1))))
    })
    .unwrap_or_else(|_| Err(input.corrupt("Parquet file", "its rows cannot be decoded")))?;
    if is_large {
        document.markdown.insert_str(0, &format!("{}.\n", duckdb::NOTE));
    }
    Ok(document)
}

fn kind(field: &Type) -> &'static str {
    if field.is_group() {
        return "nested";
    }
    let about = field.get_basic_info();
    match (about.logical_type_ref(), about.converted_type(), field.get_physical_type()) {
        (Some(LogicalType::Timestamp { .. }), ..) | (_, ConvertedType::DATE, _) => "date",
        (_, ConvertedType::DECIMAL, _) | (.., Physical::FLOAT | Physical::DOUBLE) => "number",
        (.., Physical::INT96) => "date",
        (.., Physical::BOOLEAN) => "boolean",
        (.., Physical::INT32 | Physical::INT64) => "integer",
        _ => "text",
    }
}

fn cell(field: &Field) -> String {
    match field {
        Field::Null => String::new(),
        Field::Float(number) => number.to_string(),
        Field::Double(number) => number.to_string(),
        Field::Bytes(bytes) => format!("[{} of bytes]", text::size(bytes.len() as u64)),
        other => match other.to_json_value() {
            Value::String(text) => text,
            value => value.to_string(),
        },
    }
}
