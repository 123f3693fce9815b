//! What Sleuth says to a model. The words are in `prompts/`, with `{name}` where a value goes.

use crate::{Assistant, Message};

macro_rules! prompts {
    ($($name:ident = $file:literal,)+) => {
        $(pub const $name: &str = include_str!(concat!("../prompts/", $file, ".txt"));)+
    };
}

prompts! {
    ASK = "ask",
    BLOCK_FAILED = "block_failed",
    BLOCK_RAN = "block_ran",
    CATALOGUE = "catalogue",
    CUT_OFF = "cut_off",
    DATABASE = "database",
    DROPPED = "dropped",
    EARLIER_TASKS = "earlier_tasks",
    EXAMPLES = "examples",
    EXPLAIN = "explain",
    FOLLOW_UP = "follow_up",
    FORMAT_THIS = "format_this",
    FORMATTER = "formatter",
    GAIA = "gaia",
    INSTRUCTIONS = "instructions",
    JUDGE = "judge",
    LAST_CALL = "last_call",
    MARK_ANSWER = "mark_answer",
    MISSING_FILE = "missing_file",
    NO_BLOCK = "no_block",
    NO_CALL = "no_call",
    NOTE_FINDINGS = "note_findings",
    OBJECTION = "objection",
    QUERY = "query",
    QUERY_EXAMPLES = "query_examples",
    QUESTION_RULES = "question_rules",
    QUIZ = "quiz",
    RECAP = "recap",
    REPEATED = "repeated",
    REVISE_PLAN = "revise_plan",
    SMALL = "small",
    SMALL_EXAMPLE = "small_example",
    SMALL_MORE_EXAMPLES = "small_more_examples",
    SOLVER = "solver",
    UNFETCHED = "unfetched",
    VARIABLES_KEPT = "variables_kept",
    VARIABLES_LOST = "variables_lost",
    VARIABLES_UNSAVED = "variables_unsaved",
    VERIFIER = "verifier",
    VERIFY_THIS = "verify_this",
    VISION = "vision",
    WRONG_ANSWER = "wrong_answer",
}

/// The least context, in tokens, in which the embedded model is shown all its worked examples.
pub const ROOM_FOR_ALL_EXAMPLES: usize = 8192;
const FEW_QUERY_EXAMPLES: usize = 5;

pub fn small_examples(room: usize) -> Vec<Message> {
    let more = (room >= ROOM_FOR_ALL_EXAMPLES).then_some(SMALL_MORE_EXAMPLES);
    conversation(more.into_iter().chain([SMALL_EXAMPLE]))
}

pub fn query_examples(room: usize) -> Vec<Message> {
    let mut turns = conversation([QUERY_EXAMPLES]);
    let left_out = turns.len().saturating_sub(2 * FEW_QUERY_EXAMPLES);
    if room >= ROOM_FOR_ALL_EXAMPLES { turns } else { turns.split_off(left_out) }
}

/// The files hold the user's and the model's turns in alternation.
fn conversation(files: impl IntoIterator<Item = &'static str>) -> Vec<Message> {
    let turns = files.into_iter().flat_map(|file| file.trim_end().split("\n---\n"));
    let message = |(said, by_model): (&str, bool)| match by_model {
        true => Message::Assistant(Assistant { text: said.into(), ..Assistant::default() }),
        false => Message::user(said),
    };
    turns.zip([false, true].into_iter().cycle()).map(message).collect()
}

/// Fills in the named values in one pass, so that braces inside a value stay as they are.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.trim_end().split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(name, after)| {
            values.iter().find(|(key, _)| *key == name).map(|(_, value)| [*value, after])
        });
        filled.extend(known.unwrap_or(["{", piece]));
    }
    filled
}
