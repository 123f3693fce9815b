//! Telling that a browser would add nothing to a page: no script, frame, drawing or field, and no
//! style that hides or adds text. Markup is searched as text, so every doubt leads to the browser.

use std::sync::LazyLock;

use regex::Regex;

const MAX_BYTES: usize = 2_000_000;
/// Elements that are always shown, or never, and hold only what is written in them.
const ELEMENTS: &str = "a abbr address article aside b bdi bdo big blockquote body br caption center \
    cite code col colgroup dd del dfn div dl dt em figcaption figure font footer h1 h2 h3 h4 h5 h6 \
    head header hgroup hr html i img ins kbd li main mark meta nav ol p pre s samp section small \
    source span strike strong style sub sup table tbody td tfoot th thead time title tr track tt u \
    ul var wbr";

struct Patterns {
    tag: Regex,
    /// Event handlers, refreshes and pop-overs.
    acts: Regex,
    icon: Regex,
    controls: Regex,
    css: Regex,
    comment: Regex,
    /// A declaration that can hide or add text, with its value.
    declaration: Regex,
    shown: Regex,
    sized: Regex,
}

static PATTERNS: LazyLock<Option<Patterns>> = LazyLock::new(|| {
    let pattern = |pattern| Regex::new(pattern).ok();
    Some(Patterns {
        tag: pattern(r"<([a-z][^\s/<>]*)([^<>]*)")?,
        acts: pattern(
            r#"[\s/"']on[a-z]+\s*=|http-equiv\s*=\s*["']?[^"'c\s]|[\s/"']popover|data-sleuth-|[\x00\x1b]"#,
        )?,
        icon: pattern(r#"^\s+rel=("icon"|'icon'|icon\s|"shortcut icon")"#)?,
        controls: pattern(r#"^("[^"]*"|'[^']*'|[^"'])*\scontrols(\s|=|/|$)"#)?,
        css: pattern(r#"(?s)<style.*?(</style[\s/>]|\z)|style\s*=\s*("[^"]*|'[^']*|[^\s>]*)"#)?,
        comment: pattern(r"(?s)/\*.*?\*/")?,
        declaration: pattern(
            r"(?:^|[^a-z-])(?:-webkit-)?(all|content|content-visibility|display|font|font-size|opacity|visibility)\s*:([^;{}]*)",
        )?,
        shown: pattern(r"^(inline-)?(block|inline|flex|grid|table|list-item)$")?,
        // A size above zero, after any words for style and weight.
        sized: pattern(r"^([a-z ]|[1-9]00 )*(0*[1-9]\d*(\.\d+)?|0*\.\d?[1-9]\d*)(px|pt|r?em|%)")?,
    })
});

pub(crate) fn is_plain(html: &str) -> bool {
    let Some(patterns) = PATTERNS.as_ref().filter(|_| html.len() <= MAX_BYTES) else {
        return false;
    };
    let html = html.to_ascii_lowercase();
    let is_plain_tag = |(_, [name, attributes]): (&str, [&str; 2])| match name {
        "link" => patterns.icon.is_match(attributes),
        // Without its controls, a recording is hidden.
        "audio" | "video" => patterns.controls.is_match(attributes),
        _ => ELEMENTS.split_whitespace().any(|known| known == name),
    };
    patterns.tag.captures_iter(&html).map(|found| found.extract()).all(is_plain_tag)
        && !patterns.acts.is_match(&html)
        && patterns.css.find_iter(&html).all(|css| patterns.only_decorates(css.as_str()))
}

impl Patterns {
    fn only_decorates(&self, css: &str) -> bool {
        let is_harmless = |(_, [property, value]): (&str, [&str; 2])| match (property, value.trim())
        {
            ("display", value) => self.shown.is_match(value),
            ("font" | "font-size", value) => value == "inherit" || self.sized.is_match(value),
            _ => false,
        };
        let are_harmless =
            |css: &str| self.declaration.captures_iter(css).map(|it| it.extract()).all(is_harmless);
        // Escapes and entities can spell anything, and a comment's marks may stand in a string.
        !css.contains(['\\', '&'])
            && !css.contains("@import")
            && are_harmless(css)
            && are_harmless(&self.comment.replace_all(css, " "))
    }
}
