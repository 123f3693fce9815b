//! Decoding sound to what a speech model takes: 16 kHz, one channel.

mod resample;

use opus_decoder::OpusDecoder;
use sleuth_agent::Problem;
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;

use self::resample::{RATE, Resampler};
use crate::input::InputFile;
use crate::{MediaFile, MediaKind, limits, package, program};

const OPUS_RATE: u32 = 48_000;

/// A file's sound track, ready to be decoded.
struct SoundTrack {
    container: Box<dyn FormatReader>,
    track: Track,
}

enum Decoder {
    Opus { decoder: Box<OpusDecoder>, channels: usize, to_skip: usize },
    Other(Box<dyn AudioDecoder>),
}

/// The sound of an audio or video file. ffmpeg is asked only for what cannot be decoded here.
pub(crate) fn samples(input: &InputFile) -> Result<Vec<f32>, Problem> {
    let built_in = crate::panics::catch(input.name, || SoundTrack::open(input)?.decode(input));
    built_in.or_else(|problem| {
        let rate = RATE.to_string();
        let arguments = ["-vn", "-ac", "1", "-rematrix_maxval", "1", "-ar", &rate, "-f", "f32le"];
        let output = program::ffmpeg(input, 0.0, &arguments);
        match output.and_then(|output| output.or_problem("ffmpeg")) {
            Ok(bytes) if !bytes.is_empty() => Ok(from_bytes(&bytes)),
            Err(Problem { hint: Some(hint), .. }) => Err(problem.hint(format!("{hint} and retry"))),
            _ => Err(problem),
        }
    })
}

/// How long the sound lasts: as its file says, or else by decoding it.
pub(crate) fn seconds(input: &InputFile) -> Result<f64, Problem> {
    let stated =
        crate::panics::catch(input.name, || SoundTrack::open(input)).ok().and_then(|stream| {
            let rate = stream.parameters()?.sample_rate.filter(|rate| *rate > 0)?;
            Some(stream.track.num_frames.filter(|frames| *frames > 0)? as f64 / f64::from(rate))
        });
    stated.map_or_else(|| Ok(samples(input)?.len() as f64 / f64::from(RATE)), Ok)
}

pub(crate) fn from_bytes(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|sample| f32::from_le_bytes(*sample)).collect()
}

/// Saves the file's sound in a form that every service takes.
pub(crate) fn save_track(input: &InputFile) -> Result<MediaFile, Problem> {
    let file = input.save_part("sound.wav", &wav(&samples(input)?))?;
    Ok(MediaFile::new(&file, "audio/wav", MediaKind::Audio))
}

/// `samples` as a 16-bit WAV file.
fn wav(samples: &[f32]) -> Vec<u8> {
    let size = u32::try_from(samples.len() * 2).unwrap_or(u32::MAX);
    let (pcm_mono, two_bytes_16_bits) = (0x0001_0001, 0x0010_0002);
    let mut wav = [&b"RIFF"[..], &size.saturating_add(36).to_le_bytes(), b"WAVEfmt "].concat();
    wav.extend([16, pcm_mono, RATE, RATE * 2, two_bytes_16_bits].map(u32::to_le_bytes).concat());
    wav.extend([*b"data", size.to_le_bytes()].concat());
    wav.extend(samples.iter().flat_map(|sample| ((sample * 32767.0) as i16).to_le_bytes()));
    wav
}

impl SoundTrack {
    fn open(input: &InputFile) -> Result<Self, Problem> {
        let file = MediaSourceStream::new(Box::new(input.open()?), Default::default());
        let container = symphonia::default::get_probe()
            .probe(&Hint::new(), file, Default::default(), Default::default())
            .map_err(|error| input.corrupt("audio file", error))?;
        let track = container.default_track(TrackType::Audio).cloned();
        let track = track.ok_or_else(|| Problem::new(format!("{} has no sound", input.name)))?;
        Ok(Self { container, track })
    }

    fn parameters(&self) -> Option<&AudioCodecParameters> {
        self.track.codec_params.as_ref()?.audio()
    }

    fn decode(mut self, input: &InputFile) -> Result<Vec<f32>, Problem> {
        let unknown = || Problem::new(format!("{} has a sound codec with no decoder", input.name));
        let mut decoder = self.parameters().and_then(Decoder::new).ok_or_else(unknown)?;
        let most = limits::bytes(input.context.limits.unpacked_mb) / size_of::<f32>() as u64;
        let (mut samples, mut frames, mut resampler) = (Vec::new(), Vec::new(), None::<Resampler>);
        // A recording that was cut off gives what it has, and a bad packet is passed over.
        while let Ok(Some(packet)) = self.container.next_packet() {
            let is_ours = packet.track_id == self.track.id;
            let decoded = is_ours.then(|| decoder.decode(&packet, &mut frames)).flatten();
            let Some((rate @ 1_000..=384_000, channels @ 1..)) = decoded else { continue };
            if let Some(old) = resampler.take_if(|resampler| resampler.rate != rate) {
                old.finish(&mut samples);
            }
            let mono = frames.chunks(channels).map(|all| all.iter().sum::<f32>() / channels as f32);
            resampler.get_or_insert_with(|| Resampler::new(rate)).push(mono, &mut samples);
            if samples.len() as u64 > most {
                return Err(package::too_large(input));
            }
        }
        let resampler = resampler.ok_or_else(|| input.corrupt("audio file", "it has no sound"))?;
        resampler.finish(&mut samples);
        Ok(samples)
    }
}

impl Decoder {
    fn new(parameters: &AudioCodecParameters) -> Option<Self> {
        if parameters.codec != CODEC_ID_OPUS {
            let codecs = symphonia::default::get_codecs();
            return codecs
                .make_audio_decoder(parameters, &Default::default())
                .ok()
                .map(Self::Other);
        }
        let header = parameters.extra_data.as_deref()?.strip_prefix(b"OpusHead")?;
        let [_version, channels, low, high] = *header.first_chunk()?;
        let (channels, to_skip) = (channels.into(), u16::from_le_bytes([low, high]).into());
        let decoder = Box::new(OpusDecoder::new(OPUS_RATE, channels).ok()?);
        Some(Self::Opus { decoder, channels, to_skip })
    }

    /// Fills `frames` with interleaved samples, and gives their rate and channels.
    fn decode(&mut self, packet: &Packet, frames: &mut Vec<f32>) -> Option<(u32, usize)> {
        match self {
            Self::Other(decoder) => {
                let audio = decoder.decode(packet).ok()?;
                audio.copy_to_vec_interleaved(frames);
                Some((audio.spec().rate(), audio.spec().channels().count()))
            }
            Self::Opus { decoder, channels, to_skip } => {
                frames.resize(OpusDecoder::MAX_FRAME_SIZE_48K * *channels, 0.0);
                let length = decoder.decode_float(&packet.data, frames, false).ok()?;
                frames.truncate(length * *channels);
                let skipped = length.min(*to_skip);
                frames.drain(..(skipped * *channels).min(frames.len()));
                *to_skip -= skipped;
                Some((OPUS_RATE, *channels))
            }
        }
    }
}
