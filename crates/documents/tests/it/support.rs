//! What the tests share.

use std::io::Write;
use std::time::Duration;

use sleuth_agent::{Problem, Progress};
use sleuth_documents::{Document, Limits, Options, Reader, Table};
use sleuth_platform::Folder;
use sleuth_sandbox::{Config, Sandbox};
use tokio::time::Instant;

/// A task's folder and a reader.
pub(crate) struct Fixture {
    pub folder: Folder,
    pub reader: Reader,
    _directory: tempfile::TempDir,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        Self::with_limits(Limits::default())
    }

    pub(crate) fn with_limits(limits: Limits) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let folder = Folder::at(directory.path()).unwrap();
        Self { folder, reader: Reader::new(limits), _directory: directory }
    }

    pub(crate) fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.folder.create(name).unwrap().write_all(bytes.as_ref()).unwrap();
    }

    /// Writes the file, then reads it.
    pub(crate) async fn read_with(
        &self,
        name: &str,
        bytes: impl AsRef<[u8]>,
        options: &Options,
    ) -> Result<Document, Problem> {
        self.put(name, bytes);
        self.open(name, options).await
    }

    /// Reads a file that is already in the folder.
    pub(crate) async fn open(&self, name: &str, options: &Options) -> Result<Document, Problem> {
        self.reader.read(&self.folder, name, options, deadline()).await
    }

    pub(crate) async fn markdown(&self, name: &str) -> String {
        self.open(name, &Options::default()).await.unwrap().markdown
    }

    pub(crate) fn bytes(&self, name: &str) -> Vec<u8> {
        self.folder.read(name, u64::MAX).unwrap()
    }

    /// Runs Python in the folder as a model's code is run, and gives what it prints.
    pub(crate) async fn python(&self, code: &str) -> String {
        let default = || std::env::home_dir().unwrap().join(".cache/sleuth");
        let cache = std::env::var_os("SLEUTH_CACHE").map_or_else(default, Into::into);
        let limits = sleuth_sandbox::Limits { output_bytes: 1 << 20, ..Default::default() };
        let backend = "auto".parse().unwrap();
        let sandbox = Sandbox::new(Config { cache, backend, limits, python: None });
        sandbox.prepare(&Progress::default()).await.unwrap();
        let packages = tempfile::tempdir().unwrap();
        let workspace = sandbox.workspace(packages.path().join("packages"), None);
        let code = format!("import pandas as pd\n{code}");
        let run = workspace.session(self.folder.clone()).run(&code, deadline()).await.unwrap();
        assert!(!run.failed, "{}", run.output);
        run.output
    }

    /// What each table's call loads, as CSV. Its size, names and types must be as stated.
    pub(crate) async fn loaded(&self, tables: &[Table]) -> Vec<String> {
        self.put("tables.json", serde_json::to_vec(tables).unwrap());
        self.python(include_str!("load_tables.py")).await;
        serde_json::from_slice(&self.bytes("loaded.json")).unwrap()
    }

    /// Runs ffmpeg in the folder, and gives its standard output.
    pub(crate) fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        let mut ffmpeg = std::process::Command::new("ffmpeg");
        ffmpeg.args(["-v", "error"]).args(arguments.split(' ')).current_dir(self.folder.path());
        let output = ffmpeg.output().expect("ffmpeg is installed");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }
}

pub(crate) fn deadline() -> Instant {
    Instant::now() + Duration::from_secs(300)
}

pub(crate) fn previewing() -> Options {
    Options { preview: true, ..Options::default() }
}

pub(crate) async fn read(name: &str, bytes: impl AsRef<[u8]>) -> Document {
    Fixture::new().read_with(name, bytes, &Options::default()).await.unwrap()
}

pub(crate) async fn preview(name: &str, bytes: impl AsRef<[u8]>) -> Document {
    Fixture::new().read_with(name, bytes, &previewing()).await.unwrap()
}

/// The message with which the file is refused.
pub(crate) async fn refusal(name: &str, bytes: impl AsRef<[u8]>) -> String {
    Fixture::new().read_with(name, bytes, &Options::default()).await.unwrap_err().message
}

/// A ZIP file. Its members are stored plainly, so that damage reaches the parser behind it.
pub(crate) fn zip(members: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in members {
        zip.start_file(*name, stored).unwrap();
        zip.write_all(bytes.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A file of the public documents in `TEST_DATA`.
pub(crate) fn public(name: &str) -> Vec<u8> {
    let data = std::env::var("TEST_DATA").expect("TEST_DATA names the data folder");
    std::fs::read(std::path::Path::new(&data).join("documents").join(name)).unwrap()
}

/// `bytes` cut short, or with a few of them changed, dropped or repeated.
pub(crate) fn damaged(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let span = start..(start + random.usize(1..9)).min(bytes.len());
        match random.u8(..6) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(span)),
            2 => drop(bytes.splice(start..start, bytes[span].to_vec())),
            3 => bytes[span].fill(*random.choice(b"\xff\x009").unwrap()),
            _ => random.fill(&mut bytes[span]),
        }
    }
    bytes
}

/// Reads damaged copies of a file. Each must give a document or a refusal: no panic, no hang.
pub(crate) async fn survives_damage(name: &str, bytes: &[u8], copies: u64) {
    for seed in 0..copies {
        let bytes = damaged(bytes, &mut fastrand::Rng::with_seed(seed));
        let options = Options { preview: seed % 2 == 0, ..Options::default() };
        if let Err(Problem { message, .. }) = Fixture::new().read_with(name, bytes, &options).await
        {
            let is_fault = message.contains("the reader failed") || message.contains("too long");
            assert!(!is_fault, "seed {seed}: {message}");
        }
    }
}

/// A file of `tests/cases`.
pub(crate) fn case(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/cases/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A file, what its calls load as CSV with `--` between tables, and a part of its preview.
pub(crate) type TableCase<'a> = (Vec<u8>, &'a str, &'a str);

/// Previews each file, and runs its calls in the sandbox. An empty part means no doubt at all.
pub(crate) async fn assert_tables(extension: &str, cases: &[TableCase<'_>]) {
    let (fixture, mut documents) = (Fixture::new(), Vec::new());
    for (index, (bytes, ..)) in cases.iter().enumerate() {
        let name = format!("{index}.{extension}");
        documents.push(fixture.read_with(&name, bytes, &previewing()).await.unwrap());
    }
    let tables: Vec<_> = documents.iter().flat_map(|document| document.tables.clone()).collect();
    let mut loaded = fixture.loaded(&tables).await.into_iter();
    for (Document { markdown, tables, .. }, (_, expected, part)) in documents.iter().zip(cases) {
        let frames: Vec<_> = loaded.by_ref().take(tables.len()).collect();
        assert_eq!(frames.join("--\n"), *expected, "{markdown}");
        assert!(markdown.contains(part), "no {part:?} in\n{markdown}");
        let has_doubt = ["AMBIGUOUS", "loaded with the rest", "calculated"]
            .iter()
            .any(|w| markdown.contains(w));
        assert!(!part.is_empty() || !has_doubt, "{markdown}");
    }
}
