//! The Wayback Machine: a page as of a date, or after it has gone.

use std::time::Duration;

use jiff::civil::Date;
use sleuth_agent::{Problem, text};
use url::{Position, Url};

use super::results::Located;
use super::service::{SourceClient, Spec, TextResponse};
use super::urls::{address, is_on};
use crate::{HostPort, Policy, shown};

pub(super) const SPEC: Spec = Spec {
    // A capture that follows a look-up is fetched without a second wait.
    gap: Duration::from_millis(2500),
    locate: Some(|client, url, as_of| Box::pin(locate(client, url, as_of))),
    check: |client| Box::pin(check(client)),
    ..Spec::new("wayback", "the Wayback Machine", "https://web.archive.org")
};

async fn locate(
    client: SourceClient<'_>,
    url: &Url,
    as_of: Option<Date>,
) -> Result<Option<Located>, Problem> {
    let captured = captured(client, url);
    let page = captured.as_ref().map_or(url, |(_, page)| page);
    match (as_of, &captured) {
        (None, None) => Ok(None),
        (None, Some((stamp, _))) => {
            client.session.policy().screen(page)?;
            client.take_turn().await?;
            capture(client, stamp, page, None).await.map(Some)
        }
        (Some(date), _) => latest(client, page, as_of).await?.map(Some).ok_or_else(|| {
            let problem = client.problem(format!("has no capture of {} up to {date}", shown(page)));
            problem.hint("try a later date, or read the page as it is today")
        }),
    }
}

/// The time stamp and page of an address such as `web.archive.org/web/2019/https://example.com`.
fn captured(client: SourceClient<'_>, url: &Url) -> Option<(String, Url)> {
    let path = client.service.own_path(url).or(is_on(url, "archive.org").then(|| url.path()))?;
    let (stamp, page) = path.strip_prefix("/web/")?.split_once('/')?;
    let stamp = stamp.trim_end_matches(|c: char| c.is_ascii_lowercase() || c == '_');
    let mut page = Url::parse(page).or_else(|_| Url::parse(&format!("http://{page}"))).ok()?;
    page.set_query(url.query());
    is_stamp(stamp).then(|| (stamp.to_owned(), page))
}

fn is_stamp(stamp: &str) -> bool {
    (1..=14).contains(&stamp.len()) && stamp.bytes().all(|byte| byte.is_ascii_digit())
}

/// The last good capture of `page` up to the end of `until`.
pub(super) async fn latest(
    client: SourceClient<'_>,
    page: &Url,
    until: Option<Date>,
) -> Result<Option<Located>, Problem> {
    match look_up(client, page, until).await? {
        Some((stamp, page)) => capture(client, &stamp, &page, until).await.map(Some),
        None => Ok(None),
    }
}

async fn look_up(
    client: SourceClient<'_>,
    page: &Url,
    until: Option<Date>,
) -> Result<Option<(String, Url)>, Problem> {
    let target = client.session.policy().screen(page)?;
    // The public archive cannot hold a private page, and should not learn its address.
    if !client.service.has_base_url() && is_private(client.session.policy(), &target) {
        return Ok(None);
    }
    let (page, until) = (bare(page), until.map(|date| date.strftime("%Y%m%d").to_string()));
    let mut parameters = vec![
        ("url", page.as_str()),
        ("output", "json"),
        ("fl", "timestamp,original"),
        ("filter", "statuscode:200"),
        ("limit", "-1"),
    ];
    parameters.extend(until.as_deref().map(|until| ("to", until)));
    let reply = client.call(client.get(client.url("/cdx/search/cdx", &parameters)?)).await?;
    let rows: Vec<Vec<String>> = match &reply {
        TextResponse { status: 200, body } if body.trim().is_empty() => Vec::new(),
        // Its owner has had this one site withdrawn; the archive is not blocking us.
        TextResponse { status: 403, body } if body.contains("AccessControlException") => Vec::new(),
        _ => client.parse(&reply)?,
    };
    // The first row names the columns.
    match rows.get(1..).and_then(<[_]>::last).map(Vec::as_slice) {
        None => Ok(None),
        Some([stamp, original]) if is_stamp(stamp) => Ok(Some((stamp.clone(), address(original)?))),
        Some(_) => Err(client.problem("sent a reply that cannot be read")),
    }
}

fn is_private(policy: &Policy, target: &HostPort) -> bool {
    let private = match target.addresses() {
        Some(addresses) => addresses.iter().any(|&at| !Policy::default().admits(target, at)),
        None => target.has_private_name(),
    };
    private || policy.allow.contains(target)
}

/// Without a user name, password or fragment.
fn bare(page: &Url) -> String {
    format!("{}://{}", page.scheme(), &page[Position::BeforeHost..Position::AfterQuery])
}

async fn capture(
    client: SourceClient<'_>,
    stamp: &str,
    page: &Url,
    until: Option<Date>,
) -> Result<Located, Problem> {
    // `id_` asks for the page as it was, without the archive's toolbar.
    let folder = client.url(&format!("/web/{stamp}id_/"), &[])?;
    let response = client.download(address(&format!("{folder}{}", bare(page)))?).await?;
    // The archive may redirect to a neighbouring capture, or to another page.
    let (stamp, url) =
        captured(client, &response.url).unwrap_or_else(|| (stamp.into(), page.clone()));
    client.session.policy().screen(&url)?;
    let date = Date::strptime("%Y%m%d", text::head(&stamp, 8)).ok();
    let mut note = match date {
        Some(date) => format!("The Wayback Machine's capture of {date}."),
        None => format!("The Wayback Machine's capture nearest to {stamp}."),
    };
    if let Some(until) = until.filter(|&until| date > Some(until)) {
        note += &format!(" This is later than {until}:");
        note += " the archive sent it in place of an earlier one.";
    }
    if response.header("memento-datetime").is_none() {
        note += " It is not marked as a capture, so it may be a page of the archive's own.";
    }
    Ok(Located::Address { url, note, response: Box::new(response) })
}

async fn check(client: SourceClient<'_>) -> Result<String, Problem> {
    let found =
        look_up(client, &address("https://example.com/")?, Date::new(2005, 1, 1).ok()).await?;
    let (stamp, _) = found.ok_or_else(|| client.problem("has no capture of a well-known page"))?;
    Ok(format!("a capture stamped {stamp}"))
}
