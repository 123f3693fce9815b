//! Starting and ending Chromium.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use sleuth_agent::{Problem, text};
use sleuth_platform::child;
use sleuth_platform::temp::{self, TempFolder};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr};
use tokio::time::{Instant, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::cdp::{Cdp, Fields, ROOT};

const NAMES: [&str; 6] = [
    "chromium",
    "google-chrome",
    "google-chrome-stable",
    "chromium-browser",
    "chrome",
    "microsoft-edge",
];
const REMEDY: &str =
    "install Chromium (on Debian: sudo apt install chromium), or set SLEUTH_BROWSER__PATH";
const START_TIME: Duration = Duration::from_secs(60);
const HEALTH_CHECK_TIME: Duration = Duration::from_secs(20);
const MAX_STDERR_BYTES: u64 = 16_384;
/// A PDF becomes a download, since its viewer holds nothing that can be read.
const PREFERENCES: &str = r#"{
    "plugins": {"always_open_pdf_externally": true},
    "credentials_enable_service": false,
    "net": {"network_prediction_options": 2},
    "profile": {"default_content_setting_values": {"automatic_downloads": 1}},
    "webrtc": {"ip_handling_policy": "disable_non_proxied_udp"}
}"#;
const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--window-size=1280,1000",
    "--hide-scrollbars",
    "--mute-audio",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--password-store=basic",
    "--use-mock-keychain",
    "--deny-permission-prompts",
    // Only a run's context has a way out: any other gets a proxy that cannot be resolved.
    "--proxy-server=http://closed.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    // No traffic of the browser's own.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-auto-reload",
    "--disable-breakpad",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-component-extensions-with-background-pages",
    "--disable-client-side-phishing-detection",
    "--disable-field-trial-config",
    // Every tab runs at full speed, and holds all its frames in one process.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--disable-hang-monitor",
    "--disable-prompt-on-repost",
    "--disable-site-isolation-trials",
    "--disable-blink-features=AutomationControlled",
    // Other encodings are still detected; see also utf8.rs.
    "--blink-settings=lazyLoadEnabled=false,defaultTextEncodingName=UTF-8",
];
const FEATURES_OFF: &[&str] = &[
    "AutofillServerCommunication",
    "BackForwardCache",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "IsolateSandboxedIframes",
    "MediaRouter",
    "OptimizationHints",
    "PaintHolding",
    "Prerender2",
    "ProactivelySwapBrowsingInstance",
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    "Translate",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
];

/// Dropping it ends the browser.
pub(super) struct Process {
    pub(super) cdp: Arc<Cdp>,
    pub(super) description: String,
    pub(super) id: Option<u32>,
    pub(super) started: Instant,
    gone: CancellationToken,
    _running: DropGuard,
}

impl Process {
    pub(super) async fn start(path: Option<&Path>) -> Result<Self, Problem> {
        let program = locate(path)?;
        tokio::task::spawn_blocking(temp::remove_abandoned);
        let why = if child::runs_as_root() {
            "it cannot run as root"
        } else {
            match Self::launch(&program, &[]).await {
                Err(problem) if blames_sandbox(&problem) => "this system does not let it start",
                outcome => return outcome,
            }
        };
        let mut process = Self::launch(&program, &["--no-sandbox"]).await?;
        process.description += &format!(", without its own sandbox ({why})");
        tracing::info!("started {}", process.description);
        Ok(process)
    }

    async fn launch(program: &Path, extra: &[&str]) -> Result<Self, Problem> {
        let failed = |why: &str| {
            Problem::new(format!("cannot start the browser {}: {why}", program.display()))
                .hint(REMEDY)
        };
        let mut tree = Tree::spawn(program, extra).map_err(|error| failed(&error.to_string()))?;
        let main = &mut tree.main;
        let (Some(input), Some(output), Some(errors)) =
            (main.stdin.take(), main.stdout.take(), main.stderr.take())
        else {
            return Err(failed("its pipes are missing"));
        };
        let (id, cdp, gone) = (main.id(), Cdp::over(input, output), CancellationToken::new());
        let _running = cdp.closed.clone().drop_guard();
        let error_line = tokio::spawn(error_line(errors));
        tokio::spawn(tree.end_when(cdp.closed.clone(), gone.clone().drop_guard()));

        let version = timeout(START_TIME, cdp.call(ROOT, "Browser.getVersion", json!({}))).await;
        let Ok(version) = version.map_err(|_| failed("it does not answer"))? else {
            let said = timeout(Duration::from_secs(2), error_line).await;
            let said = said.ok().and_then(Result::ok).flatten();
            return Err(failed(said.as_deref().unwrap_or("it exited at once")));
        };
        // Each new tab, pop-ups included, waits until it has been set up.
        let attach = json!({
            "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true,
            "filter": [{"type": "page"}],
        });
        cdp.tell(ROOT, "Target.setAutoAttach", attach);
        let description = version.text("/product").to_owned();
        Ok(Self { cdp, description, id, started: Instant::now(), gone, _running })
    }

    pub(super) async fn end(&self) {
        self.cdp.closed.cancel();
        let _ = timeout(Duration::from_secs(10), self.gone.cancelled()).await;
    }

    /// Ends a browser that has stopped answering, so that the next page gets a new one.
    pub(super) fn check_health(&self) {
        let cdp = self.cdp.clone();
        tokio::spawn(async move {
            if timeout(HEALTH_CHECK_TIME, cdp.call(ROOT, "Browser.getVersion", json!({})))
                .await
                .is_err()
            {
                cdp.closed.cancel();
            }
        });
    }
}

/// The browser's processes and the folder they write to.
struct Tree {
    main: Child,
    _profile: TempFolder,
}

impl Tree {
    fn spawn(program: &Path, extra: &[&str]) -> std::io::Result<Self> {
        let profile = TempFolder::new()?;
        let home = profile.path();
        std::fs::create_dir_all(home.join("profile/Default"))?;
        std::fs::write(home.join("profile/Default/Preferences"), PREFERENCES)?;
        // Chromium reads commands from descriptor 3, replies on 4, and exits when they close.
        let main = child::command_with_extra_pipes(program)
            .args(FLAGS)
            .args(extra)
            .arg(format!("--disable-features={}", FEATURES_OFF.join(",")))
            .arg(format!("--user-agent={}", crate::USER_AGENT))
            .arg(format!("--user-data-dir={}", home.join("profile").display()))
            .envs([("HOME", home), ("TMPDIR", home)])
            .current_dir(home)
            .stderr(Stdio::piped())
            .spawn()?;
        Ok(Self { main, _profile: profile })
    }

    async fn end_when(mut self, closed: CancellationToken, _gone: DropGuard) {
        closed.cancelled().await;
        self.kill();
        let _ = self.main.wait().await;
        let _ = tokio::task::spawn_blocking(|| drop(self)).await;
    }

    /// The id is known only until the process is reaped, so it cannot be another's by now.
    fn kill(&self) {
        if let Some(leader) = self.main.id() {
            child::kill_group(leader);
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(super) fn locate(path: Option<&Path>) -> Result<PathBuf, Problem> {
    let found = match path {
        Some(path) if path.is_file() => std::path::absolute(path).ok(),
        Some(name) => name.to_str().and_then(|name| child::find(&[name])),
        None => child::find(&NAMES),
    };
    found.ok_or_else(|| {
        let place = path.map_or("on the PATH".to_owned(), |path| format!("at {}", path.display()));
        Problem::new(format!("there is no browser {place}")).hint(REMEDY)
    })
}

fn blames_sandbox(problem: &Problem) -> bool {
    let said = problem.message.split_once(": ").map(|(_, said)| said.to_lowercase());
    said.is_some_and(|said| said.contains("sandbox") || said.contains("namespace"))
}

/// Drains standard error, and gives the lines that best explain an early exit.
async fn error_line(mut errors: ChildStderr) -> Option<String> {
    let mut start = Vec::new();
    (&mut errors).take(MAX_STDERR_BYTES).read_to_end(&mut start).await.ok()?;
    tokio::io::copy(&mut errors, &mut tokio::io::sink()).await.ok()?;
    let start = String::from_utf8_lossy(&start);
    let telling = |line: &&str| ["FATAL", "sandbox", "namespace"].iter().any(|w| line.contains(w));
    let line = start.lines().find(telling).or_else(|| start.trim().lines().next_back())?;
    Some(text::one_line(line, 300))
}
