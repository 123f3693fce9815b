//! Meta tags, and scripts that hold data.

use dom_query::NodeRef;
use sleuth_agent::text;

use super::asides::MAX_ASIDE_BYTES;
use super::dom::attribute;
use super::flow::{self, Flow, Gap};
use super::render::{Detail, Renderer};
use crate::LinkKind;

const MAX_DATA_BLOCK_BYTES: usize = 20_000;
/// Starts of the names of meta tags that are meant for browsers and link previews.
const NOISY_META: [&str; 12] = [
    "viewport",
    "theme-color",
    "color-scheme",
    "robots",
    "generator",
    "referrer",
    "og:",
    "fb:",
    "twitter:",
    "apple-",
    "msapplication",
    "format-detection",
];

impl Renderer<'_, '_> {
    pub(super) fn meta(&mut self, node: NodeRef, out: &mut Flow) {
        let name = ["name", "property", "itemprop"].iter().find_map(|key| attribute(node, key));
        let refresh = attribute(node, "http-equiv").filter(|e| e.eq_ignore_ascii_case("refresh"));
        if self.detail == Detail::Page
            && let (Some(name), Some(content)) = (name.or(refresh), attribute(node, "content"))
            && !NOISY_META.iter().any(|noise| name.starts_with(noise))
            && let Some(line) = self.asides.within_limit(format!("[meta {name}: {content}]"))
        {
            out.apart(Gap::Line, &line);
        }
    }

    /// Code is left to the browser; a block of any other type is data, and is shown.
    pub(super) fn script(&mut self, node: NodeRef, out: &mut Flow) {
        if let Some(source) = attribute(node, "src") {
            self.address(&source, LinkKind::Script, "");
        }
        let kind = attribute(node, "type").unwrap_or_default().to_ascii_lowercase();
        let is_code = matches!(&*kind, "" | "module" | "importmap" | "speculationrules")
            || ["script", "babel", "template", "html"].iter().any(|word| kind.contains(word));
        let data = node.text();
        if self.detail == Detail::Page && !is_code && !data.trim().is_empty() {
            let id = attribute(node, "id").map(|id| format!(" #{id}")).unwrap_or_default();
            let data = self.attachments.replace_data_uris(data.trim());
            let (language, extension) =
                if kind.contains("json") { ("json", "json") } else { ("", "txt") };
            let mut block = format!("[script {kind}{id}]");
            if data.len() > MAX_DATA_BLOCK_BYTES {
                let name = self.attachments.save(&format!("script.{extension}"), data.as_bytes());
                block = format!("[script {kind}{id}, whole in {name}]");
            }
            let shown =
                if data.len() > MAX_DATA_BLOCK_BYTES { MAX_ASIDE_BYTES } else { data.len() };
            let code = flow::fenced(language, &text::clip(&data, shown));
            out.apart(Gap::Paragraph, &format!("{block}\n{code}"));
        }
    }
}
