//! One sheet as a grid with its addresses.

use calamine::{Data, ExcelDateTime, Range};

use super::annotations::{Annotations, letters, span};
use crate::Document;
use crate::table::{Excerpt, Layout, Origin, SAMPLE_ROWS, Scan, Summary};

pub(super) struct Sheet {
    title: String,
    annotations: Annotations,
    header: Vec<String>,
    excerpt: Excerpt,
    summary: Option<Summary>,
    shows_formats: bool,
}

impl Sheet {
    /// `call` opens the pandas call. Rows are kept as long as they fit in `room`.
    pub(super) fn new(
        title: &str,
        call: &str,
        values: &Range<Data>,
        annotations: Annotations,
        room: usize,
    ) -> Self {
        let ((top, left), end) = values.start().zip(values.end()).unwrap_or_default();
        let columns = (left..).take(values.width()).map(letters);
        let header: Vec<_> = std::iter::once(String::new()).chain(columns).collect();
        let mut excerpt = Excerpt::new(room, header.len());

        // pandas counts from A1, and reads an error as a missing value.
        let as_loaded = |row: &[Data]| -> Vec<String> {
            let cell =
                |cell: &Data| if let Data::Error(_) = cell { "#N/A".into() } else { raw(cell) };
            (0..left).map(|_| String::new()).chain(row.iter().map(cell)).collect()
        };
        let sample: Vec<_> = values.rows().take(SAMPLE_ROWS).map(as_loaded).collect();
        let mut layout = Layout::of(&sample);
        layout.start += top as usize;
        let mut scan = Scan::new(layout, Origin::Sheet);
        (0..top).for_each(|_| _ = scan.push(&[]));

        let mut shows_formats = false;
        for (row, index) in values.rows().zip(top..) {
            scan.push(&as_loaded(row).iter().map(String::as_str).collect::<Vec<_>>());
            let cell = |(cell, column): (&Data, u32)| match (
                raw(cell),
                annotations.shown.get(&(index, column)),
            ) {
                (raw, Some(shown)) if is_number(cell) && !["", &raw].contains(&shown.trim()) => {
                    shows_formats = true;
                    format!("{raw} [{}]", shown.trim())
                }
                (raw, _) => raw,
            };
            if row.iter().any(|cell| *cell != Data::Empty) {
                let number = std::iter::once((u64::from(index) + 1).to_string());
                excerpt.push(&number.chain(row.iter().zip(left..).map(cell)).collect::<Vec<_>>());
            }
        }
        let summary = (!scan.is_empty()).then(|| scan.finish(call));
        let extent = summary.as_ref().map_or("no values".to_owned(), |_| span(((top, left), end)));
        Self {
            title: format!("## Sheet {title}, {extent}\n"),
            annotations,
            header,
            excerpt,
            summary,
            shows_formats,
        }
    }

    /// All of the sheet if that takes at most `room` bytes, or else a part in about `aim`.
    pub(super) fn present(&self, (room, aim): (usize, usize)) -> Document {
        let (mut lists, mut is_whole) = (self.lists(usize::MAX), true);
        if lists.len() > room / 3 * 2 {
            (lists, is_whole) = (self.lists(aim / 3), false);
        }
        let left = |bytes: usize| match bytes {
            usize::MAX => bytes,
            _ => bytes.saturating_sub(self.title.len() + lists.len()),
        };
        let grid = |summary: &Summary| {
            summary.present(&self.excerpt, Some(&self.header), (left(room), left(aim)))
        };
        let grid = self.summary.as_ref().map_or(Document::new(String::new()), grid);
        let markdown = format!("{}{}{lists}", self.title, grid.markdown);
        Document { markdown, complete: grid.complete && is_whole, ..grid }
    }

    /// The annotations, a line for each kind, in about `bytes`.
    fn lists(&self, bytes: usize) -> String {
        let lists = self.annotations.lists();
        let mut out = String::from(if self.shows_formats {
            "\nBrackets show a number as displayed."
        } else {
            ""
        });
        for (title, items) in &lists {
            let mut used = 0;
            let fits = |item: &&String| {
                used += item.len() + 2;
                used <= bytes / lists.len()
            };
            let shown: Vec<_> = items.iter().take_while(fits).map(String::as_str).collect();
            out += &format!("\n{title}: {}", shown.join("; "));
            if shown.len() < items.len() {
                out += &format!(" … {} more", items.len() - shown.len());
            }
        }
        if out.is_empty() { out } else { out + "\n" }
    }
}

fn is_number(cell: &Data) -> bool {
    matches!(cell, Data::Float(_) | Data::Int(_))
}

fn raw(cell: &Data) -> String {
    match cell {
        Data::Bool(true) => "TRUE".to_owned(),
        Data::Bool(false) => "FALSE".to_owned(),
        Data::DateTime(moment) => date_or_time(moment),
        other => other.to_string(),
    }
}

fn date_or_time(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        let seconds = (days.abs() * 86_400.0).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    // The year 9999 is a sheet's last.
    if !(..3e6).contains(&days) {
        return days.to_string();
    }
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    let time = format!(" {hour:02}:{minute:02}:{second:02}");
    format!("{year}-{month:02}-{day:02}{}", if time == " 00:00:00" { "" } else { &time })
}
