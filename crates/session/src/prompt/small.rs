//! The short prompt for small models: a worked example, then each table's columns.

use sleuth_agent::{Assistant, Message, prompts, text};
use sleuth_documents::{Column, Table};

use crate::LoadedDocument;

const COLUMNS: usize = 30;
const TEXT_BYTES: usize = 1_500;
const MENTIONED_VALUES: usize = 2;

/// The example's file holds the user's and the model's turns in alternation.
pub(super) fn example() -> Vec<Message> {
    let turns = prompts::SMALL_EXAMPLE.trim_end().split("\n---\n");
    let message = |(said, by_model): (&str, bool)| match by_model {
        true => Message::Assistant(Assistant { text: said.into(), ..Assistant::default() }),
        false => Message::user(said),
    };
    turns.zip([false, true].into_iter().cycle()).map(message).collect()
}

pub(super) fn text<'a>(files: impl Iterator<Item = &'a LoadedDocument>, question: &str) -> String {
    let asked = words(question);
    let mut lines = Vec::new();
    for LoadedDocument { saved, document, .. } in files {
        if document.tables.is_empty() {
            lines.push(format!(
                "File {}:\n{}",
                quoted(&saved.file),
                text::clip(document.markdown.trim(), TEXT_BYTES)
            ));
        }
        for Table { load, columns, .. } in &document.tables {
            lines.push(format!("df = {load}"));
            lines.extend(columns.iter().take(COLUMNS).map(|column| describe(column, &asked)));
        }
    }
    lines.push(format!("Question: {}", question.trim()));
    lines.join("\n")
}

/// A small model cannot guess how a table spells a value, so those that the question mentions are shown.
fn describe(column: &Column, asked: &[String]) -> String {
    let mut mentioned: Vec<_> = column
        .values
        .iter()
        .map(|value| (mention(value, asked), value))
        .filter(|(share, _)| *share > 0)
        .collect();
    mentioned.sort_by_key(|(share, _)| std::cmp::Reverse(*share));
    let values = mentioned.into_iter().map(|(_, value)| value).take(MENTIONED_VALUES);
    let values: Vec<_> = Some(values.collect::<Vec<_>>())
        .filter(|values| !values.is_empty())
        .unwrap_or(vec![&column.sample]);
    let is_number = ["integer", "number"].contains(&column.kind.as_str());
    let shown =
        values.into_iter().map(|value| if is_number { value.clone() } else { quoted(value) });
    format!(
        "{}: {}, e.g. {}",
        quoted(&column.name),
        column.kind,
        shown.collect::<Vec<_>>().join(", ")
    )
}

/// The percentage of the value's words that the question holds. A short word alone is chance.
fn mention(value: &str, asked: &[String]) -> usize {
    let own = words(value);
    let shared: Vec<_> = own.iter().filter(|word| asked.contains(word)).collect();
    if shared.iter().any(|word| word.len() > 3) { 100 * shared.len() / own.len() } else { 0 }
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// As a Python string, which the model can copy.
fn quoted(text: &str) -> String {
    format!(
        "'{}'",
        text.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n").replace('\r', "\\r")
    )
}
