//! Finding a page's main content.
//!
//! Trafilatura picks the text well but loses its structure, most tables above all. So its choice
//! is traced back to the page, whose own elements are then converted.

use std::collections::{HashMap, HashSet};

use dom_query::{NodeId, NodeRef};
use url::Url;

use super::{dom, large_tables, tables};

/// Texts are compared in pieces of this many bytes.
const PIECE: usize = 24;
/// A page with less text is cheap to give whole.
const SHORT_PAGE_LETTERS: usize = 1_500;
/// An article has at least one passage with this much text outside links.
const PROSE_LETTERS: usize = 100;
/// With this many headings an article is a work of reference, whose lists of links are content.
const REFERENCE_HEADINGS: usize = 4;

/// Text between two line breaks.
struct TextBlock<'a> {
    /// The block that it lies in.
    block: NodeRef<'a>,
    texts: Vec<NodeRef<'a>>,
    letters: String,
    /// How many of the letters are in links.
    linked: usize,
    kept: bool,
}

/// Strips `page` of all but its article, and gives the element that holds it.
pub(super) fn isolate<'a>(page: NodeRef<'a>, url: Option<&Url>) -> Option<NodeRef<'a>> {
    let mut passages = Vec::new();
    split(page, page, &mut passages);
    passages.retain(|passage| !passage.letters.is_empty());
    if passages.iter().map(|passage| passage.letters.len()).sum::<usize>() < SHORT_PAGE_LETTERS {
        return None;
    }
    mark_chosen(&mut passages, &chosen_text(page, url)?);
    let is_prose = |passage: &TextBlock| passage.letters.len() - passage.linked >= PROSE_LETTERS;
    passages.iter().find(|passage| passage.kept && is_prose(passage))?;

    keep_tables_and_code(&mut passages, page);
    let holder = holder(&passages, page)?;
    passages.retain(|passage| outwards(passage.block).any(|node| node.id == holder.id));
    keep_lists_and_headings(&mut passages);
    for passage in passages.iter().filter(|passage| !passage.kept) {
        passage.texts.iter().for_each(NodeRef::remove_from_parent);
    }
    let furniture = holder.descendants().into_iter().filter(|node| node.has_name("table"));
    furniture
        .filter(|table| is_furniture(*table, Some(holder)))
        .for_each(|t| t.remove_from_parent());
    add_headline(page, holder);
    Some(holder)
}

fn chosen_text(page: NodeRef, url: Option<&Url>) -> Option<String> {
    let options = rs_trafilatura::Options {
        url: url.map(Url::to_string),
        max_extracted_len: usize::MAX,
        ..Default::default()
    };
    let html = String::from(page.html());
    // It slices text by bytes in places; the whole page is a better outcome than a crash.
    let extract = || rs_trafilatura::extract_with_options(&html, &options);
    Some(std::panic::catch_unwind(extract).ok()?.ok()?.content_text)
}

/// `node`, then the elements around it.
fn outwards(node: NodeRef<'_>) -> impl Iterator<Item = NodeRef<'_>> {
    std::iter::successors(Some(node), NodeRef::parent)
}

/// Whether `node` lies in a menu or a footer, looking outwards as far as `limit`.
fn is_furniture(node: NodeRef, limit: Option<NodeRef>) -> bool {
    let mut around =
        outwards(node).take_while(|node| limit.is_none_or(|limit| limit.id != node.id));
    around.any(|node| {
        node.has_name("nav")
            || node.has_name("footer")
            || node.attr("role").is_some_and(|role| &*role == "navigation")
    })
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

fn split<'a>(node: NodeRef<'a>, block: NodeRef<'a>, passages: &mut Vec<TextBlock<'a>>) {
    let start = |block| TextBlock {
        block,
        texts: Vec::new(),
        letters: String::new(),
        linked: 0,
        kept: false,
    };
    for child in node.children() {
        let name = dom::name(child);
        if child.is_text() {
            if let Some(passage) = passages.last_mut() {
                let letters = letters(&child.text());
                let is_linked = child.ancestors_it(Some(4)).any(|around| around.has_name("a"));
                passage.linked += if is_linked { letters.len() } else { 0 };
                passage.letters.push_str(&letters);
                passage.texts.push(child);
            }
        } else if dom::is_block(&name) || name == "br" {
            passages.push(start(child));
            split(child, child, passages);
            passages.push(start(block));
        } else if !matches!(&*name, "script" | "style") {
            split(child, block, passages);
        }
    }
}

fn mark_chosen(passages: &mut [TextBlock], chosen: &str) {
    let lines: HashSet<_> = chosen.lines().map(letters).collect();
    let chosen = letters(chosen);
    let pieces: HashSet<_> = chosen.as_bytes().windows(PIECE).collect();
    let page: String = passages.iter().map(|passage| passage.letters.as_str()).collect();
    let is_chosen = |start: usize| {
        page.as_bytes().get(start..start + PIECE).is_some_and(|piece| pieces.contains(piece))
    };
    let mut start = 0;
    for passage in passages {
        let end = start + passage.letters.len();
        passage.kept = if passage.letters.len() < PIECE {
            // A short text could be anywhere, so it is sought together with a neighbour.
            is_chosen(start)
                || is_chosen(end.saturating_sub(PIECE))
                || lines.contains(&passage.letters)
        } else {
            let starts = start..end - PIECE + 1;
            starts.clone().filter(|start| is_chosen(*start)).count() * 2 >= starts.len()
        };
        start = end;
    }
}

/// A data table or a code block is never given in part.
fn keep_tables_and_code(passages: &mut [TextBlock], page: NodeRef) {
    let mut whole = HashSet::new();
    for node in page.descendants_it() {
        if !whole.contains(&node.id) && is_table_or_code(node) {
            whole.extend(node.descendants_it().chain([node]).map(|inside| inside.id));
        }
    }
    passages.iter_mut().for_each(|passage| passage.kept |= whole.contains(&passage.block.id));
}

fn is_table_or_code(node: NodeRef) -> bool {
    (node.has_name("pre") || node.has_name("table") && tables::holds_data(node))
        && !is_furniture(node, None)
}

fn is_list(node: &NodeRef) -> bool {
    matches!(&*dom::name(*node), "ul" | "ol" | "dl")
}

/// The innermost element with nearly all of the kept text, and the tables that belong with it.
fn holder<'a>(passages: &[TextBlock], page: NodeRef<'a>) -> Option<NodeRef<'a>> {
    let mut weights: HashMap<NodeId, usize> = HashMap::new();
    let kept = passages.iter().filter(|passage| passage.kept);
    let batches =
        page.descendants_it().filter_map(|row| Some((row, large_tables::batch_bytes(row)?)));
    let batches = batches.filter(|(row, _)| !is_furniture(*row, None));
    for (block, size) in kept.map(|passage| (passage.block, passage.letters.len())).chain(batches) {
        for node in outwards(block) {
            *weights.entry(node.id).or_default() += size;
        }
    }
    let total = weights.get(&page.id)?;
    let holds_most = |node: &NodeRef| weights.get(&node.id).is_some_and(|w| w * 10 >= total * 9);
    let inwards = |node: &NodeRef<'a>| {
        node.children_it(false)
            .find(holds_most)
            .filter(|_| !is_table_or_code(*node) && !is_list(node))
    };
    let innermost = std::iter::successors(Some(page), inwards).last()?;
    let tables = |node: NodeRef| node.descendants_it().filter(|n| is_table_or_code(*n)).count();
    let main = outwards(innermost).find(|node| node.has_name("main") || node.has_name("article"));
    Some(main.filter(|main| tables(*main) > tables(innermost)).unwrap_or(innermost))
}

/// Trafilatura drops list items that are mostly links, which leaves a list wrong, not just short.
fn keep_lists_and_headings(passages: &mut [TextBlock]) {
    let is_heading = |passage: &TextBlock| dom::is_heading(&dom::name(passage.block));
    let list =
        |passage: &TextBlock| outwards(passage.block).take(4).find(is_list).map(|list| list.id);
    let kept = || passages.iter().filter(|passage| passage.kept);
    let begun: HashSet<_> = kept().filter_map(list).collect();
    let is_reference = kept().filter(|passage| is_heading(passage)).count() >= REFERENCE_HEADINGS;
    let mut next_is_kept = false;
    for passage in passages.iter_mut().rev() {
        passage.kept |= list(passage).is_some_and(|list| {
            begun.contains(&list) || is_reference && !is_furniture(passage.block, None)
        });
        passage.kept |= next_is_kept && is_heading(passage);
        next_is_kept = passage.kept;
    }
}

/// Starts the article with the page's main heading, if that lies outside it.
fn add_headline(page: NodeRef, holder: NodeRef) {
    let is_headline = |node: &NodeRef| node.has_name("h1") && !node.text().trim().is_empty();
    let before = page.descendants_it().take_while(|node| node.id != holder.id);
    if !holder.descendants_it().any(|node| is_headline(&node))
        && let Some(headline) = before.filter(is_headline).last()
        && !outwards(holder).any(|node| node.id == headline.id)
    {
        holder.prepend_child(&headline);
    }
}
