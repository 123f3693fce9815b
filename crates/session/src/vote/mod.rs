//! Checks the embedded model's answer about a table against programs that it writes for other
//! prompts. Those show rows in place of worked examples, so their mistakes are seldom the same.

mod count;
mod voters;

use std::time::Duration;

use sleuth_agent::{Events, Json, Message, Outcome, Request, prompts, text};
use tokio::time::Instant;

use crate::models::MeteredModel;
use crate::prompt::Sample;
use crate::python::Python;
use crate::rounding::asks_for_amount;
use count::{agreed, single, value, winner};
use voters::{VOTERS, Voter};

const TIME_NEEDED: Duration = Duration::from_secs(20);
const CODE_TIME: Duration = Duration::from_secs(10);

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
        let has_several = answer.is_some_and(|answer| single(answer).is_none());
        let is_doubtful = match &first {
            Some(value) => unsure || value == "0",
            None => !has_several || asks_for_amount(self.question),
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
        if has_several {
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
        let Sample { rows, schema, columns } = self.sample;
        let values = [("rows", &**rows), ("schema", schema), ("question", self.question)];
        let message = Message::user(prompts::fill(voter.prompt, &values));
        let request = Request::single(prompts::VOTE.trim_end(), message, deadline);
        let request = Request { prefill: voter.prefill, ..request };
        let reply = self.model.side_request(&request, self.events).await.ok()?.message.text;
        let code = text::fences(&reply).find(|fence| fence.closed)?.body;
        Some((voter.to_python)(code.trim(), columns))
    }

    /// On a fresh copy of the table, and leaving no variable behind.
    async fn run(&self, code: &str, deadline: Instant) -> Option<String> {
        let script = Json::string(&format!("{}\n{code}", self.load));
        let code = format!("exec({}, dict(globals()))", script.as_str());
        let ran = self.python.process.run(&code, deadline.min(Instant::now() + CODE_TIME)).await;
        value(&ran.ok()?.solution?.answer, self.question)
    }
}
