//! What Word, PowerPoint and EPUB files share: XML parts in a ZIP file that refer to each other.

mod chart;
pub(crate) mod math;
pub(crate) mod numbering;
mod objects;
pub(crate) mod runs;
pub(crate) mod xml;

use std::collections::HashMap;

use roxmltree::Node;
use sleuth_agent::text::count;
use sleuth_agent::{Problem, text};

use crate::html::attachments::Attachments;
use crate::input::InputFile;
use crate::package::Package;
use crate::{Document, markdown};

const MAX_DEPTH: usize = 256;

pub(crate) struct Parts<'a> {
    input: &'a InputFile<'a>,
    /// What the file is meant to be, for messages.
    what: &'static str,
    pub package: Package<'a>,
    pub attachments: Attachments<'a>,
    /// The file that each part was saved as.
    saved: HashMap<String, String>,
}

/// What one part refers to.
#[derive(Default)]
pub(crate) struct Relations(Vec<Relation>);

pub(crate) struct Relation {
    id: String,
    /// The last step of its type, such as `image` or `header`.
    kind: String,
    /// A part's full name, or an outside address.
    pub target: String,
    pub is_external: bool,
}

impl Relations {
    /// The relation that an attribute of `node` names.
    pub(crate) fn named(&self, node: Node, attribute: &str) -> Option<&Relation> {
        let id = xml::relation(node, attribute)?;
        self.0.iter().find(|relation| relation.id == id)
    }

    pub(crate) fn targets<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |relation| relation.kind == kind).map(|found| &*found.target)
    }
}

impl<'a> Parts<'a> {
    pub(crate) fn open(input: &'a InputFile<'a>, what: &'static str) -> Result<Self, Problem> {
        let (package, saved) = (Package::open(input)?, HashMap::new());
        let attachments = Attachments::new(&input.context.folder);
        Ok(Self { input, what, package, attachments, saved })
    }

    pub(crate) fn text(&mut self, name: &str) -> Result<String, Problem> {
        let missing = || self.input.corrupt(self.what, format_args!("{name} is missing"));
        self.package.text(name)?.ok_or_else(missing)
    }

    /// Parses the part `name` and hands its root element to `read`.
    pub(crate) fn read<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut Self, Node, &Relations) -> T,
    ) -> Result<T, Problem> {
        let (text, relations) = (self.text(name)?, self.relations(name)?);
        let document = self.parse(name, &text)?;
        Ok(read(self, document.root_element(), &relations))
    }

    /// As `read`, for a part that the rest can do without: a failure is noted in its place.
    pub(crate) fn convert(
        &mut self,
        name: &str,
        convert: impl FnOnce(&mut Self, Node, &Relations) -> String,
    ) -> String {
        self.read(name, convert).unwrap_or_else(unread)
    }

    fn parse<'t>(&self, name: &str, text: &'t str) -> Result<roxmltree::Document<'t>, Problem> {
        let corrupt = |why: &dyn std::fmt::Display| {
            self.input.corrupt(self.what, format_args!("{name}: {why}"))
        };
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = roxmltree::Document::parse_with_options(text.trim_start(), options)
            .map_err(|error| corrupt(&error))?;
        if document.descendants().any(|node| node.ancestors().nth(MAX_DEPTH).is_some()) {
            return Err(corrupt(&format_args!("nested more than {MAX_DEPTH} deep")));
        }
        Ok(document)
    }

    pub(crate) fn relations(&mut self, part: &str) -> Result<Relations, Problem> {
        let file = part.rsplit('/').next().unwrap_or_default();
        let name = resolve(part, &format!("_rels/{file}.rels"));
        let Some(text) = self.package.text(&name)? else { return Ok(Relations::default()) };
        let document = self.parse(&name, &text)?;
        let relations = xml::all(document.root(), "Relationship").filter_map(|node| {
            let is_external = node.attribute("TargetMode") == Some("External");
            let target = node.attribute("Target")?;
            Some(Relation {
                id: node.attribute("Id")?.to_owned(),
                kind: node.attribute("Type")?.rsplit('/').next()?.to_owned(),
                target: if is_external { target.to_owned() } else { resolve(part, target) },
                is_external,
            })
        });
        Ok(Relations(relations.collect()))
    }

    /// The name of the main part, which is nearly always `usual`.
    pub(crate) fn main(&mut self, usual: &str) -> Result<String, Problem> {
        Ok(self.relations("")?.targets("officeDocument").next().unwrap_or(usual).to_owned())
    }

    /// Saves a part into the folder. Gives its name there, or else why it is not there.
    pub(crate) fn save(&mut self, part: &str) -> String {
        if let Some(file) = self.saved.get(part) {
            return file.clone();
        }
        let file = match self.package.bytes(part) {
            Ok(Some(bytes)) => self.attachments.save(part, &bytes),
            Ok(None) => format!("not saved: {part} is missing"),
            Err(problem) => format!("not saved: {}", problem.message),
        };
        self.saved.insert(part.to_owned(), file.clone());
        file
    }
}

pub(crate) fn unread(problem: Problem) -> String {
    format!("[not read: {}]", problem.message)
}

/// The full name of the part that `from` calls `target`.
pub(crate) fn resolve(from: &str, target: &str) -> String {
    let mut steps: Vec<_> = from.split('/').filter(|_| !target.starts_with('/')).collect();
    steps.pop();
    let target = target.split('#').next().unwrap_or_default();
    let target = percent_encoding::percent_decode_str(target).decode_utf8_lossy();
    for step in target.split(['/', '\\']) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            step => steps.push(step),
        }
    }
    steps.join("/")
}

/// The blocks that have any text, parted by blank lines.
pub(crate) fn join(blocks: impl IntoIterator<Item = String>) -> String {
    let blocks: Vec<_> = blocks.into_iter().filter(|block| !block.trim().is_empty()).collect();
    blocks.join("\n\n")
}

/// The document, or for a preview of a long one, its two ends and the headings between them.
pub(crate) fn present(input: &InputFile, attachments: Attachments, markdown: String) -> Document {
    if markdown.is_empty() {
        return Document::new("[no text or pictures]".to_owned());
    }
    let Some(aim) = input.preview.filter(|_| !input.fits(markdown.len())) else {
        return attachments.into_document(markdown);
    };
    let ends = markdown::shorten(&markdown, aim - aim / 5);
    let is_left_out =
        |line: &&str| line.starts_with('#') && !ends.lines().any(|kept| kept == *line);
    let headings =
        markdown.lines().filter(is_left_out).map(|line| line.trim_start_matches(['#', ' ']));
    let headings: Vec<_> = headings.collect();
    let note = (!headings.is_empty()).then(|| {
        let (count, list) = (count(headings.len(), "heading"), headings.join("; "));
        format!("[{count} left out: {}]", text::one_line(text::head(&list, aim / 5), aim / 6))
    });
    let mut document = attachments.into_document(join([ends].into_iter().chain(note)));
    document.media.retain(|media| document.markdown.contains(&media.file));
    Document { complete: false, ..document }
}
