//! Checks the embedded model's answer about a table against programs that it writes for other
//! prompts. Those show rows in place of worked examples, so their mistakes are seldom the same.

use std::time::Duration;

use serde_json::Value;
use sleuth_agent::{
    ActionMode, Answer, Budget, Events, Json, Message, Outcome, Request, prompts, text,
};
use tokio::time::Instant;

use crate::models::MeteredModel;
use crate::prompt::{PreparedTable, Sample};
use crate::python::Python;
use crate::{PromptBuilder, rounding};

const TIME_NEEDED: Duration = Duration::from_secs(20);
const CODE_TIME: Duration = Duration::from_secs(10);

/// A way to ask for a program, and to make Python of the reply.
struct Voter {
    prompt: &'static str,
    prefill: &'static str,
    to_python: fn(&str) -> String,
}

const VOTERS: [Voter; 2] = [
    Voter { prompt: prompts::VOTE_SQL, prefill: "```sql\nSELECT", to_python: run_query },
    Voter {
        prompt: prompts::VOTE_PANDAS,
        prefill: "```python\nresult =",
        to_python: answer_result,
    },
];

pub(crate) struct Vote {
    question: String,
    variable: String,
    load: String,
    sample: Sample,
}

impl Vote {
    /// Only for the embedded model's first try at a question about one table.
    pub(crate) fn new(
        prompt: &PromptBuilder<'_>,
        tables: Vec<PreparedTable>,
        mode: ActionMode,
    ) -> Option<Self> {
        let [PreparedTable { variable, code, sample, .. }] = tables.try_into().ok()?;
        let question = prompt.question.trim().to_owned();
        let is_first_try = prompt.seed == 0 && prompt.feedback.is_empty();
        (mode == ActionMode::ResampledCode && is_first_try).then_some(Self {
            question,
            variable,
            load: code,
            sample: sample?,
        })
    }

    /// The table's variable, and the code that sets it.
    pub(crate) fn load(self) -> (String, String) {
        (self.variable, self.load)
    }

    /// The program whose answer should replace `outcome`, if any.
    pub(crate) async fn other_program(
        &self,
        outcome: &Outcome,
        unsure: bool,
        (model, python, events): (&MeteredModel, &Python, &dyn Events),
        budget: Budget,
    ) -> Option<String> {
        let first = match outcome {
            Outcome::Answered(solution, _) if solution.answer.plain() == "[]" => None,
            Outcome::Answered(solution, how) if how.computed => {
                Some(self.value(&solution.answer).filter(|value| unsure || value == "0")?)
            }
            Outcome::Unanswered(_) => None,
            _ => return None,
        };
        let deadline = budget.last_call_time();
        let (mut values, mut programs) = (vec![first], vec![None]);
        for voter in &VOTERS {
            if agreed(&values).is_some() || Instant::now() + TIME_NEEDED > deadline {
                break;
            }
            let program = self.ask(voter, model, events, deadline).await;
            values.push(match &program {
                Some(code) => self.run(code, python, deadline).await,
                None => None,
            });
            programs.push(program);
        }
        let given = Vec::from_iter(values.iter().flatten().map(|it| text::one_line(it, 60)));
        if agreed(&values).is_none() && given.len() > 1 {
            let given = given.join("; ");
            events
                .notice(&format!("The model's programs disagree ({given}), so check the answer."));
        }
        programs.swap_remove(winner(&values)?)
    }

    async fn ask(
        &self,
        voter: &Voter,
        model: &MeteredModel,
        events: &dyn Events,
        deadline: Instant,
    ) -> Option<String> {
        let Sample { rows, schema } = &self.sample;
        let values = [("rows", &**rows), ("schema", schema), ("question", &self.question)];
        let message = Message::user(&prompts::fill(voter.prompt, &values));
        let request = Request::single(prompts::VOTE.trim_end(), message, deadline);
        let request = Request { prefill: voter.prefill, ..request };
        let reply = model.side_request(&request, events).await.ok()?.message.text;
        text::fences(&reply).find(|fence| fence.closed).map(|it| (voter.to_python)(it.body.trim()))
    }

    /// On a fresh copy of the table, and leaving no variable behind.
    async fn run(&self, code: &str, python: &Python, deadline: Instant) -> Option<String> {
        let script = Json::string(&format!("{}\n{code}", self.load));
        let code = format!("exec({}, dict(globals()))", script.as_str());
        let ran = python.process.run(&code, deadline.min(Instant::now() + CODE_TIME)).await;
        self.value(&ran.ok()?.solution?.answer)
    }

    /// A single value, spelt so that equal ones match.
    fn value(&self, answer: &Answer) -> Option<String> {
        let Answer::Json(json) = answer else { return None };
        let text = match serde_json::from_str(json.as_str()).ok()? {
            Value::Array(mut values) if values.len() == 1 => scalar(values.pop()?)?,
            value => scalar(value)?,
        };
        let rounded = rounding::round(&text, &self.question).map_or(text, |it| it.plain());
        Some(match rounded.parse::<f64>() {
            // Sums in another order differ in their last digits.
            Ok(number) => format!("{number:.11e}").parse::<f64>().ok()?.to_string(),
            Err(_) => rounded,
        })
    }
}

fn scalar(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The place of the first value that is given twice.
fn agreed(values: &[Option<String>]) -> Option<usize> {
    (0..values.len()).find(|&at| values[at].is_some() && values[at + 1..].contains(&values[at]))
}

/// Without agreement the earliest value wins, but a zero mostly comes of a filter that matches
/// nothing, and yields to the query's value.
fn winner(values: &[Option<String>]) -> Option<usize> {
    let not_zero = |value: &Option<String>| value.as_ref().is_some_and(|it| it != "0");
    agreed(values)
        .or_else(|| values.iter().take(2).position(not_zero))
        .or_else(|| values.iter().position(Option::is_some))
}

fn run_query(sql: &str) -> String {
    let query = format!("query = r\"\"\"\n{sql}\n\"\"\"");
    format!("import duckdb\n{query}\n[(value,)] = duckdb.sql(query).fetchall()\nanswer(value)")
}

/// The model ends by printing its answer, or leaves it in `result`.
fn answer_result(code: &str) -> String {
    match code.rsplit_once("\nprint(").filter(|(_, rest)| !rest.contains('\n')) {
        Some((before, rest)) => format!("{before}\nanswer({rest}"),
        None => format!("{code}\nanswer(result)"),
    }
}
