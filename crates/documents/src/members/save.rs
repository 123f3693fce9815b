//! Writing a file's members into a folder of their own, within the limits.

use std::collections::HashSet;
use std::io::{self, Read};
use std::sync::atomic::Ordering::Relaxed;

use sleuth_agent::{Problem, text};

use crate::input::InputFile;
use crate::limits;
use crate::package::{too_large, too_many};

const MAX_STEP_BYTES: usize = 200;

pub(crate) struct Member {
    /// Its name in the task's folder.
    pub name: String,
    /// Its size, or why it was not unpacked.
    pub size: Result<u64, String>,
}

pub(crate) struct Members<'a> {
    pub input: &'a InputFile<'a>,
    pub list: Vec<Member>,
    taken: HashSet<String>,
}

impl<'a> Members<'a> {
    pub(crate) fn of(input: &'a InputFile<'a>) -> Self {
        Self { input, list: Vec::new(), taken: HashSet::new() }
    }

    /// Fails only past a limit. Any other fault is the member's own.
    pub(crate) fn add(
        &mut self,
        path: &str,
        content: Result<impl Read, String>,
    ) -> Result<(), Problem> {
        let (input, context) = (self.input, self.input.context);
        let most = context.limits.nesting;
        if input.depth >= most {
            let message = format!("{} is past the limit of {most} nested archives", input.name);
            return Err(Problem::new(message).hint(limits::raise("nesting")));
        }
        let left =
            context.members_left.load(Relaxed).checked_sub(1).ok_or_else(|| too_many(input))?;
        context.members_left.store(left, Relaxed);
        if path.starts_with("__MACOSX/") || path.ends_with(".DS_Store") {
            return Ok(());
        }
        let name = input.part_name(&self.unused(&safe_path(path)));
        let room = context.bytes_left.load(Relaxed);
        let mut is_too_large = false;
        let size = content.and_then(|content| {
            let mut file = context.folder.create(&name).map_err(|problem| problem.message)?;
            let mut content = content.take(room.saturating_add(1));
            let copied = io::copy(&mut content, &mut file);
            is_too_large = content.limit() == 0;
            context.bytes_left.store(content.limit().saturating_sub(1), Relaxed);
            if is_too_large || copied.is_err() {
                // Half a file would pass for a whole one.
                file.set_len(0).map_err(|error| error.to_string())?;
            }
            copied.map_err(|error| format!("it is damaged: {error}"))
        });
        self.list.push(Member { name, size });
        if is_too_large { Err(too_large(input)) } else { Ok(()) }
    }

    fn unused(&mut self, path: &str) -> String {
        let folder_end = path.rfind('/').map_or(0, |slash| slash + 1);
        let (folder, file) = path.split_at(folder_end);
        let copies = (2..).map(|copy| format!("{folder}{copy}-{file}"));
        let mut names = std::iter::once(path.to_owned()).chain(copies);
        names.find(|name| self.taken.insert(name.clone())).unwrap_or_default()
    }
}

/// `path` without the steps that could lead out of a folder.
fn safe_path(path: &str) -> String {
    let visible = path.replace(char::is_control, "");
    let steps = visible.split(['/', '\\']).map(|step| text::tail(step, MAX_STEP_BYTES));
    let steps: Vec<_> = steps.filter(|step| !matches!(*step, "" | "." | "..")).collect();
    if steps.is_empty() { "file".to_owned() } else { steps.join("/") }
}
