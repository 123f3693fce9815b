//! The later rows of a very long table, which are parsed a batch at a time.
//!
//! A page's tree takes about fifty times the room of its text. So those rows are cut out before the
//! page is parsed, and an empty row that names each batch is left in its place.

use std::borrow::Cow;
use std::ops::Range;

use dom_query::NodeRef;

/// A smaller page is parsed in one piece.
const LARGE_PAGE_BYTES: usize = 500_000;
/// These stay in the page, to show what kind of table it is.
const KEPT_ROWS: usize = 100;
/// A page of this size keeps fewer, since its tables may be very wide or very many.
const HUGE_PAGE_BYTES: usize = 4_000_000;
const KEPT_ROWS_OF_HUGE_PAGE: usize = 3;
const BATCH_BYTES: usize = 50_000;
const NUMBER: &str = "data-sleuth-rows";
const SIZE: &str = "data-sleuth-bytes";
/// Elements whose content holds no tags.
const RAW_TEXT: [&str; 7] = ["script", "style", "textarea", "title", "xmp", "noscript", "iframe"];

/// For each batch, its table's opening tag and its rows.
#[derive(Default)]
pub(super) struct Batches<'h>(Vec<(&'h str, &'h str)>);

struct OpenTable<'h> {
    tag: &'h str,
    rows: usize,
    batch_start: Option<usize>,
}

impl<'h> Batches<'h> {
    /// The page without its batches, and those.
    pub(super) fn cut_out(html: &'h str) -> (Cow<'h, str>, Self) {
        if html.len() < LARGE_PAGE_BYTES {
            return (html.into(), Self::default());
        }
        let part = |range: Range<usize>| html.get(range).unwrap_or_default();
        let (mut page, mut batches, mut copied) = (String::new(), Vec::new(), 0);
        let mut open: Vec<OpenTable> = Vec::new();
        // Tables within a batch, which go with it.
        let mut inner = 0_usize;
        let kept_rows =
            if html.len() < HUGE_PAGE_BYTES { KEPT_ROWS } else { KEPT_ROWS_OF_HUGE_PAGE };
        let end_of_page = ("/table", html.len()..html.len());
        for (name, tag) in tags(html).chain([end_of_page]) {
            let is = |wanted: &str| name.eq_ignore_ascii_case(wanted);
            let is_cutting = open.last().is_some_and(|table| table.batch_start.is_some());
            if is("table") && is_cutting {
                inner += 1;
            } else if is("table") {
                open.push(OpenTable { tag: part(tag), rows: 0, batch_start: None });
            } else if inner > 0 {
                inner -= usize::from(is("/table"));
            } else if let Some(table) = open.last_mut() {
                let ends_group = is("/table")
                    || ["thead", "tbody", "tfoot"]
                        .iter()
                        .any(|group| name.trim_start_matches('/').eq_ignore_ascii_case(group));
                let is_done =
                    |start: &mut usize| ends_group || is("tr") && tag.start - *start > BATCH_BYTES;
                if let Some(start) = table.batch_start.take_if(is_done) {
                    let (number, size) = (batches.len(), tag.start - start);
                    page += part(copied..start);
                    page += &format!("<tr {NUMBER}={number} {SIZE}={size}></tr>");
                    batches.push((table.tag, part(start..tag.start)));
                    copied = tag.start;
                }
                table.rows += usize::from(is("tr"));
                if is("tr") && table.rows > kept_rows {
                    table.batch_start.get_or_insert(tag.start);
                } else if is("/table") {
                    open.pop();
                }
            }
        }
        ((page + part(copied..html.len())).into(), Self(batches))
    }

    /// The batch that `row` stands for, as a table. Each is given once.
    pub(super) fn take(&mut self, row: NodeRef) -> Option<String> {
        let number: usize = row.attr(NUMBER)?.parse().ok()?;
        let (tag, rows) = std::mem::take(self.0.get_mut(number)?);
        Some(format!("{tag}{rows}</table>"))
    }
}

/// The size of the batch that `node` stands for, if it stands for one.
pub(super) fn batch_bytes(node: NodeRef) -> Option<usize> {
    node.attr(SIZE)?.parse::<u32>().ok().map(|size| size as usize)
}

/// The name and the place of each tag. A closing tag's name starts with its slash.
fn tags(html: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + html.get(at..)?.find('<')?;
            let rest = html.get(start + 1..)?;
            let slash = usize::from(rest.starts_with('/'));
            let letters = rest.bytes().skip(slash);
            let length = letters.take_while(|b| !b.is_ascii_whitespace() && !b"/>".contains(b));
            if rest.starts_with("!--") {
                at = start + 1 + rest.find("-->")?;
            } else if rest.as_bytes().get(slash).is_some_and(u8::is_ascii_alphabetic) {
                let name = rest.get(..slash + length.count())?;
                let end = start + 1 + tag_length(rest)?;
                at = end;
                if RAW_TEXT.iter().any(|raw| name.eq_ignore_ascii_case(raw)) {
                    let text = html.get(end..)?;
                    let closes = |(place, _): &(usize, &str)| {
                        let found = text.get(place + 2..place + 2 + name.len());
                        found.is_some_and(|found| found.eq_ignore_ascii_case(name))
                    };
                    at += text.match_indices("</").find(closes)?.0;
                }
                return Some((name, start..end));
            } else {
                at = start + 1;
            }
        }
    })
}

/// Up to and with the first `>` that is in no quoted value.
fn tag_length(tag: &str) -> Option<usize> {
    let (mut quote, mut follows_equals) = (None, false);
    for (place, byte) in tag.bytes().enumerate() {
        match byte {
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != byte),
            b'>' => return Some(place + 1),
            b'"' | b'\'' if follows_equals => quote = Some(byte),
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            follows_equals = byte == b'=';
        }
    }
    None
}
