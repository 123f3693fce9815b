//! A page of a book.

use super::attachments::Attachments;
use super::dom;
use super::render::{Detail, Renderer};

pub(crate) struct Chapter(dom_query::Document);

impl Chapter {
    pub(crate) fn parse(xhtml: &str) -> Self {
        Self(dom::parse(&dom::close_empty_tags(xhtml)))
    }

    /// Gives each picture or clip that lies in the book the name that `rename` has for its path.
    pub(crate) fn rename_media(&mut self, mut rename: impl FnMut(&str) -> String) {
        for node in self.0.select("img, image, audio, video, source").nodes() {
            let path = dom::attribute(*node, "src").or_else(|| dom::attribute(*node, "href"));
            if let Some(path) = path.filter(|path| !path.contains(':')) {
                node.set_attr("src", &rename(&path));
            }
        }
    }

    pub(crate) fn markdown(&self, attachments: &mut Attachments) -> String {
        let body = self.0.body().unwrap_or_else(|| self.0.root());
        Renderer::new(Detail::Book, None, attachments).markdown(body)
    }
}
