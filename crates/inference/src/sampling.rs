//! Choosing the next token, and noticing when a model goes round in circles.

const TEMPERATURE: f32 = 0.7;
const CANDIDATES: usize = 20;
/// A loop repeats at least this often, and over at least this many tokens.
const LOOP_REPEATS: usize = 4;
const LOOP_TOKENS: usize = 64;

pub(crate) struct Sampler(Option<fastrand::Rng>);

impl Sampler {
    /// Seed zero always picks the likeliest token.
    pub(crate) fn new(seed: u64) -> Self {
        Self((seed != 0).then(|| fastrand::Rng::with_seed(seed)))
    }

    pub(crate) fn pick(&mut self, logits: &[f32]) -> u32 {
        let (best, top) = likeliest(logits);
        let Some(random) = &mut self.0 else { return best };
        let weight = |logit: &f32| ((logit - top) / TEMPERATURE).exp();
        let mut candidates: Vec<(u32, f32)> = (0..).zip(logits.iter().map(weight)).collect();
        if candidates.len() > CANDIDATES {
            candidates.select_nth_unstable_by(CANDIDATES, |a, b| b.1.total_cmp(&a.1));
            candidates.truncate(CANDIDATES);
        }
        let mut left = random.f32() * candidates.iter().map(|(_, weight)| weight).sum::<f32>();
        let drawn = candidates.into_iter().find(|(_, weight)| {
            left -= weight;
            left < 0.0
        });
        drawn.map_or(best, |(token, _)| token)
    }
}

/// The token with the highest logit, and that logit.
pub(crate) fn likeliest(logits: &[f32]) -> (u32, f32) {
    let higher = |best: (u32, f32), next: (u32, f32)| if next.1 > best.1 { next } else { best };
    (0..).zip(logits.iter().copied()).fold((0, f32::NEG_INFINITY), higher)
}

/// What to subtract from a logit to get its log-probability.
pub(crate) fn log_sum_exp(logits: &[f32]) -> f32 {
    let (_, top) = likeliest(logits);
    top + logits.iter().map(|logit| (logit - top).exp()).sum::<f32>().ln()
}

/// If `tokens` end in a loop, how many of them there are up to the end of its first round.
pub(crate) fn looping(tokens: &[u32]) -> Option<usize> {
    (1..=tokens.len() / LOOP_REPEATS).find_map(|period| {
        let pairs = tokens.iter().rev().zip(tokens.iter().rev().skip(period));
        let echoed = pairs.take_while(|(late, early)| late == early).count();
        (echoed + period >= LOOP_TOKENS.max(LOOP_REPEATS * period)).then(|| tokens.len() - echoed)
    })
}
