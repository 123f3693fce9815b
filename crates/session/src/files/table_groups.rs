//! Tables with the same columns in different files, and the one call that loads them all.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sleuth_agent::text;
use sleuth_agent::text::count;
use sleuth_documents::{Column, Table, python_literal};

use super::indexed::IndexedFile;
use super::name_pattern::{NamePattern, python_list};

const COLUMNS_BYTES: usize = 600;
const KINDS_OF_WARNING: usize = 8;

/// Each table with its file's name, sorted by that. No file is there twice.
pub(super) struct TableGroup<'a>(pub(super) Vec<(&'a str, &'a Table)>);

fn plain(column: &Column) -> String {
    column.name.trim().to_lowercase()
}

/// Columns are the same in any order and letter case.
pub(super) fn table_groups(files: &[IndexedFile]) -> Vec<TableGroup<'_>> {
    let (mut groups, mut places) = (Vec::<TableGroup>::new(), HashMap::new());
    for IndexedFile { name, content, .. } in files {
        let tables = content.iter().filter(|it| !it.is_archive()).flat_map(|it| &it.tables);
        let mut repeats = HashMap::new();
        for table in tables {
            let columns: BTreeSet<_> = table.columns.iter().map(plain).collect();
            let repeat = *repeats.entry(columns.clone()).and_modify(|n| *n += 1).or_insert(0);
            // Only pandas' own frames can be joined; a query or a DuckDB relation stands alone.
            let alone = (!table.load.starts_with("pd.")).then_some(name);
            let place = *places.entry((columns, repeat, alone)).or_insert(groups.len());
            match groups.get_mut(place) {
                Some(group) => group.0.push((name, table)),
                None => groups.push(TableGroup(vec![(name, table)])),
            }
        }
    }
    groups
}

impl<'a> TableGroup<'a> {
    pub(super) fn names(&self) -> Vec<&'a str> {
        self.0.iter().map(|(name, _)| *name).collect()
    }

    pub(super) fn rows(&self) -> u64 {
        self.0.iter().map(|(_, table)| table.rows).sum()
    }

    /// As the first file spells them.
    pub(super) fn columns(&self) -> &'a [Column] {
        self.0.first().map_or(&[], |(_, table)| &table.columns)
    }

    /// The files, their rows and their columns, in one line.
    pub(super) fn describe(&self) -> String {
        let mut kinds = HashMap::<_, BTreeSet<_>>::new();
        for column in self.0.iter().flat_map(|(_, table)| &table.columns) {
            let kind = Some(column.kind.as_str()).filter(|kind| *kind != "empty");
            kinds.entry(plain(column)).or_default().extend(kind);
        }
        let columns = self.columns().iter().map(|column| {
            let kinds = kinds.get(&plain(column)).filter(|kinds| !kinds.is_empty());
            let kinds =
                kinds.map_or("empty".to_owned(), |it| Vec::from_iter(it.clone()).join(" or "));
            format!("{} ({kinds})", column.name)
        });
        let columns = text::one_line(&Vec::from_iter(columns).join(", "), COLUMNS_BYTES);
        let (names, rows) = (self.names(), count(self.rows(), "row"));
        match names.as_slice() {
            [first, .., last] => format!(
                "{}: {} files with the same columns, from {first} to {last}; {rows} in all. {columns}",
                NamePattern::of(&names).glob(),
                names.len()
            ),
            _ => format!("{}: {rows}. {columns}", names.concat()),
        }
    }

    /// A line for each kind of warning, in the words of the first file that has it.
    pub(super) fn warnings(&self) -> String {
        let (mut kinds, mut places) = (Vec::<(&str, &String, usize)>::new(), HashMap::new());
        for (name, table) in &self.0 {
            for warning in &table.warnings {
                let words: String = warning.chars().filter(|c| c.is_alphabetic()).collect();
                let place = *places.entry(words).or_insert(kinds.len());
                match kinds.get_mut(place) {
                    Some((.., others)) => *others += 1,
                    None => kinds.push((name, warning, 0)),
                }
            }
        }
        let line = |(name, warning, others): &(&str, &String, usize)| {
            let warning = text::one_line(warning, 300);
            match others {
                _ if self.0.len() == 1 => format!("  {warning}\n"),
                0 => format!("  In {name}: {warning}\n"),
                _ => format!(
                    "  In {name}, and likewise {}: {warning}\n",
                    count(*others, "other file")
                ),
            }
        };
        let unshown = kinds.len().saturating_sub(KINDS_OF_WARNING);
        let more = (unshown > 0).then(|| format!("  And {}\n", count(unshown, "more warning")));
        kinds.iter().take(KINDS_OF_WARNING).map(line).chain(more).collect()
    }

    /// A Python expression for all the rows, each with its file's name. `all` is the folder's files.
    pub(super) fn load(&self, all: &[String]) -> String {
        if let [(_, table)] = self.0.as_slice() {
            return table.load.clone();
        }
        let spellings: HashMap<_, _> =
            self.columns().iter().map(|it| (plain(it), &it.name)).collect();
        let labels = (0..).map(|underscores| format!("{}file", "_".repeat(underscores)));
        let label =
            labels.take(100).find(|label| !spellings.contains_key(label)).unwrap_or_default();
        // Files that were saved another way need a call of their own.
        let mut calls = BTreeMap::<_, Vec<_>>::new();
        for (name, table) in &self.0 {
            let mut call = table.load.replacen(&python_literal(name), "f", 1);
            let respelt = table.columns.iter().filter_map(|column| {
                let first = spellings.get(&plain(column)).filter(|it| ***it != column.name)?;
                Some(format!("{}: {}", python_literal(&column.name), python_literal(first)))
            });
            let respelt = Vec::from_iter(respelt).join(", ");
            if !respelt.is_empty() && spellings.len() == table.columns.len() {
                call += &format!(".rename(columns={{{respelt}}})");
            }
            calls.entry(call).or_default().push(*name);
        }
        let lists = calls.iter().map(|(call, names)| {
            format!("[{call}.assign({label}=f) for f in {}]", python_list(names, all))
        });
        format!("pd.concat({}, ignore_index=True)", Vec::from_iter(lists).join(" + "))
    }
}
