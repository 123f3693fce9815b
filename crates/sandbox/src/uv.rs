//! Finding or fetching uv, and running it with the user's index, proxy and certificates.

use std::path::{Path, PathBuf};
use std::process::Output;

use sleuth_agent::{Problem, Progress, text};
use sleuth_platform::{Folder, child};
use tokio::process::Command;

pub(crate) const NETWORK_HINT: &str =
    "check the network; UV_DEFAULT_INDEX, HTTPS_PROXY and SSL_CERT_FILE are honoured";

const VERSION: &str = "0.13.15";
/// The system, the processor, and the tag and SHA-256 of their wheel.
const WHEELS: &[(&str, &str, &str, &str)] = &[
    (
        "linux",
        "x86_64",
        "musllinux_1_1_x86_64",
        "cbcd4a8fac06e9877de0351aca0dc0a5960cbf4fb56a4033cdc294ffa5e63a18",
    ),
    (
        "linux",
        "aarch64",
        "musllinux_1_1_aarch64",
        "90cdd39dec3db716a6cfcc3b90747c380c47ec5b5996f3c68df472f58ec34e77",
    ),
    (
        "macos",
        "x86_64",
        "macosx_10_12_x86_64",
        "c3ca48aa0e7c8a9af3af6317f4e9c7be139df337a0bb3c6259512cc650f18680",
    ),
    (
        "macos",
        "aarch64",
        "macosx_11_0_arm64",
        "ad07db18d9b73584fdd080232756121175c8444f09a1c2198c5652f5ff28a796",
    ),
];

const INDEX_VARIABLES: &[&str] = &["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"];
const CERTIFICATE_VARIABLES: &[&str] = &["SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE"];
const PASSED_ON: &[&str] = &[
    "PATH",
    "HOME",
    "XDG_CONFIG_HOME",
    "TMPDIR",
    "PYENV_ROOT",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_DIR",
    "UV_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_HTTP_TIMEOUT",
    "UV_PYTHON_INSTALL_MIRROR",
];

pub(crate) struct Uv {
    pub(crate) program: PathBuf,
    home: PathBuf,
}

impl Uv {
    /// The user's own uv, or else one kept in `home`.
    pub(crate) async fn get(home: &Folder, progress: &Progress) -> Result<Self, Problem> {
        let kept = home.path().join(format!("uv-{VERSION}"));
        let program = child::find(&["uv"]).unwrap_or(kept);
        if !program.is_file() {
            progress.note(&format!("Downloading uv {VERSION}"));
            download(home.path(), &program).await.map_err(|problem| {
                problem.hint(format!("install uv, or Python with pip; or {NETWORK_HINT}"))
            })?;
        }
        Ok(Self { program, home: home.path().to_owned() })
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = command_with_network_settings(&self.program);
        command.envs(index().map(|index| ("UV_DEFAULT_INDEX", index)));
        command.envs(first_set(CERTIFICATE_VARIABLES).map(|file| ("SSL_CERT_FILE", file)));
        command.env("UV_CACHE_DIR", self.home.join("downloads"));
        command.env("UV_PYTHON_INSTALL_DIR", self.home.join("interpreters"));
        // Old and new names for trusting the system's certificates.
        command.envs([("UV_NATIVE_TLS", "1"), ("UV_SYSTEM_CERTS", "1"), ("NO_COLOR", "1")]);
        // From the root, uv finds no project whose settings it would take up.
        command.current_dir("/").args(arguments);
        command
    }
}

/// Runs a trusted program to its end. A failure reads `what`, then the end of its complaint.
pub(crate) async fn run(command: &mut Command, what: &str) -> Result<Output, Problem> {
    let output = command.output().await.map_err(|error| Problem::caused(what, &error))?;
    if output.status.success() {
        return Ok(output);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = complaint.lines().filter(|line| !line.starts_with("warning:")).collect();
    Err(Problem::new(format!(
        "{what}: {}",
        text::one_line(text::tail(&lines.join("\n"), 900), 900)
    )))
}

/// The package index that the user named, if any.
pub(crate) fn index() -> Option<String> {
    first_set(INDEX_VARIABLES)
}

fn first_set(names: &[&str]) -> Option<String> {
    names.iter().filter_map(|name| std::env::var(name).ok()).find(|value| !value.is_empty())
}

/// Has pip fetch uv's wheel and check its hash, since pip knows the user's index.
async fn download(home: &Path, program: &Path) -> Result<(), Problem> {
    use std::env::consts::{ARCH, OS};
    let (.., tag, checksum) = (WHEELS.iter().find(|(os, arch, ..)| (*os, *arch) == (OS, ARCH)))
        .ok_or_else(|| Problem::new(format!("no wheel of uv is known for {OS} on {ARCH}")))?;
    let python = child::find(&["python3", "python"])
        .ok_or_else(|| Problem::new("neither uv nor Python is on the PATH"))?;
    let failed = |error| Problem::caused(format!("cannot write in {}", home.display()), &error);
    let scratch = tempfile::tempdir_in(home).map_err(failed)?;
    let requirement = format!("uv=={VERSION} --hash=sha256:{checksum}");
    tokio::fs::write(scratch.path().join("uv.txt"), requirement).await.map_err(failed)?;

    let mut pip = command_with_network_settings(&python);
    pip.envs(index().map(|index| ("PIP_INDEX_URL", index)));
    pip.envs(first_set(CERTIFICATE_VARIABLES).map(|file| ("PIP_CERT", file)));
    pip.args(["-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check"]);
    pip.args(["--no-deps", "--only-binary", ":all:", "--platform", tag, "--require-hashes"]);
    pip.args(["--target", "unpacked", "--requirement", "uv.txt"]).current_dir(scratch.path());
    run(&mut pip, "pip cannot fetch uv").await?;
    tokio::fs::rename(scratch.path().join("unpacked/bin/uv"), program).await.map_err(failed)
}

fn command_with_network_settings(program: &Path) -> Command {
    let mut command = child::command(program);
    let is_passed_on =
        |name: &std::ffi::OsStr| PASSED_ON.iter().any(|known| name.eq_ignore_ascii_case(known));
    command.envs(std::env::vars_os().filter(|(name, _)| is_passed_on(name)));
    command
}
