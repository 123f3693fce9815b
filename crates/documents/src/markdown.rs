//! Writing Markdown.

use sleuth_agent::text;
use sleuth_agent::text::count;

/// A table whose first row is its header. Short rows are padded.
pub(crate) fn table<Cell: AsRef<str>>(rows: &[Vec<Cell>]) -> String {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut out = String::new();
    for (index, cells) in rows.iter().enumerate() {
        push_row(&mut out, cells, width);
        if index == 0 {
            push_rule(&mut out, width);
        }
    }
    out
}

/// Adds one row of at least `width` cells. A cell's bars and line breaks cannot end it.
pub(crate) fn push_row(
    out: &mut String,
    cells: impl IntoIterator<Item = impl AsRef<str>>,
    width: usize,
) {
    let mut written = 0;
    for cell in cells {
        out.push_str("| ");
        let cell = cell.as_ref().trim();
        if cell.contains(['|', '\n', '\r']) {
            let cell = cell.replace('|', "\\|").replace("\r\n", "<br>");
            out.push_str(&cell.replace(['\n', '\r'], "<br>"));
        } else {
            out.push_str(cell);
        }
        out.push_str(if cell.is_empty() { "" } else { " " });
        written += 1;
    }
    out.push_str(&"| ".repeat(width.saturating_sub(written)));
    out.push_str("|\n");
}

/// Adds the line under a table's header.
pub(crate) fn push_rule(out: &mut String, width: usize) {
    out.push_str(&"|---".repeat(width));
    out.push_str("|\n");
}

/// A code block that nothing in `body` can close.
pub(crate) fn fence(language: &str, body: &str) -> String {
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let ticks = "`".repeat(longest.max(2) + 1);
    format!("{ticks}{language}\n{}\n{ticks}\n", body.trim_end_matches('\n'))
}

/// Both ends of `markdown` within about `bytes`, cut between lines where it has them.
pub(crate) fn shorten(markdown: &str, bytes: usize) -> String {
    if markdown.len() <= bytes {
        return markdown.to_owned();
    }
    let (start, end) = (text::head(markdown, bytes - bytes / 5), text::tail(markdown, bytes / 5));
    let whole_lines = start.rsplit_once('\n').filter(|(kept, _)| kept.len() > start.len() / 2);
    let start = whole_lines.map_or(start, |(kept, _)| kept);
    let whole_lines = end.split_once('\n').filter(|(_, kept)| kept.len() > end.len() / 2);
    let end = whole_lines.map_or(end, |(_, kept)| kept);
    let gap = text::size((markdown.len() - start.len() - end.len()) as u64);
    let lines = count(markdown.lines().count(), "line");
    format!("{start}\n[… {gap} left out of {lines}; read the file for the rest …]\n{end}")
}
