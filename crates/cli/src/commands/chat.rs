use std::io::IsTerminal;
use std::path::PathBuf;

use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use sleuth_agent::Problem;
use sleuth_platform::files::blocking;
use sleuth_platform::{Folder, signals};
use sleuth_store::Upload;
use sleuth_workflows::ask::{AskJob, local_job};
use sleuth_workflows::{Job, RunRequest};

use super::ask::Continue;
use crate::answers::Printer;
use crate::context::Context;
use crate::inputs::Inputs;
use crate::output::Status;

const QUOTES: [char; 2] = ['\'', '"'];
const HELP: &str = "Ask a question. `/file PATH` adds a file or folder to the next one, Ctrl-C stops a turn, and Ctrl-D or `/quit` leaves.";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    earlier: Continue,
    /// Keep the code, and the files that it made, in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// Each question is a run that follows the one before.
pub(super) async fn run(mut args: Args, context: &Context) -> Result<Status, Problem> {
    let (engine, output) = (context.engine()?, &context.output);
    let databases = args.inputs.take_databases();
    let (mut files, mut follows) =
        (args.inputs.uploads(output)?, args.earlier.run_id(&engine.store).await?);
    // Holds the conversation's databases from one question to the next.
    let mut attached = AskJob { follows: follows.clone(), ..AskJob::default() };
    engine.attach(&mut attached, &databases).await?;
    let printer = Printer {
        engine,
        output,
        explain: true,
        out: args.out.as_deref().map(Folder::at).transpose()?,
    };
    let has_piped_data = files.iter().any(Upload::is_stdin);
    if has_piped_data && std::fs::File::open("/dev/tty").is_err() {
        return Err(Problem::new("with `-f -`, a chat needs a terminal for its questions")
            .hint("save the data in a file, or use `sleuth ask -f -`"));
    }
    let is_terminal = has_piped_data || std::io::stdin().is_terminal();
    let mut lines =
        Lines::open(is_terminal.then_some(engine.settings.home()?.join("chat-history.txt")))?;
    tokio::select! {
        prepared = context.prepare(engine) => prepared?,
        () = signals::interrupted()? => return Ok(Status::NotSolved),
    }
    if is_terminal {
        output.note(HELP);
    }
    let mut status = Status::Done;
    loop {
        let line;
        (line, lines) = tokio::select! {
            next = blocking(move || Ok((lines.next()?, lines))) => next?,
            // On a terminal the editor takes Ctrl-C itself.
            () = signals::interrupted()?, if !is_terminal => break,
        };
        let Some(line) = line else { break };
        lines.remember(&engine.masked(&line));
        match line.trim().split_once(' ').unwrap_or((line.trim(), "")) {
            ("", _) => {}
            ("/quit" | "/exit", _) => break,
            ("/help", _) | ("/file", "") => output.tell(HELP),
            ("/file", url) if sleuth_engine::is_database_url(url.trim().trim_matches(QUOTES)) => {
                let url = [url.trim().trim_matches(QUOTES).to_owned()];
                engine.attach(&mut attached, &url).await.unwrap_or_else(|it| output.problem(&it));
            }
            ("/file", path) => match file(path) {
                Ok(uploads) => files.extend(uploads),
                Err(problem) => output.problem(&problem),
            },
            _ => {
                let interrupted = signals::interrupted()?;
                let job = AskJob {
                    explain: true,
                    databases: attached.databases.clone(),
                    ..local_job(&engine.store, line.trim(), follows.clone()).await?
                };
                let request =
                    RunRequest { files: std::mem::take(&mut files), ..Job::Ask(job).into() };
                let turn = async {
                    let run = engine.runner.submit(request).await?;
                    follows = Some(run.id.clone());
                    let cancel_when_asked = async {
                        interrupted.await;
                        run.cancel();
                        std::future::pending().await
                    };
                    tokio::select! {
                        ended = printer.follow(&run) => ended,
                        never = cancel_when_asked => never,
                    }
                };
                if !turn
                    .await
                    .inspect_err(|problem| output.problem(problem))
                    .is_ok_and(|ended| ended == Status::Done)
                {
                    status = Status::NotSolved;
                }
            }
        }
    }
    if let Some(run) = follows {
        output.note(&format!("Go on with `sleuth chat --continue={run}`."));
    }
    Ok(if is_terminal { Status::Done } else { status })
}

/// A path as it is typed, or as a terminal quotes one that is dropped on it.
fn file(typed: &str) -> Result<Vec<Upload>, Problem> {
    let path = typed.trim().trim_matches(QUOTES).replace("\\ ", " ");
    let in_home =
        path.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    Upload::from_paths([in_home.unwrap_or_else(|| path.into())])
}

struct Lines {
    editor: DefaultEditor,
    /// `None` for a pipe, which gets no prompt either.
    history: Option<PathBuf>,
}

impl Lines {
    fn open(history: Option<PathBuf>) -> Result<Self, Problem> {
        // Standard input may be holding data, while the user types on the terminal.
        let is_piped = history.is_some() && !std::io::stdin().is_terminal();
        let behavior = if is_piped { Behavior::PreferTerm } else { Behavior::Stdio };
        let mut editor = DefaultEditor::with_config(Config::builder().behavior(behavior).build())
            .map_err(|error| Problem::caused("cannot use the terminal", &error))?;
        let _ = history.as_ref().map(|path| editor.load_history(path));
        Ok(Self { editor, history })
    }

    /// Blocks. `None` at the end of the input; Ctrl-C gives an empty line.
    fn next(&mut self) -> Result<Option<String>, Problem> {
        match self.editor.readline(if self.history.is_some() { "> " } else { "" }) {
            Ok(line) => Ok(Some(line.trim_start_matches('\u{feff}').to_owned())),
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Eof) => Ok(None),
            Err(error) => Err(Problem::caused("cannot read the question", &error)),
        }
    }

    fn remember(&mut self, line: &str) {
        if let Some(path) = &self.history {
            let _ =
                self.editor.add_history_entry(line).and_then(|_| self.editor.append_history(path));
        }
    }
}
