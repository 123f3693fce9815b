//! Telling numbers, list markers and scripts apart.

/// A figure as tables print it, or a date or time in digits.
pub(crate) fn is_number(text: &str) -> bool {
    text.contains(char::is_numeric)
        && text
            .chars()
            .all(|c| c.is_numeric() || is_currency(c) || " .,'’%‰()+-−–±<>≤≥*^/:~".contains(c))
}

pub(crate) fn is_year(text: &str) -> bool {
    text.parse().is_ok_and(|year: u16| (1900..2100).contains(&year))
}

pub(crate) fn is_currency(letter: char) -> bool {
    matches!(letter, '$' | '¢'..='¥' | '\u{20a0}'..='\u{20c0}')
}

/// A bullet, or the box or button of a form.
pub(crate) fn is_bullet(text: &str) -> bool {
    matches!(text, "☐" | "☒" | "☑" | "○" | "◉")
        || matches!(text, "•" | "◦" | "▪" | "■" | "●" | "·" | "∙" | "‣" | "►" | "➢" | "\u{fffd}")
}

/// What may start an item of a list: a dash, `3.`, `2.1.`, `(a)`, `iv)` or `[12]`.
pub(crate) fn is_list_marker(text: &str) -> bool {
    let label =
        text.trim_start_matches(['(', '[']).strip_suffix(['.', ')', ']']).unwrap_or_default();
    let is_counter = |label: &str| match label.len() {
        0 | 9.. => false,
        1 => label.contains(char::is_alphanumeric),
        _ => {
            label.split('.').all(|part| part.parse::<u16>().is_ok_and(|n| n < 1000))
                || label.chars().all(|c| "ivx".contains(c))
        }
    };
    matches!(text, "-" | "–" | "—" | "*" | "o") || is_counter(label)
}

/// Chinese and Japanese, which put no spaces between words.
pub(crate) fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{2e80}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff00}'..='\u{ff9f}')
}

/// Adds the next line of a wrapped text. A hyphen stays, since it may be part of the word.
pub(crate) fn append_line(text: &mut String, line: &str) {
    let mut before = text.chars().rev();
    let joint = match (before.next(), before.next(), line.chars().next()) {
        (None, ..) | (.., None) => "",
        (Some('-'), Some(letter), _) if letter.is_alphanumeric() => "",
        (Some(last), _, Some(first)) if is_unspaced(last) && is_unspaced(first) => "",
        // A space would make two numbers look like one with a thousands mark.
        (Some(last), _, Some(first)) if last.is_numeric() && first.is_numeric() => "\n",
        _ => " ",
    };
    *text += joint;
    *text += line;
}
