//! Colours Python.

use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;

use super::widgets::shortened;

/// Each group is named after its class in the stylesheet.
const TOKENS: &str = r#"(?x)
    (?<comment> \#.* )
  | (?<string> (?-u:\b[rbfRBF]{1,2})? (?:
        """(?s:\\.|.)*?""" | '''(?s:\\.|.)*?''' | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' ) )
  | (?<keyword> (?-u:\b) (?:
        False|None|True|and|as|assert|async|await|break|class|continue|def|del|elif|else|except
        |finally|for|from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try
        |while|with|yield ) (?-u:\b) )
  | (?<number> [0-9][0-9A-Za-z_]* (?:\.[0-9][0-9A-Za-z_]*)? )
  | (?<call> [A-Za-z_][0-9A-Za-z_]* ) \(
  | [A-Za-z_][0-9A-Za-z_]*
"#;

pub(crate) fn python(code: &str) -> Markup {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(TOKENS).ok());
    let code = shortened(code);
    let tokens = PATTERN.iter().flat_map(|pattern| {
        pattern.captures_iter(&code).filter_map(|found| {
            pattern.capture_names().flatten().find_map(|class| Some((class, found.name(class)?)))
        })
    });
    let mut done = 0;
    html! {
        pre.python {
            code {
                @for (class, token) in tokens {
                    (code.get(std::mem::replace(&mut done, token.end())..token.start()).unwrap_or_default())
                    span class=(class) { (token.as_str()) }
                }
                (code.get(done..).unwrap_or_default())
            }
        }
    }
}
