//! Keeps a history small however long the work. Each cut breaks the provider's cache, so cuts are
//! large and rare. What the model wrote in prose always stays, since that holds its findings.

use crate::history::tokens;
use crate::{History, Message, Part, prompts, text};

/// Keeps text that no longer fits the context where the model can still read it.
pub trait Archive: Send + Sync {
    /// The name of the file that now holds `text`, if it could be saved.
    fn keep(&self, text: &str) -> Option<String>;
}

/// No request is larger, whatever the model allows: long contexts cost more and are read worse.
const MAX_TOKENS: usize = 72_000;
/// Cutting less than this would save nothing over the note that replaces it.
const WORTH_CUTTING: usize = 600;

/// The most tokens for a request to a model whose context is `room`.
fn ceiling(room: usize) -> usize {
    MAX_TOKENS.min(room * 4 / 5)
}

impl History {
    /// Whether the history is near its ceiling, with enough old output for a cut to be worth it.
    pub(crate) fn is_due_for_compaction(&self, room: usize) -> bool {
        let without_archive = |message: &Message| {
            let mut cut = message.clone();
            cut_output(&mut cut, &|_| String::new());
            tokens(message).saturating_sub(tokens(&cut))
        };
        let old = self.old_steps().filter_map(|place| self.messages.get(place));
        self.tokens() > ceiling(room) * 5 / 6
            && old.map(without_archive).sum::<usize>() > ceiling(room) / 4
    }

    /// Cuts if it is `due`, or if the history is over its ceiling. Returns whether it did.
    pub(crate) fn compact(&mut self, room: usize, due: bool, archive: &dyn Archive) -> bool {
        let (before, most) = (self.tokens(), ceiling(room));
        if due || before > most {
            self.set_aside(most / 3, archive, cut_output);
        }
        if self.tokens() > most {
            self.shrink(most * 2 / 3, archive);
        }
        self.tokens() < before
    }

    /// Shrinks towards `target`: old output goes first, then old code, then the longest texts are
    /// halved. Returns whether anything could be given up.
    pub(crate) fn shrink(&mut self, target: usize, archive: &dyn Archive) -> bool {
        let before = self.tokens();
        self.set_aside(target, archive, cut_output);
        self.set_aside(target, archive, cut_arguments);
        while self.tokens() > target && self.halve_longest(archive) {}
        self.tokens() < before
    }

    /// The places from the model's first reply up to its latest.
    fn old_steps(&self) -> std::ops::Range<usize> {
        let is_reply = |message: &Message| matches!(message, Message::Assistant(_));
        let replies = self.messages.iter();
        replies.clone().position(is_reply).unwrap_or(0)
            ..replies.clone().rposition(is_reply).unwrap_or(0)
    }

    /// Applies `cut` to old steps, the oldest first, until `target` is reached.
    fn set_aside(&mut self, target: usize, archive: &dyn Archive, cut: fn(&mut Message, Note)) {
        for place in self.old_steps() {
            if self.tokens() <= target {
                break;
            }
            self.edit(place, |message| cut(message, &|text| note(text, archive)));
        }
    }

    fn halve_longest(&mut self, archive: &dyn Archive) -> bool {
        let longest = |message: &mut Message| texts(message).iter().map(|text| text.len()).max();
        let lengths = self.messages.iter_mut().map(longest).enumerate();
        let Some((place, Some(length @ WORTH_CUTTING..))) =
            lengths.max_by_key(|(_, length)| *length)
        else {
            return false;
        };
        self.edit(place, |message| {
            if let Some(long) = texts(message).into_iter().find(|text| text.len() == length) {
                *long = format!("{}\n{}", text::clip(long, length / 2), note(long, archive));
            }
        });
        true
    }

    fn edit(&mut self, place: usize, change: impl FnOnce(&mut Message)) {
        let Some(message) = self.messages.get_mut(place) else { return };
        let original = message.clone();
        change(message);
        if *message != original {
            self.originals.entry(place).or_insert(original);
            self.logged = 0;
        }
    }
}

/// Saves a text, and gives the words that take its place.
type Note<'a> = &'a dyn Fn(&str) -> String;

fn note(text: &str, archive: &dyn Archive) -> String {
    match archive.keep(text) {
        Some(file) => prompts::fill(prompts::DROPPED, &[("file", &file)]),
        None => "[Cut to save space.]".to_owned(),
    }
}

/// A result keeps its start, which names its source.
fn cut_output(message: &mut Message, note: Note) {
    match message {
        Message::Tool { results } => {
            for result in results.iter_mut().filter(|result| result.text.len() > WORTH_CUTTING) {
                let start = text::head(&result.text, WORTH_CUTTING / 3);
                result.text = format!("{start}…\n{}", note(&result.text));
            }
        }
        Message::User { parts } => {
            parts.iter_mut().for_each(|part| *part = Part::text(part.as_text()));
        }
        Message::Assistant(_) => {}
    }
}

fn cut_arguments(message: &mut Message, note: Note) {
    let Message::Assistant(said) = message else { return };
    for call in said.calls.iter_mut().filter(|call| call.arguments.len() > WORTH_CUTTING) {
        call.arguments = serde_json::json!({ "note": note(&call.arguments) }).to_string();
        // The provider's own form of the reply holds the arguments too.
        said.native = None;
    }
}

fn texts(message: &mut Message) -> Vec<&mut String> {
    match message {
        Message::User { parts } => (parts.iter_mut())
            .filter_map(|part| if let Part::Text { text } = part { Some(text) } else { None })
            .collect(),
        Message::Tool { results } => results.iter_mut().map(|result| &mut result.text).collect(),
        Message::Assistant(_) => Vec::new(),
    }
}
