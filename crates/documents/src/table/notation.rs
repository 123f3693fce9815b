//! How a file writes its numbers.

use super::cell::Number;
use super::origin::Origin;

#[derive(Clone, Copy, Default)]
pub(super) struct Notation {
    pub decimal_comma: bool,
    pub thousands: Option<u8>,
}

/// The cells of a column that are numbers under one decimal mark.
#[derive(Clone, Default)]
pub(super) struct Numbers {
    pub count: u64,
    pub has_fractions: bool,
    pub group: Option<u8>,
    pub has_mixed_groups: bool,
    pub range: Option<(f64, f64)>,
    /// Whether some have neither mark.
    has_plain: bool,
    /// Whether some that have thousands end in a zero.
    has_round_groups: bool,
    sum: f64,
    /// The latest, and its row.
    last: (f64, u64),
}

impl Numbers {
    pub(super) fn add(&mut self, number: Number, row: u64) {
        let value = number.value;
        self.count += 1;
        self.has_fractions |= !number.is_whole;
        match number.group {
            Some(group) => {
                self.has_mixed_groups |= *self.group.get_or_insert(group) != group;
                self.has_round_groups |= value % 10.0 == 0.0;
            }
            None => self.has_plain |= number.is_whole,
        }
        self.range = match self.range {
            Some((least, most)) if value < least => Some((value, most)),
            Some((least, most)) if value > most => Some((least, value)),
            None => Some((value, value)),
            range => range,
        };
        (self.sum, self.last) = (self.sum + value, (value, row));
    }

    /// Whether the last of `rows` is the sum of the others, which may count subtotals too.
    pub(super) fn ends_in_total(&self, rows: u64) -> bool {
        let (value, row) = self.last;
        let is_times = |times: f64| (self.sum - times * value).abs() < value.abs() * 1e-9;
        row + 1 == rows
            && value.abs() >= 100.0
            && self.count > 10
            && (is_times(2.0) || is_times(3.0))
    }
}

/// A column's values with a decimal point and with a decimal comma, how many it has, and its first.
pub(super) type Readings<'a> = (&'a [Numbers; 2], u64, &'a str);

/// The notation that makes numbers of the most columns, and a warning if it could be the other.
pub(super) fn choose(columns: &[Readings], origin: &Origin) -> (Notation, Option<String>) {
    let numeric = |decimal_comma: bool| {
        columns.iter().filter_map(move |([point, comma], values, _)| {
            Some(if decimal_comma { comma } else { point })
                .filter(|numbers| *values > 0 && numbers.count == *values)
        })
    };
    let is_tie = numeric(false).count() == numeric(true).count();
    let both_ways = || {
        columns.iter().filter(|([point, comma], values, _)| {
            point.count == *values
                && comma.count == *values
                && (point.range != comma.range || point.sum != comma.sum)
        })
    };
    // Whoever writes 870 without decimals would write 12.400 as 12.4.
    let has_point_groups = |[_, comma]: &[Numbers; 2]| {
        !origin.has_fractions
            && comma.group == Some(b'.')
            && comma.has_plain
            && comma.has_round_groups
    };
    let expects_comma = origin.delimiter == Some(b';') && numeric(true).any(|n| n.has_fractions)
        || both_ways().any(|(numbers, ..)| has_point_groups(numbers));
    let is_comma =
        if is_tie { expects_comma } else { numeric(true).count() > numeric(false).count() };
    // A sheet's real numbers come with a point, so its notation cannot be changed.
    let decimal_comma = is_comma && !origin.has_fractions;
    let thousands = numeric(decimal_comma).find_map(|numbers| numbers.group);

    let is_open = |([point, comma], ..): &&Readings| match point.group {
        Some(_) => is_tie,
        None if origin.has_fractions => false,
        // Between commas, a column of nothing but three decimals is just that.
        None => {
            is_tie && (origin.delimiter != Some(b',') || comma.has_plain)
                || has_point_groups(&[point.clone(), comma.clone()])
        }
    };
    let warning = both_ways().find(is_open).map(|([point, _], _, first)| {
        let has_comma = point.group.is_some();
        let mark = if has_comma { "comma" } else { "point" };
        let role = if has_comma == decimal_comma { "decimal" } else { "thousands" };
        format!("AMBIGUOUS numbers in the column starting {first:?}: the {mark} is read as a {role} mark")
    });
    (Notation { decimal_comma, thousands }, warning)
}
