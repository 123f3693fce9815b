//! What a run is asked to do. A job holds no secret, and is stored with its run.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sleuth_agent::{Problem, RunKind, text};
use sleuth_platform::Folder;
use sleuth_web::HostPort;

use crate::address;
use crate::eval::EvalJob;
use crate::mask::{Mask, url_encoded};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Job {
    Ask(AskJob),
    Quiz(QuizJob),
    Eval(EvalJob),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AskJob {
    pub question: String,
    /// Private hosts that the local user named.
    pub allow: Vec<HostPort>,
    pub format: AnswerFormat,
    /// Above one, the question is solved up to this many times, and the answers vote.
    pub samples: u32,
    /// Its id in a question set. Such a question is kept from the mirrors of the answers.
    pub task_id: Option<String>,
    /// The name of a file that belongs to the question, and could not be fetched.
    pub missing_file: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnswerFormat {
    /// As the solver gives it.
    #[default]
    Free,
    /// A number, a few words or a list of those, as GAIA's scorers want.
    Gaia,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QuizJob {
    /// Exactly as received, since the grader wants it back that way.
    pub url: String,
    pub email: String,
    /// Private hosts that the local user named.
    pub allow: Vec<HostPort>,
}

impl AskJob {
    /// A question from the machine's own user, who may point at private hosts in it.
    pub fn local(question: &str) -> Self {
        let addresses = address::written_in(question, None);
        let allow = addresses.iter().filter_map(|(_, url)| HostPort::of(url)).collect();
        Self { question: question.to_owned(), allow, ..Self::default() }
    }
}

impl QuizJob {
    /// `local` says that the machine's own user gave the address, so it may be a private one.
    pub fn new(url: &str, email: Option<&str>, local: bool) -> Result<Self, Problem> {
        let parsed = address::web_address(url)?;
        let email = email.ok_or_else(|| {
            Problem::new("there is no email address to submit answers under")
                .hint("set EMAIL, in the environment or in .env")
        })?;
        let allow = HostPort::of(&parsed).filter(|_| local).into_iter().collect();
        Ok(Self { url: url.trim().to_owned(), email: email.to_owned(), allow })
    }
}

impl Job {
    pub fn kind(&self) -> RunKind {
        match self {
            Self::Ask(_) => RunKind::Ask,
            Self::Quiz(_) => RunKind::Quiz,
            Self::Eval(_) => RunKind::Eval,
        }
    }

    /// Whether this asks for the very chain that `running` is solving.
    pub(crate) fn joins(&self, running: &Self) -> bool {
        matches!((self, running), (Self::Quiz(a), Self::Quiz(b)) if (&a.url, &a.email) == (&b.url, &b.email))
    }

    /// Undoes the masking that a stored job went through, where its address held the secret.
    pub(crate) fn revealed(mut self, mask: &Mask) -> Self {
        if let Self::Quiz(job) = &mut self {
            job.url = mask.reveal(&job.url, url_encoded);
            job.email = mask.reveal(&job.email, str::to_owned);
        }
        self
    }

    /// The question or the address.
    pub fn input(&self) -> &str {
        match self {
            Self::Ask(job) => &job.question,
            Self::Quiz(job) => &job.url,
            Self::Eval(job) => job.set.as_str(),
        }
    }
}

/// A job with what comes along with it.
#[derive(Debug, Clone)]
pub struct Order {
    pub job: Job,
    pub files: Vec<Upload>,
    /// The run that this one is a part of.
    pub parent: Option<String>,
    /// A server took this run on, so the next server takes it up if that one stops.
    pub served: bool,
}

impl From<Job> for Order {
    fn from(job: Job) -> Self {
        Self { job, files: Vec::new(), parent: None, served: false }
    }
}

/// A file that comes with a question. It is copied, so the original is never touched.
#[derive(Debug, Clone)]
pub struct Upload {
    pub name: String,
    pub path: PathBuf,
}

impl From<PathBuf> for Upload {
    fn from(path: PathBuf) -> Self {
        Self { name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(), path }
    }
}

impl Upload {
    /// Whether there is a file at the path. It is not opened, since it may be a pipe.
    pub fn check(&self) -> Result<(), Problem> {
        match self.path.metadata() {
            Ok(found) if found.is_dir() => {
                Err(Problem::new(format!("{} is a folder", self.path.display()))
                    .hint("name the files in it, or a ZIP of it"))
            }
            Ok(_) => Ok(()),
            Err(error) => Err(self
                .unreadable(&error)
                .hint("check the path, which is relative to the current folder")),
        }
    }

    /// Returns the copy's name.
    pub(crate) fn copy_into(&self, folder: &Folder) -> Result<String, Problem> {
        // A pipe or a device may never end.
        const MAX_BYTES: u64 = 4_000_000_000;
        self.check()?;
        let source = File::open(&self.path).map_err(|error| self.unreadable(&error))?;
        let (name, mut copy) = folder.create_new(&self.name)?;
        match std::io::copy(&mut source.take(MAX_BYTES), &mut copy)
            .map_err(|error| self.unreadable(&error))?
        {
            MAX_BYTES => {
                Err(Problem::new(format!("{} is larger than {}", self.name, text::size(MAX_BYTES)))
                    .hint("give a part of it"))
            }
            _ => Ok(name),
        }
    }

    fn unreadable(&self, error: &std::io::Error) -> Problem {
        Problem::caused(format!("cannot read {}", self.path.display()), error)
    }
}
