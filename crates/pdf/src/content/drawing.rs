//! The record of one page.

use hayro::kurbo::{Affine, Point, Rect, Vec2};

#[derive(Default)]
pub(crate) struct Drawing {
    /// In the order of drawing.
    pub glyphs: Vec<Glyph>,
    /// Thin lines along either axis.
    pub strokes: Vec<Rect>,
    /// Lines that annotations add. They may strike text out, but they border no cell.
    pub markup: Vec<Rect>,
    pub covers: Vec<Cover>,
    pub pictures: Vec<Rect>,
    pub backdrop: Backdrop,
    /// Whether the page draws more than is recorded.
    pub is_cut_short: bool,
}

#[derive(Clone)]
pub(crate) struct Glyph {
    /// In the order in which the letters are seen, from the left.
    pub text: String,
    /// The start of its baseline.
    pub origin: Point,
    /// A unit vector along its baseline.
    pub direction: Vec2,
    pub width: f64,
    pub size: f64,
    /// Counts the operators that show text.
    pub run: usize,
    pub visibility: Visibility,
    pub is_struck: bool,
    /// The `x` of a vertical rule close on its left.
    pub rule_before: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    Visible,
    /// Drawn with no ink, as the text layer of a scan is.
    Transparent,
    White,
    /// Clipped away, or under something opaque.
    Hidden,
}

/// An opaque rectangle.
pub(crate) struct Cover {
    pub area: Rect,
    /// How many glyphs were drawn before it.
    pub glyphs_before: usize,
    pub is_picture: bool,
}

impl Glyph {
    pub(crate) fn level(text: String, origin: Point, width: f64, size: f64) -> Self {
        Self {
            text,
            origin,
            direction: Vec2::new(1.0, 0.0),
            width,
            size,
            run: usize::MAX,
            visibility: Visibility::Visible,
            is_struck: false,
            rule_before: None,
        }
    }

    /// About the middle of a lower-case letter.
    pub(crate) fn centre(&self) -> Point {
        let (along, up) = (self.width / 2.0, 0.3 * self.size);
        let Vec2 { x, y } = self.direction;
        Point::new(self.origin.x + x * along + y * up, self.origin.y + y * along - x * up)
    }

    pub(crate) fn is_space(&self) -> bool {
        self.text == " "
    }

    pub(crate) fn rotate(&mut self, rotation: Affine) {
        self.origin = rotation * self.origin;
        self.direction = (rotation * self.direction.to_point()).to_vec2();
    }
}

/// Roughly where the page is not white: one bit for each of 64 by 64 parts.
pub(crate) struct Backdrop {
    page: Rect,
    rows: [u64; 64],
}

impl Default for Backdrop {
    fn default() -> Self {
        Self::new(Rect::ZERO)
    }
}

impl Backdrop {
    pub(crate) fn new(page: Rect) -> Self {
        Self { page, rows: [0; 64] }
    }

    pub(crate) fn paint(&mut self, area: Rect) {
        let ((left, top), (right, bottom)) =
            (self.part(area.x0, area.y0), self.part(area.x1, area.y1));
        let bits = u64::MAX << left & u64::MAX >> (63 - right);
        self.rows.iter_mut().take(bottom + 1).skip(top).for_each(|row| *row |= bits);
    }

    pub(crate) fn is_painted(&self, point: Point) -> bool {
        let (column, row) = self.part(point.x, point.y);
        self.rows.get(row).is_some_and(|row| row >> column & 1 == 1)
    }

    fn part(&self, x: f64, y: f64) -> (usize, usize) {
        let part = |share: f64| ((share * 64.0) as usize).min(63);
        (part(x / self.page.width()), part(y / self.page.height()))
    }
}
