//! Scripts that are written from right to left.

use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};

/// Whether more of the letters are read from the right than from the left.
pub(crate) fn is_right_to_left<'a>(texts: impl IntoIterator<Item = &'a str>) -> bool {
    let vote = |letter: char| match letter {
        _ if runs_leftwards(letter) => 1,
        _ if letter.is_alphabetic() => -1,
        _ => 0,
    };
    texts.into_iter().flat_map(str::chars).map(vote).sum::<i64>() > 0
}

/// Turns text as it is seen into text as it is read, and the reverse.
pub(crate) fn reorder(text: String) -> String {
    if text.is_ascii() || !text.contains(runs_leftwards) {
        return text;
    }
    let level = if is_right_to_left([&*text]) { Level::rtl() } else { Level::ltr() };
    ParagraphBidiInfo::new(&text, Some(level)).reorder_line(0..text.len()).into_owned()
}

/// As `reorder`. Files differ on whether a mirrored bracket is named by its shape or its role, so
/// brackets that close before they open are swapped.
pub(crate) fn as_read(seen: String) -> String {
    if seen.is_ascii() || !seen.contains(runs_leftwards) {
        return seen;
    }
    let mut text = reorder(seen);
    for (open, close) in [('(', ')'), ('[', ']')] {
        if text.find(close).zip(text.find(open)).is_some_and(|(close, open)| close < open) {
            let swap = |letter| {
                if letter == open {
                    close
                } else if letter == close {
                    open
                } else {
                    letter
                }
            };
            text = text.chars().map(swap).collect();
        }
    }
    text
}

fn runs_leftwards(letter: char) -> bool {
    letter >= '\u{590}' && matches!(bidi_class(letter), BidiClass::R | BidiClass::AL)
}
