//! Best-first search for the likeliest program. Taking the likeliest token each time often opens a
//! bracket that the model can only fill with a condition nobody asked for.

use candle_core::Result;

use super::generate::{Draft, Ending, Writer};
use crate::sampling::Sampler;

/// Once there is a program, no further draft is started after so many tokens of search.
const TOKENS_TO_IMPROVE: usize = 40;
const TOKENS_TO_FIND: usize = 150;
/// A draft only gets less likely as it grows, so it needs this lead in log-probability.
const LEAD: f32 = 1.0;

/// Kept between requests, so that the next program costs little when one has failed.
pub(super) struct Search {
    prompt: Vec<u32>,
    unfinished: Vec<Draft>,
    programs: Vec<Draft>,
}

impl Search {
    /// Goes on from `earlier` if that was for the same prompt.
    pub(super) fn resume(earlier: Option<Self>, prompt: &[u32]) -> Self {
        earlier.filter(|search| search.prompt == prompt).unwrap_or_else(|| Self {
            prompt: prompt.to_vec(),
            unfinished: vec![Draft::default()],
            programs: Vec::new(),
        })
    }

    /// The likeliest program that is not `rejected`, or the model's prose if it starts no code.
    pub(super) fn best(
        &mut self,
        writer: &mut Writer<'_>,
        rejected: &[String],
    ) -> Result<Option<Draft>> {
        let (mut spent, mut cut_off) = (0, None);
        loop {
            self.programs.retain(|program| !rejected.contains(&program.text));
            let best = self.programs.iter().max_by(|a, b| a.log_prob.total_cmp(&b.log_prob));
            let floor = best.map_or(f32::NEG_INFINITY, |best| best.log_prob);
            let budget = match best {
                None => TOKENS_TO_FIND,
                Some(_) if rejected.is_empty() => TOKENS_TO_IMPROVE,
                // After a failure, the next program should come quickly.
                Some(_) => 0,
            };
            self.unfinished.sort_by(|a, b| a.log_prob.total_cmp(&b.log_prob));
            let is_worth_it = |draft: &mut Draft| spent < budget && draft.log_prob > floor + LEAD;
            let Some(mut draft) = self.unfinished.pop_if(is_worth_it) else {
                return Ok(best.cloned().or(cut_off));
            };
            let start = draft.tokens.len();
            writer.extend(&mut draft, &mut Sampler::new(0), floor, &mut self.unfinished)?;
            let is_first = start == 0 && !rejected.contains(&draft.text);
            spent += if start == 0 { 0 } else { 1 + draft.tokens.len() - start };
            match draft.ending {
                None => self.unfinished.push(draft),
                Some(Ending::Code) => self.programs.push(draft),
                Some(_) if is_first && !draft.text.contains("```") => return Ok(Some(draft)),
                Some(_) if is_first => cut_off = Some(draft),
                Some(_) => {}
            }
        }
    }
}
