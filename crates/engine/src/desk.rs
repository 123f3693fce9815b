//! Where one task is worked on: its folder, its Python, and what it has read.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sleuth_agent::{Archive, Event, Events, Message, Model, Problem, Reply, Request};
use sleuth_platform::Folder;
use sleuth_sandbox::PythonSession;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::Engine;
use crate::reading::Shelf;
use crate::run::Run;

/// The start of the name of each file that holds text cut from a conversation.
pub(crate) const CUT_TEXT: &str = "cut-text";

/// A PNG of the task's page that is still being taken.
type Photograph = Option<JoinHandle<Option<Vec<u8>>>>;

pub(crate) struct Desk {
    pub(crate) run: Arc<Run>,
    pub(crate) folder: Folder,
    pub(crate) events: Box<dyn Events>,
    pub(crate) python: Result<PythonSession, Problem>,
    pub(crate) shelf: Shelf,
    photograph: Mutex<Photograph>,
}

impl Desk {
    pub(crate) fn new(run: &Arc<Run>, folder: Folder, events: impl Events + 'static) -> Arc<Self> {
        let python = run.python.clone().map(|workspace| workspace.session(folder.clone()));
        Arc::new(Self {
            run: Arc::clone(run),
            folder,
            events: Box::new(events),
            python,
            shelf: Shelf::default(),
            photograph: Mutex::default(),
        })
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.run.engine
    }

    /// Starts Python, so that it is ready by the time the model has answered.
    pub(crate) fn warm_python(&self) {
        match &self.python {
            Ok(python) => python.warm(),
            Err(problem) => self.events.notice(&format!("Python is not offered: {problem}")),
        }
    }

    pub(crate) fn photograph(&self) -> MutexGuard<'_, Photograph> {
        self.photograph.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn log_photograph(&self) {
        let Some(photograph) = self.photograph().take() else { return };
        if let Ok(Some(png)) = photograph.await
            && let Ok(file) = self.folder.save("screenshot.png", &png)
        {
            self.events.emit(Event::Screenshot { file });
        }
    }

    /// One logged call to a model, outside the solver's conversation.
    pub(crate) async fn consult(
        &self,
        model: Arc<dyn Model>,
        request: &Request,
    ) -> Result<Reply, Problem> {
        let messages: Vec<Message> = request.messages.clone();
        let (system, tools) = (request.system.clone(), request.tools.clone());
        self.events.emit(Event::SideRequest { system, tools, messages });
        let started = Instant::now();
        let reply = self.run.guarded(model).complete(request, self.events.as_ref()).await?;
        self.events.emit(reply.event(started));
        Ok(reply)
    }
}

impl Archive for Desk {
    fn keep(&self, text: &str) -> Option<String> {
        self.folder.save(&format!("{CUT_TEXT}.txt"), self.engine().masked(text).as_bytes()).ok()
    }
}
