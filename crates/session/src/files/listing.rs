//! The text of a catalogue, which accounts for every file within a fixed room.

use std::collections::{BTreeMap, HashSet};

use sleuth_agent::text::count;
use sleuth_agent::{prompts, text};
use sleuth_documents::{Document, Table};

use super::indexed::IndexedFile;
use super::name_pattern::NamePattern;
use super::table_groups::TableGroup;
use crate::TaskReader;

/// A longer call is saved as a script, so that no model has to copy it.
const CALL_BYTES: usize = 1_500;
pub const LOAD_SCRIPT: &str = "load-tables";
const EXAMPLES: usize = 3;

/// `groups` are in order of relevance, and `all` is the names in the task's folder.
pub(super) fn listing(
    files: &[IndexedFile],
    groups: &[TableGroup],
    all: &[String],
    reader: &TaskReader,
    room: usize,
) -> Document {
    let size = text::size(files.iter().map(|file| file.bytes).sum());
    let values = [("files", count(files.len(), "file")), ("size", size)];
    let intro =
        prompts::fill(prompts::CATALOGUE, &values.each_ref().map(|(a, b)| (*a, b.as_str())));
    let (mut markdown, mut tables, mut listed) = (intro + "\n", Vec::new(), HashSet::new());
    for group in groups {
        let mut load = group.load(all);
        if load.len() > CALL_BYTES
            && let Ok(script) = reader.files().save(&format!("{LOAD_SCRIPT}.py"), load.as_bytes())
        {
            load = format!("eval(Path('{script}').read_text())");
        }
        let entry = format!("- {}\n  `{load}`\n{}", group.describe(), group.warnings());
        if markdown.len() + entry.len() > room * 2 / 3 {
            break;
        }
        markdown += &entry;
        listed.extend(group.names());
        if group.0.len() > 1 {
            let (columns, rows) = (group.columns().to_vec(), group.rows());
            tables.push(Table { load, columns, rows, warnings: Vec::new() });
        }
    }
    let others: Vec<_> = files.iter().filter(|file| !listed.contains(file.name.as_str())).collect();
    markdown += &by_name(&others, room.saturating_sub(markdown.len()));
    Document { format: "catalogue".into(), markdown, complete: true, tables, ..Document::default() }
}

/// Every name if they fit, else counts for each folder and kind, at the greatest depth that fits.
fn by_name(files: &[&IndexedFile], room: usize) -> String {
    let depths = [
        (usize::MAX, usize::MAX),
        (usize::MAX, EXAMPLES),
        (2, EXAMPLES),
        (1, EXAMPLES),
        (0, EXAMPLES),
    ];
    let mut lines = String::new();
    for (depth, names) in depths {
        lines = by_folder(files, depth, names);
        if lines.len() <= room {
            break;
        }
    }
    text::clip(&lines, room)
}

fn by_folder(files: &[&IndexedFile], depth: usize, most_names: usize) -> String {
    let mut sets = BTreeMap::<_, Vec<&IndexedFile>>::new();
    for file in files {
        let slash = file.name.match_indices('/').take(depth).last();
        let folder = file.name.split_at(slash.map_or(0, |(at, _)| at + 1)).0;
        let kind = file.content.as_ref().map_or("unreadable", |content| &content.format);
        sets.entry((folder, kind)).or_default().push(file);
    }
    let line = |((folder, kind), files): (&(&str, &str), &Vec<&IndexedFile>)| {
        let names: Vec<_> = files.iter().map(|file| file.name.as_str()).collect();
        let size = text::size(files.iter().map(|file| file.bytes).sum());
        if let [name] = names.as_slice() {
            return format!("- {name}: {kind}, {size}\n");
        }
        let shown = names.iter().step_by(names.len().div_ceil(most_names));
        let shown = Vec::from_iter(shown.map(|name| name.split_at(folder.len()).1)).join("; ");
        let lead = if names.len() > most_names { ", such as" } else { ":" };
        let (glob, files) =
            (NamePattern::of(&names).glob(), count(names.len(), &format!("{kind} file")));
        format!("- {glob}: {files}, {size}{lead} {shown}\n")
    };
    sets.iter().map(line).collect()
}
