//! HTML to Markdown for a model to read and copy from: no escapes, and few added marks.

mod addresses;
mod article;
mod asides;
pub(crate) mod attachments;
mod chapter;
mod dom;
pub(crate) mod flow;
mod forms;
pub(crate) mod grid;
mod links;
mod metadata;
mod render;
mod tables;

use sleuth_platform::Folder;
use url::Url;

use self::attachments::Attachments;
pub(crate) use self::chapter::Chapter;
pub(crate) use self::dom::close_empty_tags;
use self::render::{Detail, Renderer};
use crate::Document;

/// All that the page shows or hides.
pub(crate) fn whole_page(html: &str, url: Option<&Url>, folder: &Folder) -> Document {
    let page = dom::parse(html);
    let base = addresses::base_within(page.root(), url.cloned());
    let mut attachments = Attachments::new(folder);
    let mut renderer = Renderer::new(Detail::Page, base, &mut attachments);
    let markdown = renderer.markdown(page.root());
    Document { links: renderer.links.list, ..attachments.into_document(markdown) }
}

/// The main content, or the whole page if it is short or is no article.
pub(crate) fn article(html: &str, url: Option<&Url>, folder: &Folder) -> Document {
    let page = dom::parse(html);
    let base = addresses::base_within(page.root(), url.cloned());
    let Some(article) = article::isolate(page.root(), url) else {
        return whole_page(html, url, folder);
    };
    let mut attachments = Attachments::new(folder);
    let mut renderer = Renderer::new(Detail::Article, base, &mut attachments);
    let markdown = renderer.markdown(article);
    Document { links: renderer.links.list, complete: false, ..attachments.into_document(markdown) }
}
