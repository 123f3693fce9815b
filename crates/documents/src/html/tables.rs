//! Tables of data, told apart from tables that only lay a page out.

use dom_query::{Document, NodeRef};

use super::dom::{self, attribute};
use super::flow::{self, Flow, Gap};
use super::grid::{Cell, Grid};
use super::render::{Detail, Inherited, Renderer};

/// A cell with several paragraphs and more text than this is a column of the page.
const MAX_CELL_BYTES: usize = 600;

/// The table's own rows, by head, body and foot.
fn row_groups(table: NodeRef<'_>) -> Vec<Vec<NodeRef<'_>>> {
    let mut groups = table.element_children();
    groups.sort_by_key(|group| (!group.has_name("thead"), group.has_name("tfoot")));
    groups.into_iter().map(|group| children_named(group, &["tr"])).collect()
}

fn children_named<'a>(parent: NodeRef<'a>, names: &[&str]) -> Vec<NodeRef<'a>> {
    parent.children_it(false).filter(|child| names.iter().any(|n| child.has_name(n))).collect()
}

fn cells(row: NodeRef<'_>) -> Vec<NodeRef<'_>> {
    children_named(row, &["td", "th"])
}

pub(super) fn holds_data(table: NodeRef) -> bool {
    let rows: Vec<_> = row_groups(table).into_iter().flatten().map(cells).collect();
    let is_column = |cell: &NodeRef| {
        let has = |wanted: fn(&str) -> bool| cell.descendants_it().any(|n| wanted(&dom::name(n)));
        has(|name| matches!(name, "table" | "form" | "pre" | "h1" | "h2"))
            || (has(|name| matches!(name, "p" | "br")) && cell.text().len() > MAX_CELL_BYTES)
    };
    let has_headers = rows.iter().flatten().any(|cell| cell.has_name("th"));
    let is_grid = rows.iter().any(|row| row.len() > 1) && !rows.iter().flatten().any(is_column);
    let is_for_layout =
        table.attr("role").is_some_and(|role| matches!(&*role, "presentation" | "none"));
    !is_for_layout && (has_headers || is_grid)
}

impl Renderer<'_, '_> {
    pub(super) fn table(&mut self, table: NodeRef, context: Inherited, out: &mut Flow) {
        if context.in_cell || !holds_data(table) {
            out.gap(Gap::Line);
            self.children(table, context, out);
            return out.gap(Gap::Line);
        }
        out.gap(Gap::Paragraph);
        let groups = row_groups(table);
        let has_header = groups.iter().flatten().next().is_some_and(|first| {
            let is_header = |cell: &NodeRef| cell.has_name("th") || cell.text().trim().is_empty();
            first.parent().is_some_and(|group| group.has_name("thead"))
                || cells(*first).iter().all(is_header)
        });
        self.between_rows(table, context, out);
        let mut grid = Grid::new(has_header);
        for group in groups {
            for row in group {
                self.add_row(row, context, &mut grid, out);
            }
            grid.end_spans();
        }
        out.apart(Gap::Paragraph, &grid.finish());
    }

    /// The rows that `row` stands for, if it was left in the place of a batch.
    pub(super) fn batch(&mut self, row: NodeRef) -> Option<Document> {
        let batch = dom::parse(&self.batches.take(row)?);
        self.rules.apply(&batch);
        Some(batch)
    }

    /// A caption, and what may stand between rows: comments, scripts and hidden fields.
    fn between_rows(&mut self, table: NodeRef, context: Inherited, out: &mut Flow) {
        let parents = std::iter::once(table).chain(table.element_children());
        let parents = parents.filter(|parent| !parent.has_name("caption"));
        for other in parents.chain(row_groups(table).concat()).flat_map(|p| p.children()) {
            if !matches!(&*dom::name(other), "thead" | "tbody" | "tfoot" | "tr" | "td" | "th") {
                self.node(other, context, out);
            }
        }
    }

    fn add_row(&mut self, row: NodeRef, context: Inherited, grid: &mut Grid, out: &mut Flow) {
        let Some(batch) = self.batch(row) else { return grid.push(self.row(row, context)) };
        let is_hidden = row.parent().is_some_and(dom::is_hidden);
        for part in batch.body().iter().flat_map(NodeRef::children) {
            if !part.has_name("table") {
                self.node(part, context, out);
                continue;
            }
            self.between_rows(part, context, out);
            for row in row_groups(part).concat() {
                if is_hidden {
                    row.set_attr("hidden", "");
                }
                grid.push(self.row(row, context));
            }
        }
    }

    fn row(&mut self, row: NodeRef, context: Inherited) -> Vec<Cell> {
        let hides = (dom::is_hidden(row) || row.parent().is_some_and(dom::is_hidden))
            && !context.hidden
            && self.detail != Detail::Article;
        let context = Inherited { in_cell: true, hidden: context.hidden || hides, ..context };
        let cells = cells(row);
        let last = cells.last().map(|cell| cell.id);
        let convert = |cell: NodeRef| {
            let mut content = Flow::default();
            self.node(cell, Inherited { plain: cell.has_name("th"), ..context }, &mut content);
            if self.detail == Detail::Page && last == Some(cell.id) {
                let first_aside = self.asides.pending();
                self.asides.attributes(row, self.attachments);
                self.asides.write_since(first_aside, &mut content);
            }
            if hides {
                content = content.map(|text| flow::labelled("hidden", text));
            }
            let span = |name| attribute(cell, name).and_then(|n| n.parse().ok()).unwrap_or(1);
            let rows = Some(span("rowspan")).filter(|rows| *rows > 0).unwrap_or(usize::MAX);
            Cell { text: content.text, columns: span("colspan"), rows }
        };
        cells.into_iter().map(convert).collect()
    }
}
