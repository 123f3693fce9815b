//! A task's Python: its state lasts between calls, and it is restarted when it dies.

use std::sync::{Arc, PoisonError};

use sleuth_agent::{Answer, Problem, Solution};
use sleuth_platform::Folder;
use tokio::sync::{Mutex, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use crate::environment::Environment;
use crate::output::Output;
use crate::process::{Launcher, Outcome, Process};

const MAX_IMAGES: usize = 20;
const STATE_LOST: &str = "Variables and imports are lost; files are kept.";

/// What one call did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Execution {
    /// What was printed, then the last expression's value or a traceback, then any limit hit.
    pub output: String,
    pub failed: bool,
    /// What the code gave to `answer()`.
    pub solution: Option<Solution>,
    /// Pictures that the call saved or showed, as names in the folder.
    pub images: Vec<String>,
    /// The `x` of `answer = x`, written in place of `answer(x)`.
    pub assigned_answer: Option<Answer>,
    /// The value of a final bare expression, if it is a scalar.
    pub last_value: Option<Answer>,
}

/// Dropping a session kills its whole process tree.
pub struct PythonSession {
    state: Arc<Mutex<State>>,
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
}

impl PythonSession {
    pub(crate) fn new(launcher: Launcher, folder: Folder) -> Self {
        let state =
            State { launcher, folder, process: None, expects_state: false, has_state: false };
        Self { state: Arc::new(Mutex::new(state)), tasks: std::sync::Mutex::default() }
    }

    /// Starts Python in the background. If that fails, `run` tries again and reports it.
    pub fn warm(&self) {
        if let Ok(mut state) = Arc::clone(&self.state).try_lock_owned() {
            self.spawn(async move {
                state.process = state.take_live_process().await.ok();
            });
        }
    }

    /// Runs `code`. Faults of the code, limits included, are an `Execution` that `failed`.
    ///
    /// At `deadline`, or when this future is dropped, the code is interrupted; if it has not
    /// stopped two seconds later it is killed.
    pub async fn run(&self, code: &str, deadline: Instant) -> Result<Execution, Problem> {
        let late = || Problem::new("time ran out before Python was ready");
        let locking = Arc::clone(&self.state).lock_owned();
        let mut state = timeout_at(deadline, locking).await.map_err(|_| late())?;
        let (mut sender, result) = oneshot::channel();
        let (started, has_started) = oneshot::channel();
        let code = code.to_owned();
        self.spawn(async move {
            let process = state.take_live_process().await;
            if started.send(()).is_err() {
                state.process = process.ok();
                return;
            }
            let result = match process {
                Ok(process) => Ok(state.call(process, &code, deadline, &mut sender).await),
                Err(problem) => Err(problem),
            };
            let _ = sender.send(result);
        });
        let _ = timeout_at(deadline, has_started).await.map_err(|_| late())?;
        result.await.map_err(|error| Problem::caused("Python's session ended", &error))?
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = self.tasks.lock().unwrap_or_else(PoisonError::into_inner);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(work);
    }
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

    async fn call<T>(
        &mut self,
        mut process: Process,
        code: &str,
        deadline: Instant,
        caller: &mut oneshot::Sender<T>,
    ) -> Execution {
        let mut output = Output::new(self.launcher.runtime.config.limits.output_bytes);
        if self.expects_state && !self.has_state {
            output.push_line(&format!("[Python was restarted before this call. {STATE_LOST}]\n"));
        }
        let outcome = process.call(code, deadline, caller.closed(), &mut output).await;
        self.has_state = outcome.ended.is_none();
        self.process = self.has_state.then_some(process);
        if !caller.is_closed() {
            self.expects_state = self.has_state;
        }
        report(outcome, output, &self.folder)
    }
}

fn report(outcome: Outcome, mut output: Output, folder: &Folder) -> Execution {
    let mut reply = outcome.reply.unwrap_or_default();
    let notice = match (outcome.ended, outcome.interrupted) {
        (Some(why), _) => Some(format!("[Python was stopped: {why}. {STATE_LOST}]")),
        (None, Some(why)) => {
            Some(format!("[The code was interrupted: {why}. Variables are kept.]"))
        }
        (None, None) => None,
    };
    output.push_line(&reply.text);
    output.push_line(notice.as_deref().unwrap_or_default());
    let mut checked = |answer: Option<Answer>| {
        if let Some(Answer::File(name)) = &answer
            && let Err(problem) = folder.open(name)
        {
            output.push_line(&problem.message);
            reply.failed = true;
            return None;
        }
        answer
    };
    let solution =
        checked(reply.answer).map(|answer| Solution { answer, submit_url: reply.submit_url });
    let (assigned_answer, last_value) = (checked(reply.assigned_answer), checked(reply.last_value));
    Execution {
        output: output.into_text(),
        failed: solution.is_none() && (reply.failed || notice.is_some()),
        images: reply
            .images
            .into_iter()
            .take(MAX_IMAGES)
            .filter(|name| folder.open(name).is_ok())
            .collect(),
        solution,
        assigned_answer,
        last_value,
    }
}
