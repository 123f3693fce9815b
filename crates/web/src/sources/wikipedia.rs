//! Wikipedia in any language: search, whole pages, and the revision as of a date.

use std::time::Duration;

use dom_query::Document;
use jiff::civil::Date;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use sleuth_agent::Problem;
use url::Url;

use super::markup::{off_runtime, plain};
use super::query::{PAGE_SIZE, Query, SearchSource, language_code};
use super::rate_limiter::Quota;
use super::results::{Hit, Located, Results};
use super::service::{SourceClient, Spec};
use super::urls::{address, parameter};

pub(super) const SPEC: Spec = Spec {
    // This gives the 200 a minute that a client with a contact may make.
    gap: Duration::from_millis(300),
    quota: |config| config.contact().is_none().then(anonymous_quota),
    connections: 3,
    search: Some((SearchSource::Wikipedia, |client, query| Box::pin(search(client, query)))),
    locate: Some(|client, url, as_of| Box::pin(locate(client, url, as_of))),
    ..Spec::new("wikipedia", "Wikipedia", "https://en.wikipedia.org")
};

const CLUTTER: &str = ".mw-editsection, .mw-cite-backlink, .navbox, .navbox-styles, .navbar, \
                       .vertical-navbox, .sortkey, #toc, link, script, style";
/// The API's parser gives only a part of these pages, or nothing.
const LISTINGS: [&str; 3] = ["Special:", "Category:", "File:"];

fn anonymous_quota() -> Quota {
    let used_up = Problem::new("Wikipedia allows 10 requests a minute without contact details")
        .hint("set SLEUTH_NETWORK__CONTACT to your email to get 200");
    Quota { calls: 10, used_up }
}

/// One language's Wikipedia.
#[derive(Clone, Copy)]
struct Wiki<'a> {
    client: SourceClient<'a>,
    language: &'a str,
}

impl Wiki<'_> {
    /// The API's reply, or `None` if there can be no such page.
    async fn api(self, parameters: &[(&str, &str)]) -> Result<Option<Value>, Problem> {
        let client = self.client;
        let parameters = [&[("format", "json"), ("formatversion", "2")], parameters].concat();
        let mut url = client.url("/w/api.php", &parameters)?;
        if !client.service.has_base_url() {
            url = self.address(url.path(), url.query())?;
        }
        let reply = client.call(client.get(url)).await?;
        let json: Value = serde_json::from_str(&reply.body).unwrap_or_default();
        match text(&json, "/error/code") {
            "" if reply.status == 200 && json.is_object() => Ok(Some(json)),
            "missingtitle" | "invalidtitle" | "pagecannotexist" => Ok(None),
            "ratelimited" => Err(client.rate_limited(None)),
            _ => Err(client.unexpected(&reply)),
        }
    }

    /// Always the public address, which [`locate`] leads back here.
    fn address(self, path: &str, query: Option<&str>) -> Result<Url, Problem> {
        let mut url = address(&format!("https://{}.wikipedia.org", self.language))?;
        url.set_path(path);
        url.set_query(query);
        Ok(url)
    }

    fn page_address(self, title: &str, query: Option<&str>) -> Result<Url, Problem> {
        self.address(&format!("/wiki/{}", title.replace('%', "%25").replace(' ', "_")), query)
    }

    fn missing(self, title: &str) -> Problem {
        let problem =
            self.client.problem(format!("({}) has no page called {title}", self.language));
        problem.hint("search the wikipedia source for its exact title")
    }

    fn unreadable(self) -> Problem {
        self.client.problem("sent a reply that cannot be read")
    }

    /// The id of the last revision up to the end of `date`, and when it was made.
    async fn revision(self, title: &str, date: Date) -> Result<(String, String), Problem> {
        let end = format!("{date}T23:59:59Z");
        let parameters = [
            ("action", "query"),
            ("prop", "revisions"),
            ("titles", title),
            ("redirects", "1"),
            ("rvlimit", "1"),
            ("rvdir", "older"),
            ("rvstart", &end),
            ("rvprop", "ids|timestamp"),
        ];
        let json = self.api(&parameters).await?.ok_or_else(|| self.missing(title))?;
        let page = json.pointer("/query/pages/0").ok_or_else(|| self.unreadable())?;
        match page.pointer("/revisions/0/revid") {
            Some(id) => Ok((id.to_string(), text(page, "/revisions/0/timestamp").to_owned())),
            None if page.get("missing").or(page.get("invalid")).is_some() => {
                Err(self.missing(title))
            }
            None => Err(self.client.problem(format!("had no page called {title} yet on {date}"))),
        }
    }
}

fn text<'a>(json: &'a Value, pointer: &str) -> &'a str {
    json.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

async fn search(client: SourceClient<'_>, query: Query<'_>) -> Result<Results, Problem> {
    let wiki = Wiki { client, language: query.language.unwrap_or("en") };
    let (limit, offset) = (PAGE_SIZE.to_string(), query.offset().to_string());
    let parameters = [
        ("action", "query"),
        ("list", "search"),
        ("srsearch", query.text),
        ("srlimit", &limit),
        ("sroffset", &offset),
    ];
    let json = wiki.api(&parameters).await?.unwrap_or_default();
    let found = json.pointer("/query/search").and_then(Value::as_array);
    let hits = found.ok_or_else(|| wiki.unreadable())?.iter().take(PAGE_SIZE as usize).map(|hit| {
        let title = text(hit, "/title");
        Hit::new(
            title,
            wiki.page_address(title, None).ok()?.as_str(),
            &plain(text(hit, "/snippet")),
        )
    });
    let suggestion = json.pointer("/query/searchinfo/suggestion").and_then(Value::as_str);
    let suggestion = suggestion.map(|words| client.problem(format!("suggests: {words}")).message);
    Ok(Results::of(hits).noting(suggestion))
}

/// What an address asks for.
struct Wanted {
    language: String,
    title: String,
    revision: Option<String>,
}

fn wanted(client: SourceClient<'_>, url: &Url) -> Option<Wanted> {
    let (language, path) = match client.service.own_path(url) {
        Some(path) => ("en", path),
        None => match url.host_str()?.strip_suffix("wikipedia.org")? {
            "" | "www." | "m." => ("en", url.path()),
            before => (before.strip_suffix('.')?.trim_end_matches(".m"), url.path()),
        },
    };
    let title = match path.strip_prefix("/wiki/") {
        Some(title) => percent_decode_str(title).decode_utf8().ok()?.into_owned(),
        None if path == "/w/index.php" => parameter(url, "title").unwrap_or_default(),
        None => return None,
    };
    let revision = parameter(url, "oldid");
    // Histories, differences and listings are pages of the site, not of the encyclopaedia.
    let other_view = ["action", "diff", "search"].iter().any(|name| parameter(url, name).is_some());
    let article = !title.is_empty() && !LISTINGS.iter().any(|prefix| title.starts_with(prefix));
    let (language, title) = (language_code(language).ok()?, title.replace('_', " "));
    (!other_view && (article || revision.is_some())).then_some(Wanted { language, title, revision })
}

async fn locate(
    client: SourceClient<'_>,
    url: &Url,
    as_of: Option<Date>,
) -> Result<Option<Located>, Problem> {
    let Some(Wanted { language, title, revision }) = wanted(client, url) else { return Ok(None) };
    let wiki = Wiki { client, language: &language };
    let (revision, note) = match (revision, as_of) {
        (Some(id), _) => (Some(id.clone()), format!("Revision {id}")),
        (None, Some(date)) => {
            let (id, time) = wiki.revision(&title, date).await?;
            (Some(id.clone()), format!("Revision {id} of {time}, the last up to {date}"))
        }
        (None, None) => (None, "The current revision".to_owned()),
    };
    let (page, caveat) = match &revision {
        Some(id) => (("oldid", id.as_str()), " Templates and images are shown as they are today."),
        None => (("page", title.as_str()), ""),
    };
    let json = wiki.api(&[("action", "parse"), page, ("prop", "text"), ("redirects", "1")]).await?;
    let json = match json {
        Some(json) => json,
        // It may be a special page, under its name in another language.
        None if title.contains(':') && language != "en" => return Ok(None),
        None => return Err(wiki.missing(&title)),
    };
    let body =
        json.pointer("/parse/text").and_then(Value::as_str).ok_or_else(|| wiki.unreadable())?;
    let (body, title) = (
        body.to_owned(),
        json.pointer("/parse/title").and_then(Value::as_str).unwrap_or(&title).to_owned(),
    );
    let url = wiki.page_address(&title, revision.map(|id| format!("oldid={id}")).as_deref())?;
    let html = off_runtime(move || clean(&title, &body)).await?;
    Ok(Some(Located::Html {
        url,
        html,
        note: format!("{note}, without navigation boxes.{caveat}"),
    }))
}

fn clean(title: &str, body: &str) -> String {
    let page = Document::from(format!("<!doctype html><title></title><h1></h1>{body}"));
    page.select(CLUTTER).remove();
    page.select_single("title").set_text(title);
    page.select_single("h1").set_text(title);
    page.html().to_string()
}
