//! Reads one file in a real worker process: `read FILE [--preview] [--ocr] [--whole-page]`.
//!
//! The variable `LIMITS` may hold limits as JSON, and `SLEUTH_SANDBOX` a back end.
//! Archives are unpacked beside the file.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use sleuth_documents::{Options, Reader, run_worker_if_asked};
use sleuth_platform::Folder;

fn main() -> std::io::Result<ExitCode> {
    run_worker_if_asked();
    match tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(read()) {
        Ok(markdown) => writeln!(std::io::stdout(), "{markdown}").map(|()| ExitCode::SUCCESS),
        Err(error) => writeln!(std::io::stderr(), "{error}").map(|()| ExitCode::from(2)),
    }
}

async fn read() -> Result<String, Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let file = std::path::absolute(arguments.first().ok_or("name a file")?)?;
    let has = |flag| arguments.iter().any(|argument| argument == flag);
    let options = Options {
        preview: has("--preview"),
        ocr: has("--ocr"),
        whole_page: has("--whole-page"),
        ..Options::default()
    };
    let limits = serde_json::from_str(&std::env::var("LIMITS").unwrap_or("{}".into()))?;
    let folder = Folder::at(file.parent().unwrap_or(Path::new("/")))?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let deadline = tokio::time::Instant::now() + Duration::from_secs(600);
    let sandbox = std::env::var("SLEUTH_SANDBOX").unwrap_or("auto".into()).parse()?;
    Ok(Reader::new(limits)
        .with_sandbox(sandbox)
        .read(&folder, &name, &options, deadline)
        .await?
        .markdown)
}
