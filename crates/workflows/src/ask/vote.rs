//! Takes independent samples of one question, and picks one of their answers.

use std::time::Duration;

use sleuth_agent::{Answer, Event, Events, Explanation, Problem, TaskStatus, text};
use sleuth_platform::Folder;
use sleuth_session::RunModels;
use sleuth_store::RunLog;
use tokio::time::Instant;

use super::AskJob;
use super::judge::{self, Candidate};
use crate::score::{as_written, normal_form};

/// An answer, with the task of the run that found it.
pub(super) struct Sample {
    pub(super) task: u32,
    pub(super) folder: Folder,
    pub(super) answer: Answer,
    pub(super) explanation: Box<Explanation>,
    /// Its last steps, for the judge.
    pub(super) work: String,
}

/// Takes samples one after another, until the rest could not change the vote. Where they disagree, a
/// judge chooses within `time`; the vote stands if it cannot.
/// `solve` is given each one's number, from zero. If all fail, the first failure is returned.
pub(super) async fn best_of<F: Future<Output = Result<Sample, Problem>>>(
    job: &AskJob,
    models: &RunModels,
    time: Duration,
    log: &RunLog,
    solve: impl Fn(u32) -> F,
) -> Result<Sample, Problem> {
    if job.samples <= 1 {
        return solve(0).await;
    }
    let (started, mut vote, mut taken, mut failure) =
        (Instant::now(), Vote::among(job.samples), 0, None);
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
    let mut chosen = vote.leader().ok_or_else(none)?;
    if let [(.., first), _, ..] = vote.counts.as_slice() {
        let candidates: Vec<_> = (vote.counts.iter())
            .map(|(_, votes, sample)| Candidate {
                answer: ballot(&sample.answer),
                votes: *votes,
                work: &sample.work,
            })
            .collect();
        let (events, deadline) = (log.for_task(first.task), Instant::now() + time);
        match judge::choose(models, &events, &job.question, &candidates, deadline).await {
            Ok((place, reason)) => {
                log.notice(
                    format!(
                        "The samples disagree, so a judge chose. {}",
                        text::one_line(&reason, 600)
                    )
                    .trim_end(),
                );
                chosen = place;
            }
            Err(problem) => log
                .notice(&format!("The samples disagree, and the vote stands: {}", problem.message)),
        }
    }
    let (_, votes, winner) = vote.counts.swap_remove(chosen);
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

pub(super) fn ballot(answer: &Answer) -> String {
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

    /// The place of the answer with the most votes. A tie goes to the one that came first.
    fn leader(&self) -> Option<usize> {
        let counts = self.counts.iter().enumerate().rev();
        counts.max_by_key(|(_, (_, votes, _))| *votes).map(|(place, _)| place)
    }
}
