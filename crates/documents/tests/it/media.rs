//! Images, sound and video.

use std::io::Cursor;

use image::{DynamicImage, ImageFormat, Rgba, RgbaImage};
use sleuth_documents::{Limits, MediaFile, MediaKind, Options};

use crate::support::{Fixture, deadline, read, refusal, survives_damage};

/// Three quarters red, and a quarter of `rest`.
fn flag(width: u32, rest: [u8; 4], format: ImageFormat) -> Vec<u8> {
    let colour = |_, y| Rgba(if y < 3 { [255, 0, 0, 255] } else { rest });
    let mut bytes = Cursor::new(Vec::new());
    DynamicImage::from(RgbaImage::from_fn(width, 4, colour)).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

#[tokio::test]
async fn an_image_gives_its_size_and_colours() {
    let document = read("a.txt", flag(10, [0, 0, 254, 255], ImageFormat::Png)).await;
    assert_eq!(
        document.markdown,
        "Image, 10×4 pixels. 2 colours; commonest #ff0000 75.0%, #0000fe 25.0%.\n"
    );
    let file =
        MediaFile { file: "a.txt".into(), media_type: "image/png".into(), kind: MediaKind::Image };
    assert_eq!(document.media, [file]);

    let fixture = Fixture::with_limits(Limits { pixels: 39, ..Limits::default() });
    let refused =
        fixture.read_with("a", flag(10, [0; 4], ImageFormat::Png), &Options::default()).await;
    assert_eq!(refused.unwrap_err().message, "a is 10×4, over the limit of 39 pixels");
    for format in ["png", "jpg", "gif", "webp", "bmp", "tiff"] {
        let file = flag(10, [0; 4], ImageFormat::from_extension(format).unwrap());
        assert_eq!(read("a", &file).await.format, "image");
        survives_damage("a", &file, 15).await;
    }
}

#[tokio::test]
async fn a_picture_is_remade_only_when_a_model_could_not_take_it() {
    let fixture = Fixture::new();
    let cases = [
        ("fit.png", flag(10, [9, 9, 9, 255], ImageFormat::Png), "fit.png", 10, [9; 3]),
        ("clear.png", flag(10, [0; 4], ImageFormat::Png), "clear_png/picture.png", 10, [255; 3]),
        (
            "wide.bmp",
            flag(2001, [9, 9, 9, 255], ImageFormat::Bmp),
            "wide_bmp/picture.png",
            2000,
            [9; 3],
        ),
    ];
    for (name, bytes, file, width, corner) in cases {
        fixture.put(name, bytes);
        let picture =
            fixture.reader.picture(&fixture.folder, name, None, deadline()).await.unwrap();
        let image = image::load_from_memory(&picture.bytes).unwrap().to_rgb8();
        assert_eq!((&*picture.file, image.width(), image.get_pixel(0, 3).0), (file, width, corner));
    }
}

#[tokio::test]
async fn the_text_in_an_image_is_read_on_request() {
    let fixture = Fixture::new();
    let draw = "from PIL import Image, ImageDraw\nimage = Image.new('RGBA', (200, 40))\n\
                ImageDraw.Draw(image).text((9, 9), 'Total 4821', 'black', font_size=16)\nimage.save('a.png')";
    fixture.python(draw).await;
    let document =
        fixture.open("a.png", &Options { ocr: true, ..Options::default() }).await.unwrap();
    assert!(document.markdown.ends_with("```\nTotal 4821\n```\n"), "{}", document.markdown);
    assert!(!fixture.markdown("a.png").await.contains("4821"));
}

/// How far `ours` is from `theirs`, as a share of its strength.
fn error(ours: &[f32], theirs: &[f32]) -> f32 {
    let difference: f32 = ours.iter().zip(theirs).map(|(a, b)| (a - b).powi(2)).sum();
    (difference / theirs.iter().map(|b| b * b).sum::<f32>()).sqrt()
}

#[tokio::test]
async fn sound_is_decoded_as_ffmpeg_decodes_it() {
    let fixture = Fixture::new();
    let mut speak = std::process::Command::new("espeak-ng");
    speak.args(["-w", "speech.wav", "Add up the amount column and send the total"]);
    assert!(speak.current_dir(fixture.folder.path()).status().unwrap().success());
    // The 11 kHz tone must be filtered out, not folded down into the speech.
    let mix = "[0]lowpass=3000,lowpass=3000,aresample=44100[a];sine=11000[b];[a][b]amix";
    fixture.ffmpeg(&format!("-i speech.wav -filter_complex {mix} -t 1 in.wav"));
    let encodings = [
        "-ac 2 a.wav",
        "-ar 8000 a.flac",
        "a.mp3",
        "-c:a libvorbis a.ogg",
        "-ac 2 -c:a libopus a.opus",
        "-c:a libopus -b:a 12k -application voip voice.opus",
        "-c:a libopus -b:a 24k -application voip -live 1 a.webm",
        "a.m4a",
        "-c:a alac only-ffmpeg.m4a",
    ];
    fixture.ffmpeg(&format!("-i in.wav {}", encodings.join(" ")));
    for name in encodings.map(|encoding| encoding.rsplit(' ').next().unwrap()) {
        // For speech, ffmpeg's own Opus decoder differs from the reference one.
        let codec =
            if name.ends_with("opus") || name.ends_with("webm") { "-c:a libopus " } else { "" };
        let theirs = fixture
            .ffmpeg(&format!("{codec}-i {name} -ac 1 -rematrix_maxval 1 -ar 16000 -f f32le -"));
        let theirs: Vec<_> = theirs.as_chunks().0.iter().map(|b| f32::from_le_bytes(*b)).collect();
        let ours = fixture.reader.samples(&fixture.folder, name, deadline()).await.unwrap();
        // An AAC encoder's lead-in of 1024 samples is kept here, and is not a whole number of ours.
        let (lead, most) = if name == "a.m4a" { (372, 0.3) } else { (0, 0.02) };
        let error = error(&ours[lead..], &theirs);
        assert!(
            error < most && ours.len().abs_diff(16_000) < 800,
            "{name}: {error}, {}",
            ours.len()
        );
        assert_eq!(fixture.markdown(name).await, "Audio, 1.0 s\n", "{name}");
        survives_damage(name, &fixture.bytes(name), 4).await;
    }
    assert!(refusal("a.mp3", [0; 64]).await.starts_with("a.mp3 is not a valid audio file"));
}

#[tokio::test]
async fn a_video_gives_its_sound_and_frames() {
    let fixture = Fixture::new();
    let red_then_blue = "color=red:64x48:d=1[a];color=blue:64x48:d=1[b];[a][b]concat";
    fixture.ffmpeg(&format!("-f lavfi -i {red_then_blue} -f lavfi -i sine=d=1.9 -c:v mpeg4 a.mp4"));
    let document = fixture.open("a.mp4", &Options::default()).await.unwrap();
    let expected = "Video, 2.0 s\n- Sound track: a_mp4/sound.wav\n\
                    - Frame at 0.0 s: a_mp4/frame-1.jpg\n- Frame at 1.0 s: a_mp4/frame-2.jpg\n";
    assert_eq!(document.markdown, expected);
    let kinds: Vec<_> = document.media.iter().map(|media| media.kind).collect();
    assert_eq!(kinds, [MediaKind::Audio, MediaKind::Image, MediaKind::Image]);
    let last = image::load_from_memory(&fixture.bytes("a_mp4/frame-2.jpg")).unwrap().to_rgb8();
    assert!(matches!(last.get_pixel(9, 9).0, [0..20, 0..20, 230..=255]));
    assert_eq!(fixture.markdown("a_mp4/sound.wav").await, "Audio, 1.9 s\n");
    survives_damage("a.mp4", &fixture.bytes("a.mp4"), 4).await;
}

#[tokio::test]
async fn a_playlist_cannot_make_ffmpeg_open_another_file() {
    let fixture = Fixture::new();
    fixture.ffmpeg("-f lavfi -i sine=d=1 a.ts");
    let target = fixture.folder.path().join("a.ts");
    let head = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,";
    fixture.put("list.m3u8", format!("{head}\nfile:{}\n#EXT-X-ENDLIST\n", target.display()));
    assert!(!fixture.ffmpeg("-i list.m3u8 -f f32le -").is_empty());
    let samples = |name| fixture.reader.samples(&fixture.folder, name, deadline());
    assert!(samples("a.ts").await.is_ok() && samples("list.m3u8").await.is_err());
}
