//! Recording what hayro's interpreter draws.

use hayro::hayro_interpret::font::{Glyph as FontGlyph, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::WritingMode;
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, Paint, SoftMask,
};
use hayro::hayro_syntax::object::Dict;
use hayro::kurbo::{Affine, BezPath, PathEl, PathSeg, Point, Rect, Shape, Vec2};

use super::drawing::{Backdrop, Cover, Drawing, Glyph, Visibility};
use super::fonts::{self, Fonts};
use super::strings;

/// Of each kind of thing on one page.
const MAX_RECORDED: usize = 1_000_000;
/// A filled shape no thicker than this is a line.
const MAX_RULE_WIDTH: f64 = 3.0;
/// Glyph space has this many units to the em.
const EM: f64 = 1000.0;

pub(crate) struct Recorder<'f, 'a> {
    pub drawing: Drawing,
    fonts: &'f mut Fonts<'a>,
    page: Rect,
    /// The bounds of each clip, and whether it fills them.
    clips: Vec<(Rect, bool)>,
    /// Whether each open group is opaque.
    groups: Vec<bool>,
    /// For each open marked content, the text that it stands for and its first glyph.
    marked: Vec<Option<(String, usize)>>,
    runs: usize,
}

impl<'f, 'a> Recorder<'f, 'a> {
    pub(crate) fn new(page: Rect, fonts: &'f mut Fonts<'a>) -> Self {
        let drawing = Drawing { backdrop: Backdrop::new(page), ..Drawing::default() };
        Self { drawing, fonts, page, clips: vec![], groups: vec![], marked: vec![], runs: 0 }
    }

    fn clip(&self) -> (Rect, bool) {
        self.clips.last().copied().unwrap_or((self.page, true))
    }

    /// The part of `area` that shows, while there is room to record it.
    fn shown(&mut self, area: Rect) -> Option<Rect> {
        let Drawing { strokes, covers, pictures, .. } = &self.drawing;
        let is_full = strokes.len().max(covers.len()).max(pictures.len()) >= MAX_RECORDED;
        self.drawing.is_cut_short |= is_full;
        let clip = self.clip().0.inflate(0.5, 0.5);
        (!is_full && area.is_finite() && area.overlaps(clip)).then(|| area.intersect(clip))
    }

    fn cover(&mut self, area: Rect, is_picture: bool) {
        let glyphs_before = self.drawing.glyphs.len();
        if glyphs_before > 0 && self.clip().1 && !self.groups.contains(&false) {
            self.drawing.covers.push(Cover { area, glyphs_before, is_picture });
        }
    }

    fn stroke(&mut self, path: &BezPath) {
        for segment in path.segments() {
            if let PathSeg::Line(line) = segment
                && let Some(area) = self.shown(Rect::from_points(line.p0, line.p1))
                && area.size().min_side() <= 0.05 * area.size().max_side()
                && area.size().min_side() <= MAX_RULE_WIDTH
            {
                self.drawing.strokes.push(area);
            }
        }
    }

    fn fill(&mut self, path: &BezPath, is_white: bool, is_opaque: bool) {
        let parts = path.elements().chunk_by(|_, next| !matches!(next, PathEl::MoveTo(_)));
        let parts: Vec<_> = parts.filter(|part| part.len() > 1).collect();
        if let [outer, inner] = parts.as_slice()
            && is_frame(outer.bounding_box(), inner.bounding_box())
        {
            return self.stroke(&outer.bounding_box().to_path(0.1));
        }
        for part in &parts {
            let Some(area) = self.shown(part.bounding_box()) else { continue };
            if area.size().min_side() <= MAX_RULE_WIDTH {
                self.drawing.strokes.push(area);
                continue;
            }
            if !is_white {
                self.drawing.backdrop.paint(area);
            }
            // One part of a path may be a hole in another.
            if is_opaque && parts.len() == 1 && is_rectangle(part) {
                self.cover(area, false);
            }
        }
    }
}

impl<'a> Device<'a> for Recorder<'_, 'a> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        if self.drawing.glyphs.len() >= MAX_RECORDED {
            self.drawing.is_cut_short = true;
            return;
        }
        self.runs += 1;
        let visibility = match colour(&props.paint) {
            _ if matches!(mode, DrawMode::Invisible) => Visibility::Transparent,
            [.., 0] => Visibility::Transparent,
            [250..=255, 250..=255, 250..=255, _] => Visibility::White,
            _ => Visibility::Visible,
        };
        let font = run.glyphs().first().and_then(|glyph| fonts::data(glyph));
        let (clip, start) = (self.clip().0, self.drawing.glyphs.len());
        let mut upright_widths = Vec::new();
        for drawn in run.glyphs() {
            let advance = match &**drawn {
                FontGlyph::Outline(glyph) => glyph.advance_width(),
                FontGlyph::Type3(glyph) => glyph.advance_width(),
            };
            let advance = f64::from(advance.unwrap_or(0.0)).abs() / EM;
            let text = self.fonts.text(drawn, font.as_ref());
            let transform = props.transform * drawn.transform();
            let Some(mut glyph) = place(text, transform, advance, run.writing_mode()) else {
                continue;
            };
            glyph.run = self.runs;
            glyph.visibility =
                if clip.contains(glyph.centre()) { visibility } else { Visibility::Hidden };
            upright_widths.push(advance * glyph.size);
            self.drawing.glyphs.push(glyph);
        }
        let glyphs = self.drawing.glyphs.get_mut(start..).unwrap_or_default();
        if matches!(run.glyphs().first().map(|glyph| &**glyph), Some(FontGlyph::Type3(_))) {
            estimate_size(glyphs);
        } else if run.writing_mode() == WritingMode::Horizontal {
            undo_stretch(glyphs, &upright_widths);
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        let (path, colour) = (props.transform * path, colour(&props.paint));
        let is_white = matches!(colour, [250..=255, 250..=255, 250..=255, _]);
        match (mode, colour) {
            (DrawMode::Invisible, _) | (_, [.., 0]) => {}
            (DrawMode::Stroke(stroke), _) => {
                let width =
                    f64::from(stroke.line_width) * props.transform.determinant().abs().sqrt();
                if width > MAX_RULE_WIDTH && !is_white {
                    self.drawing.backdrop.paint(path.bounding_box().inflate(width, width));
                }
                if width <= 2.0 * MAX_RULE_WIDTH {
                    self.stroke(&path);
                }
            }
            (_, [.., alpha]) => {
                let is_plain = props.soft_mask.is_none() && props.blend_mode == BlendMode::Normal;
                self.fill(&path, is_white, is_plain && alpha == u8::MAX);
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let Some(area) = self.shown(props.transform.transform_rect_bbox(pixels)) else { return };
        self.drawing.backdrop.paint(area);
        // TeX draws its rules as images of one pixel.
        if area.size().min_side() <= MAX_RULE_WIDTH && image.width().min(image.height()) <= 2 {
            return self.drawing.strokes.push(area);
        }
        self.drawing.pictures.push(area);
        let [_, skew, ..] = props.transform.as_coeffs();
        if let Image::Raster(raster) = &image
            && !["SMask", "Mask", "SMaskInData"]
                .iter()
                .any(|key| raster.stream().dict().contains_key(key))
            && props.soft_mask.is_none()
            && props.blend_mode == BlendMode::Normal
            && (skew.abs() < 1e-6 || area.area() > self.page.area() / 2.0)
        {
            self.cover(area, true);
        }
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        let (outer, is_exact) = self.clip();
        let is_exact = is_exact && is_rectangle(clip.path.elements());
        self.clips.push((outer.intersect(clip.path.bounding_box()), is_exact));
    }

    fn pop_clip(&mut self) {
        self.clips.pop();
    }

    fn push_transparency_group(
        &mut self,
        opacity: f32,
        mask: Option<SoftMask<'a>>,
        blend: BlendMode,
    ) {
        self.groups.push(opacity >= 1.0 && mask.is_none() && blend == BlendMode::Normal);
    }

    fn pop_transparency_group(&mut self) {
        self.groups.pop();
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let text = properties.and_then(|properties| strings::text(properties, "ActualText"));
        self.marked.push(text.map(|text| (text, self.drawing.glyphs.len())));
    }

    /// Glyphs that say what text they stand for become one glyph with that text.
    fn end_marked_content(&mut self) {
        let Some((text, start)) = self.marked.pop().flatten() else { return };
        let Some([first, others @ ..]) = self.drawing.glyphs.get_mut(start..) else { return };
        let is_in_line =
            |glyph: &Glyph| (glyph.origin - first.origin).cross(first.direction).abs() < first.size;
        if !others.iter().all(is_in_line) || text.contains('\u{fffd}') {
            return;
        }
        let (mut from, mut to) = (0.0_f64, first.width);
        for glyph in others {
            let offset = (glyph.origin - first.origin).dot(first.direction);
            (from, to) = (from.min(offset), to.max(offset + glyph.width));
            glyph.text.clear();
        }
        first.origin += first.direction * from;
        (first.width, first.text) = (to - from, fonts::tidy(&text));
    }
}

/// A pattern counts as half-transparent grey, since it may be anything.
fn colour(paint: &Paint) -> [u8; 4] {
    match paint {
        Paint::Color(colour) => colour.to_rgba().to_rgba8(),
        Paint::Pattern(_) => [128; 4],
    }
}

/// `advance` is in ems.
fn place(text: String, transform: Affine, advance: f64, mode: WritingMode) -> Option<Glyph> {
    let [a, b, c, d, x, y] = transform.as_coeffs();
    let scale = (a * a + b * b).sqrt();
    let size = (a * d - b * c).abs() / scale * EM;
    if !(size > 0.01 && size < 1e5 && x.is_finite() && y.is_finite() && advance.is_finite()) {
        return None;
    }
    let mut glyph = Glyph::level(text, Point::new(x, y), advance * scale * EM, size);
    glyph.direction = Vec2::new(a / scale, b / scale);
    if mode == WritingMode::Vertical {
        // Read as if the line were turned clockwise: it starts at the top left of the em square.
        glyph.origin = transform * Point::new(0.15 * EM, 0.88 * EM);
        (glyph.direction, glyph.width) = (Vec2::new(-b / scale, a / scale), size);
    }
    Some(glyph)
}

/// hayro stretches the glyphs of a substitute font, which makes their advances seem wrong. The
/// steps between glyphs tell that from text that the page itself stretches.
fn undo_stretch(glyphs: &mut [Glyph], upright: &[f64]) {
    if glyphs.iter().zip(upright).all(|(glyph, width)| (glyph.width - width).abs() < 0.01) {
        return;
    }
    let (mut as_drawn, mut as_upright) = (0.0, 0.0);
    for ((glyph, next), width) in glyphs.iter().zip(glyphs.iter().skip(1)).zip(upright) {
        let step = glyph.origin.distance(next.origin);
        as_drawn += (step - glyph.width).abs().min(0.2 * glyph.size);
        as_upright += (step - width).abs().min(0.2 * glyph.size);
    }
    if as_upright < as_drawn {
        glyphs.iter_mut().zip(upright).for_each(|(glyph, width)| glyph.width = *width);
    }
}

/// A Type 3 font may use any unit. Where its em is not credible, letters are taken as half an em.
fn estimate_size(glyphs: &mut [Glyph]) {
    let mean = glyphs.iter().map(|glyph| glyph.width).sum::<f64>() / glyphs.len() as f64;
    for glyph in glyphs.iter_mut().filter(|glyph| mean > 2.5 * glyph.size) {
        glyph.size = 2.0 * mean;
    }
}

fn is_rectangle(path: &[PathEl]) -> bool {
    let mut closed = BezPath::from_iter(path.iter().copied());
    if !matches!(path.first(), Some(PathEl::MoveTo(_))) {
        return false;
    }
    closed.close_path();
    closed.area().abs() >= 0.97 * closed.bounding_box().area()
}

fn is_frame(outer: Rect, inner: Rect) -> bool {
    let sides =
        [inner.x0 - outer.x0, inner.y0 - outer.y0, outer.x1 - inner.x1, outer.y1 - inner.y1];
    outer.size().min_side() > 2.0 * MAX_RULE_WIDTH
        && sides.iter().all(|side| side.abs() <= MAX_RULE_WIDTH)
}
