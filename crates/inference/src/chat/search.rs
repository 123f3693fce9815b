//! Best-first search for the likeliest program. Taking the likeliest token each time often opens a
//! bracket that the model can only fill with a condition nobody asked for.

use std::collections::BTreeSet;

use candle_core::Result;

use super::generate::{Draft, Ending, Writer};
use crate::sampling::Sampler;

/// Once there is a program, no further draft is started after so many tokens of search.
const TOKENS_TO_IMPROVE: usize = 40;
const TOKENS_TO_FIND: usize = 150;
/// A draft only gets less likely as it grows, so it needs this lead in log-probability.
const LEAD: f32 = 1.0;
/// Below this probability, about half of the programs are wrong.
const SURE: f32 = 0.25;
/// A draft that is less likely than this, about 5%, adds little to that.
const SUPPORT_LOG_PROB: f32 = -3.0;

/// Kept between requests, so that the next program costs little when one has failed.
pub(super) struct Search {
    prompt: Vec<u32>,
    unfinished: Vec<Draft>,
    programs: Vec<Draft>,
    /// The tokens written for this request, other than the first draft's.
    spent: usize,
    /// The model thinks once for each prompt.
    pub(super) has_thought: bool,
}

impl Search {
    /// Goes on from `earlier` if that was for the same prompt.
    pub(super) fn resume(earlier: Option<Self>, prompt: &[u32]) -> Self {
        earlier.filter(|search| search.prompt == prompt).unwrap_or_else(|| Self {
            prompt: prompt.to_vec(),
            unfinished: vec![Draft::default()],
            programs: Vec::new(),
            spent: 0,
            has_thought: false,
        })
    }

    /// The likeliest program that is not `rejected`, if it is likely or has no rival. Programs that
    /// name the same columns and values count as one, since they mostly differ in style.
    pub(super) fn sure(
        &mut self,
        writer: &mut Writer<'_>,
        rejected: &[String],
    ) -> Result<Option<Draft>> {
        self.spent = 0;
        loop {
            let best = self.likeliest(rejected).filter(|best| best.log_prob > SUPPORT_LOG_PROB);
            let named = best.as_ref().map(|best| strings(&best.text));
            let (alike, rivals): (Vec<_>, Vec<_>) =
                self.programs.iter().partition(|it| Some(strings(&it.text)) == named);
            if alike.iter().map(|program| program.log_prob.exp()).sum::<f32>() >= SURE {
                return Ok(best);
            }
            let has_rival = !rivals.is_empty();
            let Some(draft) = self.next(SUPPORT_LOG_PROB, TOKENS_TO_IMPROVE) else {
                return Ok(best.filter(|_| !has_rival));
            };
            self.extend(writer, draft, SUPPORT_LOG_PROB)?;
        }
    }

    /// The likeliest program that is not `rejected`, or the model's prose if it starts no code.
    pub(super) fn best(
        &mut self,
        writer: &mut Writer<'_>,
        rejected: &[String],
    ) -> Result<Option<Draft>> {
        let mut cut_off = None;
        self.spent = 0;
        loop {
            let best = self.likeliest(rejected);
            let floor = best.as_ref().map_or(f32::NEG_INFINITY, |best| best.log_prob);
            let budget = if best.is_some() { TOKENS_TO_IMPROVE } else { TOKENS_TO_FIND };
            let Some(draft) = self.next(floor + LEAD, budget) else { return Ok(best.or(cut_off)) };
            let is_first = draft.tokens.is_empty();
            match self.extend(writer, draft, floor)? {
                Some(other) if !is_first || rejected.contains(&other.text) => {}
                Some(prose) if !prose.text.contains("```") => return Ok(Some(prose)),
                other => cut_off = other.or(cut_off),
            }
        }
    }

    fn likeliest(&mut self, rejected: &[String]) -> Option<Draft> {
        self.programs.retain(|program| !rejected.contains(&program.text));
        self.programs.iter().max_by(|a, b| a.log_prob.total_cmp(&b.log_prob)).cloned()
    }

    /// The likeliest draft that is unfinished, while the `budget` of tokens lasts.
    fn next(&mut self, floor: f32, budget: usize) -> Option<Draft> {
        self.unfinished.sort_by(|a, b| a.log_prob.total_cmp(&b.log_prob));
        self.unfinished.pop_if(|draft| self.spent < budget && draft.log_prob > floor)
    }

    /// Keeps the draft, unless it ends as something other than a program. Then it is returned.
    fn extend(
        &mut self,
        writer: &mut Writer<'_>,
        mut draft: Draft,
        floor: f32,
    ) -> Result<Option<Draft>> {
        let start = draft.tokens.len();
        writer.extend(&mut draft, &mut Sampler::new(0), floor, &mut self.unfinished)?;
        self.spent += if start == 0 { 0 } else { 1 + draft.tokens.len() - start };
        match draft.ending {
            None => self.unfinished.push(draft),
            Some(Ending::Code) => self.programs.push(draft),
            Some(_) => return Ok(Some(draft)),
        }
        Ok(None)
    }
}

fn strings(code: &str) -> BTreeSet<&str> {
    code.split(['\'', '"']).skip(1).step_by(2).collect()
}
