//! Jupyter notebooks: each cell in order, with what it printed and drew. Nothing is run.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use sleuth_agent::Problem;

use super::json;
use crate::format::{Format, Match};
use crate::html::attachments::{Attachments, extension};
use crate::input::InputFile;
use crate::{Document, html, markdown, office};

pub(super) const FORMAT: Format = Format {
    name: "notebook",
    labels: &["ipynb", "application/x-ipynb+json"],
    is_text: true,
    recognise: |input| {
        let start = input.head_text.trim_start();
        let has_cells = start.contains("\"cells\"") && start.contains("\"cell_type\"");
        Match::sure_if(start.starts_with('{') && (has_cells || input.extension() == "ipynb"))
    },
    read,
};

static TERMINAL_CODE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new("\x1b\\[[0-9;?]*[A-Za-z]").ok());

/// One thing in several forms, by media type.
type Forms = BTreeMap<String, Value>;

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Cell>,
    #[serde(rename = "nbformat")]
    _version: u32,
    #[serde(default)]
    metadata: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cell {
    cell_type: String,
    source: Value,
    execution_count: Option<u64>,
    outputs: Vec<Output>,
    attachments: Option<BTreeMap<String, Forms>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    text: Value,
    data: Forms,
    ename: Option<String>,
    evalue: String,
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    // An older or a damaged notebook is still worth reading as JSON.
    let Ok(notebook) = serde_json::from_str::<Notebook>(&input.text()?) else {
        return Ok(Document { format: json::FORMAT.name.to_owned(), ..json::read(input)? });
    };
    let language = ["/language_info/name", "/kernelspec/language"]
        .iter()
        .find_map(|path| notebook.metadata.pointer(path)?.as_str())
        .unwrap_or_default();
    let mut attachments = Attachments::new(&input.context.folder);
    let mut blocks = Vec::new();
    for (cell, number) in notebook.cells.iter().zip(1..) {
        let mut source = joined(&cell.source);
        for (name, forms) in cell.attachments.iter().flatten() {
            let file = picture(forms, &mut attachments).unwrap_or_default();
            source = source.replace(&format!("attachment:{name}"), &file);
        }
        if cell.cell_type != "code" {
            blocks.push(format!("[cell {number}]\n{}", source.trim_end()));
            continue;
        }
        // Cells may have been run in any order.
        let run = cell.execution_count.map_or("not run".to_owned(), |run| format!("In [{run}]"));
        let mut block = format!("[cell {number}, {run}]\n{}", markdown::fence(language, &source));
        for output in &cell.outputs {
            block += &format!("Output:\n{}\n", shown(output, &mut attachments).trim_end());
        }
        blocks.push(block.trim_end().to_owned());
    }
    Ok(office::present(input, attachments, office::join(blocks)))
}

/// A text is stored whole, or as a list of its lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(lines) if lines.iter().all(Value::is_string) => {
            lines.iter().map(joined).collect()
        }
        other => other.to_string(),
    }
}

fn shown(output: &Output, attachments: &mut Attachments) -> String {
    let form = |media_type| output.data.get(media_type).map(joined);
    if let Some(file) = picture(&output.data, attachments) {
        return format!("![]({file})");
    }
    let page = form("text/html").map(|page| html::fragment(&page, attachments));
    let rich = form("text/markdown").or(page.filter(|page| !page.is_empty()));
    rich.or_else(|| form("text/latex")).unwrap_or_else(|| {
        let error = output.ename.as_ref().map(|name| format!("{name}: {}", output.evalue));
        let text = error.or_else(|| form("application/json")).or_else(|| form("text/plain"));
        let mut text = text.unwrap_or_else(|| joined(&output.text));
        if let Some(code) = TERMINAL_CODE.as_ref().filter(|_| text.contains('\x1b')) {
            text = code.replace_all(&text, "").into_owned();
        }
        // A progress bar writes its line over and over.
        let last_state = |line: &str| {
            line.rsplit('\r').find(|state| !state.is_empty()).unwrap_or_default().to_owned()
        };
        markdown::fence("", &text.lines().map(last_state).collect::<Vec<_>>().join("\n"))
    })
}

/// Saves the form that is a picture, if one is, and gives its name.
fn picture(forms: &Forms, attachments: &mut Attachments) -> Option<String> {
    let (media_type, data) = forms.iter().find(|(name, _)| name.starts_with("image/"))?;
    let mut bytes = joined(data).into_bytes();
    if media_type != "image/svg+xml" {
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        bytes = STANDARD.decode(bytes).ok()?;
    }
    Some(attachments.save(&format!("output.{}", extension(media_type)), &bytes))
}
