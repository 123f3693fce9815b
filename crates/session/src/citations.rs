//! Looks for each quote in what was really read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use sleuth_agent::{Citation, Message};
use tokio::time::Instant;

use crate::{ReadOptions, TaskReader};

/// A larger file is searched only as it was converted.
const MAX_RAW_BYTES: u64 = 50_000_000;

pub(crate) struct Checker<'a> {
    pub(crate) reader: &'a TaskReader,
    pub(crate) messages: &'a [&'a Message],
    /// The file that holds each URL that was read.
    pub(crate) downloads: &'a BTreeMap<String, String>,
    /// A model could write a file to quote from.
    pub(crate) own_files: &'a BTreeSet<String>,
    pub(crate) deadline: Instant,
}

impl Checker<'_> {
    /// Fills in `found` and `page`. Nothing is fetched for this.
    pub(crate) async fn check(&self, citation: &mut Citation) {
        let quote = comparable(
            citation.quote.trim_matches(|c: char| c.is_whitespace() || "\"'“”‘’….".contains(c)),
        );
        let file = self.file_of(citation.source.trim());
        let place = match &file {
            Some(_) if quote.is_empty() => Some(None),
            Some(file) => self.search_file(file, &quote).await,
            None => None,
        };
        citation.page = place.flatten();
        citation.found =
            place.is_some() || self.is_in_tool_output(&citation.source, &quote, file.is_some());
    }

    /// The file of the task's folder that a source names.
    fn file_of(&self, source: &str) -> Option<String> {
        let bare = |url: &str| {
            let url = url.split_once("://").map_or(url, |(_, rest)| rest);
            url.split('#').next().unwrap_or_default().trim_end_matches('/').to_owned()
        };
        let wanted =
            bare(&url::Url::parse(source).map_or_else(|_| source.to_owned(), String::from));
        let downloaded = self
            .downloads
            .iter()
            .find(|(url, _)| bare(url) == wanted)
            .map(|(_, file)| file.clone());
        // A model may add the place, as in `report.pdf, page 3`, or leave out the folder.
        let named = || {
            let names = self.reader.folder().files().into_iter().map(|(name, _)| name);
            let is_named = |name: &String| {
                let rest = source.trim_start_matches("./").strip_prefix(name.as_str());
                rest.is_some_and(|rest| {
                    !rest.starts_with(|c: char| c.is_alphanumeric() || "._-/".contains(c))
                }) || name.ends_with(&format!("/{source}"))
            };
            names.filter(is_named).min_by_key(|name| name.len().abs_diff(source.len()))
        };
        downloaded.or_else(named).filter(|file| !self.own_files.contains(file))
    }

    /// `Some` if the file holds the quote, with the page on which it starts.
    async fn search_file(&self, file: &str, quote: &str) -> Option<Option<u32>> {
        // A preview comes first, since it is cached and may hold a transcript or a picture's text.
        for preview in [true, false] {
            let options = ReadOptions { preview, whole_page: !preview, ..ReadOptions::default() };
            let Ok(loaded) = self.reader.read(file.to_owned(), options, self.deadline).await else {
                continue;
            };
            let (mut text, mut starts) = (String::new(), Vec::new());
            for (number, page) in loaded.own_pages() {
                starts.push((text.len(), number));
                text += &comparable(page);
            }
            if let Some(at) = find(&text, quote) {
                return starts
                    .into_iter()
                    .rfind(|(start, _)| *start <= at)
                    .map(|(_, number)| number);
            }
        }
        let raw =
            self.reader.folder().read(file, MAX_RAW_BYTES).ok().filter(|raw| !raw.contains(&0))?;
        find(&comparable(&sleuth_documents::decode_text(&raw)), quote).map(|_| None)
    }

    /// Covers search results, query results and what code fetched, unless the model wrote it first.
    /// `is_file` says that the source was searched already, so that only code can have read more of it.
    fn is_in_tool_output(&self, source: &str, quote: &str, is_file: bool) -> bool {
        let (source, mut written) = (comparable(source), String::new());
        self.messages.iter().any(|message| match message {
            Message::Assistant(said) => {
                written.extend(said.calls.iter().map(|call| {
                    comparable(&call.code().unwrap_or_else(|| call.arguments.clone()))
                }));
                false
            }
            Message::Tool { results } => {
                results.iter().filter(|result| !result.failed).any(|result| {
                    let output = comparable(&result.text);
                    let is_code = result.name == "run_code";
                    let is_of_source = if is_code {
                        written.contains(&source)
                    } else {
                        !is_file && output.contains(&source)
                    };
                    let is_quoted = if quote.is_empty() {
                        !is_code
                    } else {
                        find(&output, quote).is_some() && !written.contains(quote)
                    };
                    is_of_source && is_quoted
                })
            }
            Message::User { .. } => false,
        })
    }
}

#[expect(clippy::unwrap_used, reason = "the pattern is a constant")]
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\]\((?:[^()\n]|\([^()\n]*\))*\)|<br>|\|-{3,}|[*_`#\[\]\\\u{ad}]").unwrap()
});

/// Stands between two digits that white space or a cell's edge had parted.
const GAP: char = '\u{1f}';

/// Lower case, without white space or Markdown, and with plain quotation marks and dashes.
fn comparable(text: &str) -> String {
    let (mut plain, mut parted) = (String::with_capacity(text.len()), false);
    for c in MARKUP.replace_all(text, "").chars().flat_map(char::to_lowercase) {
        if c.is_whitespace() || c == '|' {
            parted = true;
            continue;
        }
        if std::mem::take(&mut parted)
            && c.is_ascii_digit()
            && plain.ends_with(|c: char| c.is_ascii_digit())
        {
            plain.push(GAP);
        }
        plain.push(match c {
            '‘' | '’' | '“' | '”' | '"' => '\'',
            '‐' | '‑' | '–' | '—' | '−' => '-',
            other => other,
        });
    }
    plain
}

/// Where `quote` starts. Part of a number is not that number: "rose 12" is not in "rose 125".
fn find(text: &str, quote: &str) -> Option<usize> {
    let is_digit = |c: char| c.is_ascii_digit();
    text.match_indices(quote).map(|(at, _)| at).find(|at| {
        let (before, after) = (text.split_at(*at).0, text.split_at(at + quote.len()).1);
        !(quote.starts_with(is_digit) && before.ends_with(is_digit)
            || quote.ends_with(is_digit) && after.starts_with(is_digit))
    })
}
