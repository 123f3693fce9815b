//! Writing a run's events, in order and off the caller's thread. Each passes the mask first.

use std::sync::Arc;

use sleuth_agent::{Event, Events, Mask, Problem};
use tokio::sync::{mpsc, oneshot};

use crate::{NewRecord, RunStore, Store, now_millis};

/// Events that may wait for the store. Past this they are dropped.
const MAX_WAITING: usize = 4_096;

enum Write {
    Record(Box<NewRecord>),
    Flush(oneshot::Sender<()>),
}

/// A full disk must not cost a graded chain, so a run goes on where its log cannot.
#[derive(Clone)]
pub struct RunLog {
    writes: mpsc::Sender<Write>,
    store: Store,
    mask: Arc<Mask>,
    run: String,
    task: Option<u32>,
}

impl RunLog {
    pub fn new(store: &Store, mask: Arc<Mask>, run: &str) -> Self {
        let (writes, waiting) = mpsc::channel(MAX_WAITING);
        tokio::spawn(write_batches(Arc::clone(&store.runs), run.to_owned(), waiting));
        Self { writes, store: store.clone(), mask, run: run.to_owned(), task: None }
    }

    pub fn for_task(&self, task: u32) -> Self {
        Self { task: Some(task), ..self.clone() }
    }

    /// Returns once the events so far are stored, or have failed to be.
    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        let _ = self.writes.send(Write::Flush(done)).await;
        let _ = flushed.await;
    }

    /// As `flush`, before an act that others see. Fails if the run has gone to another process.
    pub async fn flush_to_act(&self) -> Result<(), Problem> {
        self.flush().await;
        self.store.runs.check_lease().await
    }
}

impl Events for RunLog {
    fn emit(&self, event: Event) {
        let mut body = serde_json::json!(event);
        self.mask.json(&mut body);
        let (run, task) = (self.run.as_str(), self.task);
        match event {
            Event::ModelRequest { .. } | Event::Evidence { .. } | Event::ToolFinished { .. } => {
                tracing::trace!(run, task, event = %body);
            }
            _ => tracing::debug!(run, task, event = %body),
        }
        let at = now_millis();
        let pictures = match &event {
            Event::ToolFinished { files, .. } => files.as_slice(),
            Event::Screenshot { file } => std::slice::from_ref(file),
            _ => &[],
        };
        // Here and not by the writer, since the next step may write over them at once.
        if let Some(task) = task.filter(|_| !pictures.is_empty())
            && let Err(problem) = self.store.files.keep_step(run, task, at, pictures)
        {
            tracing::warn!(run, task, "a step's pictures were not kept: {problem}");
        }
        let record = NewRecord { at, task, event, body: body.to_string() };
        if self.writes.try_send(Write::Record(Box::new(record))).is_err() {
            tracing::error!(run, "an event was dropped, since the run store is too slow");
        }
    }
}

async fn write_batches(store: Arc<dyn RunStore>, run: String, mut waiting: mpsc::Receiver<Write>) {
    let mut batch = Vec::new();
    while waiting.recv_many(&mut batch, MAX_WAITING).await > 0 {
        let (mut records, mut flushes) = (Vec::new(), Vec::new());
        for write in batch.drain(..) {
            match write {
                Write::Record(record) => records.push(*record),
                Write::Flush(done) => flushes.push(done),
            }
        }
        if !records.is_empty()
            && let Err(problem) = store.append(&run, records).await
        {
            tracing::error!(run, "{problem}");
        }
        // Dropping a sender wakes whoever waits for it.
        drop(flushes);
    }
}
