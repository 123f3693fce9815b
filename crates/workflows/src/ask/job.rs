use serde::{Deserialize, Serialize};
use sleuth_session::urls;
use sleuth_store::StoredInputs;
use sleuth_web::HostPort;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AskJob {
    pub question: String,
    /// Private hosts that the local user named.
    pub allow: Vec<HostPort>,
    pub format: AnswerFormat,
    /// Above one, the question is solved up to this many times, and a judge chooses where they differ.
    pub samples: u32,
    /// Its id in a question set. Such a question is kept from the mirrors of the answers.
    pub task_id: Option<String>,
    /// The name of a file that belongs to the question, and could not be fetched.
    pub missing_file: Option<String>,
    /// The names of the files that came with this question, in the order given. The runner fills
    /// them in; the first release did not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The folders that were given whole. Each replaces any earlier one of its name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<String>,
    /// Counts what those folders held besides `files`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<String>,
    /// The model is asked for its method, assumptions and sources.
    pub explain: bool,
    /// A fresh conversation checks the answer before it stands.
    pub verify: bool,
    /// The run whose conversation this question continues.
    pub follows: Option<String>,
    /// The run whose code is run again, in place of asking a model.
    pub replays: Option<String>,
    /// All those of the conversation so far.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub databases: Vec<AttachedDatabase>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttachedDatabase {
    /// What `sql()` takes.
    pub name: String,
    /// Without its password.
    pub url: String,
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

impl AskJob {
    /// A repeated run is given its files one by one, and keeps what it knows of their folders.
    pub fn set_inputs(&mut self, StoredInputs { files, folders, left_out }: StoredInputs) {
        self.files = files;
        self.folders.extend(folders);
        self.left_out = left_out.or(self.left_out.take());
    }

    /// A question from the machine's own user, who may point at private hosts in it.
    pub fn local(question: &str) -> Self {
        let addresses = urls::urls_in(question, None);
        let allow = addresses.iter().filter_map(|(_, url)| HostPort::of(url)).collect();
        Self { question: question.to_owned(), allow, ..Self::default() }
    }
}
