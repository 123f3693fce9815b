//! The parts of a page, and their Markdown.

use crate::text::direction;

pub(crate) enum Block {
    Heading(String),
    /// With the baseline of its last line.
    Paragraph(String, f64),
    Table(Table),
    /// What the reader says of the page.
    Note(String),
}

#[derive(Clone, Default)]
pub(crate) struct Table {
    /// The first is the header. All are as long as `columns`.
    pub rows: Vec<Vec<String>>,
    /// Where each column starts and ends, from the left.
    pub columns: Vec<(f64, f64)>,
}

impl Block {
    pub(crate) fn markdown(&self) -> String {
        match self {
            Self::Heading(text) => format!("### {text}"),
            // The page's own words must not pass for the heading that starts a page.
            Self::Paragraph(text, _) => text.replace("## Page", "\\#\\# Page"),
            Self::Table(table) => table.markdown(),
            Self::Note(text) => format!("[{text}]"),
        }
    }
}

impl Table {
    fn markdown(&self) -> String {
        let is_reversed =
            direction::is_right_to_left(self.rows.iter().flatten().map(String::as_str));
        let line = |row: &Vec<String>| {
            let cell = |text: &String| match text.as_str() {
                "" => "| ".to_owned(),
                text => format!("| {} ", text.replace('|', "\\|").replace('\n', "<br>")),
            };
            let cells: String = if is_reversed {
                row.iter().rev().map(cell).collect()
            } else {
                row.iter().map(cell).collect()
            };
            cells + "|"
        };
        let mut lines: Vec<_> = self.rows.iter().map(line).collect();
        lines.insert(lines.len().min(1), "|---".repeat(self.columns.len()) + "|");
        lines.join("\n")
    }
}
