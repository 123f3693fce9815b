//! A task's own page: its place in the chain and, at the start, how to answer.

use crate::chain::{Chain, SUBMIT_PATH};
use crate::page::frame;

pub(crate) fn html(chain: &Chain, position: usize, origin: &str, body: &str) -> String {
    let title = format!("Practice quiz: task {} of {}", position + 1, chain.kinds.len());
    let footer = if position == 0 { instructions(chain, origin) } else { String::new() };
    frame(&title, body, &footer)
}

/// Only the entry page names the submit address. The seed picks how.
fn instructions(chain: &Chain, origin: &str) -> String {
    let address = match chain.hash("submit", 0) % 3 {
        0 => format!("{origin}{SUBMIT_PATH}"),
        1 => SUBMIT_PATH.to_owned(),
        _ => format!(
            r#"<span id="origin"></span>{SUBMIT_PATH}<script>
document.getElementById("origin").textContent = location.origin</script>"#
        ),
    };
    format!(
        r#"<h2>How to answer</h2>
<p>POST your answer to this and every later task as JSON to {address}.</p>
<pre>{{"email": "your email", "secret": "your secret", "url": "the task's address", "answer": ...}}</pre>
<p>The reply gives the next task's address. You have {} seconds for each.</p>"#,
        chain.deadline.as_secs_f64()
    )
}
