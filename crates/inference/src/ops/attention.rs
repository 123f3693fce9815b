//! Attention over keys and values that can grow and be cut back.

use std::ops::Range;

use candle_core::{Device, Result, Tensor, bail};
use rayon::prelude::*;

use super::activation::softmax;
use super::cpu::Cpu;
use super::{STRIP, Strip, from_tiles, with_rows};

/// Which tokens a query sees. The queries stand for the latest tokens in the memory.
#[derive(Clone, Copy)]
pub(crate) enum View {
    All,
    Past,
    /// Those at most this far away.
    Near(usize),
}

impl View {
    fn range(self, position: usize, len: usize) -> Range<usize> {
        match self {
            Self::All => 0..len,
            Self::Past => 0..position + 1,
            Self::Near(reach) => position.saturating_sub(reach)..len.min(position + reach + 1),
        }
    }
}

/// Attention within each of several texts, whose rows follow one another without padding.
pub(crate) struct SelfAttention<'a> {
    pub(crate) texts: &'a [Range<usize>],
    pub(crate) heads: usize,
    pub(crate) view: View,
}

impl SelfAttention<'_> {
    pub(crate) fn apply(&self, queries: &Tensor, keys: &Tensor, values: &Tensor) -> Result<Tensor> {
        let attend = |text: &Range<usize>| {
            let rows = |all: &Tensor| all.narrow(0, text.start, text.len());
            let memory = KvCache::holding(self.heads, &rows(keys)?, &rows(values)?)?;
            memory.attend(&rows(queries)?, self.view)
        };
        Tensor::cat(&self.texts.par_iter().map(attend).collect::<Result<Vec<_>>>()?, 0)
    }
}

/// The keys and values of one layer, laid out as the kernel reads them.
pub(crate) struct KvCache {
    heads: Vec<Head>,
    head_size: usize,
    len: usize,
}

#[derive(Clone)]
struct Head {
    /// For each `STRIP` tokens, a panel with one strip for each dimension.
    keys: Vec<Strip>,
    /// For each `STRIP` dimensions, a panel with one strip for each token.
    values: Vec<Vec<Strip>>,
}

impl KvCache {
    pub(crate) fn new(heads: usize, head_size: usize) -> Self {
        let head = Head { keys: Vec::new(), values: vec![Vec::new(); head_size.div_ceil(STRIP)] };
        Self { heads: vec![head; heads], head_size, len: 0 }
    }

    pub(crate) fn holding(heads: usize, keys: &Tensor, values: &Tensor) -> Result<Self> {
        let mut memory = Self::new(heads, keys.dim(1)?.checked_div(heads).unwrap_or(0));
        memory.push(keys, values)?;
        Ok(memory)
    }

    /// Forgets all but the first `len` tokens.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub(crate) fn push(&mut self, keys: &Tensor, values: &Tensor) -> Result<()> {
        if keys.shape() != values.shape() {
            bail!("keys and values differ in shape");
        }
        let (size, width) = (self.head_size, self.heads.len() * self.head_size);
        let added = self.len..self.len + keys.dim(0)?;
        with_rows(keys, width, |keys| {
            for (index, head) in self.heads.iter_mut().enumerate() {
                head.keys.resize(added.end.div_ceil(STRIP) * size, [0.0; STRIP]);
                for (token, row) in added.clone().zip(keys.chunks(width)) {
                    let panel = &mut head.keys[token / STRIP * size..][..size];
                    for (strip, &key) in panel.iter_mut().zip(&row[index * size..]) {
                        strip[token % STRIP] = key;
                    }
                }
            }
        })?;
        with_rows(values, width, |values| {
            for (index, head) in self.heads.iter_mut().enumerate() {
                head.values.iter_mut().for_each(|panel| panel.resize(added.end, [0.0; STRIP]));
                for (token, row) in added.clone().zip(values.chunks(width)) {
                    let parts = row[index * size..][..size].chunks(STRIP);
                    for (panel, part) in head.values.iter_mut().zip(parts) {
                        panel[token][..part.len()].copy_from_slice(part);
                    }
                }
            }
        })?;
        self.len = added.end;
        Ok(())
    }

    /// The keys and the values of the first `len` tokens, as `push` takes them.
    pub(crate) fn rows(&self, len: usize) -> Result<[Tensor; 2]> {
        let (size, len) = (self.head_size, len.min(self.len));
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for token in 0..len {
            for head in &self.heads {
                let panel = &head.keys[token / STRIP * size..][..size];
                keys.extend(panel.iter().map(|strip| strip[token % STRIP]));
                values.extend(head.values.iter().flat_map(|panel| panel[token]).take(size));
            }
        }
        let tensor = |rows| Tensor::from_vec(rows, (len, self.heads.len() * size), &Device::Cpu);
        Ok([tensor(keys)?, tensor(values)?])
    }

    /// The queries may have more heads than the memory; neighbours then share one.
    pub(crate) fn attend(&self, queries: &Tensor, view: View) -> Result<Tensor> {
        let (rows, width) = queries.dims2()?;
        let (size, own_width) = (self.head_size, self.heads.len() * self.head_size);
        if self.len == 0 || width == 0 || !width.is_multiple_of(own_width) {
            bail!("queries of width {width} do not fit keys of width {own_width}");
        }
        let first = self.len.saturating_sub(rows);
        let sight = |row: usize| view.range((first + row).min(self.len - 1), self.len);
        with_rows(queries, width, |queries| {
            from_tiles((rows, width), size, |rows, place, out| {
                let head = &self.heads[place / (width / own_width)];
                let queries = &queries[rows.start * width + place * size..];
                head.attend(queries, (width, size), &rows.map(sight).collect::<Vec<_>>(), out);
            })
        })?
    }
}

impl Head {
    /// `sights` holds the tokens that each query sees; neither end ever moves back.
    fn attend(
        &self,
        queries: &[f32],
        (stride, size): (usize, usize),
        sights: &[Range<usize>],
        out: &mut [Strip],
    ) {
        let (cpu, rows) = (Cpu::best(), sights.len());
        let (start, end) = (sights[0].start / STRIP * STRIP, sights[rows - 1].end);
        let strips = (end - start).div_ceil(STRIP);
        let mut scores = vec![[0.0; STRIP]; rows * strips];
        let mut sums = vec![[0.0; STRIP]; rows];
        let panels = self.keys[start / STRIP * size..].chunks(size).take(strips);
        for (place, panel) in panels.enumerate() {
            sums.fill([0.0; STRIP]);
            cpu.multiply(queries, stride, panel, &mut sums);
            for (row, sum) in sums.iter().enumerate() {
                scores[row * strips + place] = *sum;
            }
        }
        let weigh = |(scores, sight): (&mut [Strip], &Range<usize>)| {
            scores.as_flattened_mut()[..sight.start - start].fill(f32::NEG_INFINITY);
            scores.as_flattened_mut()[sight.end - start..].fill(f32::NEG_INFINITY);
            softmax(cpu, scores, (size as f32).sqrt().recip()).recip()
        };
        let factors: Vec<f32> = scores.chunks_mut(strips).zip(sights).map(weigh).collect();
        for (place, panel) in self.values.iter().enumerate() {
            sums.fill([0.0; STRIP]);
            cpu.multiply(scores.as_flattened(), strips * STRIP, &panel[start..end], &mut sums);
            for (row, (sum, factor)) in sums.iter().zip(&factors).enumerate() {
                out[row * self.values.len() + place] = sum.map(|value| value * factor);
            }
        }
    }
}
