//! Small pieces that many pages use.

use maud::{Markup, html};
use sleuth_agent::{Problem, text};
use sleuth_store::now_millis;

use crate::timeline::millis_between;

/// The most of any one text that a page shows. The log has the rest.
const SHOWN_BYTES: usize = 20_000;

/// The stylesheet gives each known word its colour and its sign.
pub(crate) fn badge(word: &str) -> Markup {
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

/// Why a form was refused. The script takes this from the reply, and leaves the form as it is.
pub(crate) fn refusal(why: &Problem) -> Markup {
    html! { div.refusal { (problem(why)) } }
}

/// Hints are stored as the command line shows them. Here a button does what their command does.
fn with_buttons(message: &str) -> String {
    const BUTTONS: [(&str, &str); 2] = [
        ("sleuth runs resume", "the Resume button"),
        ("sleuth doctor --online", "“Try the models” on the Status page"),
    ];
    let part = |(index, part): (usize, &str)| match BUTTONS.iter().find(|it| part.starts_with(it.0))
    {
        _ if index % 2 == 0 => part.to_owned(),
        Some((_, button)) => (*button).to_owned(),
        None => format!("`{part}`"),
    };
    message.split('`').enumerate().map(part).collect()
}

/// A message as a sentence, with what stands between backticks as code.
pub(crate) fn sentence(message: &str) -> Markup {
    let mut message = with_buttons(&text::clip(message.trim_end_matches('.'), 2_000));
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

pub(crate) fn shortened(content: &str) -> String {
    text::clip(content.trim_end(), SHOWN_BYTES)
}

pub(crate) fn block(content: &str) -> Markup {
    // The inner element keeps a first line break, which `pre` would drop.
    html! { pre { samp { (shortened(content)) } } }
}

pub(crate) fn empty(title: &str, advice: Markup) -> Markup {
    html! { div.empty { p { strong { (title) } } p.muted { (advice) } } }
}

pub(crate) fn action(address: &str, label: &str) -> Markup {
    html! { form method="post" action=(once(address)) { button { (label) } } }
}

/// The address for a form that takes effect once, however often it is sent.
pub(crate) fn once(address: &str) -> String {
    format!("{address}?once={:016x}", fastrand::u64(..))
}

pub(crate) fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    format!("{path}?{query}")
}

/// `options` are values with their labels.
pub(crate) fn select(name: &str, chosen: &str, options: &[(&str, &str)]) -> Markup {
    html! { select name=(name) { @for (value, label) in options { option value=(value) selected[*value == chosen] { (label) } } } }
}

pub(crate) fn stat(name: &str, value: impl maud::Render) -> Markup {
    html! { div { dt { (name) } dd { (value) } } }
}

/// A link where `address` is a web address, and plain text otherwise.
pub(crate) fn outside_link(address: &str) -> Markup {
    let shown = text::one_line(address, 200);
    match sleuth_session::urls::parse_url(address) {
        Ok(url) => html! { a href=(url) target="_blank" rel="noreferrer" { (shown) } },
        Err(_) => html! { (shown) },
    }
}

pub(crate) fn duration(millis: u64) -> String {
    match millis {
        0..1_000 => format!("{millis} ms"),
        1_000..10_000 => format!("{:.1} s", millis as f64 / 1e3),
        _ => whole_seconds(millis),
    }
}

/// For a clock that is running, which would flicker with any finer unit.
pub(crate) fn whole_seconds(millis: u64) -> String {
    match millis / 1_000 {
        seconds @ 0..60 => format!("{seconds} s"),
        seconds @ 60..3_600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3_600, seconds % 3_600 / 60),
    }
}

pub(crate) fn percent(value: f64) -> String {
    format!("{}%", format!("{value:.1}").trim_end_matches(".0"))
}

/// `1,234,567`.
pub(crate) fn number(value: impl Into<u64>) -> String {
    match value.into() {
        value @ 0..1_000 => value.to_string(),
        value => format!("{},{:03}", number(value / 1_000), value % 1_000),
    }
}

pub(crate) fn date(at: i64) -> String {
    jiff::Timestamp::from_millisecond(at)
        .unwrap_or_default()
        .strftime("%Y-%m-%d %H:%M UTC")
        .to_string()
}

pub(crate) fn ago(at: i64) -> Markup {
    let words = match millis_between(at, now_millis()) / 60_000 {
        0 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..2_880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1_440),
    };
    html! { span title=(date(at)) { (words) } }
}
