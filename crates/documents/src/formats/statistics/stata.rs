//! Stata's `.dta`.

use std::fs::File;
use std::io::BufReader;

use dta::stata::dta::dta_error::DtaError;
use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::long_string_table::LongStringTable;
use dta::stata::dta::record_reader::RecordReader;
use dta::stata::dta::value::Value;
use dta::stata::dta::value_label_table::ValueLabelTable;
use dta::stata::dta::variable::Variable as StoredVariable;
use dta::stata::dta::variable_type::VariableType;
use dta::stata::temporal::TemporalKind;
use jiff::civil::{Date, date};
use jiff::{SignedDuration, Span};
use sleuth_agent::Problem;

use super::dataset::{Dataset, Variable};
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::table::literal;
use crate::{Document, decode_text};

pub(crate) const FORMAT: Format = Format {
    name: "stata",
    labels: &["dta", "application/x-stata-dta"],
    is_text: false,
    recognise: |input| match input.head.as_slice() {
        // Before Stata 13 there was no signature, only a version, a byte order and a file type.
        [102..=115, 1 | 2, 1, 0, ..] => Match::Likely,
        head => Match::sure_if(head.starts_with(b"<stata_dta>")),
    },
    read,
};

/// In a set of labels, this stands for `.`, and the numbers after it for `.a` to `.z`.
const FIRST_MISSING: i32 = 2_147_483_621;

fn read(input: &InputFile) -> Result<Document, Problem> {
    let corrupt = |error: DtaError| input.corrupt("Stata file", error);
    // Long texts and labels lie after the rows.
    let (mut texts, mut labels) = (LongStringTable::for_reading(), ValueLabelTable::new());
    let mut after_rows = open(input)?.seek_long_strings().map_err(corrupt)?;
    after_rows.read_remaining_into(&mut texts).map_err(corrupt)?;
    let last = after_rows.seek_value_labels();
    last.and_then(|mut last| last.read_remaining_into(&mut labels)).map_err(corrupt)?;

    let mut records = open(input)?;
    let stored = records.schema().variables().to_vec();
    let title = Some(records.header().dataset_label()).filter(|title| !title.is_empty());
    let dataset = Dataset {
        load: format!("pd.read_stata({}, convert_categoricals=False)", literal(input.name)),
        rows: records.header().observation_count(),
        variables: stored.iter().map(|stored| variable(stored, &labels)).collect(),
        notes: title.map(|title| format!("Title: {title}")).into_iter().collect(),
    };
    let units: Vec<_> = stored.iter().map(time_unit).collect();
    let rows = std::iter::from_fn(|| {
        let record = records.read_record().map_err(corrupt).transpose()?;
        Some(record.map(|record| {
            record
                .values()
                .iter()
                .zip(&units)
                .map(|(value, unit)| cell(value, *unit, &texts))
                .collect()
        }))
    });
    dataset.present(input, rows.take(if stored.is_empty() { 0 } else { usize::MAX }))
}

fn open(input: &InputFile) -> Result<RecordReader<BufReader<File>>, Problem> {
    let header = DtaReader::new().from_file(input.open()?);
    let records = header.read_header().and_then(|schema| schema.read_schema()?.seek_records());
    records.map_err(|error| input.corrupt("Stata file", error))
}

fn time_unit(variable: &StoredVariable) -> Option<TemporalKind> {
    TemporalKind::from_format(variable.format())
}

fn variable(stored: &StoredVariable, labels: &ValueLabelTable) -> Variable {
    let code = |code: i32| match code.checked_sub(FIRST_MISSING) {
        Some(letter @ 1..) => format!(".{}", char::from(b'a' - 1 + letter as u8)),
        _ => code.to_string(),
    };
    let entries = labels.get(stored.value_label_name()).into_iter().flat_map(|set| set.entries());
    Variable {
        name: stored.name().to_owned(),
        kind: match stored.variable_type() {
            VariableType::FixedString(_) | VariableType::LongString => "text",
            _ if time_unit(stored).is_some() => "date",
            VariableType::Float | VariableType::Double => "number",
            VariableType::Byte | VariableType::Int | VariableType::Long => "integer",
        },
        label: stored.label().to_owned(),
        value_labels: entries
            .map(|entry| (code(entry.value()), entry.label().to_owned()))
            .collect(),
        missing: Vec::new(),
    }
}

fn cell(value: &Value, unit: Option<TemporalKind>, texts: &LongStringTable) -> String {
    let number = match value {
        Value::String(text) => return text.to_string(),
        Value::LongStringRef(reference) => {
            let text = texts.get(reference).map(|text| decode_text(text.data()));
            return text.unwrap_or_default().trim_end_matches('\0').to_owned();
        }
        Value::Byte(number) => number.present().map(f64::from),
        Value::Int(number) => number.present().map(f64::from),
        Value::Long(number) => number.present().map(f64::from),
        // Widened as it is, 0.1 would show as 0.10000000149.
        Value::Float(number) => number.present().and_then(|number| number.to_string().parse().ok()),
        Value::Double(number) => number.present(),
    };
    let shown = |number: f64| {
        unit.and_then(|unit| time(number as i64, unit)).unwrap_or_else(|| number.to_string())
    };
    number.map(shown).unwrap_or_default()
}

/// Stata counts from 1960. A period is given by its first day, as pandas loads it.
fn time(count: i64, unit: TemporalKind) -> Option<String> {
    let (start, span) = (date(1960, 1, 1), Span::new());
    let span = match unit {
        TemporalKind::DateTime | TemporalKind::DateTimeLeap => {
            let time = start.at(0, 0, 0, 0).checked_add(SignedDuration::from_millis(count)).ok()?;
            return Some(time.to_string().replace('T', " "));
        }
        TemporalKind::Year => {
            return Some(Date::new(count.try_into().ok()?, 1, 1).ok()?.to_string());
        }
        TemporalKind::Date => span.try_days(count),
        TemporalKind::Week => span.try_years(count.div_euclid(52)),
        TemporalKind::Month => span.try_months(count),
        TemporalKind::Quarter => span.try_months(count.checked_mul(3)?),
        TemporalKind::HalfYear => span.try_months(count.checked_mul(6)?),
        _ => return None,
    };
    let weeks = if unit == TemporalKind::Week { count.rem_euclid(52) } else { 0 };
    Some(
        start.checked_add(span.ok()?).ok()?.checked_add(Span::new().weeks(weeks)).ok()?.to_string(),
    )
}
