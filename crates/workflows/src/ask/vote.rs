//! Voting among independent samples of one question.

use sleuth_agent::{Answer, Event, Events, Explanation, Problem, TaskStatus};
use sleuth_platform::Folder;
use sleuth_store::RunLog;
use tokio::time::Instant;

use crate::score::{as_written, normal_form};

/// An answer, with the task of the run that found it.
pub(super) struct Sample {
    pub(super) task: u32,
    pub(super) folder: Folder,
    pub(super) answer: Answer,
    pub(super) explanation: Box<Explanation>,
}

/// Takes samples one after another, until the rest could not change the winner.
/// `solve` is given each one's number, from zero. If all fail, the first failure is returned.
pub(super) async fn best_of<F: Future<Output = Result<Sample, Problem>>>(
    samples: u32,
    log: &RunLog,
    solve: impl Fn(u32) -> F,
) -> Result<Sample, Problem> {
    if samples <= 1 {
        return solve(0).await;
    }
    let (started, mut vote, mut taken, mut failure) =
        (Instant::now(), Vote::among(samples), 0, None);
    while !vote.is_settled() {
        match solve(taken).await {
            Ok(sample) => vote.cast(&ballot(&sample.answer), sample),
            Err(problem) => {
                vote.abstain();
                failure.get_or_insert(problem);
            }
        }
        taken += 1;
    }
    let none = || failure.unwrap_or_else(|| Problem::new("no sample found an answer"));
    let (winner, votes) = vote.winner().ok_or_else(none)?;
    log.notice(&format!("{votes} of {taken} samples gave the answer of task {}.", winner.task));
    // Whoever reads the log takes its last answer to be the run's.
    log.for_task(winner.task).emit(Event::TaskFinished {
        status: TaskStatus::Answered,
        answer: Some(winner.answer.clone()),
        problem: None,
        millis: started.elapsed().as_millis() as u64,
    });
    Ok(winner)
}

fn ballot(answer: &Answer) -> String {
    match answer {
        Answer::Json(value) => as_written(value),
        Answer::File(name) => name.clone(),
    }
}

struct Vote<T> {
    left: u32,
    /// In the order first seen: an answer's normal form, its votes, and its first sample.
    counts: Vec<(String, u32, T)>,
}

impl<T> Vote<T> {
    fn among(samples: u32) -> Self {
        Self { left: samples, counts: Vec::new() }
    }

    fn cast(&mut self, answer: &str, sample: T) {
        self.abstain();
        let form = normal_form(answer);
        match self.counts.iter_mut().find(|(known, ..)| *known == form) {
            Some((_, votes, _)) => *votes += 1,
            None => self.counts.push((form, 1, sample)),
        }
    }

    /// Counts a sample that found no answer.
    fn abstain(&mut self) {
        self.left = self.left.saturating_sub(1);
    }

    /// Whether the samples still to come could not even tie with the leader.
    fn is_settled(&self) -> bool {
        let mut votes: Vec<_> = self.counts.iter().map(|(_, votes, _)| *votes).collect();
        votes.sort_unstable();
        let (first, second) = (votes.pop().unwrap_or(0), votes.pop().unwrap_or(0));
        self.left == 0 || first - second > self.left
    }

    /// The leader and its votes. A tie goes to the answer that came first.
    fn winner(self) -> Option<(T, u32)> {
        let leader = self.counts.into_iter().rev().max_by_key(|(_, votes, _)| *votes);
        leader.map(|(_, votes, sample)| (sample, votes))
    }
}
