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
mod large_tables;
mod links;
mod lists;
mod math;
mod metadata;
mod render;
mod styles;
mod tables;

use sleuth_platform::Folder;
use url::Url;

use self::attachments::Attachments;
pub(crate) use self::chapter::Chapter;
pub(crate) use self::dom::close_empty_tags;
use self::large_tables::Batches;
use self::render::{Detail, Renderer};
use self::styles::Rules;
use crate::Document;

/// The article finder takes about a kilobyte for each tag.
const MAX_ARTICLE_TAGS: usize = 200_000;

/// All that the page shows or hides.
pub(crate) fn whole_page(html: &str, url: Option<&Url>, folder: &Folder) -> Document {
    convert(html, url, folder, Detail::Page)
}

/// The main content, or the whole page if it is short or is no article.
pub(crate) fn article(html: &str, url: Option<&Url>, folder: &Folder) -> Document {
    convert(html, url, folder, Detail::Article)
}

/// All the text, pictures and outside links, as of a mail or a notebook's output.
pub(crate) fn fragment(html: &str, attachments: &mut Attachments) -> String {
    let page = dom::parse(html);
    let body = page.body().unwrap_or_else(|| page.root());
    Renderer::new(Detail::Book, None, attachments).markdown(body)
}

fn convert(html: &str, url: Option<&Url>, folder: &Folder, wanted: Detail) -> Document {
    let (html, batches) = Batches::cut_out(html);
    let page = dom::parse(&html);
    let (base, rules) = (addresses::base_within(page.root(), url.cloned()), Rules::of(&page));
    let seeks_article = wanted == Detail::Article && html.matches('<').count() <= MAX_ARTICLE_TAGS;
    let article = seeks_article.then(|| article::isolate(page.root(), url)).flatten();
    let detail = if article.is_some() { Detail::Article } else { Detail::Page };
    let mut attachments = Attachments::new(folder);
    let mut renderer = Renderer { batches, rules, ..Renderer::new(detail, base, &mut attachments) };
    let markdown = renderer.markdown(article.unwrap_or_else(|| page.root()));
    let (links, complete) = (renderer.links.list, article.is_none());
    Document { links, complete, ..attachments.into_document(markdown) }
}
