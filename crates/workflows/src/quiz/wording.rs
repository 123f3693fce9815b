//! Reads what a task page says about submitting.

use sleuth_agent::text;
use url::Url;

use sleuth_session::urls::{names_a_file, urls_in};

const SENDS: [&str; 7] = ["post", "posting", "send", "sending", "submit", "submitting", "upload"];
const IS_SENT: [&str; 5] = ["posted", "sent", "submitted", "go", "goes"];
const ANSWERS: [&str; 5] = ["answer", "answers", "solution", "result", "response"];
/// A line this short, such as "Endpoint:", only makes sense with the one above it.
const LABEL_WORDS: usize = 3;

/// ReadOptions clearly a page offers an address for submissions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cue {
    None,
    /// Something is posted there, though perhaps only to an API.
    Posted,
    /// A step of its path starts with `submit`.
    Named,
    /// The page says that answers are sent there.
    Worded,
    /// Both of those.
    Certain,
}

/// Judges an address by its path and by the text on either side of it.
pub(super) fn cue(before: &str, after: &str, url: &Url) -> Cue {
    let lead = sentence_before(before, url).to_lowercase();
    let words: Vec<_> = words(&lead).collect();
    let first = |among: &[&str]| words.iter().position(|word| among.contains(word));
    let last_answer = words.iter().rposition(|word| ANSWERS.contains(word));

    let (between, envelope) = text::head(after, 400).split_once('{').unwrap_or_default();
    let envelope_follows =
        envelope.contains("\"answer\"") && urls_in(between, Some(url)).is_empty();
    // The order matters: "to get the answer, send a POST to" is about something else.
    let worded = first(&["submission", "submissions"]).is_some()
        || first(&SENDS).is_some_and(|verb| envelope_follows || Some(verb) < last_answer)
        || first(&IS_SENT).is_some_and(|verb| first(&ANSWERS).is_some_and(|noun| noun < verb));
    // And so is "send the answer from data.csv".
    let worded = worded && (!names_a_file(url) || words.last() == Some(&"to"));
    let named = url.path().to_lowercase().contains("/submit");
    match (worded, named) {
        (true, true) => Cue::Certain,
        (true, false) => Cue::Worded,
        _ if names_a_file(url) => Cue::None,
        (false, true) => Cue::Named,
        (false, false) if first(&SENDS).is_some() => Cue::Posted,
        (false, false) => Cue::None,
    }
}

/// Whether the words say to send something to this very URL, and not to put it in a field.
pub(super) fn is_destination(before: &str, url: &Url) -> bool {
    let lead = sentence_before(before, url).to_lowercase();
    words(&lead).last() == Some("to") && words(&lead).all(|word| word != "url")
}

/// Whether the nearest instruction before a URL is to send something there, or to stay away.
pub(super) fn forbids_get(before: &str, url: &Url) -> bool {
    const FETCHES: [&str; 10] =
        ["get", "visit", "fetch", "open", "read", "download", "scrape", "see", "call", "from"];
    let lead =
        sentence_before(before, url).to_lowercase().replace("n't", " not").replace("n’t", " not");
    let words: Vec<_> = words(&lead).collect();
    let sends =
        |word: &&str| SENDS.contains(word) || ["posted", "put", "patch", "delete"].contains(word);
    let Some(verb) = words.iter().rposition(|word| sends(word) || FETCHES.contains(word)) else {
        return false;
    };
    let is_negated =
        words.iter().take(verb).rev().take(2).any(|word| ["not", "never"].contains(word));
    words.get(verb).is_some_and(sends) || is_negated
}

/// A form's address comes before its words and fields.
pub(super) fn form_cue(after: &str, url: &Url) -> Cue {
    let takes_answer = words(&text::head(after, 400).to_lowercase()).any(|word| word == "answer");
    cue(if takes_answer { "post the answer to" } else { "post to" }, "", url)
}

/// The sentence that leads up to an address, back to any address before it.
fn sentence_before<'a>(before: &'a str, url: &Url) -> &'a str {
    let lead = text::tail(before, 200).trim_end_matches(|c: char| !c.is_alphanumeric() && c != '.');
    let start_of = |text: &str| {
        let ends = [". ", ".\n", "? ", "?\n", "\n\n"].iter().filter_map(|end| text.rfind(end));
        ends.max().map_or(0, |end| end + 2)
    };
    let (earlier, sentence) = lead.split_at(start_of(lead));
    let is_label =
        (1..=LABEL_WORDS).contains(&words(sentence).count()) && earlier.ends_with("\n\n");
    let sentence = if is_label { lead.split_at(start_of(earlier.trim_end())).1 } else { sentence };
    sentence.split_at(urls_in(sentence, Some(url)).last().map_or(0, |(place, _)| place.end)).1
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The page without the envelope and the sentences that only say where to send it, which distract
/// a small model. A sentence that says anything more is kept. Such a model does what it read last,
/// so a paragraph that asks a question goes to the end.
pub(super) fn bare_question(markdown: &str, page: &Url) -> String {
    const FILLER: [&str; 14] = [
        "your",
        "the",
        "this",
        "to",
        "as",
        "a",
        "in",
        "with",
        "json",
        "payload",
        "body",
        "please",
        "here",
        "following",
    ];
    let only_instructs = |sentence: &&str| {
        let mut rest = sentence.to_string();
        urls_in(sentence, Some(page))
            .into_iter()
            .rev()
            .for_each(|(place, _)| rest.replace_range(place, ""));
        let rest = rest.to_lowercase();
        words(&rest).any(|word| SENDS.contains(&word))
            && words(&rest).all(|word| [&SENDS[..], &ANSWERS, &FILLER].concat().contains(&word))
    };
    let paragraphs = markdown
        .split("\n\n")
        .filter(|text| !(text.contains("\"secret\"") && text.contains("\"answer\"")));
    let kept = paragraphs.map(|text| {
        text.split_inclusive(". ").filter(|sentence| !only_instructs(sentence)).collect::<String>()
    });
    let mut kept: Vec<_> = kept.filter(|text| !text.is_empty()).collect();
    kept.sort_by_key(|text| text.split_whitespace().any(|word| word.ends_with('?')));
    kept.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_model_reads_the_question_last_and_loses_no_condition() {
        let page = Url::parse("https://quiz.example/1").unwrap();
        let markdown = "# Task\n\nWhat is the mean? Skip blanks.\n\nPost your answer to /submit\n\n\
            Send it rounded to /submit?id=1\n\n{\"secret\": \"s\", \"answer\": 1}";
        assert_eq!(
            bare_question(markdown, &page),
            "# Task\nSend it rounded to /submit?id=1\nWhat is the mean? Skip blanks."
        );
    }
}
