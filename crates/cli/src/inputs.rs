//! What `-f` names: files, folders and standard input.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use sleuth_agent::Problem;
use sleuth_platform::stdin;
use sleuth_store::Upload;

use crate::output::Output;

const ID: &str = "files";

/// The values of each `-f`, which clap's derived code cannot keep apart.
pub(crate) struct Inputs(Vec<Vec<PathBuf>>);

impl Inputs {
    /// Takes out the URLs of databases.
    pub(crate) fn take_databases(&mut self) -> Vec<String> {
        let is_url = |path: &mut PathBuf| path.to_str().is_some_and(sleuth_engine::is_database_url);
        let urls = self.0.iter_mut().flat_map(|values| values.extract_if(.., is_url));
        urls.map(|url| url.display().to_string()).collect()
    }

    /// A command's own argument, such as the question. In `-f a.csv QUESTION`, `-f` has taken it.
    pub(crate) fn argument(
        &mut self,
        given: Option<String>,
        what: &str,
    ) -> Result<String, Problem> {
        let taken = || {
            let ends = self.0.iter_mut().filter(|values| values.len() > 1);
            let values =
                ends.max_by_key(|values| values.last().map(|last| looks_like_text(last)))?;
            values.pop()?.into_os_string().into_string().ok()
        };
        given.or_else(taken).ok_or_else(|| {
            Problem::new(format!("{what} is missing")).hint("`--help` shows where it goes")
        })
    }

    /// Finds mistakes before anything is downloaded or spent.
    pub(crate) fn uploads(self, output: &Output) -> Result<Vec<Upload>, Problem> {
        let paths = self.0.into_iter().flatten();
        let uploads = Upload::from_paths(
            paths.map(|it| if it.as_os_str() == "-" { stdin::PATH.into() } else { it }),
        )?;
        if uploads.iter().any(Upload::is_stdin) && std::io::stdin().is_terminal() {
            output.tell("Type or paste the data, and end it with Ctrl-D.");
        }
        Ok(uploads)
    }
}

/// Greater for a value that is less like a path.
fn looks_like_text(value: &Path) -> (bool, bool) {
    (value.as_os_str() != "-" && !value.exists(), value.to_string_lossy().contains(' '))
}

/// Awaits `work`, and warns once of piped data that no `-f -` has read, however late it arrives.
pub(crate) async fn warning_of_unread_data<T>(output: &Output, work: impl Future<Output = T>) -> T {
    let warn =
        || output.tell("warning: the data on standard input is not read; add `-f -` to use it");
    let is_early = stdin::has_unread_data();
    if is_early {
        warn();
    }
    let result = work.await;
    if !is_early && stdin::has_unread_data() {
        warn();
    }
    result
}

impl clap::Args for Inputs {
    fn augment_args(command: Command) -> Command {
        let argument = Arg::new(ID).long("file").short('f').value_name("PATH");
        command.arg(
            (argument.num_args(1..).action(ArgAction::Append).value_parser(value_parser!(PathBuf)))
                .help("Files or folders that the question is about; `-` is standard input"),
        )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Inputs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = matches.get_occurrences::<PathBuf>(ID).into_iter().flatten();
        Ok(Self(given.map(|values| values.cloned().collect()).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|inputs| *self = inputs)
    }
}
