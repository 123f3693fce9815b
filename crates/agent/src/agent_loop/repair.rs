//! Mends the mistakes in pandas that small models make most, where the meaning is plain.

use regex::{Captures, Regex};

/// As in `df[df['Town'] == 'Ely']['Shops']`. The first group is the condition.
const CELL: &str = r"df\w*\[(df\w*\[[^\[\]]+\] == [^\[\]]+)\]\[[^\[\]]+\]";

pub(super) fn pandas(code: &str) -> String {
    let repairs =
        [select_row_by_loc, combine_columns, bracket_conditions, combine_cells, compare_with_cell];
    repairs.iter().fold(code.to_owned(), |code, repair| repair(&code))
}

/// `df[df['x'].idxmax()]` asks for a column, where the model means the row. A whole row is seldom
/// the answer, so one that closes a call is left to fail.
fn select_row_by_loc(code: &str) -> String {
    let pattern = r"\b(df\w*)(\[\w+\[[^\[\]]+\]\.idxm(?:ax|in)\(\)\](?:[^)]|$))";
    replace(code, pattern, |found| format!("{}.loc{}", &found[1], &found[2]))
}

/// `df['Units' * 'Price']` multiplies the names, where the model means their columns.
fn combine_columns(code: &str) -> String {
    replace(code, r"([\w\]])\[('[^']+') ([-*/]) ('[^']+')\]", |found| {
        format!("{}.pipe(lambda it: it[{}] {} it[{}])", &found[1], &found[2], &found[3], &found[4])
    })
}

/// `&` and `|` bind more tightly than a comparison does.
fn bracket_conditions(code: &str) -> String {
    let condition = r#"df\w*\[[^\[\]]+\] [<>=!]=? (?:-?[\d.]+|'[^']*'|"[^"]*")"#;
    let joined = format!(r"[\[(]{condition}(?: [&|] {condition})+[\])]");
    replace(code, &joined, |all| replace(&all[0], condition, |one| format!("({})", &one[0])))
}

/// pandas lines up two columns by row, so arithmetic on cells of different rows gives only NaN.
fn combine_cells(code: &str) -> String {
    replace(code, &format!(r"({CELL})( [-+*/] )({CELL})([\s),]|$)"), |found| {
        if found[2] == found[5] {
            return found[0].to_owned();
        }
        format!("{}.squeeze(){}{}.squeeze(){}", &found[1], &found[3], &found[4], &found[6])
    })
}

/// For the same reason, pandas refuses to compare a column with one of its cells.
fn compare_with_cell(code: &str) -> String {
    let pattern = format!(r"([\[(]df\w*\[[^\[\]]+\] [<>=!]=? {CELL})([\])])");
    replace(code, &pattern, |found| format!("{}.squeeze(){}", &found[1], &found[3]))
}

fn replace(code: &str, pattern: &str, with: impl Fn(&Captures<'_>) -> String) -> String {
    Regex::new(pattern).map_or(code.into(), |pattern| pattern.replace_all(code, with).into())
}
