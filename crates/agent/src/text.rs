//! Cutting and picking apart text. No function here splits a character.

/// The longest start of `text` within `max_bytes`.
pub fn head(text: &str, max_bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(max_bytes)).0
}

/// The longest end of `text` within `max_bytes`.
pub fn tail(text: &str, max_bytes: usize) -> &str {
    text.split_at(text.ceil_char_boundary(text.len().saturating_sub(max_bytes))).1
}

/// Keeps both ends of a long text and counts the gap.
pub fn clip(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let (start, end) = (head(text, max_bytes - max_bytes / 3), tail(text, max_bytes / 3));
    let gap = text.len() - start.len() - end.len();
    format!("{start}\n[… {gap} bytes left out …]\n{end}")
}

/// One short line, for a table cell, a status line or an error message.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty());
    let mut chars = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// Whether to lay a text out as Markdown. One line is a value, such as `2*3*7`, unless it has bold
/// words or a link.
pub fn is_markdown(text: &str) -> bool {
    text.contains('\n') || text.matches("**").count() > 1 || text.contains("](http")
}

/// A size for people: `950 B`, `1.2 MB`.
pub fn size(bytes: u64) -> String {
    let (unit, name) = match bytes {
        0..1_000 => return format!("{bytes} B"),
        1_000..1_000_000 => (1e3, "kB"),
        1_000_000..1_000_000_000 => (1e6, "MB"),
        _ => (1e9, "GB"),
    };
    let number = format!("{:.1}", bytes as f64 / unit);
    format!("{} {name}", number.trim_end_matches(".0"))
}

/// "1 row", "2 rows".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// US dollars for people: `$1.20`, `$0.0042`, or `unknown`.
pub fn dollars(cost: Option<f64>) -> String {
    match cost {
        None => "unknown".into(),
        Some(cost) if cost > 0.0 && cost < 0.0001 => "under $0.0001".into(),
        Some(cost) if cost > 0.0 && cost < 0.1 => format!("${cost:.4}"),
        Some(cost) => format!("${cost:.2}"),
    }
}

/// A CSV cell that a spreadsheet shows as text, where it would otherwise run it as a formula.
pub fn inert_cell(cell: &str) -> std::borrow::Cow<'_, str> {
    let start = cell.trim_start();
    // Amounts, percentages and telephone numbers start with a sign too, and call nothing.
    let is_signed_formula = start.starts_with(['+', '-'])
        && start.contains(char::is_alphabetic)
        && start.parse::<f64>().is_err();
    if is_signed_formula || (start.starts_with(['=', '@']) && start.len() > 1) {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}

/// A Markdown code block.
#[derive(Debug, PartialEq, Eq)]
pub struct Fence<'a> {
    pub language: &'a str,
    pub body: &'a str,
    pub closed: bool,
}

/// The code blocks of `text`, in order.
pub fn fences(text: &str) -> impl Iterator<Item = Fence<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (language, inside) = rest.split_once("```")?.1.split_once('\n')?;
        let end = inside.split_once("\n```");
        let body = end.map_or(inside, |(body, _)| body);
        let same_line_end = body.trim_end().strip_suffix("```");
        rest = end.map_or("", |(_, after)| after);
        Some(Fence {
            language: language.trim(),
            body: same_line_end.unwrap_or(body),
            closed: end.is_some() || same_line_end.is_some(),
        })
    })
}
