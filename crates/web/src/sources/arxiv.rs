//! arXiv: search through its Atom API, and papers as PDF.

use std::time::Duration;

use jiff::civil::Date;
use roxmltree::{Document, Node};
use sleuth_agent::{Problem, text};
use url::Url;

use super::query::{PAGE_SIZE, Query, SearchSource};
use super::results::{Hit, Located, Results};
use super::service::{SourceClient, Spec};
use super::urls::{address, is_on};

pub(super) const SPEC: Spec = Spec {
    gap: Duration::from_secs(3),
    rate_limit_statuses: &[406],
    connections: 1,
    search: Some((SearchSource::Arxiv, |client, query| Box::pin(search(client, query)))),
    locate: Some(|client, url, as_of| Box::pin(locate(client, url, as_of))),
    ..Spec::new("arxiv", "arXiv", "https://export.arxiv.org")
};

const FIELDS: [&str; 9] = ["all", "ti", "au", "abs", "co", "jr", "cat", "rn", "submittedDate"];
/// Every term has to match, so these could only lose hits.
const STOP_WORDS: [&str; 14] =
    ["a", "an", "and", "are", "by", "for", "in", "is", "of", "on", "or", "the", "to", "with"];
const MAX_DEPTH: usize = 64;
const SHOWN_AUTHORS: usize = 6;

async fn search(client: SourceClient<'_>, query: Query<'_>) -> Result<Results, Problem> {
    let id = query.text.trim_start_matches("arXiv:").trim_start_matches("arxiv:").trim();
    let (name, terms) = match is_id(id) {
        true => ("id_list", id.to_owned()),
        false => ("search_query", terms(query.text)),
    };
    let (start, count) = (query.offset().to_string(), PAGE_SIZE.to_string());
    let url =
        client.url("/api/query", &[(name, &terms), ("start", &start), ("max_results", &count)])?;
    // arXiv now and then sends an empty page from the middle of a list.
    for _ in 0..2 {
        let reply = client.call(client.get(url.clone())).await?;
        match read_feed(&reply.body) {
            Some(Err(reason)) => return Err(client.problem(format!("reported an error: {reason}"))),
            Some(Ok((results, total))) if reply.status == 200 => {
                if !results.hits.is_empty() || total <= query.offset() {
                    let advice = "every word has to match, so try fewer";
                    return Ok(
                        results.noting((total == 0 && terms.contains(" AND ")).then_some(advice))
                    );
                }
            }
            _ => return Err(client.unexpected(&reply)),
        }
    }
    Err(client.problem("sent an empty page although it has more results"))
}

/// Plain words and quoted phrases in arXiv's syntax. A query that already uses it is left alone.
fn terms(query: &str) -> String {
    let names_field = |word: &str| {
        let field = word.trim_start_matches('(').split_once(':');
        field.is_some_and(|(field, value)| FIELDS.contains(&field) && !value.is_empty())
    };
    if query.split(' ').any(names_field) {
        return query.to_owned();
    }
    let mut terms = Vec::new();
    for (part, quoted) in query.split('"').zip([false, true].into_iter().cycle()) {
        let words = part.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let words: Vec<_> = words.collect();
        if quoted && !words.is_empty() {
            terms.push(format!("all:\"{}\"", words.join(" ")));
        } else {
            let telling = words.iter().filter(|word| !STOP_WORDS.contains(&&*word.to_lowercase()));
            terms.extend(telling.map(|word| format!("all:{word}")));
        }
    }
    if terms.is_empty() {
        format!("all:\"{}\"", query.replace('"', ""))
    } else {
        terms.join(" AND ")
    }
}

/// The hits and how many there are in all, or the error that the feed holds.
fn read_feed(xml: &str) -> Option<Result<(Results, u32), String>> {
    let document = Document::parse(Some(xml).filter(|xml| is_shallow(xml))?).ok()?;
    let feed = Some(document.root_element()).filter(|feed| feed.has_tag_name("feed"))?;
    let entries = || feed.children().filter(|node| node.has_tag_name("entry"));
    if let Some(error) = entries().find(|entry| child(*entry, "id").contains("/api/errors")) {
        return Some(Err(child(error, "summary").to_owned()));
    }
    Some(Ok((Results::of(entries().map(hit)), child(feed, "totalResults").parse().unwrap_or(0))))
}

/// The XML parser recurses, so tags that are never closed could overflow the stack.
fn is_shallow(xml: &str) -> bool {
    let mut depth = 0_usize;
    xml.split('<').all(|tag| {
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.trim_end().ends_with("/>") {
            depth += 1;
        }
        depth <= MAX_DEPTH
    })
}

fn child<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    let child = node.children().find(|child| child.has_tag_name(name));
    child.and_then(|child| child.text()).unwrap_or_default().trim()
}

fn hit(entry: Node) -> Option<Hit> {
    let mut authors = entry.children().filter(|node| node.has_tag_name("author"));
    let named: Vec<_> =
        authors.by_ref().take(SHOWN_AUTHORS).map(|one| child(one, "name")).collect();
    let others = match authors.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let [submitted, updated] = ["published", "updated"].map(|at| text::head(child(entry, at), 10));
    let revised = match updated.is_empty() || updated == submitted {
        true => String::new(),
        false => format!(", revised {updated}"),
    };
    let (authors, summary) = (named.join(", "), child(entry, "summary"));
    let snippet = format!("{authors}{others}. Submitted {submitted}{revised}. {summary}");
    let (_, id) = child(entry, "id").split_once("/abs/")?;
    Hit::new(child(entry, "title"), &format!("https://arxiv.org/abs/{id}"), &snippet)
}

/// `1605.08386` or `hep-th/9901001`, with or without a version.
fn is_id(id: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let id = id.rsplit_once('v').filter(|(_, version)| digits(version)).map_or(id, |(id, _)| id);
    match (id.split_once('/'), id.split_once('.')) {
        (Some((archive, number)), _) => {
            let plain = |c: char| c.is_ascii_alphabetic() || ".-".contains(c);
            let named = archive.starts_with(char::is_alphabetic) && archive.chars().all(plain);
            named && number.len() == 7 && digits(number)
        }
        (None, Some((month, number))) => {
            month.len() == 4 && digits(month) && (4..=5).contains(&number.len()) && digits(number)
        }
        (None, None) => false,
    }
}

async fn locate(
    client: SourceClient<'_>,
    url: &Url,
    as_of: Option<Date>,
) -> Result<Option<Located>, Problem> {
    let path = client.service.own_path(url).or(is_on(url, "arxiv.org").then(|| url.path()));
    let id = path.and_then(|path| path.strip_prefix("/abs/").or(path.strip_prefix("/pdf/")));
    let id = id.map(|id| id.trim_end_matches('/').trim_end_matches(".pdf"));
    let Some(id) = id.filter(|id| is_id(id) && as_of.is_none()) else { return Ok(None) };

    client.take_turn().await?;
    let response = client.download(client.url(&format!("/pdf/{id}"), &[])?).await?;
    if response.media_type() == "text/html" {
        return Err(client.problem(format!("sent a web page in place of the PDF of {id}")));
    }
    Ok(Some(Located::Address {
        url: address(&format!("https://arxiv.org/pdf/{id}"))?,
        note: format!("The PDF of arXiv:{id}. Search the arxiv source for {id} to get its dates."),
        response: Box::new(response),
    }))
}
