//! A sheet's cells as text: as pandas loads them, and as a grid with their addresses.

use std::borrow::Cow;
use std::ops;

use calamine::{Data, ExcelDateTime, Range};

use super::annotations::{Annotations, Position, letters};
use crate::table::Excerpt;

/// A part of a sheet, as it is shown.
pub(super) struct Grid {
    pub header: Vec<String>,
    pub excerpt: Excerpt,
    pub shows_formats: bool,
}

impl Grid {
    /// Rows are kept as long as they fit in `room`.
    pub(super) fn new(
        values: &Range<Data>,
        annotations: &Annotations,
        (rows, columns): (ops::Range<u32>, ops::Range<u32>),
        room: usize,
    ) -> Self {
        let header: Vec<_> =
            std::iter::once(String::new()).chain(columns.clone().map(letters)).collect();
        let mut grid =
            Self { excerpt: Excerpt::new(room, header.len()), header, shows_formats: false };
        let cell = |position| values.get_value(position).unwrap_or(&Data::Empty);
        let has_values =
            |row: &u32| columns.clone().any(|column| !matches!(cell((*row, column)), Data::Empty));
        let rows: Vec<_> = rows.filter(has_values).collect();
        let before_last = rows.len().saturating_sub(Excerpt::LAST_ROWS);
        for (index, row) in rows.into_iter().enumerate() {
            if index < before_last && grid.excerpt.skip_to_end(before_last as u64) {
                continue;
            }
            let mut cells = vec![(u64::from(row) + 1).to_string()];
            cells.extend(
                columns
                    .clone()
                    .map(|column| grid.text(cell((row, column)), (row, column), annotations)),
            );
            grid.excerpt.push(&cells);
        }
        grid
    }

    fn text(&mut self, cell: &Data, position: Position, annotations: &Annotations) -> String {
        if let Some(raised) = annotations.raised.get(&position) {
            return raised.shown.clone();
        }
        let raw = raw(cell);
        match annotations.displayed(position, cell) {
            Some(shown) if !["", &raw].contains(&shown.trim()) => {
                self.shows_formats = true;
                format!("{raw} [{}]", shown.trim())
            }
            _ => raw.into_owned(),
        }
    }
}

/// A row from column A on, as the load call gives it. pandas reads an error as a missing value.
pub(super) fn as_loaded<'a>(
    row: &'a [Data],
    (index, left): Position,
    annotations: &'a Annotations,
) -> Vec<Cow<'a, str>> {
    let text = |(cell, column): (&'a Data, u32)| match cell {
        Data::Error(_) => "#N/A".into(),
        Data::String(text) => {
            annotations.raised.get(&(index, column)).map_or(text, |raised| &raised.value).into()
        }
        _ => raw(cell),
    };
    (0..left).map(|_| "".into()).chain(row.iter().zip(left..).map(text)).collect()
}

fn raw(cell: &Data) -> Cow<'_, str> {
    match cell {
        Data::Empty => "".into(),
        Data::Bool(true) => "TRUE".into(),
        Data::Bool(false) => "FALSE".into(),
        Data::DateTime(moment) => date_or_time(moment).into(),
        other => other.to_string().into(),
    }
}

fn date_or_time(moment: &ExcelDateTime) -> String {
    let clock = |seconds: u64, milliseconds: u64| {
        let fraction = format!(".{milliseconds:03}");
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    };
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        let milliseconds = (days.abs() * 86_400_000.0).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{}", clock(milliseconds / 1000, milliseconds % 1000));
    }
    // The year 9999 is a sheet's last.
    if !(..3e6).contains(&days) {
        return days.to_string();
    }
    let (year, month, day, hour, minute, second, millisecond) = moment.to_ymd_hms_milli();
    let date = format!("{year}-{month:02}-{day:02}");
    match (u64::from(hour) * 3600 + u64::from(minute) * 60 + u64::from(second), millisecond) {
        (0, 0) => date,
        (seconds, _) => format!("{date} {}", clock(seconds, millisecond.into())),
    }
}
