//! Checks the embedded model's answer about a table against programs that it writes for other
//! prompts. Those show rows in place of worked examples, so their mistakes are seldom the same.

use std::time::Duration;

use serde_json::Value;
use sleuth_agent::{Answer, Events, Json, Message, Outcome, Request, prompts, text};
use tokio::time::Instant;

use crate::models::MeteredModel;
use crate::prompt::Sample;
use crate::python::Python;
use crate::rounding::{asks_for_amount, round};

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

pub(crate) struct Vote<'a> {
    pub(crate) question: &'a str,
    /// The code that loads the table.
    pub(crate) load: &'a str,
    pub(crate) sample: &'a Sample,
    pub(crate) model: &'a MeteredModel,
    pub(crate) python: &'a Python,
    pub(crate) events: &'a dyn Events,
}

impl Vote<'_> {
    /// The program whose answer should replace `outcome`, if any.
    pub(crate) async fn other_program(
        &self,
        outcome: &Outcome,
        unsure: bool,
        deadline: Instant,
    ) -> Option<String> {
        let answer = match outcome {
            Outcome::Answered(solution, how) if how.computed => Some(&solution.answer),
            Outcome::Unanswered(_) => None,
            _ => return None,
        };
        let answer = answer.filter(|answer| answer.plain() != "[]");
        let first = answer.and_then(|answer| value(answer, self.question));
        // Such as a count for each group, which no single value should replace lightly.
        let is_other_kind = answer.is_some() && first.is_none();
        let is_doubtful = match &first {
            Some(value) => unsure || value == "0",
            None => !is_other_kind || asks_for_amount(self.question),
        };
        let (mut values, mut programs) = (vec![first], vec![None]);
        for voter in &VOTERS {
            if !is_doubtful || agreed(&values).is_some() || Instant::now() + TIME_NEEDED > deadline
            {
                break;
            }
            let program = self.ask(voter, deadline).await;
            values.push(match &program {
                Some(code) => self.run(code, deadline).await,
                None => None,
            });
            programs.push(program);
        }
        if is_other_kind {
            return programs.swap_remove(agreed(&values)?);
        }
        let given = Vec::from_iter(values.iter().flatten().map(|it| text::one_line(it, 60)));
        if agreed(&values).is_none() && given.len() > 1 {
            let given = given.join("; ");
            self.events
                .notice(&format!("The model's programs disagree ({given}), so check the answer."));
        }
        programs.swap_remove(winner(&values)?)
    }

    async fn ask(&self, voter: &Voter, deadline: Instant) -> Option<String> {
        let Sample { rows, schema } = self.sample;
        let values = [("rows", &**rows), ("schema", schema), ("question", self.question)];
        let message = Message::user(&prompts::fill(voter.prompt, &values));
        let request = Request::single(prompts::VOTE.trim_end(), message, deadline);
        let request = Request { prefill: voter.prefill, ..request };
        let reply = self.model.side_request(&request, self.events).await.ok()?.message.text;
        text::fences(&reply).find(|fence| fence.closed).map(|it| (voter.to_python)(it.body.trim()))
    }

    /// On a fresh copy of the table, and leaving no variable behind.
    async fn run(&self, code: &str, deadline: Instant) -> Option<String> {
        let script = Json::string(&format!("{}\n{code}", self.load));
        let code = format!("exec({}, dict(globals()))", script.as_str());
        let ran = self.python.process.run(&code, deadline.min(Instant::now() + CODE_TIME)).await;
        value(&ran.ok()?.solution?.answer, self.question)
    }
}

/// A single value of the kind that is asked for, spelt so that equal ones match.
fn value(answer: &Answer, question: &str) -> Option<String> {
    let Answer::Json(json) = answer else { return None };
    let text = match serde_json::from_str(json.as_str()).ok()? {
        Value::Array(mut values) if values.len() == 1 => scalar(values.pop()?)?,
        value => scalar(value)?,
    };
    let text = round(&text, question).map_or(text, |it| it.plain());
    let Ok(number) = text.parse::<f64>() else {
        return Some(text).filter(|_| !asks_for_amount(question));
    };
    // Sums in another order differ in their last digits. Adding zero turns -0 into 0.
    Some((format!("{number:.11e}").parse::<f64>().ok()? + 0.0).to_string())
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

/// Without agreement the query is right most often, then the first program. A zero comes last, since
/// it mostly comes of a filter that matches nothing.
fn winner(values: &[Option<String>]) -> Option<usize> {
    let given = [1, 0, 2].into_iter().filter_map(|at| Some((at, values.get(at)?.as_ref()?)));
    agreed(values).or(given.min_by_key(|(_, value)| *value == "0").map(|(at, _)| at))
}

fn run_query(sql: &str) -> String {
    let query = format!("query = r\"\"\"\n{sql}\n\"\"\"");
    format!("import duckdb\n{query}\n[(value, *_)] = duckdb.sql(query).fetchall()\nanswer(value)")
}

/// The model ends by printing its answer, or leaves it in `result`.
fn answer_result(code: &str) -> String {
    match code.rsplit_once("\nprint(").filter(|(_, rest)| !rest.contains('\n')) {
        Some((before, rest)) => format!("{before}\nanswer({rest}"),
        None => format!("{code}\nanswer(result)"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_value_that_is_given_twice_wins_or_else_the_query_s() {
        let cases = [
            (["12", "9", "9"], Some(1)),
            (["5", "2", "5"], Some(0)),
            (["5", "2", "3"], Some(1)),
            (["5", "0", "3"], Some(0)),
            (["0", "7", "3"], Some(1)),
            (["0", "7", "0"], Some(0)),
            (["0", "", "3"], Some(2)),
            (["0", "", ""], Some(0)),
            (["", "", "3"], Some(2)),
            (["", "", ""], None),
        ];
        for (values, expected) in cases {
            let values = values.map(|value| (!value.is_empty()).then(|| value.to_owned()));
            assert_eq!(winner(&values), expected, "{values:?}");
        }
    }

    #[test]
    fn equal_values_match_however_they_are_written() {
        let spelt = |json, question| value(&Answer::Json(Json::parse(json).unwrap()), question);
        for same in ["7", "7.0", "[7]", "\"7\"", "7.000000000000001", "7e0"] {
            assert_eq!(spelt(same, "How many?").as_deref(), Some("7"), "{same}");
        }
        assert_eq!(spelt("-0.0", "How many?").as_deref(), Some("0"));
        assert_eq!(spelt("6.666", "The mean, to one decimal?").as_deref(), Some("6.7"));
        assert_eq!(spelt("[\"Ely\"]", "Where?").as_deref(), Some("Ely"));
        assert_eq!(spelt("\"Ely\"", "How many towns?"), None);
        assert_eq!(["[1,2]", "{\"a\":1}", "[null]"].map(|it| spelt(it, "")), [None, None, None]);
    }

    #[test]
    fn what_a_program_prints_last_or_leaves_in_result_is_its_answer() {
        assert_eq!(
            answer_result("result = df\nprint(len(result))"),
            "result = df\nanswer(len(result))"
        );
        assert_eq!(answer_result("result = len(df)"), "result = len(df)\nanswer(result)");
    }
}
