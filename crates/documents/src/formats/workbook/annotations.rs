//! What a sheet holds besides its values.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use calamine::Data;

use super::raised::Raised;

/// A row and a column, from 0.
pub(super) type Position = (u32, u32);

#[derive(Default)]
pub(super) struct Annotations {
    /// How numbers are displayed, where the file stores that.
    pub shown: HashMap<Position, String>,
    /// The number formats of the others.
    pub formats: HashMap<Position, String>,
    pub raised: HashMap<Position, Raised>,
    pub bold_rows: HashSet<usize>,
    /// Whether the file asks for its formulas to be calculated when it is opened.
    pub awaits_calculation: bool,
    /// Formulas whose stored result may be a placeholder.
    pub zero_results: BTreeSet<Position>,
    /// Cells by a style that they share, such as `Fill #FF0000`.
    pub styles: BTreeMap<String, BTreeSet<Position>>,
    pub merged: Vec<(Position, Position)>,
    /// Whether it is known to have none, so that they need not be looked for.
    pub lacks_formulas: bool,
    pub formulas: Vec<(Position, String)>,
    pub comments: Vec<(Position, String)>,
    pub links: Vec<(Position, String)>,
    /// Such as `row 4` and `columns B:C`.
    pub hidden: Vec<String>,
    /// What is there, but was not read.
    pub unread: Vec<&'static str>,
}

impl Annotations {
    pub(super) fn set_format(&mut self, position: Position, value: &Data, format: &str) {
        if matches!(value, Data::Float(_) | Data::Int(_)) && !format.eq_ignore_ascii_case("general")
        {
            self.formats.insert(position, format.to_owned());
        }
    }

    /// A number as the sheet displays it.
    pub(super) fn displayed(&self, position: Position, value: &Data) -> Option<String> {
        let number = match value {
            Data::Float(number) => *number,
            Data::Int(number) => *number as f64,
            _ => return None,
        };
        let formatted = || ssfmt::format_default(number, self.formats.get(&position)?).ok();
        self.shown.get(&position).cloned().or_else(formatted)
    }

    /// Programs that write formulas without calculating them store 0 for each.
    pub(super) fn calculation_warning(&self) -> Option<String> {
        let is_all = self.zero_results.len() == self.formulas.len();
        let verdict = match self.zero_results.len() {
            0 => return None,
            _ if self.awaits_calculation && is_all => "were never calculated",
            zeros if self.awaits_calculation || is_all && zeros > 1 => {
                "were perhaps never calculated"
            }
            _ => return None,
        };
        let cells = sleuth_agent::text::one_line(&rectangles(&self.zero_results).join(", "), 200);
        Some(format!(
            "The formulas in {cells} {verdict}: work them out, and do not trust their stored 0.\n"
        ))
    }

    /// A title and its items for each line that has any.
    pub(super) fn lists(&self) -> Vec<(&str, Vec<String>)> {
        let at = |items: &[(Position, String)]| {
            let item = |(position, text): &(Position, String)| {
                format!("{} {}", address(*position), sleuth_agent::text::one_line(text, usize::MAX))
            };
            items.iter().map(item).collect()
        };
        let mut lists = vec![
            ("Merged", self.merged.iter().copied().map(span).collect()),
            ("Hidden", self.hidden.clone()),
            ("Comments", at(&self.comments)),
            ("Formulas", at(&self.formulas)),
            ("Links", at(&self.links)),
        ];
        lists.extend(
            self.styles.iter().map(|(style, positions)| (style.as_str(), rectangles(positions))),
        );
        lists.push(("Not read", self.unread.iter().map(|what| (*what).to_owned()).collect()));
        lists.retain(|(_, items)| !items.is_empty());
        lists
    }
}

/// Covers `positions` with ranges, each as wide and then as tall as it can be.
fn rectangles(positions: &BTreeSet<Position>) -> Vec<String> {
    let (mut left, mut ranges) = (positions.clone(), Vec::new());
    while let Some((top, first)) = left.pop_first() {
        let last = (first + 1..).take_while(|column| left.remove(&(top, *column))).last();
        let (last, mut bottom) = (last.unwrap_or(first), top);
        while (first..=last).all(|column| left.contains(&(bottom + 1, column))) {
            bottom += 1;
            (first..=last).for_each(|column| _ = left.remove(&(bottom, column)));
        }
        ranges.push(span(((top, first), (bottom, last))));
    }
    ranges
}

pub(super) fn span((start, end): (Position, Position)) -> String {
    if start == end { address(start) } else { format!("{}:{}", address(start), address(end)) }
}

fn address((row, column): Position) -> String {
    format!("{}{}", letters(column), u64::from(row) + 1)
}

/// The name of a column: `A` for 0, `AA` for 26.
pub(super) fn letters(column: u32) -> String {
    let higher = (column / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{higher}{}", char::from(b'A' + (column % 26) as u8))
}

/// The position that an address such as `B12` names.
pub(super) fn position(address: &str) -> Option<Position> {
    let (letters, digits) = address.split_at(address.find(|c: char| !c.is_ascii_uppercase())?);
    let add = |sum: u32, letter: u8| sum.checked_mul(26)?.checked_add(u32::from(letter - b'A') + 1);
    let column = letters.bytes().try_fold(0, add)?;
    Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column.checked_sub(1)?))
}
