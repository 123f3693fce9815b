//! The real child process, through the `read` example, which `cargo test` builds.

use std::process::Command;

use crate::support::Fixture;

/// With no program on the `PATH`.
fn example(fixture: &Fixture, name: &str) -> Command {
    let tests = std::env::current_exe().unwrap();
    let mut example = Command::new(tests.ancestors().nth(2).unwrap().join("examples/read"));
    example.arg(fixture.folder.path().join(name)).arg("--ocr").env_clear();
    example
}

/// The exit code and all that was printed.
fn outcome(example: &mut Command) -> (i32, String) {
    let output = example.output().expect("the examples are built");
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

fn run(fixture: &Fixture, name: &str, limits: &str) -> (i32, String) {
    outcome(example(fixture, name).env("LIMITS", limits))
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
    fixture.put("a.html", "<br>".repeat(2_000_000));
    let (code, message) = run(&fixture, "a.html", r#"{"memory_mb": 20}"#);
    assert_eq!(
        (code, message.lines().next()),
        (2, Some("a.html needs more than 20 MB of memory to read"))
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

#[cfg(target_os = "linux")]
#[test]
fn large_json_and_a_long_table_need_under_ten_times_their_size() {
    let fixture = Fixture::new();
    fixture.put("a.json", format!("[{}{{}}]", r#"{"a":1,"b":[2]},"#.repeat(125_000)));
    let (code, printed) = run(&fixture, "a.json", r#"{"memory_mb": 20}"#);
    assert!(code == 0 && printed.starts_with("125001 records"), "{printed:.200}");

    let row = |n| format!("<tr><td>{n}</td><td>a</td><td>b</td><td>c</td><td>d</td></tr>");
    fixture.put("a.html", format!("<table>{}</table>", (0..32_000).map(row).collect::<String>()));
    let (code, printed) = run(&fixture, "a.html", r#"{"memory_mb": 20}"#);
    assert!(code == 0 && printed.ends_with("| 31999 | a | b | c | d |\n"), "{printed:.200}");
}

/// In Tesseract's place stands a script that reports what it can reach of this test's own files.
#[cfg(target_os = "linux")]
#[test]
fn a_worker_and_its_programs_are_confined() {
    use std::os::unix::fs::PermissionsExt;

    let (fixture, outside, programs) = (Fixture::new(), Fixture::new(), Fixture::new());
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, private) = (listener.local_addr().unwrap().port(), outside.folder.path().display());
    outside.put("key", "hunter2");
    fixture.ffmpeg("-f lavfi -i color=white:64x48 -frames:v 1 a.png");
    let own = fixture.folder.path().display();
    let script = format!(
        "#!/bin/bash\n{{\n\
         [ -n \"$(< {private}/key)\" ] && echo read\n\
         : > {private}/new && echo wrote\n\
         : <> /dev/tcp/127.0.0.1/{port} && echo connected\n\
         echo \"ran$TEST_KEY\"\n}} > {own}/report\n"
    );
    programs.put("tesseract", script);
    let program = programs.folder.path().join("tesseract");
    std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", programs.folder.path().display(), std::env::var("PATH").unwrap());
    let free = "read\nwrote\nconnected\nran\n";
    for (sandbox, reached) in [("auto", "ran\n"), ("bubblewrap", "ran\n"), ("none", free)] {
        fixture.put("report", "");
        let mut reader = example(&fixture, "a.png");
        reader.env("PATH", &path).env("SLEUTH_SANDBOX", sandbox).env("TEST_KEY", "hunter2");
        let (code, printed) = outcome(&mut reader);
        let report = String::from_utf8(fixture.bytes("report")).unwrap();
        assert_eq!((code, &*report), (0, reached), "{sandbox}: {printed}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn tesseract_ffmpeg_and_sqlite_work_when_confined() {
    let fixture = Fixture::new();
    let text = "drawtext=text=Otter4821:fontsize=48:x=20:y=20";
    fixture.ffmpeg(&format!(
        "-f lavfi -i color=white:320x96:d=1,{text} -c:v mpeg4 a.mp4 -frames:v 1 a.png"
    ));
    let database = rusqlite::Connection::open(fixture.folder.path().join("a.db")).unwrap();
    database.execute_batch("create table t as select 'wren' as bird").unwrap();
    for sandbox in ["auto", "bubblewrap"] {
        for (name, expected) in [("a.png", "4821"), ("a.mp4", "a_mp4/frame"), ("a.db", "| wren |")]
        {
            let mut reader = example(&fixture, name);
            reader.env("PATH", std::env::var("PATH").unwrap()).env("SLEUTH_SANDBOX", sandbox);
            let (_, printed) = outcome(&mut reader);
            assert!(printed.contains(expected), "{sandbox}: {printed}");
        }
    }
}
