//! Has the embedded model answer a question about one table in SQL. It sees rows for this, and
//! column summaries for pandas, so its mistakes in the two are seldom the same.

mod choice;

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use sleuth_agent::{Events, Message, Model, Request, prompts, text};
use sleuth_documents::python_literal;
use tokio::time::Instant;

use crate::models::MeteredModel;
use crate::prompt::PreparedTable;
use crate::python::Python;
pub(crate) use choice::{Candidate, Choice, ModelCode, choose};

const CODE_TIME: Duration = Duration::from_secs(10);
const MEND: &str = include_str!("../../python/mend_query.py");
const RUN: &str = include_str!("../../python/run_query.py");

pub(crate) struct Query {
    /// Python that runs it, and answers with its value.
    pub(crate) code: String,
    pub(crate) result: Candidate,
}

/// What `try_query` in run_query.py gives.
#[derive(Deserialize)]
struct Trial {
    program: String,
    value: Value,
    /// Set where the question can be read in two ways.
    doubt: Option<String>,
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
        let is_unsigned = if choice::is_unsigned(question) { "True" } else { "False" };
        let ([written, asked], load) = ([sql, question].map(python_literal), &table.code);
        // Kept out of the run's record, since its value may not be used.
        let script = format!(
            "globals().update(given)\n{load}\n{MEND}\n{RUN}\n\
             sql, is_guessed = mend({written}, df)\n\
             answer([try_query(sql, df, {asked}, {is_unsigned}), is_guessed])"
        );
        let (Trial { program, value, doubt }, is_guessed) =
            python.evaluate(&script, deadline.min(Instant::now() + CODE_TIME)).await?;
        if let Some(doubt) = doubt {
            events.notice(&format!("{doubt}, so check which you meant."));
        }
        let code = ModelCode { text: sql, is_unsure: reply.unsure || is_guessed };
        Some(Self { code: program, result: Candidate::new(value, code, question)? })
    }
}
