//! A task's Python: its state lasts between calls, and it is restarted when it dies.

use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::lock;
use sleuth_agent::{Problem, QueueTime, Slot, text};
use sleuth_platform::Folder;
use sleuth_platform::files::blocking;
use tokio::sync::{Mutex, OwnedMutexGuard, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use crate::SqlHandler;
use crate::environment::Environment;
use crate::execution::{Execution, STATE_LOST, report};
use crate::output::Output;
use crate::process::{Launcher, Outcome, Process};
use crate::protocol::{CallResult, Request};

/// As usage.py names it.
const VARIABLES_FILE: &str = ".variables";
const SAVE_TIME: Duration = Duration::from_secs(10);
/// How long a session keeps an unused process while others wait for one.
const IDLE_GRACE: Duration = Duration::from_secs(2);
const MAX_NAMES: usize = 500;
const MAX_NAME_CHARS: usize = 100;

/// The names of saved variables, in the order in which the code made them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Restored {
    pub restored: Vec<String>,
    /// Too large, too slow, or of a kind that cannot be saved, such as a connection.
    pub lost: Vec<String>,
}

/// Dropping a session kills its whole process tree.
pub struct PythonSession {
    folder: Folder,
    state: Arc<Mutex<State>>,
    sql: std::sync::Mutex<Option<Arc<dyn SqlHandler>>>,
    /// Work runs in tasks, so that a caller who gives up leaves no exchange half done.
    tasks: std::sync::Mutex<JoinSet<()>>,
}

struct State {
    launcher: Launcher,
    folder: Folder,
    process: Option<Process>,
    /// Whether the caller believes that earlier calls have left state behind.
    expects_state: bool,
    /// Whether `process` has run any call.
    has_state: bool,
    /// Whether code has run since the variables were last saved.
    is_unsaved: bool,
    /// Held while there is a process.
    slot: Option<Slot>,
    /// Dropped by the next call, which ends the offer to give up the process.
    idle: Option<oneshot::Sender<()>>,
    /// The process was given up for another run, and its variables were saved.
    is_parked: bool,
}

impl PythonSession {
    pub(crate) fn new(launcher: Launcher, folder: Folder) -> Self {
        let (process, expects_state, has_state, is_unsaved, sql, tasks) = Default::default();
        let state = State {
            launcher,
            folder: folder.clone(),
            process,
            expects_state,
            has_state,
            is_unsaved,
            slot: None,
            idle: None,
            is_parked: false,
        };
        Self { folder, state: Arc::new(Mutex::new(state)), sql, tasks }
    }

    /// Lets `sql()` reach these database servers, from the next call on.
    pub fn set_sql_handler(&self, handler: Arc<dyn SqlHandler>) {
        *lock(&self.sql) = Some(handler);
    }

    /// Runs `code`. Faults of the code, limits included, are an `Execution` that `failed`.
    ///
    /// At `deadline`, or when this future is dropped, the code is interrupted; if it has not
    /// stopped two seconds later it is killed.
    pub async fn run(&self, code: &str, deadline: Instant) -> Result<Execution, Problem> {
        let sql = lock(&self.sql).clone();
        let request = Request::Run { code: code.to_owned(), sql };
        let (outcome, output) = self.call(self.lock(deadline).await?, request, deadline).await?;
        Ok(report(outcome, output, &self.folder))
    }

    /// Writes the variables to a hidden file in the folder, unless no code has run since that was
    /// last done. Those that are not written by `deadline`, or within 10 s, count as lost.
    pub async fn save_variables(&self, deadline: Instant) -> Result<(), Problem> {
        let state = self.lock(deadline).await?;
        if !state.is_unsaved {
            return Ok(());
        }
        let mut saved = Ok(());
        if state.has_state && state.process.as_ref().is_some_and(Process::is_alive) {
            let deadline = deadline.min(Instant::now() + SAVE_TIME);
            let called = self.call(state, Request::SaveVariables, deadline).await;
            saved = called.and_then(|(outcome, _)| succeeded(outcome, "save").map(drop));
            if saved.is_ok() {
                return saved;
            }
        }
        // Older values must not come back as if they were the latest.
        let _ = tokio::fs::remove_file(self.folder.path().join(VARIABLES_FILE)).await;
        saved
    }

    /// Loads what an earlier session saved in this folder; call it before `run`. It runs no earlier
    /// code again, and does not start Python if nothing was saved.
    pub async fn restore_variables(&self, deadline: Instant) -> Result<Restored, Problem> {
        let state = self.lock(deadline).await?;
        if self.folder.path().join(VARIABLES_FILE).symlink_metadata().is_err() {
            return Ok(Restored::default());
        }
        let (outcome, _) = self.call(state, Request::RestoreVariables, deadline).await?;
        let CallResult { restored, lost, .. } = succeeded(outcome, "restore")?;
        let [restored, lost] = [restored, lost].map(|names| {
            names.iter().take(MAX_NAMES).map(|name| text::one_line(name, MAX_NAME_CHARS)).collect()
        });
        Ok(Restored { restored, lost })
    }

    async fn lock(&self, deadline: Instant) -> Result<OwnedMutexGuard<State>, Problem> {
        timeout_at(deadline, Arc::clone(&self.state).lock_owned()).await.map_err(|_| late())
    }

    async fn call(
        &self,
        mut state: OwnedMutexGuard<State>,
        request: Request,
        deadline: Instant,
    ) -> Result<(Outcome, Output), Problem> {
        state.idle = None;
        let (queued, slots) = (QueueTime::start(), state.launcher.runtime.slots.clone());
        if state.slot.is_none() {
            state.slot = Some(slots.acquire().await?);
        }
        let (deadline, shared) = (queued.extend(deadline), Arc::clone(&self.state));
        let (mut sender, result) = oneshot::channel();
        let (started, has_started) = oneshot::channel();
        self.spawn(async move {
            // Until code runs, the folder's files may be hard links to those of other runs.
            let folder = state.folder.clone();
            let process = match blocking(move || folder.copy_linked_files()).await {
                Ok(()) => state.take_live_process().await,
                Err(problem) => Err(problem),
            };
            if started.send(()).is_err() {
                state.process = process.ok();
            } else {
                let result = match process {
                    Ok(process) => Ok(state.call(process, &request, deadline, &mut sender).await),
                    Err(problem) => Err(problem),
                };
                let _ = sender.send(result);
            }
            if state.process.is_none() {
                state.slot = None;
                return;
            }
            let (idle, next_call) = oneshot::channel();
            state.idle = Some(idle);
            drop(state);
            tokio::select! {
                biased;
                _ = next_call => {}
                _giving_way = slots.wanted_after(IDLE_GRACE) => park(&shared).await,
            }
        });
        let _ = timeout_at(deadline, has_started).await.map_err(|_| late())?;
        result.await.map_err(|error| Problem::caused("Python's session ended", &error))?
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = lock(&self.tasks);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(work);
    }
}

/// Saves the variables and gives up the process, unless a call is using it.
async fn park(state: &Mutex<State>) {
    let Ok(mut state) = timeout_at(Instant::now() + IDLE_GRACE, state.lock()).await else { return };
    if let Some(mut process) = state.process.take().filter(|_| state.has_state) {
        state.is_parked = !state.is_unsaved
            || state.exchange(&mut process, &Request::SaveVariables).await.is_ok();
        state.is_unsaved &= !state.is_parked;
    }
    (state.has_state, state.slot) = (false, None);
}

fn late() -> Problem {
    Problem::new("time ran out before Python was ready")
}

fn succeeded(outcome: Outcome, verb: &str) -> Result<CallResult, Problem> {
    let why = match (outcome.ended, outcome.result) {
        (None, Some(result)) if !result.failed => return Ok(result),
        (Some(why), _) => format!("Python was stopped: {why}"),
        (None, result) => text::one_line(&result.unwrap_or_default().text, 300),
    };
    Err(Problem::new(format!("cannot {verb} Python's variables: {why}")))
}

impl State {
    async fn take_live_process(&mut self) -> Result<Process, Problem> {
        if let Some(process) = self.process.take().filter(Process::is_alive) {
            return Ok(process);
        }
        self.has_state = false;
        // The zygote may have died just as it was asked.
        match Process::start(&self.launcher, &self.folder).await {
            Err(_) if Environment::find(&self.launcher.runtime.config).is_some() => {
                Process::start(&self.launcher, &self.folder).await
            }
            result => result,
        }
    }

    /// A request of Sleuth's own, whose output nobody reads.
    async fn exchange(
        &self,
        process: &mut Process,
        request: &Request,
    ) -> Result<CallResult, Problem> {
        let (deadline, never) = (Instant::now() + SAVE_TIME, std::future::pending());
        succeeded(process.call(request, deadline, never, &mut Output::new(600)).await, "keep")
    }

    /// Brings back what `park` saved, and says what the code can no longer count on.
    async fn unpark(&mut self, process: &mut Process, output: &mut Output) {
        let Ok(result) = self.exchange(process, &Request::RestoreVariables).await else { return };
        self.has_state = true;
        let lost = match text::one_line(&result.lost.join(", "), 1_000) {
            names if names.is_empty() => names,
            names => format!(", except {names}"),
        };
        output.push_line(&format!(
            "[Python was restarted before this call. Variables and imports are kept{lost}.]\n"
        ));
    }

    async fn call<T>(
        &mut self,
        mut process: Process,
        request: &Request,
        mut deadline: Instant,
        caller: &mut oneshot::Sender<T>,
    ) -> (Outcome, Output) {
        let mut output = Output::new(self.launcher.runtime.config.limits.output_bytes);
        if std::mem::take(&mut self.is_parked) {
            let started = Instant::now();
            self.unpark(&mut process, &mut output).await;
            deadline += started.elapsed();
        }
        if self.expects_state && !self.has_state {
            output.push_line(&format!("[Python was restarted before this call. {STATE_LOST}]\n"));
        }
        let outcome = process.call(request, deadline, caller.closed(), &mut output).await;
        self.has_state = outcome.ended.is_none();
        self.process = self.has_state.then_some(process);
        match request {
            Request::Run { .. } => {
                self.is_unsaved = true;
                if !caller.is_closed() {
                    self.expects_state = self.has_state;
                }
            }
            // What a save left out for lack of time is tried again by the next.
            Request::SaveVariables => {
                let failed = outcome.result.as_ref().is_none_or(|result| result.failed);
                self.is_unsaved = failed || outcome.interrupted.is_some();
            }
            Request::RestoreVariables => self.expects_state |= self.has_state,
        }
        (outcome, output)
    }
}
