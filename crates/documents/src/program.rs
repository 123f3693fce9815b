//! Running Tesseract and ffmpeg, which are optional.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use image::{DynamicImage, ImageFormat};
use sleuth_agent::{Problem, text};
use sleuth_platform::child;

use crate::context::ParseContext;
use crate::input::InputFile;
use crate::limits;

/// Containers that hold their own data. Playlists, which name other files, are not among them.
const CONTAINERS: &str = "mov,matroska,avi,ogg,flv,mpeg,mpegts,asf,wav,aiff,mp3,aac,flac,amr,caf";

pub(crate) struct ProgramOutput {
    pub succeeded: bool,
    pub data: Vec<u8>,
    pub log: String,
}

impl ProgramOutput {
    /// The data, or the program's last words as a problem.
    pub(crate) fn or_problem(self, program: &str) -> Result<Vec<u8>, Problem> {
        let why = text::one_line(self.log.trim().lines().last().unwrap_or("no reason given"), 200);
        self.succeeded.then_some(self.data).ok_or(Problem::new(format!("{program} failed: {why}")))
    }
}

/// Tesseract's modes for a page with headings, and for a snippet or else words scattered about.
/// Each keeps a table's row on one line, as its default does not.
pub(crate) const PAGE: &[&str] = &["4", "6"];
pub(crate) const SNIPPET: &[&str] = &["6", "11"];

/// The text in `image`, by the first of `modes` that finds any.
pub(crate) fn ocr(
    context: &ParseContext,
    image: &DynamicImage,
    modes: &[&str],
) -> Result<String, Problem> {
    let program = context.programs.tesseract.as_ref().ok_or_else(|| missing("Tesseract"))?;
    let mut bitmap = io::Cursor::new(Vec::new());
    (image.to_luma8().write_to(&mut bitmap, ImageFormat::Png))
        .map_err(|error| Problem::caused("cannot prepare the image for OCR", &error))?;
    let attempt = |layout| {
        let input = tempfile::tempfile().and_then(|mut file| {
            file.write_all(bitmap.get_ref()).and_then(|()| file.rewind()).map(|()| file)
        });
        let input =
            input.map_err(|error| Problem::caused("cannot write a temporary file", &error))?;
        let arguments = ["stdin", "stdout", "--psm", layout, "-c", "preserve_interword_spaces=1"];
        let text = run(context, program, &arguments, input)?.or_problem("Tesseract")?;
        Ok(tidy(&String::from_utf8_lossy(&text)))
    };
    let mut attempts = modes.iter().copied().map(attempt);
    attempts.find(|text| !text.as_ref().is_ok_and(String::is_empty)).unwrap_or(Ok(String::new()))
}

/// Keeps a gap between columns as two spaces, and drops blank lines.
fn tidy(text: &str) -> String {
    let squeeze = |line: &str| {
        let parts = line.split("  ").map(str::trim).filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join("  ")
    };
    text.lines().map(squeeze).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Runs ffmpeg on the file from `seconds` on. It may use its pipes, and open nothing else.
pub(crate) fn ffmpeg(
    input: &InputFile,
    seconds: f64,
    output: &[&str],
) -> Result<ProgramOutput, Problem> {
    let program = input.context.programs.ffmpeg.as_ref().ok_or_else(|| missing("ffmpeg"))?;
    let (start, pixels) = (format!("{seconds:.3}"), input.context.limits.pixels);
    let pixels = pixels.min(i32::MAX as u64).to_string();
    let mut arguments = vec!["-nostdin", "-hide_banner", "-nostats", "-threads", "2"];
    let (protocols, source) = seekable_stdin();
    arguments.extend(["-protocol_whitelist", protocols, "-format_whitelist", CONTAINERS]);
    arguments.extend(["-max_pixels", &pixels].into_iter().filter(|_| output.contains(&"-an")));
    arguments.extend(["-ss", &start].into_iter().filter(|_| seconds > 0.0));
    arguments.extend(source);
    arguments.extend(output.iter().chain(&["-threads", "1", "-filter_threads", "1", "pipe:1"]));
    run(input.context, program, &arguments, input.open()?)
}

/// The protocols and arguments by which ffmpeg can seek in its input, as a file with its index at
/// the end requires. Its cache needs `/tmp`, which Landlock forbids; bubblewrap has no `/dev/stdin`.
fn seekable_stdin() -> (&'static str, &'static [&'static str]) {
    if Path::new("/dev/stdin").exists() {
        ("file", &["-i", "file:/dev/stdin"])
    } else {
        ("cache,pipe", &["-read_ahead_limit", "-1", "-i", "cache:pipe:0"])
    }
}

fn missing(program: &str) -> Problem {
    Problem::new(format!("{program} is not installed")).hint(format!("install {program}"))
}

/// Output goes to unnamed files, so that no pipe can fill while this thread watches the clock.
fn run(
    context: &ParseContext,
    program: &Path,
    arguments: &[&str],
    input: File,
) -> Result<ProgramOutput, Problem> {
    let most = limits::bytes(context.limits.unpacked_mb);
    let attempt = || {
        let (data, log) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = child::command(program).into_std();
        command.args(arguments).env("OMP_THREAD_LIMIT", "1").stdin(input);
        let mut child = command.stdout(data.try_clone()?).stderr(log.try_clone()?).spawn()?;
        let status = loop {
            let written = [&data, &log].map(|file| file.metadata().map_or(0, |meta| meta.len()));
            let why = match child.try_wait()? {
                Some(status) => break status,
                None if Instant::now() >= context.deadline => "it ran out of time",
                None if written.iter().sum::<u64>() > most => "its output is over the limit",
                None => {
                    std::thread::sleep(Duration::from_millis(10));
                    continue;
                }
            };
            child.kill().and_then(|()| child.wait())?;
            return Err(io::Error::other(why));
        };
        let contents = |mut file: File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        let log = String::from_utf8_lossy(&contents(log)?).into_owned();
        Ok(ProgramOutput { succeeded: status.success(), data: contents(data)?, log })
    };
    let name = program.file_name().unwrap_or_default().display();
    attempt().map_err(|error| Problem::caused(format!("{name} did not finish"), &error))
}
