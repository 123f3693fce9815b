//! Changing a stream's sample rate with a windowed sinc filter, so that nothing aliases.

use std::f64::consts::PI;

/// The rate that every stream is changed to.
pub(super) const RATE: u32 = 16_000;

/// Zero crossings of the filter on each side.
const LOBES: f64 = 16.0;
/// The share of the lower Nyquist frequency at which the filter falls to half.
const CUTOFF: f64 = 0.95;

pub(super) struct Resampler {
    pub rate: u32,
    /// Time runs in ticks: `phases` to an input sample, `step` to an output sample.
    phases: usize,
    step: usize,
    taps: usize,
    /// For each phase, its `taps` weights.
    weights: Vec<f32>,
    pending: Vec<f32>,
    /// Where in `pending` the next output's window starts, in ticks.
    tick: usize,
}

impl Resampler {
    pub(super) fn new(rate: u32) -> Self {
        let (mut divisor, mut rest) = (rate, RATE);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let (phases, step) = ((RATE / divisor) as usize, (rate / divisor) as usize);
        let band = if rate == RATE { 1.0 } else { CUTOFF * (phases as f64 / step as f64).min(1.0) };
        let half = if rate == RATE { 1 } else { (LOBES / band).ceil() as usize };
        let weight = |phase: usize, tap: usize| {
            let distance = tap as f64 + 1.0 - half as f64 - phase as f64 / phases as f64;
            let (angle, turn) = (PI * distance * band, PI * distance / half as f64);
            let blackman = 0.42 + 0.5 * turn.cos() + 0.08 * (2.0 * turn).cos();
            (band * blackman * if angle == 0.0 { 1.0 } else { angle.sin() / angle }) as f32
        };
        let taps = 2 * half;
        let weights = (0..phases * taps).map(|index| weight(index / taps, index % taps)).collect();
        Self { rate, phases, step, taps, weights, pending: vec![0.0; half - 1], tick: 0 }
    }

    pub(super) fn push(&mut self, input: impl Iterator<Item = f32>, output: &mut Vec<f32>) {
        self.pending.extend(input);
        let window = |tick: usize| self.pending.get(tick / self.phases..)?.get(..self.taps);
        let weights = |tick: usize| self.weights.chunks(self.taps).nth(tick % self.phases);
        let mut tick = self.tick;
        while let Some((window, weights)) = window(tick).zip(weights(tick)) {
            output.push(window.iter().zip(weights).map(|(sample, weight)| sample * weight).sum());
            tick += self.step;
        }
        let used = (tick / self.phases).min(self.pending.len());
        self.pending.drain(..used);
        self.tick = tick - used * self.phases;
    }

    pub(super) fn finish(mut self, output: &mut Vec<f32>) {
        self.push(std::iter::repeat_n(0.0, self.taps / 2), output);
    }
}
