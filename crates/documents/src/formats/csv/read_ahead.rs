//! Splits a large file on a second thread, since that takes as long as examining its cells.

use std::io::{self, BufRead};
use std::sync::mpsc;

use super::records::{self, Dialect, End};

const BATCH_BYTES: usize = 1 << 16;
const BATCHES_AHEAD: usize = 4;

#[derive(Default)]
struct Batch {
    text: String,
    cell_lengths: Vec<usize>,
    row_widths: Vec<usize>,
}

/// As `records::split`.
pub(super) fn split(
    input: impl BufRead + Send,
    dialect: Dialect,
    mut take: impl FnMut(&[&str]) -> bool,
) -> io::Result<End> {
    let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
    let fill = move || {
        let mut batch = Batch::default();
        let end = records::split(input, dialect, |row| {
            row.iter().for_each(|cell| batch.text += cell);
            batch.cell_lengths.extend(row.iter().map(|cell| cell.len()));
            batch.row_widths.push(row.len());
            batch.text.len() + batch.cell_lengths.len() < BATCH_BYTES
                || sender.send(std::mem::take(&mut batch)).is_ok()
        });
        let _ = sender.send(batch);
        end
    };
    std::thread::scope(|scope| {
        let splitter = std::thread::Builder::new().spawn_scoped(scope, fill)?;
        let took_all = batches.into_iter().all(|batch| batch.give(&mut take));
        let end = splitter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(if took_all { end } else { End::Stopped })
    })
}

impl Batch {
    fn give(&self, take: &mut impl FnMut(&[&str]) -> bool) -> bool {
        let (mut rest, mut lengths, mut row) = (&*self.text, self.cell_lengths.iter(), Vec::new());
        self.row_widths.iter().all(|width| {
            row.clear();
            for length in lengths.by_ref().take(*width) {
                let cell;
                (cell, rest) = rest.split_at(*length);
                row.push(cell);
            }
            take(&row)
        })
    }
}
