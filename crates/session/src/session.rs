//! One conversation, and the folder, Python, reader and tools that it works with.

use std::sync::Arc;

use sleuth_agent::{Agent, Events, History, Model, Outcome, Problem, Profile, Toolbox, TurnState};
use sleuth_platform::Folder;
use tokio::time::Instant;

use crate::python::Python;
use crate::tools::{self, QuizSite};
use crate::{PromptBuilder, Services, TaskReader};

pub struct Session {
    services: Services,
    events: Arc<dyn Events>,
    reader: Arc<TaskReader>,
    /// Or why there is none.
    python: Result<Arc<Python>, Problem>,
    tools: Toolbox,
    history: History,
    state: TurnState,
}

#[expect(clippy::large_enum_variant, reason = "there is one for each turn")]
pub enum Input<'a> {
    /// Starts the conversation afresh. Files and Python's variables stay.
    Task(PromptBuilder<'a>),
    /// Why the last answer will not do. The budget of steps and tokens runs on.
    Feedback(String),
}

impl Session {
    pub fn new(services: Services, folder: Folder, events: impl Events + 'static) -> Self {
        let events: Arc<dyn Events> = Arc::new(events);
        let python =
            services.python.clone().map(|service| Arc::new(Python::new(service, folder.clone())));
        let Services { network, converters, mask, .. } = services.clone();
        let reader =
            Arc::new(TaskReader::new(folder, network, converters, mask, Arc::clone(&events)));
        let (tools, history, state) = Default::default();
        Self { services, events, reader, python, tools, history, state }
    }

    /// Runs the loop on `input`, until the model answers or a limit is reached.
    pub async fn turn(&mut self, input: Input<'_>, deadline: Instant) -> Outcome {
        match input {
            Input::Task(prompt) => {
                self.tools = self.tools(prompt.quiz.clone());
                self.history = prompt.build(&self.profile(), self.tools.specs());
                self.state = TurnState::new(prompt.seed, prompt.quiz.is_none());
            }
            Input::Feedback(text) => self.history.add_text(&text),
        }
        let agent = Agent {
            model: &self.services.models.solver(),
            tools: &self.tools,
            archive: self.reader.files(),
            events: self.events.as_ref(),
            history: &mut self.history,
            state: &mut self.state,
        };
        agent.run(self.services.models.budget(deadline)).await
    }

    /// Starts Python, so that it is ready by the time the model has answered.
    pub fn warm_python(&self) {
        match &self.python {
            Ok(python) => python.process.warm(),
            Err(problem) => self.events.notice(&format!("Python is not offered: {problem}")),
        }
    }

    /// The tools that can work in this set-up.
    pub fn tools(&self, quiz: Option<QuizSite>) -> Toolbox {
        tools::available(
            &self.services,
            &self.reader,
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
