//! Finding the points in an area without visiting the others.

use hayro::kurbo::{Point, Rect};

/// Points are sorted by strips of this height, and by `x` within each.
const STRIP: f64 = 8.0;

pub(crate) struct Index(Vec<Entry>);

struct Entry {
    strip: i64,
    point: Point,
    position: usize,
}

impl Index {
    pub(crate) fn new(points: impl Iterator<Item = Point>) -> Self {
        let entry =
            |(position, point): (_, Point)| Entry { strip: strip(point.y), point, position };
        let mut entries: Vec<_> = points.enumerate().map(entry).collect();
        entries.sort_by(|a, b| a.strip.cmp(&b.strip).then(a.point.x.total_cmp(&b.point.x)));
        Self(entries)
    }

    /// The positions, in the list first given, of the points in `area`.
    pub(crate) fn within(&self, area: Rect) -> impl Iterator<Item = usize> {
        let (first, last) = (strip(area.y0), strip(area.y1));
        let mut rest = self.0.as_slice();
        std::iter::from_fn(move || {
            loop {
                let (entry, after) = rest.split_first().filter(|(entry, _)| entry.strip <= last)?;
                let wanted = if entry.strip < first || entry.point.x < area.x0 {
                    entry.strip.max(first)
                } else if entry.point.x > area.x1 {
                    Some(entry.strip + 1).filter(|next| *next <= last)?
                } else {
                    rest = after;
                    if area.y0 <= entry.point.y && entry.point.y <= area.y1 {
                        return Some(entry.position);
                    }
                    continue;
                };
                let is_before =
                    |e: &Entry| e.strip < wanted || e.strip == wanted && e.point.x < area.x0;
                rest = after.get(after.partition_point(is_before)..)?;
            }
        })
    }
}

fn strip(y: f64) -> i64 {
    i64::from((y / STRIP) as i32)
}

/// The value that `share` of the values are at or under.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    let rank = ((values.len() as f64 * share) as usize).min(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}
