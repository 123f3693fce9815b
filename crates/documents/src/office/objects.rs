//! Pictures, charts, diagrams, clips and embedded files.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;
use sleuth_agent::text;

use super::{Parts, Relations, chart, xml};
use crate::html::flow::labelled;

impl Parts<'_> {
    /// What `node` shows, if it is an element that refers to another part.
    pub(crate) fn object(&mut self, node: Node, relations: &Relations) -> Option<String> {
        let attributes = ["embed", "link", "id", "dm"];
        let relation = attributes.iter().find_map(|name| relations.named(node, name))?;
        let mut file = || match relation.is_external {
            true => relation.target.clone(),
            false => self.save(&relation.target),
        };
        Some(match xml::name(node) {
            "blip" | "imagedata" => format!("![{}]({})", description(node), file()),
            "audioFile" | "wavAudioFile" => format!("[audio]({})", file()),
            "videoFile" => format!("[video]({})", file()),
            "OLEObject" | "oleObj" | "altChunk" => format!("[embedded file]({})", file()),
            "chart" => self.convert(&relation.target, |_, root, _| chart::markdown(root)),
            "relIds" => self.convert(&relation.target, |_, root, _| diagram(root)),
            "control" => self.convert(&relation.target, |_, root, _| active_x(node, root)),
            _ => return None,
        })
    }
}

/// A picture's alternative text.
fn description(picture: Node) -> String {
    let own = |around| xml::at(around, "nvPicPr/cNvPr").or_else(|| xml::at(around, "docPr"));
    let described = picture.ancestors().filter_map(own).find_map(|node| node.attribute("descr"));
    text::one_line(described.unwrap_or_default(), 1_000)
}

/// An ActiveX control. Most keep their settings in a binary form of their own.
fn active_x(control: Node, settings: Node) -> String {
    let setting = |wanted| {
        let mut all = xml::all(settings, "ocxPr");
        xml::attribute(all.find(|node| xml::attribute(*node, "name") == Some(wanted))?, "value")
    };
    let name = setting("Caption").or(xml::attribute(control, "name")).unwrap_or_default();
    labelled(&format!("control {name}"), setting("Value").unwrap_or("its value is not read"))
}

/// SmartArt as a nested list.
fn diagram(root: Node) -> String {
    let id = |node: Node<'_, '_>, name| node.attribute(name).unwrap_or_default().to_owned();
    let mut edges: Vec<_> = xml::all(root, "cxn").collect();
    edges.retain(|edge| edge.attribute("type").is_none_or(|kind| kind == "parOf"));
    edges.sort_by_key(|edge| edge.attribute("srcOrd").and_then(|order| order.parse::<u32>().ok()));
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for edge in &edges {
        children.entry(id(*edge, "srcId")).or_default().push(id(*edge, "destId"));
    }
    let points = || xml::all(root, "pt").map(|point| (id(point, "modelId"), point));
    let mut texts: HashMap<_, _> =
        points().map(|(id, point)| (id, xml::plain_text(point))).collect();
    let inner: HashSet<_> = edges.iter().map(|edge| id(*edge, "destId")).collect();
    let mut pending: Vec<_> =
        points().map(|(id, _)| (id, 0)).filter(|(id, _)| !inner.contains(id)).collect();
    pending.reverse();
    let mut lines = Vec::new();
    while let Some((id, mut depth)) = pending.pop() {
        if let Some(text) = texts.remove(&id).filter(|text| !text.is_empty()) {
            lines.push(format!("{}- {text}", "  ".repeat(depth.min(8))));
            depth += 1;
        }
        pending.extend(children.remove(&id).into_iter().flatten().rev().map(|id| (id, depth)));
    }
    labelled("diagram", &lines.join("\n"))
}
