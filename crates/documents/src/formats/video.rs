//! Video: its sound track, and frames spread evenly over its length.

use sleuth_agent::Problem;

use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::{Document, MediaFile, MediaKind, program, sound};

const MAX_FRAMES: u32 = 8;
/// Between frames, where a recording does not state its length.
const BLIND_STEP_SECONDS: f64 = 2.0;
const ONE_FRAME: &[&str] =
    &["-an", "-frames:v", "1", "-vf", "scale='min(1280,iw)':-2", "-q:v", "3", "-f", "mjpeg"];

pub(super) const FORMAT: Format = Format {
    name: "video",
    labels: &["mp4", "mov", "mkv", "webm", "avi", "flv", "mpg", "mpeg", "wmv", "ts"],
    is_text: false,
    recognise: |input| {
        Match::sure_if(input.detected_type().is_some_and(|t| t.starts_with("video/")))
    },
    read,
};

fn read(input: &InputFile) -> Result<Document, Problem> {
    let mut document = Document::new(String::new());
    match sound::save_track(input) {
        Ok(track) => {
            document.markdown += &format!("- Sound track: {}\n", track.file);
            document.media.push(track);
        }
        Err(problem) => document.markdown += &format!("- No sound track: {}\n", problem.message),
    }
    if let Err(problem) = add_frames(input, &mut document) {
        if document.media.is_empty() {
            let message = format!("cannot read the video {}: {}", input.name, problem.message);
            return Err(Problem { message, ..problem });
        }
        document.markdown += &format!("- Frames not taken: {}\n", problem.message);
    }
    Ok(document)
}

fn add_frames(input: &InputFile, document: &mut Document) -> Result<(), Problem> {
    let first = program::ffmpeg(input, 0.0, ONE_FRAME)?;
    let length = stated_seconds(&first.log);
    let title = length.map_or("Video\n".to_owned(), |length| format!("Video, {length:.1} s\n"));
    document.markdown.insert_str(0, &title);
    let frames = length.map_or(MAX_FRAMES, |length| (length.ceil() as u32).clamp(1, MAX_FRAMES));
    let step = length.map_or(BLIND_STEP_SECONDS, |length| length / f64::from(frames));
    let mut jpeg = first.or_problem("ffmpeg")?;
    for frame in 0..frames {
        let seconds = step * f64::from(frame);
        if frame > 0 {
            jpeg = program::ffmpeg(input, seconds, ONE_FRAME)?.data;
        }
        if jpeg.is_empty() {
            break;
        }
        let file = input.save_part(&format!("frame-{}.jpg", frame + 1), &jpeg)?;
        document.markdown += &format!("- Frame at {seconds:.1} s: {file}\n");
        document.media.push(MediaFile::new(&file, "image/jpeg", MediaKind::Image));
    }
    Ok(())
}

/// From ffmpeg's line `Duration: 00:01:02.50, start: …`.
fn stated_seconds(log: &str) -> Option<f64> {
    let clock = log.split_once("\n  Duration: ")?.1.split_once(',')?.0;
    clock.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))
}
