//! URLs: checking one that a user gave, and finding those written in a text.

use std::ops::Range;

use sleuth_agent::{Problem, text};
use url::Url;

pub fn parse_url(text: &str) -> Result<Url, Problem> {
    Url::parse(text.trim()).ok().filter(is_web).ok_or_else(|| {
        Problem::new(format!("`{}` is not a web address", text::one_line(text, 100)))
            .hint("give the whole address, starting with http:// or https://")
    })
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https") && url.has_host()
}

/// Whether two URLs differ in their query at most.
pub fn same_path(a: &Url, b: &Url) -> bool {
    a.origin() == b.origin() && a.path().trim_end_matches('/') == b.path().trim_end_matches('/')
}

/// Whether the last step of the path has an extension, and not one of a web page.
pub fn names_a_file(url: &Url) -> bool {
    const PAGES: [&str; 6] = ["html", "htm", "php", "asp", "aspx", "jsp"];
    let name = url.path().rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.').is_some_and(|(_, extension)| {
        (1..=8).contains(&extension.len())
            && extension.contains(|c: char| c.is_ascii_alphabetic())
            && !PAGES.contains(&extension.to_ascii_lowercase().as_str())
    })
}

/// The URLs written in `text` with their places, without the punctuation that follows them.
/// Paths such as `/submit` and `./submit` count when there is a `base`.
pub fn urls_in(text: &str, base: Option<&Url>) -> Vec<(Range<usize>, Url)> {
    let mut found: Vec<(Range<usize>, Url)> = Vec::new();
    let mut previous = ' ';
    for (at, c) in text.char_indices() {
        let before = std::mem::replace(&mut previous, c);
        let rest = text.split_at(at).1;
        let absolute = rest.starts_with("http://") || rest.starts_with("https://");
        let relative = (before.is_whitespace() || "(\"'`*=“‘".contains(before))
            && rest
                .trim_start_matches('.')
                .strip_prefix('/')
                .is_some_and(|path| path.starts_with(|c: char| c.is_alphanumeric() || c == '_'));
        if !(absolute || relative) || found.last().is_some_and(|(place, _)| at < place.end) {
            continue;
        }
        let written = up_to_its_end(text::head(rest, 4_000));
        if let Some(url) = Url::options().base_url(base).parse(written).ok().filter(is_web) {
            found.push((at..at + written.len(), url));
        }
    }
    found
}

fn up_to_its_end(text: &str) -> &str {
    let mut depth = 0_i32;
    let end = text.find(|c: char| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        depth < 0 || c.is_whitespace() || "\"<>`|\\“”‘’。，".contains(c)
    });
    text.split_at(end.unwrap_or(text.len()))
        .0
        .trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '\''])
}
