//! The frame around every page, and the ways a page keeps its text from a plain fetch.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

const STYLE: &str = include_str!("style.css");

/// A page that a task links to.
pub(crate) fn linked(title: &str, body: &str) -> String {
    frame(title, body, "")
}

pub(crate) fn frame(title: &str, body: &str, footer: &str) -> String {
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{STYLE}</style>
<h1>{title}</h1>
<main>{body}</main>
{footer}
</html>"#
    )
}

/// A script expression for the ASCII `text`, in base64 with line breaks as real pages have it.
pub(crate) fn encoded(text: &str) -> String {
    let lines: Vec<_> =
        text.as_bytes().chunks(57).map(|line| BASE64_STANDARD.encode(line)).collect();
    format!("atob(`{}`)", lines.join("\n"))
}

/// `html`, there only once a script has run.
pub(crate) fn drawn(html: &str) -> String {
    format!(
        r#"<div id="task"></div>
<script>document.getElementById("task").innerHTML = {}</script>"#,
        encoded(html)
    )
}
