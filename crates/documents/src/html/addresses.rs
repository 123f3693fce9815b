//! Elements that point elsewhere: links, pictures, players and frames.

use dom_query::NodeRef;
use url::Url;

use super::dom::attribute;
use super::flow::{self, Flow, Gap};
use super::render::{Detail, Inherited, Renderer};
use crate::LinkKind;

fn has_scheme(address: &str, scheme: &str) -> bool {
    address.split_once(':').is_some_and(|(found, _)| found.eq_ignore_ascii_case(scheme))
}

impl Renderer<'_, '_> {
    /// Notes a link, and gives its absolute address or the name of the file saved from it.
    pub(super) fn address(&mut self, written: &str, kind: LinkKind, text: &str) -> String {
        if has_scheme(written, "data") {
            return self.attachments.save_data_uri(written, None);
        }
        let Ok(url) = Url::options().base_url(self.base.as_ref()).parse(written) else {
            return written.to_owned();
        };
        self.links.add(&url, kind, text);
        // An address that was absolute keeps its spelling, since a task may ask for it.
        if written.contains("://") && Url::parse(written).is_ok() {
            written.into()
        } else {
            url.into()
        }
    }

    pub(super) fn anchor(&mut self, node: NodeRef, context: Inherited, out: &mut Flow) {
        let href = attribute(node, "href").filter(|to| to != "#" && !has_scheme(to, "javascript"));
        let Some(href) = href else { return self.children(node, context, out) };
        let mut shown = self.inner(node, Inherited { plain: true, ..context });
        let text = match shown.line() {
            text if !text.is_empty() => text,
            _ => (["aria-label", "title", "alt"].iter().find_map(|name| attribute(node, name)))
                .unwrap_or_default(),
        };
        let is_data = has_scheme(&href, "data");
        if self.detail == Detail::Article && (is_data || shown.text.is_empty()) {
            return out.append(shown);
        }
        let address = if is_data {
            self.attachments.save_data_uri(&href, attribute(node, "download").as_deref())
        } else if href.starts_with('#') {
            href.clone()
        } else {
            self.address(&href, LinkKind::Anchor, &text)
        };
        let is_wanted = match self.detail {
            Detail::Page => true,
            Detail::Book => href.contains("://"),
            Detail::Article => false,
        };
        if !is_wanted || text == address || address.strip_prefix("mailto:") == Some(&text) {
            return out.append(shown);
        }
        let target = if is_data || href == address || href == text {
            address
        } else {
            format!("{address} \"{href}\"")
        };
        if context.exact || shown.text.contains('\n') {
            let text = sleuth_agent::text::one_line(&text, 40);
            self.asides.defer(format!("[{text}]({target})"));
        } else {
            shown.text = format!("[{text}]({target})");
        }
        out.append(shown);
    }

    pub(super) fn image(&mut self, node: NodeRef, context: Inherited, out: &mut Flow) {
        let mut alt = Flow::default();
        alt.words(&node.attr("alt").unwrap_or_default());
        if self.detail == Detail::Article {
            // In a table a flag or a tick is data.
            if context.in_cell {
                out.apart(Gap::Space, &alt.text);
            }
            return;
        }
        // A picture that loads late has a stand-in as its `src`.
        let source = ["data-src", "src", "href"].iter().find_map(|name| attribute(node, name));
        let source =
            source.or_else(|| Some(node.attr("srcset")?.split_whitespace().next()?.into()));
        let address = source.map(|source| self.address(&source, LinkKind::Media, &alt.text));
        if address.is_some() || !alt.text.is_empty() {
            let picture = format!("![{}]({})", alt.text, address.unwrap_or_default());
            if context.exact { self.asides.defer(picture) } else { out.exact(&picture) }
        }
    }

    pub(super) fn embed(&mut self, node: NodeRef, name: &str, context: Inherited, out: &mut Flow) {
        if self.detail == Detail::Article {
            return;
        }
        let is_frame = name.ends_with("frame");
        let (name, kind) =
            if is_frame { ("frame", LinkKind::Frame) } else { (name, LinkKind::Media) };
        let mut parts = node.element_children();
        parts.retain(|part| part.has_name("source") || part.has_name("track"));
        for part in std::iter::once(node).chain(parts) {
            if let Some(source) = attribute(part, "src").or_else(|| attribute(part, "data")) {
                let address = self.address(&source, kind, "");
                let label = if part.has_name("track") { "track" } else { name };
                out.apart(Gap::Line, &format!("[{label}]({address})"));
            }
        }
        if let Some(page) = attribute(node, "srcdoc") {
            let file = self.attachments.save("frame.html", page.as_bytes());
            out.apart(Gap::Line, &format!("[frame]({file})"));
        }
        // What is inside is for old browsers, but may hold a link to the same file.
        if !is_frame && node.descendants_it().any(|inside| inside.has_name("a")) {
            self.children(node, context, out);
        }
    }

    /// A frame whose content the browser has put in place.
    pub(super) fn frame(&mut self, node: NodeRef, context: Inherited, out: &mut Flow) {
        let url = attribute(node, "data-sleuth-frame").and_then(|url| Url::parse(&url).ok());
        let url = url.filter(|url| !url.cannot_be_a_base());
        let label = match &url {
            Some(url) => format!("frame {}", self.address(url.as_str(), LinkKind::Frame, "")),
            None => "frame".to_owned(),
        };
        let outer = self.base.clone();
        self.base = base_within(node, url.or_else(|| outer.clone()));
        let content = self.inner(node, context);
        self.base = outer;
        out.apart(Gap::Paragraph, &flow::labelled(&label, &content.text));
    }
}

/// What the links in `page`, which came from `url`, are relative to.
pub(super) fn base_within(page: NodeRef, url: Option<Url>) -> Option<Url> {
    let is_own = |base: &NodeRef| {
        let mut outwards = base.ancestors_it(None).take_while(|around| around.id != page.id);
        !outwards.any(|around| around.has_attr("data-sleuth-frame"))
    };
    let mut bases = page.descendants_it().filter(|node| node.has_name("base")).filter(is_own);
    let href = bases.find_map(|base| attribute(base, "href"));
    href.and_then(|href| Url::options().base_url(url.as_ref()).parse(&href).ok()).or(url)
}
