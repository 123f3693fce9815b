//! Brings back what a follow-up continues from: files, packages, history and Python's variables.

use sleuth_agent::{
    ActionMode, Event, History, Message, Part, Problem, RunKind, ToolResult, prompts, text,
};
use sleuth_platform::Folder;
use sleuth_platform::files::blocking;
use sleuth_session::{SavedSession, Session};
use sleuth_store::{Record, RunFilter, Store, copies, requests};

use super::AskJob;
use super::conversation::{Turn, turns};
use crate::Run;

/// A longer history is replaced by a recap, as is one that fills half the model's context.
const MAX_HISTORY_TOKENS: usize = 40_000;
const RECAP_BYTES: usize = 12_000;

/// The id of the run that `prefix` names, or of the latest question, if it can be followed up.
pub async fn question_to_follow(store: &Store, prefix: Option<&str>) -> Result<String, Problem> {
    store.close_abandoned().await?;
    let latest = RunFilter { kind: Some(RunKind::Ask), limit: Some(1), ..RunFilter::default() };
    let run = match prefix {
        Some(prefix) => store.find(prefix).await?,
        None => store.runs.list(latest).await?.pop().ok_or_else(|| {
            Problem::new("there is no earlier question to follow up")
                .hint("ask the first one without --continue")
        })?,
    };
    if run.kind != RunKind::Ask {
        Err(Problem::new(format!("run {} is of the kind {}, not a question", run.id, run.kind))
            .hint("name the run of a question"))
    } else if run.status.is_open() {
        Err(Problem::new(format!("run {} is still running", run.id))
            .hint("wait for its answer, or cancel it"))
    } else {
        Ok(run.id)
    }
}

/// A question from this machine's user. A follow-up may reach the private hosts that they named before.
pub async fn local_job(
    store: &Store,
    question: &str,
    follows: Option<String>,
) -> Result<AskJob, Problem> {
    let mut job = AskJob::local(question);
    if let Some(earlier) = &follows {
        let earlier = store.job::<AskJob>(earlier).await?.allow;
        job.allow.retain(|host| !earlier.contains(host));
        job.allow.extend(earlier);
    }
    Ok(AskJob { follows, ..job })
}

/// What a follow-up starts from.
pub(super) struct Earlier {
    /// The folder that this task's was copied from.
    pub(super) folder: Folder,
    /// What the model is told about the conversation so far.
    pub(super) notes: String,
    /// The history goes on. Otherwise the conversation starts afresh, with a recap in the notes.
    pub(super) keeps_history: bool,
    /// The same for a small model: the last question and its answer.
    pub(super) last_exchange: String,
    /// The databases whose previews are in the history that goes on.
    pub(super) described: Vec<super::AttachedDatabase>,
}

/// `None` if no earlier turn got as far as asking the model.
pub(super) async fn restore(
    run: &Run,
    follows: &str,
    session: &mut Session,
) -> Result<Option<Earlier>, Problem> {
    let (store, turns) = (&run.store, turns(&run.store, follows).await?);
    if turns.is_empty() {
        return Err(Problem::new(format!(
            "run {follows}, which this question follows, has been deleted"
        ))
        .hint("ask it as a new question"));
    }
    let mut replaced = store.job::<AskJob>(&run.summary.id).await?.folders;
    for (place, turn) in turns.iter().enumerate().rev() {
        store.files.inherit(&run.summary.id, &turn.run, &replaced).await?;
        let Some(saved) = load(store, turn).await? else {
            replaced.extend(turn.job.folders.clone());
            continue;
        };
        let folder = store.files.task(&turn.run, turn.task)?;
        let mut kept = copies::all_files(&folder);
        kept.retain(|name| !copies::is_within(name, &replaced));
        copies::link_files(&folder, kept, session.folder()).await?;

        let (model, turns) = (session.profile(), turns.split_at(place + 1).0);
        let modes = [saved.history.mode(), model.action_mode()];
        let keeps_history = modes == [ActionMode::ToolCalls; 2]
            && saved.history.tokens() <= MAX_HISTORY_TOKENS.min(model.context_tokens / 2);
        let mut notes = if keeps_history {
            String::new()
        } else {
            recap(turns, session, model.context_tokens / 2)?
        };
        let variables = session.restore(saved).await;
        if turns.iter().any(|turn| !turn.cells.is_empty()) {
            notes += &variables;
        }
        let last_exchange = format!(
            "(The question before: {} Answer: {})",
            text::one_line(&turn.job.question, 300),
            text::one_line(&outcome(turn), 100)
        );
        let described = if keeps_history { turn.job.databases.clone() } else { Vec::new() };
        return Ok(Some(Earlier { folder, notes, keeps_history, last_exchange, described }));
    }
    Ok(None)
}

/// A turn that was stopped, or that the first release took, has only its log.
pub(super) async fn load(store: &Store, turn: &Turn) -> Result<Option<SavedSession>, Problem> {
    let path = store.files.saved_session(&turn.run, turn.task);
    let saved = blocking(move || {
        Ok(std::fs::read(path).ok().and_then(|bytes| SavedSession::from_bytes(&bytes).ok()))
    });
    match saved.await? {
        Some(saved) => Ok(Some(saved)),
        None => Ok(from_log(&store.runs.task_records(&turn.run, turn.task).await?)),
    }
}

fn from_log(records: &[Record]) -> Option<SavedSession> {
    let mut solver = records.to_vec();
    solver.retain(|record| !matches!(record.event, Event::SideRequest { .. }));
    // The embedded model may have answered with its query alone, which is a side request.
    let request = requests(&solver).last().or_else(|| requests(records).last())?;
    let mut messages = request.messages;
    for message in &mut messages {
        // The log holds the names of pictures and clips, not their bytes.
        if let Message::User { parts } = message {
            parts.iter_mut().for_each(|part| *part = Part::text(part.as_text()));
        }
    }
    let mut after =
        records.iter().filter(|record| record.seq > request.seq).map(|record| &record.event);
    if let Some(Event::ModelReply { text, calls, .. }) =
        after.find(|event| matches!(event, Event::ModelReply { .. }))
    {
        let result = |call: &sleuth_agent::ToolCall| {
            let finished = after.clone().find_map(|event| match event {
                Event::ToolFinished { call_id, output, failed, .. } if *call_id == call.id => {
                    Some((output.clone(), *failed))
                }
                _ => None,
            });
            let (text, failed) =
                finished.unwrap_or_else(|| ("The user stopped this call.".into(), true));
            ToolResult { call_id: call.id.clone(), name: call.name.clone(), text, failed }
        };
        let results: Vec<_> = calls.iter().map(result).collect();
        messages.push(Message::Assistant(sleuth_agent::Assistant {
            text: text.clone(),
            calls: calls.clone(),
            native: None,
        }));
        messages.extend((!results.is_empty()).then_some(Message::Tool { results }));
    }
    let downloads = records.iter().filter_map(|record| match &record.event {
        Event::Evidence { source, file: Some(file), .. } if source.contains("://") => {
            Some((source.clone(), file.clone()))
        }
        _ => None,
    });
    let mode = if request.tools.is_empty() { ActionMode::Code } else { ActionMode::ToolCalls };
    let history = History::new(mode, &request.system, request.tools, messages);
    Some(SavedSession { history, downloads: downloads.collect(), ..SavedSession::default() })
}

/// The latest turns with their code, within `max_bytes`. All of them are saved in the folder.
fn recap(turns: &[Turn], session: &Session, max_bytes: usize) -> Result<String, Problem> {
    const FILE: &str = "earlier-turns.md";
    let written = |turn: &Turn, most: usize| {
        let code = turn
            .cells
            .iter()
            .filter(|cell| !cell.failed)
            .map(|cell| format!("```python\n{}\n```\n", cell.code.trim()));
        let assumed = turn
            .explanation
            .iter()
            .flat_map(|it| &it.assumptions)
            .map(|item| format!("\nAssumed: {item}"));
        let [question, code, answer] = [
            turn.job.question.clone(),
            code.collect(),
            outcome(turn) + &assumed.collect::<String>(),
        ]
        .map(|part| text::clip(&part, most));
        format!("User: {question}\n{code}Answer: {answer}\n\n")
    };
    let _ = session.folder().remove(FILE);
    let file = session.reader().files().save(
        FILE,
        turns.iter().map(|turn| written(turn, usize::MAX)).collect::<String>().as_bytes(),
    )?;
    let (room, mut latest) = (RECAP_BYTES.min(max_bytes), String::new());
    for turn in turns.iter().rev().map(|turn| written(turn, room / 4)) {
        if latest.len() + turn.len() > room {
            break;
        }
        latest.insert_str(0, &turn);
    }
    Ok(prompts::fill(prompts::RECAP, &[("file", &file), ("turns", latest.trim_end())]) + "\n\n")
}

fn outcome(turn: &Turn) -> String {
    let failure =
        || turn.problem.as_ref().map_or("stopped by the user", |problem| &problem.message);
    turn.answer.as_ref().map_or_else(|| format!("none ({})", failure()), |answer| answer.plain())
}
