//! Names a set of files briefly, for a person and for Python.

use regex::Regex;
use sleuth_documents::python_literal;

/// A glob: `start*end`, or `start**/*end` at any depth.
pub(super) struct NamePattern<'a> {
    start: &'a str,
    /// Whether the names lie in more than one folder.
    is_deep: bool,
    end: &'a str,
}

impl<'a> NamePattern<'a> {
    /// The narrowest that all of `names` match.
    pub(super) fn of(names: &[&'a str]) -> Self {
        let first = names.first().copied().unwrap_or_default();
        let mut cuts =
            (0..=first.len()).filter(|at| first.is_char_boundary(*at)).map(|at| first.split_at(at));
        let start = cuts.clone().rfind(|(start, _)| names.iter().all(|it| it.starts_with(start)));
        let start = start.map_or("", |(start, _)| start);
        let is_deep = names.iter().any(|name| name.split_at(start.len()).1.contains('/'));
        let start = if is_deep { folder_of(start) } else { start };
        let ends_all = |end: &str| names.iter().all(|it| it.split_at(start.len()).1.ends_with(end));
        let end = cuts.find(|(_, end)| !end.contains('/') && ends_all(end));
        Self { start, is_deep, end: end.map_or("", |(_, end)| end) }
    }

    /// With only the folder and the extension, so that it also fits next year's files.
    fn widened(&self) -> Self {
        let end = self.end.rfind('.').map_or("", |dot| self.end.split_at(dot).1);
        Self { start: folder_of(self.start), is_deep: self.is_deep, end }
    }

    pub(super) fn glob(&self) -> String {
        let plain = |text: &str| text.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]");
        let any = if self.is_deep { "**/*" } else { "*" };
        [&plain(self.start), any, &plain(self.end)].concat()
    }

    /// Those of `all` that match, and are not among the sorted `names`.
    fn extra(&self, names: &[&str], all: &'a [String]) -> Option<Vec<&'a str>> {
        let any = if self.is_deep { "(?s:.*)" } else { "[^/]*" };
        let pattern = format!("^{}{any}{}$", regex::escape(self.start), regex::escape(self.end));
        let pattern = Regex::new(&pattern).ok()?;
        let matching = all.iter().map(String::as_str).filter(|name| pattern.is_match(name));
        Some(matching.filter(|name| names.binary_search(name).is_err()).collect())
    }
}

fn folder_of(name: &str) -> &str {
    name.split_at(name.rfind('/').map_or(0, |slash| slash + 1)).0
}

/// A Python expression that gives just the sorted `names`, in a folder that holds `all`.
pub(super) fn python_list(names: &[&str], all: &[String]) -> String {
    let list =
        |names: &[&str]| Vec::from_iter(names.iter().map(|name| python_literal(name))).join(", ");
    let narrow = NamePattern::of(names);
    let mut shortest = format!("[{}]", list(names));
    for pattern in [narrow.widened(), narrow].into_iter().filter(|_| names.len() > 1) {
        let found = format!("map(str, Path().glob({}))", python_literal(&pattern.glob()));
        match pattern.extra(names, all).as_deref() {
            // Even where a list is shorter, since a replay may bring more files.
            Some([]) => return format!("sorted({found})"),
            Some(extra) => {
                let without = format!("sorted(set({found}) - {{{}}})", list(extra));
                shortest = std::cmp::min_by_key(shortest, without, String::len);
            }
            None => {}
        }
    }
    shortest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_every_name_that_it_was_made_from() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..500 {
            let mut name = || {
                let pieces = ["a", "b", "é", "/x", ".csv", "[", "*", "1"];
                (0..random.usize(1..6)).filter_map(|_| random.choice(pieces)).collect::<String>()
            };
            let all = [name(), name(), name()];
            let names = all.each_ref().map(String::as_str);
            let narrow = NamePattern::of(&names);
            for pattern in [narrow.widened(), narrow] {
                assert_eq!(pattern.extra(&[], &all), Some(names.to_vec()), "{}", pattern.glob());
            }
        }
    }
}
