//! Small pieces that many pages use.

use maud::{Markup, html};
use sleuth_agent::{Problem, text};
use sleuth_store::now_millis;

use crate::timeline::millis_between;

/// The most of any one text that a page shows. The log has the rest.
const SHOWN_BYTES: usize = 20_000;

/// The stylesheet gives each known word its colour and its sign.
pub(super) fn badge(word: &str) -> Markup {
    html! { span.badge data-state=(word) { (word) } }
}

pub(crate) fn problem(problem: &Problem) -> Markup {
    html! {
        div.note.bad role="alert" {
            p { strong { (sentence(&problem.message)) } }
            @if let Some(hint) = &problem.hint { p { (sentence(hint)) } }
        }
    }
}

/// A message as a sentence, with what stands between backticks as code.
pub(super) fn sentence(message: &str) -> Markup {
    let mut message = text::clip(message.trim_end_matches('.'), 2_000);
    // A first word such as a file's name must stay as it is.
    let is_word = message
        .split(' ')
        .next()
        .is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
    if let Some(first) = message.get_mut(..1).filter(|_| is_word) {
        first.make_ascii_uppercase();
    }
    html! {
        @for (index, part) in message.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
        "."
    }
}

pub(super) fn shortened(content: &str) -> String {
    text::clip(content.trim_end(), SHOWN_BYTES)
}

pub(super) fn block(content: &str) -> Markup {
    // The inner element keeps a first line break, which `pre` would drop.
    html! { pre { samp { (shortened(content)) } } }
}

pub(super) fn empty(title: &str, advice: Markup) -> Markup {
    html! { div.empty { p { strong { (title) } } p.muted { (advice) } } }
}

pub(super) fn action(address: &str, label: &str, class: &str) -> Markup {
    html! { form method="post" action=(address) { button class=(class) { (label) } } }
}

pub(super) fn stat(name: &str, value: impl maud::Render) -> Markup {
    html! { div { dt { (name) } dd { (value) } } }
}

/// A link where `address` is a web address, and plain text otherwise.
pub(super) fn outside_link(address: &str) -> Markup {
    let shown = text::one_line(address, 200);
    match sleuth_session::urls::parse_url(address) {
        Ok(url) => html! { a href=(url) target="_blank" rel="noreferrer" { (shown) } },
        Err(_) => html! { (shown) },
    }
}

pub(super) fn duration(millis: u64) -> String {
    match millis {
        0..1_000 => format!("{millis} ms"),
        1_000..10_000 => format!("{:.1} s", millis as f64 / 1e3),
        _ => whole_seconds(millis),
    }
}

/// For a clock that is running, which would flicker with any finer unit.
pub(super) fn whole_seconds(millis: u64) -> String {
    match millis / 1_000 {
        seconds @ 0..60 => format!("{seconds} s"),
        seconds @ 60..3_600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3_600, seconds % 3_600 / 60),
    }
}

/// `1,234,567`.
pub(super) fn number(value: impl Into<u64>) -> String {
    match value.into() {
        value @ 0..1_000 => value.to_string(),
        value => format!("{},{:03}", number(value / 1_000), value % 1_000),
    }
}

pub(super) fn date(at: i64) -> String {
    jiff::Timestamp::from_millisecond(at)
        .unwrap_or_default()
        .strftime("%Y-%m-%d %H:%M UTC")
        .to_string()
}

pub(super) fn ago(at: i64) -> Markup {
    let words = match millis_between(at, now_millis()) / 60_000 {
        0 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..2_880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1_440),
    };
    html! { span title=(date(at)) { (words) } }
}
