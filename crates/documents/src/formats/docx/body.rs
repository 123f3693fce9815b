//! Paragraphs and tables, in the order that they are read.

use std::collections::HashMap;

use roxmltree::Node;

use super::controls;
use super::paragraph::Paragraph;
use super::state::Body;
use crate::html::flow::{Flow, Gap};
use crate::html::grid::{self, Cell};
use crate::office::xml;

/// The elements called `wanted` that belong to `parent`, through any content controls.
fn own<'a, 'i>(parent: Node<'a, 'i>, wanted: &str) -> Vec<Node<'a, 'i>> {
    let find = |child| if xml::name(child) == wanted { vec![child] } else { own(child, wanted) };
    xml::children(parent).into_iter().flat_map(find).collect()
}

impl Body<'_, '_> {
    pub(super) fn blocks(&mut self, parent: Node) -> String {
        let mut out = Flow::default();
        self.add_blocks(parent, &mut false, &mut out);
        out.text
    }

    fn add_blocks(&mut self, parent: Node, in_list: &mut bool, out: &mut Flow) {
        for node in xml::children(parent) {
            let (text, is_item) = match xml::name(node) {
                "p" => self.paragraph(node),
                "sdt" if let Some(value) = controls::value(node, &self.state.data) => {
                    (value, false)
                }
                "tbl" => (self.table(node), false),
                "altChunk" => (self.parts.object(node, self.relations).unwrap_or_default(), false),
                _ => {
                    self.note_comment_range(node);
                    self.add_blocks(node, in_list, out);
                    continue;
                }
            };
            if !text.is_empty() {
                let is_tight = (is_item && *in_list) || xml::name(parent) == "tc";
                out.gap(if is_tight { Gap::Line } else { Gap::Paragraph });
                out.exact(&text);
                *in_list = is_item;
            }
        }
    }

    /// The paragraph, and whether it is a list item.
    fn paragraph(&mut self, node: Node) -> (String, bool) {
        let role = self.state.styles.role(node);
        let (runs, floating) = Paragraph::read(self, node, Self::blocks);
        let text = runs.markdown(role.heading.is_none());
        let text = match (role.heading, &role.item) {
            _ if text.is_empty() => text,
            (Some(rank), item) => {
                let number =
                    item.as_ref().map(|(_, label)| format!("{label} ")).unwrap_or_default();
                format!("{} {number}{}", "#".repeat(rank.min(6)), text.replace('\n', " "))
            }
            (None, Some((depth, label))) => format!("{}{label} {text}", "  ".repeat(*depth)),
            (None, None) => text,
        };
        let is_item = role.item.is_some() && role.heading.is_none();
        (crate::office::join([text].into_iter().chain(floating)), is_item)
    }

    fn table(&mut self, table: Node) -> String {
        let mut rows: Vec<Vec<Cell>> = Vec::new();
        // The row and place of the latest cell to start in each column.
        let mut above: HashMap<usize, (usize, usize)> = HashMap::new();
        for row in own(table, "tr") {
            let mut column = xml::number(row, "trPr/gridBefore").unwrap_or(0);
            let indent = Cell { text: String::new(), columns: column, rows: 1 };
            let mut cells: Vec<_> = (column > 0).then_some(indent).into_iter().collect();
            for node in own(row, "tc") {
                let columns = xml::number(node, "tcPr/gridSpan").unwrap_or(1);
                // A control may lie around a cell as well as in it.
                let control = node.ancestors().nth(2).filter(|around| xml::name(*around) == "sdt");
                let value = control.and_then(|control| controls::value(control, &self.state.data));
                let text = value.unwrap_or_else(|| self.blocks(node));
                let continues = xml::at(node, "tcPr/vMerge").is_some()
                    && xml::value(node, "tcPr/vMerge") != Some("restart")
                    && text.is_empty();
                let start = above.get(&column).filter(|_| continues);
                match start.and_then(|(row, place)| rows.get_mut(*row)?.get_mut(*place)) {
                    Some(start) => start.rows += 1,
                    None => {
                        above.insert(column, (rows.len(), cells.len()));
                        cells.push(Cell { text, columns, rows: 1 });
                    }
                }
                column = column.saturating_add(columns);
            }
            rows.push(cells);
        }
        if !table.ancestors().any(|around| xml::name(around) == "tc") {
            return grid::table(rows, true);
        }
        // Markdown has no table within a table.
        let line =
            |row: Vec<Cell>| row.into_iter().map(|cell| cell.text).collect::<Vec<_>>().join("; ");
        rows.into_iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
