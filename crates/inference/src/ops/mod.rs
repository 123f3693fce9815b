//! The layers where a transformer spends its time, on candle's tensors. A portable build of candle
//! runs most of them without vector instructions; these choose theirs at run time.
//!
//! Activations are matrices with one row for each token. A row's result never depends on the rows
//! it is batched with, so neither a cache nor a chunk size changes an answer.

#![expect(clippy::indexing_slicing, reason = "each layer checks its shapes before its loops")]

mod activation;
mod attention;
mod cpu;
mod linear;
#[cfg(target_arch = "x86_64")]
mod nibbles;
mod norm;
mod rotary;
#[cfg(test)]
mod tests;

use std::ops::Range;

use candle_core::{Device, Result, Storage, Tensor, bail};
use candle_nn::VarBuilder;
use rayon::prelude::*;

pub(crate) use activation::Activation;
pub(crate) use attention::{KvCache, SelfAttention, View};
pub(crate) use linear::Linear;
pub(crate) use norm::Norm;
pub(crate) use rotary::Rotary;

/// The kernels work on this many output columns at once.
const STRIP: usize = 32;
type Strip = [f32; STRIP];
/// Few enough rows to stay in the processor's cache while every weight passes over them.
const TILE_ROWS: usize = 96;
/// Adding this to a small float leaves the nearest whole number in the lowest bits.
const ROUND: f32 = 12_582_912.0;

fn bias(layer: &VarBuilder<'_>) -> Result<Option<Tensor>> {
    layer.contains_tensor("bias").then(|| layer.get_unchecked("bias")).transpose()
}

/// Lends `read` the numbers of a matrix, row after row, if it has that many `columns`.
fn with_rows<T>(matrix: &Tensor, columns: usize, read: impl FnOnce(&[f32]) -> T) -> Result<T> {
    if columns == 0 || matrix.dims2()?.1 != columns {
        bail!("expected {columns} columns, not the shape {:?}", matrix.shape());
    }
    let matrix = matrix.contiguous()?;
    let (storage, layout) = matrix.storage_and_layout();
    let Storage::Cpu(storage) = &*storage else { bail!("the tensor is not in main memory") };
    Ok(read(&storage.as_slice()?[layout.start_offset()..][..matrix.elem_count()]))
}

/// Candle's own `+` and `*` wake a second pool of threads, which then spin beside ours.
pub(crate) fn add(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    combine(a, b, |a, b| a + b)
}

pub(crate) fn multiply(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    combine(a, b, |a, b| a * b)
}

fn combine(a: &Tensor, b: &Tensor, each: impl Fn(f32, f32) -> f32) -> Result<Tensor> {
    let columns = a.dim(1)?;
    if a.shape() != b.shape() {
        bail!("the shapes {:?} and {:?} differ", a.shape(), b.shape());
    }
    let pairs = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| each(*a, *b)).collect();
    let numbers = with_rows(a, columns, |a| with_rows(b, columns, |b| pairs(a, b)))??;
    Tensor::from_vec(numbers, a.shape(), &Device::Cpu)
}

/// Builds a matrix in parallel from tiles that are `width` columns wide. `fill` gets a tile's rows,
/// its place from the left, and zeroed strips: for each row as many as cover `width`.
fn from_tiles(
    (rows, columns): (usize, usize),
    width: usize,
    fill: impl Fn(Range<usize>, usize, &mut [Strip]) + Sync,
) -> Result<Tensor> {
    let strips = width.div_ceil(STRIP);
    let mut matrix = vec![0.0; rows * columns];
    matrix.par_chunks_mut(TILE_ROWS * columns).enumerate().for_each(|(index, band)| {
        let rows = index * TILE_ROWS..index * TILE_ROWS + band.len() / columns;
        let tile_len = rows.len() * strips;
        let mut tiles = vec![[0.0; STRIP]; columns.div_ceil(width) * tile_len];
        (tiles.par_chunks_mut(tile_len).enumerate())
            .for_each(|(place, tile)| fill(rows.clone(), place, tile));
        for (row, out) in band.chunks_mut(columns).enumerate() {
            for (out, tile) in out.chunks_mut(width).zip(tiles.chunks(tile_len)) {
                out.copy_from_slice(&tile[row * strips..].as_flattened()[..out.len()]);
            }
        }
    });
    Tensor::from_vec(matrix, (rows, columns), &Device::Cpu)
}
