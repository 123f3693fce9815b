//! A YouTube video's title and timed transcript, by way of the Android app's unofficial API.

use dom_query::Document;
use serde::Deserialize;
use serde_json::json;
use sleuth_agent::{Problem, text};
use url::Url;

use super::markup::{off_runtime, plain};
use super::results::Located;
use super::service::{SourceClient, Spec, post, with_header};
use super::urls::{address, is_on, parameter};
use crate::Fetch;

pub(super) const SPEC: Spec = Spec {
    locate: Some(|client, url, _| Box::pin(locate(client, url))),
    check: |client| Box::pin(check(client)),
    ..Spec::new("youtube", "YouTube", "https://www.youtube.com")
};

/// The site's first video, which has captions.
const SAMPLE: &str = "jNQXAC9IVRw";
/// Captions that start within this many seconds share a line, and so one time.
const LINE_SECONDS: u64 = 10;
const MAX_DESCRIPTION_CHARS: usize = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Player {
    playability_status: Status,
    #[serde(default)]
    video_details: Details,
    #[serde(default)]
    captions: Captions,
}

#[derive(Deserialize)]
struct Status {
    status: String,
    reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    title: Option<String>,
    author: Option<String>,
    length_seconds: Option<String>,
    short_description: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Captions {
    player_captions_tracklist_renderer: Tracks,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tracks {
    caption_tracks: Vec<Track>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Track {
    base_url: String,
    language_code: String,
    /// `asr` for automatic captions.
    kind: String,
}

fn video_id(client: SourceClient<'_>, url: &Url) -> Option<String> {
    let on_site = is_on(url, "youtube.com") || is_on(url, "youtube-nocookie.com");
    let id = match client.service.own_path(url).or(on_site.then(|| url.path())) {
        Some("/watch") => parameter(url, "v")?,
        Some(path) => {
            ["/shorts/", "/embed/", "/live/"].iter().find_map(|at| path.strip_prefix(at))?.into()
        }
        None if is_on(url, "youtu.be") => url.path().to_owned(),
        None => return None,
    };
    let id = id.trim_matches('/');
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    (plain && (1..=20).contains(&id.len())).then(|| id.to_owned())
}

async fn locate(client: SourceClient<'_>, url: &Url) -> Result<Option<Located>, Problem> {
    match video_id(client, url) {
        Some(id) => read(client, &id).await.map(Some),
        None => Ok(None),
    }
}

/// Fails only for a video that is gone: any other may still be watched by a model.
async fn read(client: SourceClient<'_>, id: &str) -> Result<Located, Problem> {
    let url = address(&format!("https://www.youtube.com/watch?v={id}"))?;
    let Player { playability_status: status, video_details: details, captions } =
        match player(client, id).await {
            Ok(player) => player,
            Err(why) => return Ok(Located::Video { url, title: None, why: why.message }),
        };
    let reason = status.reason.as_ref().unwrap_or(&status.status);
    let transcript = match status.status.as_str() {
        "OK" => {
            transcript(client, &captions.player_captions_tracklist_renderer.caption_tracks).await
        }
        "ERROR" => return Err(client.problem(format!("has no video {id}: {reason}"))),
        _ => Err(client.problem(format!("will not play the video: {reason}"))),
    };
    Ok(match transcript {
        Ok(transcript) => Located::Text { markdown: heading(&details, id) + &transcript },
        Err(why) => Located::Video { url, title: details.title, why: why.message },
    })
}

async fn player(client: SourceClient<'_>, id: &str) -> Result<Player, Problem> {
    let watch =
        with_header(Fetch::get(client.url("/watch", &[("v", id)])?), "accept-language", "en-US");
    let mut page = client.call(watch.clone()).await?;
    if page.body.contains("consent.youtube.com/s\"")
        && let Some(token) = between(&page.body, "name=\"v\" value=\"", "\"")
    {
        page = client.call(with_header(watch, "cookie", &format!("CONSENT=YES+{token}"))).await?;
    }
    let Some(key) = between(&page.body, "\"INNERTUBE_API_KEY\":", ",") else {
        return Err(match page.body.contains("g-recaptcha") {
            true => client.blocked(),
            false => client.problem(format!("sent no player (HTTP {})", page.status)),
        });
    };
    let key = between(key, "\"", "\"").unwrap_or_default();
    let app = json!({ "clientName": "ANDROID", "clientVersion": "20.10.38" });
    let body = json!({ "context": { "client": app }, "videoId": id }).to_string();
    client
        .json(post(client.url("/youtubei/v1/player", &[("key", key)])?, "application/json", body))
        .await
}

/// From after `start` up to `end`, or to the end of `text`.
fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    text.split_once(start)?.1.split(end).next()
}

async fn transcript(client: SourceClient<'_>, tracks: &[Track]) -> Result<String, Problem> {
    // Automatic captions are in the language spoken; written ones in that language are best.
    let automatic = |track: &Track| track.kind == "asr";
    let spoken = tracks.iter().find(|track| automatic(track)).map_or("en", |t| &t.language_code);
    let best = tracks.iter().min_by_key(|t| (!t.language_code.starts_with(spoken), automatic(t)));
    let track = best.ok_or_else(|| client.problem("has no captions for the video"))?;
    if track.base_url.contains("&exp=xpe") {
        return Err(client.problem("gives the video's captions only to a browser"));
    }
    // Only the path and query are taken, so that a reply cannot steer the request elsewhere.
    let named = address(&track.base_url.replace("&fmt=srv3", ""))?;
    let mut url = client.url(client.service.own_path(&named).unwrap_or(named.path()), &[])?;
    url.set_query(named.query());
    let reply = client.call(Fetch::get(url)).await?;
    if reply.status != 200 {
        return Err(client.unexpected(&reply));
    }
    let lines = off_runtime(move || timed_lines(&reply.body)).await?;
    if lines.is_empty() {
        return Err(client.problem("sent empty captions"));
    }
    let language = text::one_line(&track.language_code, 20);
    let origin = if automatic(track) { ", automatic" } else { "" };
    Ok(format!("## Transcript ({language}{origin})\n{lines}\n"))
}

fn timed_lines(xml: &str) -> String {
    let (mut lines, mut line_end) = (String::new(), 0);
    for caption in Document::from(xml).select("transcript text").iter() {
        // The text is HTML, escaped once more as XML.
        let words = text::one_line(&plain(&caption.immediate_text()), usize::MAX);
        let start = caption.attr("start").and_then(|start| start.parse::<f64>().ok());
        let Some(start) = start.filter(|_| !words.is_empty()).map(|start| start as u64) else {
            continue;
        };
        if start >= line_end {
            lines += &format!("\n[{}]", clock(start));
            line_end = start.saturating_add(LINE_SECONDS);
        }
        lines += &format!(" {words}");
    }
    lines
}

fn clock(seconds: u64) -> String {
    match seconds / 3600 {
        0 => format!("{}:{:02}", seconds / 60, seconds % 60),
        hours => format!("{hours}:{:02}:{:02}", seconds / 60 % 60, seconds % 60),
    }
}

fn heading(details: &Details, id: &str) -> String {
    let length = details.length_seconds.as_ref().and_then(|length| length.parse().ok()).map(clock);
    let facts = [
        ("Channel", &details.author),
        ("Length", &length),
        ("Description", &details.short_description),
    ];
    let mut heading =
        format!("# {}\n\n", text::one_line(details.title.as_deref().unwrap_or(id), 200));
    for (label, value) in facts {
        if let Some(value) = value.as_ref().filter(|value| !value.is_empty()) {
            heading += &format!("{label}: {}\n\n", text::one_line(value, MAX_DESCRIPTION_CHARS));
        }
    }
    heading
}

async fn check(client: SourceClient<'_>) -> Result<String, Problem> {
    match read(client, SAMPLE).await? {
        Located::Video { why, .. } => {
            Err(Problem::new(why).hint("a Gemini model can watch a video without its captions"))
        }
        _ => Ok("a transcript".to_owned()),
    }
}
