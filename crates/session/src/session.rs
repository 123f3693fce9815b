//! One conversation, and the folder, Python, reader and tools that it works with.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::{
    ActionMode, Agent, Answer, Budget, Citation, Events, History, Model, Outcome, Problem, Profile,
    Toolbox, TurnState, prompts,
};
use sleuth_platform::Folder;
use sleuth_sandbox::Execution;
use tokio::time::Instant;

use crate::citations::Checker;
use crate::files::{self, FileIndex};
use crate::models::MeteredModel;
use crate::prompt::PreparedTable;
use crate::python::Python;
use crate::query::{self, Choice, ModelCode, Query};
use crate::tools::{self, QuizSite};
use crate::{Evidence, PromptBuilder, SavedSession, Services, TaskReader, prompt, rounding};

const VARIABLES_TIME: Duration = Duration::from_secs(30);
const CHECK_TIME: Duration = Duration::from_secs(60);

pub struct Session {
    services: Services,
    events: Arc<dyn Events>,
    reader: Arc<TaskReader>,
    index: Arc<FileIndex>,
    /// Or why there is none.
    python: Result<Arc<Python>, Problem>,
    tools: Toolbox,
    history: History,
    state: TurnState,
    /// From the turns that earlier processes took.
    downloads: BTreeMap<String, String>,
    own_files: BTreeSet<String>,
}

pub enum Input<'a> {
    /// Starts the conversation afresh. Files and Python's variables stay.
    Task(PromptBuilder<'a>),
    /// A further question, with a budget of its own.
    FollowUp(PromptBuilder<'a>),
    /// Another conversation's answer, to be checked. The turn ends with `true` or an objection.
    Verify(PromptBuilder<'a>),
    /// Why the last answer will not do. The budget of steps and tokens runs on.
    Feedback(String),
}

impl Session {
    pub fn new(services: Services, folder: Folder, events: impl Events + 'static) -> Self {
        let events: Arc<dyn Events> = Arc::new(events);
        let python =
            services.python.clone().map(|service| Arc::new(Python::new(service, folder.clone())));
        if let Ok(python) = &python {
            python.process.set_sql_handler(services.databases.clone());
        }
        let Services { network, converters, mask, .. } = services.clone();
        let index = Arc::new(FileIndex::new(folder.clone(), converters.clone()));
        let reader = Arc::new(TaskReader::new(
            folder,
            network,
            converters,
            services.python.clone().ok(),
            mask,
            Arc::clone(&events),
        ));
        let (tools, history, state, downloads, own_files) = Default::default();
        Self {
            services,
            events,
            reader,
            index,
            python,
            tools,
            history,
            state,
            downloads,
            own_files,
        }
    }

    /// Runs the loop on `input`, until the model answers or a limit is reached.
    pub async fn turn(&mut self, input: Input<'_>, deadline: Instant) -> Outcome {
        let mut first_try = None;
        match input {
            Input::Task(prompt) => {
                let is_first = self.history.messages().is_empty()
                    && prompt.seed == 0
                    && prompt.feedback.is_empty();
                self.tools = self.tools(prompt.quiz.clone());
                self.history = prompt::start(&self.profile());
                let tables = self.add_task(&prompt, deadline).await;
                self.state = TurnState::new(prompt.seed, prompt.quiz.is_none());
                first_try = is_first.then_some((prompt.question, tables));
            }
            Input::FollowUp(prompt) => {
                self.tools = self.tools(None);
                self.add_task(&prompt, deadline).await;
                self.state = TurnState::new(prompt.seed, true);
            }
            Input::Verify(prompt) => {
                self.tools = tools::for_verifier(self.tools(None));
                self.history = prompt::start(&self.profile());
                self.add_task(&prompt, deadline).await;
                self.history.set_preamble(prompts::VERIFIER, self.tools.specs());
                self.state = TurnState::new(prompt.seed, false);
            }
            Input::Feedback(text) => self.history.add_text(&text),
        }
        let (model, budget) =
            (self.services.models.solver(), self.services.models.budget(deadline));
        if let Some((question, tables)) = first_try
            && let [table @ PreparedTable { rows_and_schema: Some(_), .. }] = tables.as_slice()
            && self.history.mode() == ActionMode::ResampledCode
        {
            return self.query_first(question.trim(), table, &model, budget).await;
        }
        self.agent(&model).run(budget).await
    }

    /// The embedded model writes a query, and then a program unless it is sure of the query.
    async fn query_first(
        &mut self,
        question: &str,
        table: &PreparedTable,
        model: &MeteredModel,
        budget: Budget,
    ) -> Outcome {
        let Ok(python) = &self.python else { return self.agent(model).run(budget).await };
        let (events, deadline) = (self.events.as_ref(), budget.last_call_time());
        let query = Query::ask(question, table, model, python, events, deadline).await;
        if let Some(query) = query.as_ref().filter(|query| !query.result.needs_check())
            && let Some(outcome) = self.agent(model).answer_with(&query.code, deadline).await
        {
            return outcome;
        }
        let outcome = self.agent(model).run(budget).await;
        let result = query.as_ref().map(|query| &query.result);
        let program =
            ModelCode { text: self.history.last_reply(), is_unsure: self.state.is_unsure() };
        let Choice { takes_query, warning } = query::choose(result, &outcome, program, question);
        warning.iter().for_each(|warning| self.events.notice(warning));
        let Some(query) = query.filter(|_| takes_query) else { return outcome };
        // The program may have changed the table.
        self.history.offer_tables(vec![(table.variable.clone(), table.code.clone())]);
        self.agent(model).answer_with(&query.code, budget.deadline).await.unwrap_or(outcome)
    }

    /// `outcome`, with a small model's number bare, and rounded as `question` asks.
    pub fn rounded(&self, mut outcome: Outcome, question: &str) -> Outcome {
        if let Outcome::Answered(solution, _) = &mut outcome
            && self.history.mode() != ActionMode::ToolCalls
            && let Answer::Json(json) = &mut solution.answer
        {
            *json = rounding::as_asked(json, question);
        }
        outcome
    }

    fn agent<'a>(&'a mut self, model: &'a dyn Model) -> Agent<'a> {
        Agent {
            model,
            tools: &self.tools,
            archive: self.reader.files(),
            events: self.events.as_ref(),
            history: &mut self.history,
            state: &mut self.state,
        }
    }

    async fn add_task(
        &mut self,
        prompt: &PromptBuilder<'_>,
        deadline: Instant,
    ) -> Vec<PreparedTable> {
        let (model, python) = (self.profile(), self.python.as_deref().ok());
        prompt.add_to(&mut self.history, &model, self.tools.specs(), python, deadline).await
    }

    /// The evidence for files that are too many to preview one by one.
    pub async fn catalogue(
        &self,
        names: Vec<String>,
        question: &str,
        deadline: Instant,
    ) -> Evidence {
        let (readers, events) = ((&self.index, self.reader.as_ref()), self.events.as_ref());
        files::catalogue(readers, names, question, &self.profile(), events, deadline).await
    }

    /// Goes on from an earlier session, whose files are in this one's folder. Returns what the model
    /// must be told about Python's variables. No earlier code is run again.
    pub async fn restore(&mut self, saved: SavedSession) -> String {
        let SavedSession { history, downloads, own_files } = saved;
        (self.history, self.downloads, self.own_files) = (history, downloads, own_files);
        let Ok(python) = &self.python else { return String::new() };
        let variables = python
            .process
            .restore_variables(Instant::now() + VARIABLES_TIME)
            .await
            .unwrap_or_default();
        if variables.restored.is_empty() && variables.lost.is_empty() {
            return prompts::VARIABLES_UNSAVED.to_owned();
        }
        let lines = [
            (prompts::VARIABLES_KEPT, variables.restored),
            (prompts::VARIABLES_LOST, variables.lost),
        ];
        let lines = lines.iter().filter(|(_, names)| !names.is_empty());
        lines
            .map(|(prompt, names)| prompts::fill(prompt, &[("names", &names.join(", "))]) + "\n")
            .collect()
    }

    /// Writes Python's variables into the folder, and returns the rest for `SavedSession::from_bytes`.
    pub async fn save(&self) -> Result<Vec<u8>, Problem> {
        if let Ok(python) = &self.python {
            // If this fails, the follow-up's model is told that the variables are lost.
            let _ = python.process.save_variables(Instant::now() + VARIABLES_TIME).await;
        }
        let (downloads, own_files) = self.provenance();
        SavedSession { history: self.history.clone(), downloads, own_files }
            .into_bytes(&self.services.mask)
    }

    /// Looks for each quote in what this conversation has read.
    pub async fn check_citations(&self, citations: &mut [Citation]) {
        let ((downloads, own_files), deadline) = (self.provenance(), Instant::now() + CHECK_TIME);
        let (reader, messages) = (self.reader.as_ref(), &self.history.unabridged());
        let checker =
            Checker { reader, messages, downloads: &downloads, own_files: &own_files, deadline };
        for citation in citations {
            checker.check(citation).await;
        }
    }

    /// The files that this session's code has made or changed, and that are still there.
    pub fn made_files(&self) -> Vec<String> {
        let written = self.python.iter().flat_map(|python| python.written().clone().into_keys());
        written.filter(|name| self.folder().open(name).is_ok()).collect()
    }

    /// The file of each URL that was read, and the files that the model's code wrote by itself.
    fn provenance(&self) -> (BTreeMap<String, String>, BTreeSet<String>) {
        let written = self.python.iter().flat_map(|python| python.written().clone());
        let own = written.filter(|(_, downloaded)| !downloaded).map(|(name, _)| name);
        let downloads = self.downloads.clone().into_iter().chain(self.reader.downloads());
        (downloads.collect(), self.own_files.iter().cloned().chain(own).collect())
    }

    /// Runs code that no model has just asked for.
    pub async fn run_python(&self, code: &str, deadline: Instant) -> Result<Execution, Problem> {
        self.python.clone()?.run(code, deadline).await
    }

    /// Readies the process that all sessions fork from. This session's starts with its first code.
    pub fn warm_python(&self) {
        match &self.python {
            Ok(python) => {
                let sandbox = python.service.sandbox.clone();
                // If this fails, the first code tries again and reports it.
                tokio::spawn(async move { sandbox.warm().await });
            }
            Err(problem) => self.events.notice(&format!("Python is not offered: {problem}")),
        }
    }

    /// The tools that can work in this set-up.
    pub fn tools(&self, quiz: Option<QuizSite>) -> Toolbox {
        tools::available(
            &self.services,
            &self.reader,
            &self.index,
            self.python.as_ref().ok(),
            &self.events,
            quiz,
        )
    }

    /// Whether the latest code ended in an exception, or gave one as its answer.
    pub fn last_code_raised(&self) -> bool {
        self.python.as_ref().is_ok_and(|python| python.last_code_raised())
    }

    /// Of the model that the next request would go to.
    pub fn profile(&self) -> Profile {
        self.services.models.solver().profile()
    }

    pub fn reader(&self) -> &Arc<TaskReader> {
        &self.reader
    }

    pub fn folder(&self) -> &Folder {
        self.reader.folder()
    }

    pub fn history(&self) -> &History {
        &self.history
    }
}
