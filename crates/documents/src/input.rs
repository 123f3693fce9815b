//! The file that a format is asked to read.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::sync::OnceLock;

use encoding_rs::Encoding;
use sleuth_agent::{Problem, text};

use crate::context::ParseContext;
use crate::{Document, Options, decode, limits, panics};

const HEAD_BYTES: u64 = 16 * 1024;

/// Reads a file in whichever format it has.
type ReadAny = fn(&InputFile) -> Result<Document, Problem>;

pub(crate) struct InputFile<'a> {
    pub context: &'a ParseContext,
    /// Its name in the folder.
    pub name: &'a str,
    pub options: &'a Options,
    pub size: u64,
    /// Its first bytes.
    pub head: Vec<u8>,
    /// Its first bytes as text, without a byte order mark; empty if the file is not text.
    pub head_text: String,
    /// The size that a preview aims for; `None` when everything is wanted.
    pub preview: Option<usize>,
    /// How many archives it lies within.
    pub depth: u32,
    members: OnceLock<Vec<String>>,
    read_any: ReadAny,
}

impl<'a> InputFile<'a> {
    pub(crate) fn new(
        context: &'a ParseContext,
        name: &'a str,
        options: &'a Options,
        read_any: ReadAny,
    ) -> Result<Self, Problem> {
        let file = context.folder.open(name)?;
        let mut head = Vec::new();
        let size = ((&file).take(HEAD_BYTES).read_to_end(&mut head))
            .and_then(|_| file.metadata())
            .map_err(|error| Problem::caused(format!("cannot read {name}"), &error))?
            .len();
        let most = limits::bytes(context.limits.file_mb);
        let head_text = decode::text_start(&head);
        let is_blank = head_text.as_ref().is_some_and(|text| text.trim().is_empty());
        if is_blank && size == head.len() as u64 {
            return Err(Problem::new(format!("{name} is empty")));
        }
        let head_text = head_text.unwrap_or_default();
        // What is past the limit is refused, or streamed for a preview.
        let preview = (options.preview || size > most).then_some(context.limits.preview_bytes);
        Ok(Self {
            context,
            name,
            options,
            size,
            head,
            head_text,
            preview,
            depth: 0,
            members: OnceLock::new(),
            read_any,
        })
    }

    /// Refuses a file that is too large to hold.
    pub(crate) fn check_size(&self) -> Result<(), Problem> {
        let most = limits::bytes(self.context.limits.file_mb);
        if self.size <= most {
            return Ok(());
        }
        let (size, most) = (text::size(self.size), text::size(most));
        Err(Problem::new(format!("{} is {size}, over the limit of {most}", self.name))
            .hint(limits::raise("file_mb")))
    }

    /// Reads a file that was taken out of this one, with a preview of about `preview` bytes.
    pub(crate) fn read_member(
        &self,
        name: &str,
        preview: Option<usize>,
    ) -> Result<Document, Problem> {
        let options = Options { media_type: None, url: None, ..self.options.clone() };
        let mut member = InputFile::new(self.context, name, &options, self.read_any)?;
        (member.preview, member.depth) = (preview, self.depth + 1);
        panics::catch(name, || (self.read_any)(&member))
    }

    /// The media type that the content of such a file proves.
    pub(crate) fn member_type(&self, name: &str) -> Option<&'static str> {
        InputFile::new(self.context, name, self.options, self.read_any).ok()?.detected_type()
    }

    /// Opens the file afresh, at its start.
    pub(crate) fn open(&self) -> Result<File, Problem> {
        self.context.folder.open(self.name)
    }

    pub(crate) fn bytes(&self) -> Result<Vec<u8>, Problem> {
        self.context.folder.read(self.name, limits::bytes(self.context.limits.file_mb))
    }

    /// The whole file as text, in whatever encoding it has.
    pub(crate) fn text(&self) -> Result<String, Problem> {
        Ok(decode::decode_declared(&self.bytes()?, self.charset()))
    }

    /// The encoding that the server named.
    pub(crate) fn charset(&self) -> Option<&'static Encoding> {
        let media_type = self.options.media_type.as_ref()?.to_ascii_lowercase();
        let label = media_type.split_once("charset=")?.1.split(';').next()?;
        Encoding::for_label_no_replacement(label.trim_matches(['"', '\'', ' ']).as_bytes())
    }

    pub(crate) fn is_text(&self) -> bool {
        !self.head_text.is_empty()
    }

    /// In lower case, without the dot.
    pub(crate) fn extension(&self) -> String {
        crate::media_type::extension(self.name)
    }

    /// Whether the file is a ZIP package that holds `member`.
    pub(crate) fn has_member(&self, member: &str) -> bool {
        let names = || {
            let zip = zip::ZipArchive::new(BufReader::new(self.open().ok()?)).ok()?;
            Some(zip.file_names().flatten().map(|name| name.into_owned()).collect())
        };
        let list = || names().unwrap_or_default();
        self.head.starts_with(b"PK")
            && self.members.get_or_init(list).iter().any(|name| name.eq_ignore_ascii_case(member))
    }

    /// Whether `bytes` of Markdown may be given without a cut.
    pub(crate) fn fits(&self, bytes: usize) -> bool {
        bytes <= self.room()
    }

    /// The most Markdown that is given without a cut.
    pub(crate) fn room(&self) -> usize {
        self.preview.map_or(usize::MAX, |aim| aim.saturating_add(aim / 2))
    }

    /// The room and the aim for each of `parts` parts of the document.
    pub(crate) fn share(&self, parts: usize) -> (usize, usize) {
        let each = |aim: usize| (self.room() / parts.max(1), aim / parts.max(1));
        self.preview.map_or((usize::MAX, usize::MAX), each)
    }

    /// The media type that its content proves.
    pub(crate) fn detected_type(&self) -> Option<&'static str> {
        crate::media_type::by_content(&self.head)
    }

    /// Where `part` goes when it is taken out of this file: `a.zip` has the folder `a_zip`.
    pub(crate) fn part_name(&self, part: &str) -> String {
        parts_folder(self.name) + part
    }

    /// Writes a part of this file, over any earlier copy, and gives its name.
    pub(crate) fn save_part(&self, part: &str, bytes: &[u8]) -> Result<String, Problem> {
        let name = self.part_name(part);
        (self.context.folder.create(&name)?.write_all(bytes))
            .map_err(|error| Problem::caused(format!("cannot write {name}"), &error))?;
        Ok(name)
    }

    /// The file is not a valid `what`, as `why` explains.
    pub(crate) fn corrupt(&self, what: &str, why: impl std::fmt::Display) -> Problem {
        let why = text::one_line(&why.to_string(), 200);
        Problem::new(format!("{} is not a valid {what}: {}", self.name, why.trim_end_matches('.')))
            .hint("it may be damaged or cut short; get a fresh copy")
    }

    pub(crate) fn encrypted(&self) -> Problem {
        Problem::new(format!("{} is encrypted", self.name))
            .hint("open it in Python with its password, or get a copy without one")
    }
}

/// Where the members and pictures of the file `name` are saved. It ends in a slash.
pub fn parts_folder(name: &str) -> String {
    let (folder, file) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
    let suffix = if file.contains('.') { "" } else { "_files" };
    format!("{folder}{}{suffix}/", file.replace('.', "_"))
}
