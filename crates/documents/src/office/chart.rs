//! A chart's data, from the copy that the chart keeps of its worksheet.

use std::collections::{BTreeMap, BTreeSet};

use roxmltree::Node;

use super::xml;
use crate::html::flow::labelled;
use crate::markdown;

/// Values by their place in a series, which may have gaps.
type Points = BTreeMap<usize, String>;

pub(super) fn markdown(root: Node) -> String {
    let plots = xml::at(root, "chart/plotArea").map(xml::children).unwrap_or_default();
    let kinds = plots.iter().filter_map(|plot| xml::name(*plot).strip_suffix("Chart"));
    let label: Vec<_> = ["chart"].into_iter().chain(kinds).collect();

    let mut lines = Vec::new();
    for title in xml::all(root, "title") {
        let is_main = title.parent().is_some_and(|parent| xml::name(parent) == "chart");
        let text = xml::at(title, "tx").map(caption).filter(|text| !text.is_empty());
        lines
            .extend(text.map(|text| format!("{}: {text}", if is_main { "Title" } else { "Axis" })));
    }
    let series: Vec<_> = xml::all(root, "ser").collect();
    let categories = |series: &Node| points(*series, &["cat", "xVal"]);
    for sharing in series.chunk_by(|a, b| categories(a) == categories(b)) {
        let mut columns =
            vec![(String::new(), sharing.first().map(categories).unwrap_or_default())];
        for series in sharing {
            let name = xml::at(*series, "tx").map(caption).unwrap_or_default();
            columns.push((name.clone(), points(*series, &["val", "yVal"])));
            columns.push((format!("{name} (size)"), points(*series, &["bubbleSize"])));
        }
        lines.push(table(columns));
    }
    // Newer kinds, such as a waterfall, keep their columns apart from their series.
    if let Some(data) = xml::at(root, "chartData") {
        let name = |level: Node| level.attribute("name").unwrap_or_default().to_owned();
        lines
            .push(table(xml::all(data, "lvl").map(|level| (name(level), values(level))).collect()));
    }
    labelled(&label.join(" "), &lines.join("\n"))
}

/// A text that is typed in or taken from cells.
fn caption(node: Node) -> String {
    let cells: Vec<_> = xml::all(node, "v").filter_map(|value| value.text()).collect();
    if cells.is_empty() { xml::plain_text(node) } else { cells.join(" ") }
}

fn points(series: Node, names: &[&str]) -> Points {
    names.iter().find_map(|name| xml::at(series, name)).map(values).unwrap_or_default()
}

fn values(list: Node) -> Points {
    let format = xml::all(list, "formatCode").find_map(|code| code.text());
    let mut points = Points::new();
    for point in xml::all(list, "pt") {
        let Some(index) = point.attribute("idx").and_then(|index| index.parse().ok()) else {
            continue;
        };
        let text = xml::at(point, "v").unwrap_or(point).text().unwrap_or_default();
        let text =
            format.and_then(|format| number(text, format)).unwrap_or_else(|| text.to_owned());
        // Categories may have several levels, the innermost first.
        points
            .entry(index)
            .and_modify(|inner| *inner = format!("{text} / {inner}"))
            .or_insert(text);
    }
    points
}

/// A stored number without its binary noise, or the day that it stands for.
fn number(stored: &str, format: &str) -> Option<String> {
    let number: f64 = stored.parse().ok()?;
    if format.contains("yy") || format.contains("mmm") {
        return ssfmt::format_default(number.trunc(), "yyyy-mm-dd").ok();
    }
    Some(number.to_string()).filter(|short| short.len() < stored.len())
}

fn table(mut columns: Vec<(String, Points)>) -> String {
    columns.retain(|(_, points)| !points.is_empty());
    let places: BTreeSet<_> = columns.iter().flat_map(|(_, points)| points.keys()).collect();
    let mut rows = vec![columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>()];
    rows.extend(places.into_iter().map(|place| {
        columns.iter().map(|(_, points)| points.get(place).map_or("", String::as_str)).collect()
    }));
    if columns.is_empty() { String::new() } else { markdown::table(&rows) }
}
