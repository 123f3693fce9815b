//! Reading the text in a picture with Tesseract, whichever way up it is.

use std::sync::OnceLock;

use image::DynamicImage;
use image::metadata::Orientation;
use sleuth_agent::Problem;

use crate::context::ParseContext;
use crate::program;

/// Tesseract's modes for a page with headings, and for a snippet or else words scattered about.
/// Each keeps a table's row on one line, as its default does not.
pub(crate) const PAGE: &[&str] = &["4", "6"];
pub(crate) const SNIPPET: &[&str] = &["6", "11"];
/// A preview holds up the first request, and OCR takes seconds for each page.
pub(crate) const MAX_PAGES_PREVIEWED: u32 = 3;

/// Tesseract's confidence, of 100, is above this for print that it can read.
const CONFIDENT: f64 = 75.0;
/// With this share of its letters read confidently, a page is in the language that was tried.
const MOSTLY: f64 = 0.92;
const ENGLISH: &str = "eng";
/// Each language slows every page down.
const MAX_LANGUAGES: usize = 8;
/// Models that find a page's orientation and its equations.
const NOT_LANGUAGES: [&str; 2] = ["osd", "equ"];

pub(crate) struct Ocr<'a> {
    context: &'a ParseContext,
    languages: OnceLock<Result<Vec<String>, Problem>>,
}

pub(crate) struct OcrText {
    pub text: String,
    /// How it was read and how far to trust it: `OCR (languages: eng), which may misread`.
    pub method: String,
    /// What sets the picture upright.
    pub turn: Orientation,
}

#[derive(Default)]
struct Attempt {
    text: String,
    languages: String,
    degrees: u16,
    /// The mean over its letters.
    confidence: f64,
    letters: usize,
    confident_letters: usize,
    /// Whether most words are taller than wide. Tesseract reads such lines, but not in order.
    is_sideways: bool,
}

impl<'a> Ocr<'a> {
    pub(crate) fn new(context: &'a ParseContext) -> Self {
        Self { context, languages: OnceLock::new() }
    }

    /// The text in `image`, by the first of `modes` that finds any.
    pub(crate) fn read(&self, image: &DynamicImage, modes: &[&str]) -> Result<OcrText, Problem> {
        let grey = image.to_luma8().into();
        let attempt = |degrees| self.attempt(&grey, degrees, modes, MAX_LANGUAGES);
        let mut best = attempt(0)?;
        if !best.is_good() && !best.text.is_empty() {
            for degrees in self.turns_to_try(&grey) {
                // Noise reads as a few letters any way up, so a turn must be clearly better.
                best = match attempt(degrees) {
                    Ok(turned) if turned.is_better_than(&best) => turned,
                    _ => best,
                };
                if best.is_good() {
                    break;
                }
            }
        }
        let mut details = vec![format!("languages: {}", best.languages)];
        details.extend((best.degrees > 0).then(|| format!("turned by {}°", best.degrees)));
        if !best.is_good() {
            details.push("low confidence: unclear, or in another language".to_owned());
            let unused = self.languages()?.len().saturating_sub(MAX_LANGUAGES);
            details.extend((unused > 0).then(|| format!("{unused} more installed but never used")));
        }
        let method = format!("OCR ({}), which may misread", details.join("; "));
        Ok(OcrText { text: best.text, method, turn: turn(best.degrees) })
    }

    /// The text and languages of a picture on an upright page that says `around`. Charts and logos
    /// are never read with confidence, so other languages are tried only if the page suggests one.
    pub(crate) fn read_within(
        &self,
        image: &DynamicImage,
        around: &str,
    ) -> Result<(String, String), Problem> {
        let foreign = around.chars().filter(|letter| letter.is_alphabetic() && !letter.is_ascii());
        let most = if foreign.count() * 200 > around.len() { MAX_LANGUAGES } else { 1 };
        let attempt = self.attempt(&image.to_luma8().into(), 0, SNIPPET, most)?;
        Ok((attempt.text, attempt.languages))
    }

    fn languages(&self) -> Result<&[String], Problem> {
        let installed = self.languages.get_or_init(|| self.list_languages());
        installed.as_deref().map_err(Problem::clone)
    }

    /// English first.
    fn list_languages(&self) -> Result<Vec<String>, Problem> {
        let list = program::tesseract(self.context, &["--list-langs"], &[])?;
        let names =
            list.lines().skip(1).map(str::trim).filter(|name| !NOT_LANGUAGES.contains(name));
        let mut names: Vec<_> = names.map(str::to_owned).collect();
        names.sort_by_key(|name| name != ENGLISH);
        Ok(names)
    }

    /// The turn that Tesseract is sure of, or else all three.
    fn turns_to_try(&self, grey: &DynamicImage) -> Vec<u16> {
        let arguments = ["stdin", "stdout", "--psm", "0"];
        let report = program::tesseract(self.context, &arguments, &pgm(grey)).unwrap_or_default();
        let value = |name| {
            report.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<f32>().ok())
        };
        match (value("Rotate:"), value("Orientation confidence:")) {
            (Some(degrees), Some(2.0..)) => {
                Vec::from_iter(Some(degrees as u16).filter(|degrees| *degrees > 0))
            }
            _ => vec![180, 90, 270],
        }
    }

    /// English goes alone at first, since others cost time and bring look-alike letters.
    fn attempt(
        &self,
        grey: &DynamicImage,
        degrees: u16,
        modes: &[&str],
        most_languages: usize,
    ) -> Result<Attempt, Problem> {
        let mut turned = grey.clone();
        turned.apply_orientation(turn(degrees));
        let pgm = pgm(&turned);
        let run = |languages: &[&str]| -> Result<Attempt, Problem> {
            let attempt = self.run(&pgm, &languages.join("+"), modes)?;
            Ok(Attempt { degrees, languages: languages.join(", "), ..attempt })
        };
        let is_read = |it: &Attempt| it.confident_letters as f64 >= MOSTLY * it.letters as f64;
        let english = run(&[ENGLISH]);
        if english.as_ref().is_ok_and(|it| most_languages == 1 || is_read(it)) {
            return english;
        }
        let installed = self.languages()?.iter().take(most_languages);
        let installed: Vec<_> = installed.map(String::as_str).collect();
        if matches!(installed.as_slice(), [] | [ENGLISH]) {
            return english;
        }
        match (english, run(&installed)) {
            (Ok(one), Ok(all)) if all.confident_letters * 100 > one.confident_letters * 103 => {
                Ok(all)
            }
            (english, all) => english.or(all),
        }
    }

    fn run(&self, pgm: &[u8], languages: &str, modes: &[&str]) -> Result<Attempt, Problem> {
        for mode in modes {
            let mut arguments = vec!["stdin", "stdout", "-l", languages, "--psm", mode];
            let settings =
                ["preserve_interword_spaces=1", "tessedit_create_txt=1", "tessedit_create_tsv=1"];
            arguments.extend(settings.into_iter().flat_map(|setting| ["-c", setting]));
            let attempt = Attempt::parse(&program::tesseract(self.context, &arguments, pgm)?);
            if !attempt.text.is_empty() {
                return Ok(attempt);
            }
        }
        Ok(Attempt::default())
    }
}

impl Attempt {
    /// `output` holds both the text and a table of its words, whose lines alone have tabs.
    fn parse(output: &str) -> Self {
        let (table, text): (Vec<_>, Vec<_>) = output.lines().partition(|line| line.contains('\t'));
        let (mut letters, mut sum, mut confident_letters, mut upright) = (0, 0.0, 0, 0_i64);
        for line in table {
            if let [.., width, height, confidence, word] =
                line.split('\t').collect::<Vec<_>>().as_slice()
                && let [Ok(width), Ok(height), Ok(confidence @ 0.0..)] =
                    [width, height, confidence].map(|n| n.parse::<f64>())
            {
                let length = word.chars().filter(|letter| letter.is_alphanumeric()).count();
                (letters, sum) = (letters + length, sum + confidence * length as f64);
                confident_letters += if confidence >= CONFIDENT { length } else { 0 };
                upright += if length < 3 {
                    0
                } else if width > height {
                    1
                } else {
                    -1
                };
            }
        }
        let text = text
            .into_iter()
            .map(squeeze)
            .filter(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join("\n");
        Self {
            text,
            confidence: sum / letters.max(1) as f64,
            letters,
            confident_letters,
            is_sideways: upright < 0,
            ..Self::default()
        }
    }

    fn is_good(&self) -> bool {
        self.confidence >= CONFIDENT && !self.is_sideways
    }

    fn is_better_than(&self, other: &Self) -> bool {
        let margin = if other.is_sideways { 0.8 } else { 1.3 };
        !self.is_sideways
            && self.confident_letters as f64 > margin * other.confident_letters as f64 + 2.0
    }
}

/// Clockwise.
fn turn(degrees: u16) -> Orientation {
    match degrees {
        90 => Orientation::Rotate90,
        180 => Orientation::Rotate180,
        270 => Orientation::Rotate270,
        _ => Orientation::NoTransforms,
    }
}

/// A grey image as a PGM file, which takes no time to encode.
fn pgm(grey: &DynamicImage) -> Vec<u8> {
    [format!("P5\n{} {}\n255\n", grey.width(), grey.height()).as_bytes(), grey.as_bytes()].concat()
}

/// Keeps a gap between columns as two spaces.
fn squeeze(line: &str) -> String {
    line.split("  ").map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ")
}
