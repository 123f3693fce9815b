//! Saves a document's tables as CSV files, so that code loads them and no model retypes them.

use sleuth_documents::Document;
use sleuth_platform::Folder;

/// Formats whose tables pandas cannot load by itself.
const FORMATS: [&str; 3] = ["pdf", "docx", "pptx"];
const MAX_TABLES: usize = 50;

/// Puts the name of each table's file under it. A preview may hold half a table, and gets none.
pub(super) fn save_as_csv(folder: &Folder, file: &str, document: &mut Document) {
    if !document.complete || !FORMATS.contains(&document.format.as_str()) {
        return;
    }
    let lines: Vec<_> = document.markdown.split_inclusive('\n').collect();
    let (mut marked, mut saved) = (String::new(), 0);
    for block in lines.chunk_by(|a, b| a.starts_with('|') && b.starts_with('|')) {
        marked.extend(block.iter().copied());
        let [header, rule, rows @ ..] = block else { continue };
        if rule.starts_with("|-") && saved < MAX_TABLES {
            saved += 1;
            let name = format!("{}_tables/{saved}.csv", file.replace('.', "_"));
            let csv: String = [header].into_iter().chain(rows).map(|row| csv_row(row)).collect();
            let written = folder
                .create(&name)
                .is_ok_and(|mut file| std::io::Write::write_all(&mut file, csv.as_bytes()).is_ok());
            if written {
                marked = format!("{}\n[This table is saved as {name}]\n", marked.trim_end());
            }
        }
    }
    document.markdown = marked;
}

fn csv_row(row: &str) -> String {
    let row = row.trim().replace("\\|", "\0");
    let cells = row.strip_prefix('|').unwrap_or(&row).split_terminator('|');
    let quoted = cells.map(|cell| {
        format!("\"{}\"", cell.trim().replace('\0', "|").replace("<br>", "\n").replace('"', "\"\""))
    });
    quoted.collect::<Vec<_>>().join(",") + "\n"
}
