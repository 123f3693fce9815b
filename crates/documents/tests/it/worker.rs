//! The real child process, through the `read` example, which `cargo test` builds.

use std::process::Command;

use crate::support::Fixture;

/// The exit code and all that was printed, with no program on the `PATH`.
fn run(fixture: &Fixture, name: &str, limits: &str) -> (i32, String) {
    let tests = std::env::current_exe().unwrap();
    let mut example = Command::new(tests.ancestors().nth(2).unwrap().join("examples/read"));
    example.arg(fixture.folder.path().join(name)).arg("--ocr").env_clear().env("LIMITS", limits);
    let output = example.output().expect("the examples are built");
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

#[test]
fn a_worker_hands_back_a_document_or_a_refusal() {
    let fixture = Fixture::new();
    fixture.put("a.txt", "héllo");
    fixture.put("b.txt", "");
    std::os::unix::fs::symlink("a.txt", fixture.folder.path().join("link")).unwrap();
    assert_eq!(run(&fixture, "a.txt", "{}"), (0, "héllo\n".into()));
    assert_eq!(run(&fixture, "b.txt", "{}"), (2, "b.txt is empty\n".into()));
    assert!(run(&fixture, "link", "{}").1.starts_with("link leads through a link"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_worker_is_held_to_its_memory_and_time() {
    let fixture = Fixture::new();
    fixture.put("a.json", format!("[{}0]", "0,".repeat(10_000_000)));
    let (code, message) = run(&fixture, "a.json", r#"{"memory_mb": 100}"#);
    assert_eq!(
        (code, message.lines().next()),
        (2, Some("a.json needs more than 100 MB of memory to read"))
    );

    // Each level holds the next twice, so there are 2^40 things to draw.
    let form = |n: u32| {
        let next = format!("/Resources << /XObject << /X {} 0 R >> >>", n + 1);
        format!(
            "{n} 0 obj << /Subtype /Form /BBox [0 0 9 9] {next} /Length 11 >> stream\n/X Do /X Do\nendstream endobj\n"
        )
    };
    let head = "%PDF-1.4\n1 0 obj << /Type /Catalog /Pages 2 0 R >> endobj\n\
        2 0 obj << /Type /Pages /Kids [3 0 R] /Count 1 >> endobj\n\
        3 0 obj << /Type /Page /Parent 2 0 R /Contents 4 0 R /Resources << /XObject << /X 5 0 R >> >> >> endobj\n";
    fixture.put(
        "a.pdf",
        format!("{head}{}trailer << /Root 1 0 R >>", (4..44).map(form).collect::<String>()),
    );
    let (code, message) = run(&fixture, "a.pdf", r#"{"seconds": 1}"#);
    assert_eq!((code, message.lines().next()), (2, Some("reading a.pdf took too long")));
}

#[test]
fn a_missing_program_is_named_and_sound_needs_none() {
    let fixture = Fixture::new();
    let sources = "-f lavfi -i color=red:64x48:d=1 -f lavfi -i sine=d=1";
    let sounds = ["wav", "flac", "mp3", "m4a", "ogg", "opus", "webm"];
    let outputs = sounds.map(|extension| format!("-vn a.{extension}")).join(" ");
    fixture.ffmpeg(&format!("{sources} -c:v mpeg4 a.mp4 -frames:v 1 a.png {outputs}"));
    assert!(
        run(&fixture, "a.png", "{}")
            .1
            .contains("Its text was not read: Tesseract is not installed.")
    );
    assert_eq!(
        run(&fixture, "a.mp4", "{}").1,
        "- Sound track: a_mp4/sound.wav\n- Frames not taken: ffmpeg is not installed\n\n"
    );
    for extension in sounds {
        let (code, message) = run(&fixture, &format!("a.{extension}"), "{}");
        assert_eq!((code, message.trim()), (0, "Audio, 1.0 s"), "{extension}");
    }
}
