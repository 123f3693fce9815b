//! Pictures, sound and video: attached for a model that takes them, else turned into text.

use std::sync::Arc;

use sleuth_agent::{Events, Media, Part, Problem, QueueTime};
use sleuth_documents::{MediaFile, MediaKind, Options};
use sleuth_platform::Folder;
use tokio::time::Instant;

use super::{Converters, LoadedDocument, ReadOptions};

const PICTURES: usize = 6;
const CLIPS: usize = 4;
/// Base64 adds a third, and a whole request must stay under 20 MB.
const INLINE_CLIP_BYTES: u64 = 10_000_000;
const UPLOADED_CLIP_BYTES: u64 = 24_000_000;

pub(super) struct MediaReader {
    pub(super) converters: Converters,
    pub(super) folder: Folder,
    pub(super) events: Arc<dyn Events>,
}

impl MediaReader {
    /// What fails is noted in the text, and is no error.
    pub(super) async fn attach_or_transcribe(
        &self,
        loaded: &mut LoadedDocument,
        options: ReadOptions,
        deadline: Instant,
    ) {
        let LoadedDocument { saved, document, attachments, .. } = loaded;
        let of_kind =
            |kind| document.media.iter().filter(|media| media.kind == kind).collect::<Vec<_>>();
        let (images, clips) = (of_kind(MediaKind::Image), of_kind(MediaKind::Audio));
        let (mut notes, queued) = (Vec::new(), QueueTime::start());

        let pictures: Vec<_> =
            saved.screenshot.iter().chain(images.iter().map(|image| &image.file)).collect();
        if options.sees {
            for file in pictures.iter().take(PICTURES) {
                let deadline = queued.extend(deadline);
                match self.converters.documents.picture(&self.folder, file, None, deadline).await {
                    Ok(picture) => attachments.push(Part::Media(picture)),
                    Err(problem) => notes.push(format!("[{file} cannot be shown: {problem}]")),
                }
            }
            if pictures.len() > PICTURES {
                notes.push(format!("[Only the first {PICTURES} of {} pictures are attached; `read` another to see it.]", pictures.len()));
            }
        } else if let Some(file) = &saved.screenshot {
            notes.push(self.screenshot_as_text(file, deadline).await);
        }

        for (place, clip) in clips.into_iter().enumerate() {
            let file = &clip.file;
            if options.preview && place >= CLIPS {
                notes.push(format!("[{file} is not transcribed yet; `read` it for its words.]"));
            } else if let Some(Ok(bytes)) =
                options.hears.then(|| self.folder.read(file, INLINE_CLIP_BYTES))
            {
                attachments.push(Part::Media(Media {
                    file: file.clone(),
                    media_type: clip.media_type.clone(),
                    bytes: bytes.into(),
                }));
            } else {
                notes.push(match self.transcribe(clip, queued.extend(deadline)).await {
                    Ok(words) if words.trim().is_empty() => {
                        format!("[No speech was heard in {file}.]")
                    }
                    Ok(words) => format!("Transcript of {file}:\n{}", words.trim()),
                    Err(problem) => format!("[{file} could not be transcribed: {problem}]"),
                });
            }
        }

        attachments.extend(
            saved
                .video
                .iter()
                .filter(|_| options.watches)
                .map(|url| Part::VideoLink { url: url.to_string() }),
        );
        for note in &notes {
            document.markdown.extend(["\n\n", note]);
        }
    }

    async fn screenshot_as_text(&self, file: &str, deadline: Instant) -> String {
        let options = Options { preview: true, ocr: true, ..Options::default() };
        match self.converters.documents.read(&self.folder, file, &options, deadline).await {
            Ok(picture) => {
                format!("A screenshot of the page is saved as {file}. {}", picture.markdown)
            }
            Err(problem) => format!("[A screenshot of the page is saved as {file}: {problem}]"),
        }
    }

    /// By the hosted service where one is set up and works, else by the local model.
    async fn transcribe(&self, clip: &MediaFile, deadline: Instant) -> Result<String, Problem> {
        if let Some(service) = &self.converters.hosted_speech
            && let Ok(bytes) = self.folder.read(&clip.file, UPLOADED_CLIP_BYTES)
        {
            let halfway = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
            match service.transcribe(&clip.file, &clip.media_type, bytes, halfway).await {
                Ok(words) => return Ok(words),
                Err(problem) => self
                    .events
                    .notice(&format!("Using the local speech model, because {}.", problem.message)),
            }
        }
        let queued = QueueTime::start();
        let samples = self.converters.documents.samples(&self.folder, &clip.file, deadline).await?;
        self.converters.local_speech.transcribe(samples, queued.extend(deadline)).await
    }
}
