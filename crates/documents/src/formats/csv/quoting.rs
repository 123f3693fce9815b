//! Telling how a file quotes its cells, by which way makes its quotes pair up.

use super::records::Dialect;

/// The likeliest quoting for `sample`. `evenness` says how equal in length a dialect makes its rows.
pub(super) fn choose(sample: &str, usual: Dialect, evenness: impl Fn(Dialect) -> f64) -> Dialect {
    let (good, bad) = count(sample, usual);
    let is_as_even = |other| evenness(other) >= evenness(usual);
    let escaped = Dialect { has_escapes: true, ..usual };
    if sample.contains('\\') {
        let bad_escaped = count(sample, escaped).1;
        let escapes_delimiter = sample.contains(&format!("\\{}", char::from(usual.delimiter)));
        if bad_escaped < bad && is_as_even(escaped)
            || escapes_delimiter && bad_escaped <= bad && evenness(escaped) > evenness(usual)
        {
            return escaped;
        }
    }
    let single = Dialect { quote: Some(b'\''), ..usual };
    let singles = [single, Dialect { has_escapes: true, ..single }];
    let fits = |single: &Dialect| matches!(count(sample, *single), (pairs, 0) if pairs > good && is_as_even(*single));
    let unquoted = Dialect { quote: None, ..usual };
    let is_stray = || bad > 0 && bad >= good && is_as_even(unquoted);
    singles.into_iter().find(fits).or_else(|| is_stray().then_some(unquoted)).unwrap_or(usual)
}

/// How many quoted cells end where their quote closes, and how many do not.
pub(super) fn count(sample: &str, dialect: Dialect) -> (usize, usize) {
    let Some(quote) = dialect.quote.filter(|quote| sample.as_bytes().contains(quote)) else {
        return (0, 0);
    };
    let ends_cell = |byte: u8| byte == dialect.delimiter || matches!(byte, b'\n' | b'\r');
    let (mut good, mut bad, mut at_start) = (0, 0, true);
    let mut bytes = sample.bytes().peekable();
    while let Some(byte) = bytes.next() {
        if !at_start || byte != quote {
            at_start = ends_cell(byte) || at_start && byte == b' ' && dialect.skips_spaces;
            continue;
        }
        let mut is_closed = false;
        while !is_closed && let Some(byte) = bytes.next() {
            if byte == b'\\' && dialect.has_escapes {
                bytes.next();
            }
            is_closed = byte == quote && bytes.next_if_eq(&quote).is_none();
        }
        while dialect.delimiter != b' ' && bytes.next_if_eq(&b' ').is_some() {}
        let is_good = is_closed && bytes.peek().copied().is_none_or(ends_cell);
        (good, bad, at_start) = (good + usize::from(is_good), bad + usize::from(!is_good), false);
    }
    (good, bad)
}
