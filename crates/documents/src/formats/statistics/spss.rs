//! SPSS's `.sav` and `.zsav`.

use ambers::{MissingSpec, SpssMetadata};
use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{DataType, DurationMicrosecondType, Field, Float64Type};
use arrow::util::display::array_value_to_string;
use sleuth_agent::Problem;

use super::dataset::{Dataset, Variable};
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::table::literal;
use crate::{Document, panics};

pub(crate) const FORMAT: Format = Format {
    name: "spss",
    labels: &["sav", "zsav", "application/x-spss-sav"],
    is_text: false,
    recognise: |input| {
        Match::sure_if(input.head.starts_with(b"$FL2") || input.head.starts_with(b"$FL3"))
    },
    read: |input| {
        let unreadable = |_| Err(input.corrupt("SPSS file", "its rows cannot be decoded"));
        panics::catch(input.name, || Ok(read(input))).unwrap_or_else(unreadable)
    },
};

const BATCH_ROWS: usize = 500;

fn read(input: &InputFile) -> Result<Document, Problem> {
    if input.head.get(8..17) == Some(b"ENCRYPTED") {
        return Err(input.encrypted());
    }
    let corrupt = |error| input.corrupt("SPSS file", error);
    let open = || {
        ambers::scan_sav_from_reader(std::io::BufReader::new(input.open()?), BATCH_ROWS)
            .map_err(corrupt)
    };
    let mut scanner = open()?;
    let about = scanner.metadata().clone();
    let rows = match about.number_rows.and_then(|rows| u64::try_from(rows).ok()) {
        Some(rows) => rows,
        None => {
            let mut counter = open()?;
            while counter.next_batch().map_err(corrupt)?.is_some() {}
            counter.rows_read() as u64
        }
    };
    let variables: Vec<_> =
        scanner.schema().fields().iter().map(|field| variable(field, &about)).collect();
    let has_dates = variables.iter().any(|variable| variable.kind == "date");
    let dates = if has_dates { ", dates_as_pandas_datetime=True" } else { "" };
    let title = Some(&about.file_label)
        .filter(|title| !title.is_empty())
        .map(|title| format!("Title: {title}"));
    let weight = about
        .weight_variable
        .as_ref()
        .map(|name| format!("SPSS weights the rows by {name}; the call does not."));
    let dataset = Dataset {
        load: format!("pd.read_spss({}, convert_categoricals=False{dates})", literal(input.name)),
        rows,
        variables,
        notes: title.into_iter().chain(weight).collect(),
    };
    let batches = std::iter::from_fn(|| scanner.next_batch().map_err(corrupt).transpose());
    let rows = batches.flat_map(|batch| -> Box<dyn Iterator<Item = _>> {
        let about = &about;
        match batch {
            Ok(batch) => {
                Box::new((0..batch.num_rows()).map(move |row| Ok(cells(&batch, row, about))))
            }
            Err(problem) => Box::new(std::iter::once(Err(problem))),
        }
    });
    dataset.present(input, rows)
}

fn missing<'a>(name: &str, about: &'a SpssMetadata) -> &'a [MissingSpec] {
    about.variable_missing_values.get(name).map_or(&[], Vec::as_slice)
}

fn variable(field: &Field, about: &SpssMetadata) -> Variable {
    let name = field.name();
    let labels = about.variable_value_labels.get(name).into_iter().flatten();
    let describe = |codes: &MissingSpec| match codes {
        MissingSpec::Value(code) => code.to_string(),
        MissingSpec::StringValue(code) => format!("\"{code}\""),
        MissingSpec::Range { lo, hi } if *lo < -1e300 => format!("up to {hi}"),
        MissingSpec::Range { lo, hi } if *hi > 1e300 => format!("from {lo}"),
        MissingSpec::Range { lo, hi } => format!("{lo} to {hi}"),
    };
    Variable {
        name: name.clone(),
        kind: match field.data_type() {
            DataType::Float64 => "number",
            DataType::Date32 | DataType::Timestamp(..) => "date",
            _ => "text",
        },
        label: about.variable_labels.get(name).cloned().unwrap_or_default(),
        value_labels: labels.map(|(code, label)| (code.to_string(), label.clone())).collect(),
        missing: missing(name, about).iter().map(describe).collect(),
    }
}

fn cells(batch: &RecordBatch, row: usize, about: &SpssMetadata) -> Vec<String> {
    let columns = batch.schema_ref().fields().iter().zip(batch.columns());
    columns.map(|(field, column)| cell(column, row, missing(field.name(), about))).collect()
}

/// A code for no answer is marked, so that it does not pass for a measurement.
fn cell(column: &dyn Array, row: usize, missing: &[MissingSpec]) -> String {
    if column.is_null(row) {
        return String::new();
    }
    let number = column.as_primitive_opt::<Float64Type>().map(|numbers| numbers.value(row));
    let duration = column.as_primitive_opt::<DurationMicrosecondType>().map(|all| all.value(row));
    let text = match (number, duration) {
        (Some(number), _) => number.to_string(),
        (_, Some(microseconds)) => format!("{:#}", jiff::SignedDuration::from_micros(microseconds)),
        _ => array_value_to_string(column, row).unwrap_or_default(),
    };
    let is_missing = missing.iter().any(|codes| match codes {
        MissingSpec::Value(code) => number == Some(*code),
        MissingSpec::Range { lo, hi } => number.is_some_and(|number| (*lo..=*hi).contains(&number)),
        MissingSpec::StringValue(code) => *code == text,
    });
    if is_missing { format!("[missing: {text}]") } else { text }
}
