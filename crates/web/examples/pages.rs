//! Times script-drawn pages and watches memory: `pages RUNS PAGES`, with all runs at once.

use std::error::Error;
use std::io::Write;
use std::time::Duration;

use axum::response::Html;
use sleuth_web::{Browser, Limits, Policy, WebSession};
use tokio::time::Instant;

type Outcome<T> = Result<T, Box<dyn Error>>;

const PAGE: &str = "<div id=task></div><script type=module>
    const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(location.href));
    task.innerHTML = atob('U3VtIHRoZSBzZWNvbmQgY29sdW1u') + `<a href=a.csv>${digest.byteLength}</a>`;
    </script>";

#[tokio::main]
async fn main() -> Outcome<()> {
    let argument = |index| std::env::args().nth(index).ok_or("usage: pages RUNS PAGES");
    let (runs, pages): (usize, usize) = (argument(1)?.parse()?, argument(2)?.parse()?);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let host = listener.local_addr()?.to_string();
    let site = axum::Router::new().fallback(Html(PAGE));
    tokio::spawn(async { axum::serve(listener, site).await });

    let (browser, start) = (Browser::new(None), Instant::now());
    let version = browser.warm().await?;
    writeln!(std::io::stdout(), "{version}: started in {:.2?}", start.elapsed())?;
    let start = Instant::now();
    let chains = (0..runs).map(|run| chain(&browser, &host, pages, run == 0));
    let mut times = futures::future::try_join_all(chains).await?.concat();
    times.sort();
    let share =
        |percent: usize| times.get(times.len() * percent / 100).copied().unwrap_or_default();
    let (total, count, median, slow) = (start.elapsed(), times.len(), share(50), share(95));
    writeln!(
        std::io::stdout(),
        "{count} pages in {total:.2?}: median {median:.1?}, p95 {slow:.1?}"
    )?;
    browser.close().await;
    Ok(())
}

async fn chain(
    browser: &Browser,
    host: &str,
    pages: usize,
    reports: bool,
) -> Outcome<Vec<Duration>> {
    let policy = Policy { allow: vec![host.parse()?], ..Policy::default() };
    let session = WebSession::open(policy, browser.clone(), Limits::default()).await?;
    let mut times = Vec::new();
    for number in 1..=pages {
        let (url, start) = (format!("http://{host}/{number}").parse()?, Instant::now());
        let page = session.render(&url, start + Duration::from_secs(180)).await?;
        times.push(start.elapsed());
        if !page.html.contains(r#"second column<a href="a.csv">32</a>"#) {
            return Err(format!("page {number} was read too early: {page:?}").into());
        }
        if reports && (number == 1 || number % pages.div_ceil(5) == 0) {
            let (took, group) = (start.elapsed(), browser.process_id().await.unwrap_or_default());
            let (own, (chromium, seconds)) =
                (megabytes(&std::process::id().to_string()), usage(group));
            writeln!(
                std::io::stdout(),
                "page {number}: {took:.1?}, Sleuth {own} MB, Chromium {chromium} MB, {seconds:.2} CPU s"
            )?;
        }
    }
    Ok(times)
}

/// The proportional set size, in which shared pages are counted once over all processes.
fn megabytes(process: &str) -> u64 {
    let rollup =
        std::fs::read_to_string(format!("/proc/{process}/smaps_rollup")).unwrap_or_default();
    let size = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next());
    size.and_then(|kilobytes| kilobytes.parse::<u64>().ok()).unwrap_or(0) / 1_000
}

/// The megabytes and processor seconds of the living processes in a group.
fn usage(group: u32) -> (u64, f64) {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let used = entries.filter_map(|entry| {
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        let fields: Vec<_> = stat.rsplit(')').next()?.split_whitespace().collect();
        let field = |index: usize| fields.get(index)?.parse::<u32>().ok();
        let seconds = f64::from(field(11)? + field(12)?) / 100.0;
        (field(2)? == group).then(|| (megabytes(&entry.file_name().to_string_lossy()), seconds))
    });
    used.fold((0, 0.0), |sum, one| (sum.0 + one.0, sum.1 + one.1))
}
