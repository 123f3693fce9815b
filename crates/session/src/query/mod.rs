//! Has the embedded model answer a question about one table in SQL. It sees rows for this, and
//! column summaries for pandas, so its mistakes in the two are seldom the same.

mod choice;
mod repair;

use std::time::Duration;

use sleuth_agent::{Events, Message, Model, Request, prompts, text};
use tokio::time::Instant;

use crate::models::MeteredModel;
use crate::prompt::PreparedTable;
use crate::python::Python;
pub(crate) use choice::{Candidate, Choice, Written, choose};

const CODE_TIME: Duration = Duration::from_secs(10);
/// In plain SQL this takes window functions, which the model gets wrong.
const LONGEST_RUN: &str = include_str!("longest_run.sql");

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
        let shown = table.for_query.as_ref()?;
        let task = Message::user(format!("{shown}\nQuestion: {question}"));
        let mut request = Request::single(prompts::QUERY.trim_end(), task, deadline);
        let room = model.profile().context_tokens;
        request.messages.splice(..0, prompts::query_examples(room));
        let reply = model.side_request(&request, events).await.ok()?;
        let sql = text::fences(&reply.message.text).find(|fence| fence.closed)?.body;
        let sql = repair::double_apostrophes(sql.trim());
        let mended = repair::drop_unknown_year(&sql, shown);
        let code = to_python(&mended);
        // Kept out of the run's record, since its value may not be used.
        let trial = format!("globals().update(given)\n{}\n{code}", table.code);
        let answer = python.evaluate(&trial, deadline.min(Instant::now() + CODE_TIME)).await?;
        let written = Written { text: &mended, is_unsure: reply.unsure || mended != sql };
        Some(Self { code, result: Candidate::new(&answer, written, question)? })
    }
}

/// The DataFrame is copied into a table, which has a `rowid`.
fn to_python(sql: &str) -> String {
    let macros = if sql.to_lowercase().contains("longest_run") { LONGEST_RUN } else { "" };
    format!(
        "import duckdb\n\
         db = duckdb.connect()\n\
         db.from_df(df).create('df')\n\
         query = r\"\"\"\n{macros}{sql}\n\"\"\"\n\
         [(value,)] = set(db.execute(query).fetchall())\n\
         answer(value)"
    )
}
