//! A table with labels, whichever program wrote it.

use sleuth_agent::Problem;
use sleuth_agent::text::count;
use sleuth_agent::text::one_line;

use crate::input::InputFile;
use crate::table::typed;
use crate::{Column, Document, Table};

const PREVIEW_VALUE_LABELS: usize = 12;

pub(super) struct Dataset {
    pub load: String,
    pub rows: u64,
    pub variables: Vec<Variable>,
    /// Such as its title, or the variable that weights its rows.
    pub notes: Vec<String>,
}

pub(super) struct Variable {
    pub name: String,
    pub kind: &'static str,
    pub label: String,
    /// Each code and what it means.
    pub value_labels: Vec<(String, String)>,
    /// The codes that stand for no answer.
    pub missing: Vec<String>,
}

impl Variable {
    fn line(&self, most_labels: usize) -> Option<String> {
        let pair = |(code, label): &(String, String)| format!("{code} = {label}");
        let mut codes: Vec<_> = self.value_labels.iter().take(most_labels).map(pair).collect();
        if let more @ 1.. = self.value_labels.len() - codes.len() {
            codes.push(format!("… and {more} more"));
        }
        let missing = (!self.missing.is_empty())
            .then(|| format!("loaded as missing: {}", self.missing.join(", ")));
        let mut parts = vec![self.label.clone(), codes.join(", "), missing.unwrap_or_default()];
        parts.retain(|part| !part.is_empty());
        (!parts.is_empty())
            .then(|| format!("- {}: {}\n", self.name, one_line(&parts.join("; "), usize::MAX)))
    }
}

impl Dataset {
    pub(super) fn present(
        self,
        input: &InputFile,
        rows: impl Iterator<Item = Result<Vec<String>, Problem>>,
    ) -> Result<Document, Problem> {
        let (room, aim) = input.share(1);
        let mut labels = self.labels(usize::MAX, usize::MAX);
        let is_cut = labels.len() > room / 2;
        if is_cut {
            labels = self.labels(PREVIEW_VALUE_LABELS, room / 2);
        }
        let column = |variable: Variable| Column {
            name: variable.name,
            kind: variable.kind.to_owned(),
            ..Column::default()
        };
        let columns = self.variables.into_iter().map(column).collect();
        let room = input.preview.map_or(room, |_| room.saturating_sub(labels.len()));
        let table = Table { load: self.load, columns, rows: self.rows, warnings: Vec::new() };
        let mut document = typed::present(table, rows, (room, aim.min(room / 3 * 2)))?;
        document.markdown += &labels;
        document.complete &= !is_cut;
        Ok(document)
    }

    fn labels(&self, most_labels: usize, bytes: usize) -> String {
        let mut out: String =
            self.notes.iter().map(|note| format!("\n{}\n", one_line(note, 300))).collect();
        let lines: Vec<_> =
            self.variables.iter().filter_map(|variable| variable.line(most_labels)).collect();
        if self.variables.iter().any(|variable| !variable.value_labels.is_empty()) {
            out += "\nLabels (the call loads codes; `convert_categoricals=True` loads their labels):\n";
        } else if !lines.is_empty() {
            out += "\nLabels:\n";
        }
        for (index, line) in lines.iter().enumerate() {
            if out.len() + line.len() > bytes {
                let more = count(lines.len() - index, "more variable");
                return format!("{out}- … and those of {more}; read the file for them\n");
            }
            out += line;
        }
        out
    }
}
