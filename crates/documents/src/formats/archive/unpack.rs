//! Writing an archive's members into a folder of its own, within the limits.

use std::collections::HashSet;
use std::io::{self, BufReader, Read};

use flate2::read::MultiGzDecoder;
use sleuth_agent::{Problem, text};

use crate::input::InputFile;
use crate::package::{Package, too_large, too_many};

const MAX_STEP_BYTES: usize = 200;

pub(super) struct Member {
    /// Its name in the task's folder.
    pub name: String,
    /// Its size, or why it was not unpacked.
    pub size: Result<u64, String>,
}

struct Unpacker<'a> {
    input: &'a InputFile<'a>,
    members: Vec<Member>,
    taken: HashSet<String>,
}

pub(super) fn unpack(input: &InputFile) -> Result<Vec<Member>, Problem> {
    let mut unpacker = Unpacker { input, members: Vec::new(), taken: HashSet::new() };
    match input.detected_type() {
        Some("application/gzip") => unpacker.gzip()?,
        Some("application/x-tar") => unpacker.tar(BufReader::new(input.open()?))?,
        _ => unpacker.zip()?,
    }
    Ok(unpacker.members)
}

impl Unpacker<'_> {
    fn zip(&mut self) -> Result<(), Problem> {
        let input = self.input;
        let mut zip = Package::open(input)?.zip;
        let mut locked = 0;
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index).map_err(|e| input.corrupt("ZIP file", e))?;
            let path = crate::decode_text(entry.name_raw());
            let (is_folder, is_link, is_locked) =
                (path.ends_with(['/', '\\']), entry.is_symlink(), entry.encrypted());
            drop(entry);
            locked += usize::from(is_locked);
            let content = match zip.by_index(index) {
                _ if is_folder => continue,
                _ if is_link => Err("it is a link".to_owned()),
                _ if is_locked => Err("it is encrypted".to_owned()),
                content => content.map_err(|error| error.to_string()),
            };
            self.add(&path, content)?;
        }
        if locked > 0 && locked >= self.members.len() { Err(input.encrypted()) } else { Ok(()) }
    }

    fn tar(&mut self, stream: impl Read) -> Result<(), Problem> {
        let input = self.input;
        let corrupt = |error| input.corrupt("tar file", error);
        for entry in tar::Archive::new(stream).entries().map_err(corrupt)? {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if self.members.is_empty() => return Err(corrupt(error)),
                Err(error) => return self.add("the rest", Err::<io::Empty, _>(error.to_string())),
            };
            let (path, kind) =
                (crate::decode_text(&entry.path_bytes()), entry.header().entry_type());
            if entry.size() > input.context.bytes_left.get() {
                return Err(too_large(input));
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                let content = kind.is_file().then_some(entry);
                self.add(&path, content.ok_or_else(|| "it is a link or a device".to_owned()))?;
            }
        }
        Ok(())
    }

    fn gzip(&mut self) -> Result<(), Problem> {
        let mut stream = MultiGzDecoder::new(BufReader::new(self.input.open()?));
        let mut head = Vec::new();
        (stream.by_ref().take(512).read_to_end(&mut head))
            .map_err(|error| self.input.corrupt("gzip file", error))?;
        let content = head.as_slice().chain(stream);
        if crate::media_type::by_content(&head) == Some("application/x-tar") {
            return self.tar(content);
        }
        let path = std::path::Path::new(self.input.name);
        let inner =
            if self.input.extension() == "gz" { path.file_stem() } else { path.file_name() };
        self.add(&inner.unwrap_or_default().to_string_lossy(), Ok(content))
    }

    /// Fails only past a limit. Any other fault is the member's own.
    fn add(&mut self, path: &str, content: Result<impl Read, String>) -> Result<(), Problem> {
        let (input, context) = (self.input, self.input.context);
        let left = context.members_left.get().checked_sub(1).ok_or_else(|| too_many(input))?;
        context.members_left.set(left);
        if path.starts_with("__MACOSX/") || path.ends_with(".DS_Store") {
            return Ok(());
        }
        let name = input.part_name(&self.unused(&safe_path(path)));
        let room = context.bytes_left.get();
        let mut is_too_large = false;
        let size = content.and_then(|content| {
            let mut file = context.folder.create(&name).map_err(|problem| problem.message)?;
            let mut content = content.take(room.saturating_add(1));
            let copied = io::copy(&mut content, &mut file);
            is_too_large = content.limit() == 0;
            context.bytes_left.set(content.limit().saturating_sub(1));
            if is_too_large || copied.is_err() {
                // Half a file would pass for a whole one.
                file.set_len(0).map_err(|error| error.to_string())?;
            }
            copied.map_err(|error| format!("it is damaged: {error}"))
        });
        self.members.push(Member { name, size });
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
