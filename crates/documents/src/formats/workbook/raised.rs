//! Cells with raised text, which calamine and pandas run into the rest: 4120¹ becomes 41201.

use crate::html::flow;
use crate::table::is_typed;

#[derive(Clone)]
pub(super) struct Raised {
    /// With `^` before what is raised.
    pub shown: String,
    /// What a data frame should hold.
    pub value: String,
}

impl Raised {
    /// From a cell's runs of text, each with whether it is raised. `None` if that changes nothing.
    pub(super) fn of(runs: &[(bool, String)]) -> Option<Self> {
        let parts: Vec<(bool, String)> = (runs.chunk_by(|a, b| a.0 == b.0))
            .map(|same| (same.iter().any(|run| run.0), same.iter().map(|run| &*run.1).collect()))
            .collect();
        let marked = |parts: &[(bool, String)]| {
            let after = parts.iter().skip(1).map(|part| part.1.as_str()).chain([""]);
            let mark = |((is_raised, text), after): (&(bool, String), _)| match text.trim() {
                inner if *is_raised && !inner.is_empty() => {
                    text.replacen(inner, &flow::raised(inner, after), 1)
                }
                _ => text.clone(),
            };
            parts.iter().zip(after).map(mark).collect::<String>()
        };
        let shown = marked(&parts);
        let value = match parts.as_slice() {
            [_] => return None,
            [.., (true, last)] if matches!(last.trim(), "st" | "nd" | "rd" | "th") => shown.clone(),
            [(true, _), (false, number)] if is_typed(number) => number.trim().to_owned(),
            [start @ .., (true, last)] => {
                without_mark(marked(start).trim_end(), last.trim()).unwrap_or(shown.clone())
            }
            _ => shown.clone(),
        };
        let plain: String = runs.iter().map(|run| &*run.1).collect();
        (shown != plain || value != plain).then_some(Self { shown, value })
    }
}

/// The value of `base` with `mark` raised after it, unless that may be a power, as in m² or 10³.
fn without_mark(base: &str, mark: &str) -> Option<String> {
    let power = mark.replace('−', "-").parse::<i8>().ok();
    let factor = base
        .strip_suffix("10")
        .map(str::trim_end)
        .and_then(|rest| rest.strip_suffix(['×', 'x', '*', '·']));
    if let Some((factor, power)) =
        factor.map(str::trim).filter(|factor| is_typed(factor)).zip(power)
    {
        return Some(format!("{factor}e{power}"));
    }
    let letters = base.chars().rev().take_while(|c| c.is_alphabetic()).count();
    let may_be_power = power.is_some() && (base == "10" || matches!(letters, 1 | 2));
    (!may_be_power && !base.is_empty()).then(|| base.to_owned())
}
