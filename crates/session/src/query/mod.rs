//! Has the embedded model answer a question about one table in SQL. It sees rows for this, and
//! column summaries for pandas, so its mistakes in the two are seldom the same.

mod choice;

use std::time::Duration;

use serde_json::Value;
use sleuth_agent::{Answer, Events, Message, Model, Request, prompts, text};
use sleuth_documents::python_literal;
use tokio::time::Instant;

use crate::models::MeteredModel;
use crate::prompt::PreparedTable;
use crate::python::Python;
pub(crate) use choice::{Candidate, Choice, ModelCode, choose};

const CODE_TIME: Duration = Duration::from_secs(10);
const QUERY: &str = include_str!("../../python/query.py");

pub(crate) struct Query {
    /// Python that runs it, and answers with its value.
    pub(crate) code: String,
    pub(crate) result: Candidate,
}

impl Query {
    /// None unless the model writes a query that gives a single value.
    pub(crate) async fn ask(
        question: &str,
        table: &PreparedTable,
        model: &MeteredModel,
        python: &Python,
        events: &dyn Events,
        deadline: Instant,
    ) -> Option<Self> {
        let shown = table.rows_and_schema.as_ref()?;
        let task = Message::user(format!("{shown}\nQuestion: {question}"));
        let mut request = Request::single(prompts::QUERY.trim_end(), task, deadline);
        let room = model.profile().context_tokens;
        request.messages.splice(..0, prompts::query_examples(room));
        let reply = model.side_request(&request, events).await.ok()?;
        let sql = text::fences(&reply.message.text).find(|fence| fence.closed)?.body;
        // Kept out of the run's record, since its value may not be used.
        let trial = format!(
            "globals().update(given)\n{}\n{QUERY}\nanswer(try_query({}, df, {}))",
            table.code,
            python_literal(sql),
            if choice::is_unsigned(question) { "True" } else { "False" }
        );
        let tried = python.evaluate(&trial, deadline.min(Instant::now() + CODE_TIME)).await?;
        let Answer::Json(tried) = tried else { return None };
        let (code, is_guessed, value): (String, bool, Value) =
            serde_json::from_str(tried.as_str()).ok()?;
        let written = ModelCode { text: sql, is_unsure: reply.unsure || is_guessed };
        Some(Self { code, result: Candidate::new(value, written, question)? })
    }
}
