//! Running Tesseract and ffmpeg, which are optional.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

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

/// Runs Tesseract with `image`, an image file's bytes, on its standard input.
pub(crate) fn tesseract(
    context: &ParseContext,
    arguments: &[&str],
    image: &[u8],
) -> Result<String, Problem> {
    let program = context.programs.tesseract.as_ref().ok_or_else(|| missing("Tesseract"))?;
    let text = run(context, program, arguments, temporary(image)?)?.or_problem("Tesseract")?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The first picture in `bytes` as a PNG file, by ffmpeg's reader `format`.
pub(crate) fn ffmpeg_picture(
    context: &ParseContext,
    format: &str,
    bytes: &[u8],
) -> Result<Vec<u8>, Problem> {
    let output =
        ["-an", "-frames:v", "1", "-c:v", "png", "-compression_level", "1", "-f", "image2pipe"];
    run_ffmpeg(
        context,
        temporary(bytes)?,
        &["-format_whitelist", format, "-noautorotate"],
        &output,
    )?
    .or_problem("ffmpeg")
}

/// Runs ffmpeg on the file from `seconds` on.
pub(crate) fn ffmpeg(
    input: &InputFile,
    seconds: f64,
    output: &[&str],
) -> Result<ProgramOutput, Problem> {
    let start = format!("{seconds:.3}");
    let mut options = vec!["-format_whitelist", CONTAINERS];
    options.extend(["-ss", &start].into_iter().filter(|_| seconds > 0.0));
    run_ffmpeg(input.context, input.open()?, &options, output)
}

/// It is given one file, and `options` admit no format that names others.
fn run_ffmpeg(
    context: &ParseContext,
    file: File,
    options: &[&str],
    output: &[&str],
) -> Result<ProgramOutput, Problem> {
    let program = context.programs.ffmpeg.as_ref().ok_or_else(|| missing("ffmpeg"))?;
    let pixels = context.limits.pixels.min(i32::MAX as u64).to_string();
    let mut arguments = vec!["-nostdin", "-hide_banner", "-nostats", "-threads", "2"];
    let (protocols, source) = seekable_stdin();
    arguments.extend(["-protocol_whitelist", protocols].iter().chain(options));
    arguments.extend(["-max_pixels", &pixels].into_iter().filter(|_| output.contains(&"-an")));
    arguments.extend(source);
    arguments.extend(output.iter().chain(&["-threads", "1", "-filter_threads", "1", "pipe:1"]));
    run(context, program, &arguments, file)
}

fn temporary(bytes: &[u8]) -> Result<File, Problem> {
    let write = |mut file: File| file.write_all(bytes).and_then(|()| file.rewind()).map(|()| file);
    (tempfile::tempfile().and_then(write))
        .map_err(|error| Problem::caused("cannot write a temporary file", &error))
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
                    std::thread::sleep(Duration::from_millis(2));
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
