//! Measures what sessions cost: `cargo run -p sleuth-sandbox --example sessions -- BACKEND CACHE`.

#![expect(clippy::print_stdout, reason = "the figures are this program's output")]

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_platform::Folder;
use sleuth_sandbox::{Config, Limits, PythonSession, Sandbox, Workspace};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

const CODE: &str = "answer(pd.read_csv('data.csv').n.sum())";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (backend, cache) =
        arguments.next().zip(arguments.next()).ok_or("give BACKEND and CACHE")?;
    let (backend, cache) = (backend.parse()?, cache.into());
    let sandbox = Sandbox::new(Config { cache, backend, limits: Limits::default(), python: None });
    let home = tempfile::tempdir()?;
    let workspace = sandbox.workspace(home.path().join("packages"), None);
    let start = Instant::now();
    sandbox.warm().await?;
    println!("ready in {:.1?}", start.elapsed());

    let us = std::process::id();
    let spent = total(us, processor_ms);
    let mut times = Vec::new();
    for count in 1..=1000 {
        let start = Instant::now();
        task(workspace.clone(), home.path().join(count.to_string())).await?;
        times.push(start.elapsed());
        if count == 100 || count == 1000 {
            sleep(Duration::from_secs(1)).await;
            println!("after {count} tasks: {} MB", total(us, memory_kb) / 1024);
        }
    }
    println!("processor time for a task: {} ms", (total(us, processor_ms) - spent) / 1000);
    times.sort();
    println!("a task's first call: median {:.0?}", times.get(500).ok_or("no times")?);

    let start = Instant::now();
    let tasks = (0..50).map(|n| task(workspace.clone(), home.path().join(format!("all-{n}"))));
    let live: Result<Vec<_>, _> =
        tasks.collect::<JoinSet<_>>().join_all().await.into_iter().collect();
    let (live, time) = (live?, start.elapsed());
    println!("{} at once: {time:.1?}, {} MB", live.len(), total(us, memory_kb) / 1024);
    Ok(())
}

/// Starts a session that sums 1,000 rows.
async fn task(workspace: Workspace, path: PathBuf) -> Result<PythonSession, Problem> {
    let folder = Folder::at(&path)?;
    folder.save("data.csv", format!("n\n{}", "2\n".repeat(1000)).as_bytes())?;
    let session = workspace.session(folder);
    let execution = session.run(CODE, Instant::now() + Duration::from_secs(120)).await?;
    match execution.solution {
        Some(solution) if solution.answer.plain() == "2000" => Ok(session),
        _ => Err(Problem::new(execution.output)),
    }
}

fn read(path: String) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

/// The sum of `measure` over a process and all that descend from it.
fn total(pid: u32, measure: fn(u32) -> u64) -> u64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.map(|t| read(format!("{}/children", t.path().display()))).collect();
    let children = children.split_whitespace().flat_map(str::parse);
    measure(pid) + children.map(|child| total(child, measure)).sum::<u64>()
}

/// The proportional set size.
fn memory_kb(pid: u32) -> u64 {
    let rollup = read(format!("/proc/{pid}/smaps_rollup"));
    let size = rollup.split_whitespace().skip_while(|word| *word != "Pss:").nth(1);
    size.and_then(|kb| kb.parse().ok()).unwrap_or(0)
}

/// User and system time, with that of children that have ended.
fn processor_ms(pid: u32) -> u64 {
    let stat = read(format!("/proc/{pid}/stat"));
    stat.split(' ').skip(13).take(4).flat_map(str::parse::<u64>).sum::<u64>() * 10
}
