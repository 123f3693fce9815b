//! Packages added for one run.

use std::path::{Path, PathBuf};

use sleuth_agent::{Problem, text};
use sleuth_platform::{Folder, files};

const ADDED: &str = "requirements.txt";

/// A run's package folders. Sessions can read them and nothing more.
pub(crate) struct Packages {
    pub(crate) root: PathBuf,
}

impl Packages {
    pub(crate) fn at(folder: &Path) -> Result<Self, Problem> {
        Ok(Self { root: Folder::at(folder)?.path().to_owned() })
    }

    /// The requirements that were installed, in the order of asking.
    pub(crate) fn added(&self) -> Vec<String> {
        let list = std::fs::read_to_string(self.root.join(ADDED)).unwrap_or_default();
        list.lines().map(str::to_owned).collect()
    }

    /// A new requirement takes the place of an earlier one for the same package.
    pub(crate) fn record(&self, requirements: &[String]) -> Result<(), Problem> {
        let name = |requirement: &str| {
            let name = requirement.split(['[', '<', '>', '=', '!', '~']).next();
            name.unwrap_or_default().to_lowercase().replace('_', "-")
        };
        let mut added = self.added();
        for requirement in requirements {
            added.retain(|earlier| name(earlier) != name(requirement));
            added.push(requirement.clone());
        }
        files::replace(&self.root.join(ADDED), added.join("\n").as_bytes())
            .map_err(|error| Problem::caused("cannot list the added packages", &error))
    }

    /// Written by uv, which runs no package's code to do so.
    pub(crate) fn wheels(&self) -> PathBuf {
        self.root.join("wheels")
    }

    /// Written by confined build code, so nothing unconfined ever looks inside.
    pub(crate) fn built(&self) -> PathBuf {
        self.root.join("built")
    }
}

/// Admits `name`, `name[extra]` and `name>=1.0`, and nothing that uv could take for a flag, an
/// address or a file.
pub(crate) fn requirement(given: &str) -> Result<String, Problem> {
    let given = given.trim();
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let (named, versions) =
        given.split_at(given.find(['<', '>', '=', '!', '~']).unwrap_or(given.len()));
    let named = named.trim_end();
    let (name, extras) = named.split_at(named.find('[').unwrap_or(named.len()));
    let listed = extras.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let is_bound = |bound: &str| {
        let bound = bound.trim();
        let version = bound.trim_start_matches(['<', '>', '=', '!', '~']);
        let is_part = |part: &str| part.ends_with(|c: char| c.is_ascii_digit() || c == '*');
        let number = version.trim_start();
        version.len() < bound.len()
            && is_word(number.trim_end_matches(".*"))
            && number.split('.').all(is_part)
    };
    let valid = given.len() <= 100
        && is_word(name)
        && listed.map_or(extras.is_empty(), |list| list.split(',').map(str::trim).all(is_word))
        && (versions.is_empty() || versions.split(',').all(is_bound));
    if !valid {
        return Err(Problem::new(format!(
            "{:?} is not a package name",
            text::one_line(given, 100)
        ))
        .hint("give a name as on PyPI, such as `sympy` or `sympy>=1.12`"));
    }
    // An index treats a dot as a dash, and without dots no name looks like an archive.
    Ok(format!("{}{extras}{versions}", name.replace('.', "-")))
}
