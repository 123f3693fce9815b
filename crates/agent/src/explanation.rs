//! What lets a person check an answer.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Explanation {
    /// How the answer was reached, in the model's words.
    #[serde(rename = "explanation")]
    pub method: String,
    pub assumptions: Vec<String>,
    pub sources: Vec<Citation>,
    /// Code worked the value out. Otherwise the model stated it.
    pub computed: bool,
    /// The question's files and URLs that could not be read.
    pub unreadable: Vec<UnreadableFile>,
    /// The files that the task's code made or changed.
    pub made_files: Vec<String>,
    /// The limit that made the model give a best guess.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forced: Option<String>,
    /// What came of `--verify`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "result", content = "reason", rename_all = "snake_case")]
pub enum Verification {
    Passed,
    Objected(String),
    /// The verifier came to no verdict.
    Unchecked(String),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    /// A file or a URL.
    pub source: String,
    pub quote: String,
    /// The document's own page or slide.
    pub page: Option<u32>,
    /// Whether code found the quote in what was read; with no quote, whether the source was read.
    pub found: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnreadableFile {
    pub source: String,
    pub reason: String,
}

impl Citation {
    /// One that has not been checked yet.
    pub fn new(source: String, quote: String) -> Self {
        Self { source, quote, ..Self::default() }
    }
}

impl Verification {
    pub fn warning(&self) -> Option<String> {
        match self {
            Self::Passed => None,
            Self::Objected(why) => Some(format!("The verifier objects: {why}")),
            Self::Unchecked(why) => Some(format!("The answer was not verified: {why}")),
        }
    }
}

impl Explanation {
    /// What a person must be told beside the answer, even if they asked for no explanation.
    pub fn warnings(&self) -> Vec<String> {
        let forced = self
            .forced
            .iter()
            .map(|limit| format!("The answer is a best guess, forced by {limit}."));
        forced.chain(self.verification.iter().filter_map(Verification::warning)).collect()
    }

    /// For a person, as plain text that also reads as Markdown.
    pub fn to_text(&self) -> String {
        let line = |text: &str| crate::text::one_line(text, 600);
        let list = |title: &str, items: Vec<String>| {
            (!items.is_empty()).then(|| format!("{title}:\n- {}", items.join("\n- ")))
        };
        let source = |Citation { source, quote, page, found }: &Citation| {
            let page = page.map_or(String::new(), |page| format!(", page {page}"));
            match (line(source), line(quote), found) {
                (source, quote, true) if quote.is_empty() => source,
                (source, quote, false) if quote.is_empty() => {
                    format!("{source} (NOT FOUND: it was never read)")
                }
                (source, quote, true) => format!("{source}{page}: \"{quote}\""),
                (source, quote, false) => {
                    format!("{source}: \"{quote}\" (NOT FOUND in what was read)")
                }
            }
        };
        let unreadable =
            |file: &UnreadableFile| format!("{}: {}", line(&file.source), line(&file.reason));
        let origin =
            if self.computed { "computed by code" } else { "stated by the model, not computed" };
        let warnings = self.warnings().join("\n");
        let sections = [
            (!warnings.is_empty()).then_some(warnings),
            (!self.method.is_empty()).then(|| format!("Method: {}", self.method)),
            Some(format!("The answer was {origin}.")),
            (self.verification == Some(Verification::Passed))
                .then(|| "The verifier found no fault in it.".to_owned()),
            list("Assumptions", self.assumptions.iter().map(|item| line(item)).collect()),
            list("Sources", self.sources.iter().map(source).collect()),
            list("Could not be read", self.unreadable.iter().map(unreadable).collect()),
        ];
        sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }
}
