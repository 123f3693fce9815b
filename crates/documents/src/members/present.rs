//! A list of members, then as many of them as there is room for.

use std::time::Instant;

use sleuth_agent::text;
use sleuth_agent::text::count;

use super::save::{Member, Members};
use crate::input::InputFile;
use crate::{Document, MediaFile, MediaKind, markdown};

/// A preview with less room than this says too little to be worth its tokens.
const LEAST_SHARE: usize = 600;

/// `intro` leads to the list, and has its own share of a preview's room.
pub(crate) fn present(intro: &str, members: &Members) -> Document {
    let (input, members) = (members.input, &members.list);
    let mut document = Document::new(String::new());
    let mut out = listing(input, members);
    if let Some(aim) = input.preview.filter(|aim| out.len() > aim / 2) {
        (out, document.complete) = (markdown::shorten(&out, aim / 2), false);
    }
    out.insert_str(0, intro);

    // Small members go first, so that what they leave of their share passes to the large ones.
    let mut files: Vec<_> = members.iter().enumerate().filter(|(_, m)| m.size.is_ok()).collect();
    files.sort_by_key(|(_, member)| member.size.clone().ok().filter(|_| input.preview.is_some()));
    let (mut sections, mut used) = (Vec::new(), out.len());
    for (done, (place, Member { name, .. })) in files.iter().enumerate() {
        let left = input.preview.map(|aim| aim.saturating_sub(used));
        if left.is_some_and(|left| left < LEAST_SHARE) || Instant::now() >= input.context.deadline {
            document.media.extend(unread_media(input, name));
            continue;
        }
        let share = left.map(|left| (left / (files.len() - done)).max(LEAST_SHARE));
        let body = match input.read_member(name, share) {
            Ok(member) => {
                document.complete &= member.complete;
                document.tables.extend(member.tables);
                document.media.extend(member.media);
                member.markdown
            }
            Err(problem) => format!("Not read: {}.", problem.message),
        };
        let section = format!("\n## File {name}\n{}\n", body.trim_end());
        used += section.len();
        sections.push((*place, section));
    }
    let unread = files.len() - sections.len();
    sections.sort();
    out.extend(sections.into_iter().map(|(_, section)| section));
    if unread > 0 {
        out += &format!("\n[{} not shown; read them by name]\n", count(unread, "file"));
        document.complete = false;
    }
    Document { markdown: out, ..document }
}

fn listing(input: &InputFile, members: &[Member]) -> String {
    let folder = input.part_name("");
    let line = |Member { name, size }: &Member| {
        let name = name.strip_prefix(&folder).unwrap_or(name);
        match size {
            Ok(size) => format!("- {name} ({})\n", text::size(*size)),
            Err(why) => format!("- {name} (not unpacked: {why})\n"),
        }
    };
    let lines: String = members.iter().map(line).collect();
    format!(", unpacked into {folder}\n{lines}")
}

/// A picture or a clip is worth listing even when there is no room to describe it.
fn unread_media(archive: &InputFile, name: &str) -> Option<MediaFile> {
    let media_type = archive.member_type(name)?;
    let kind = match media_type.split_once('/')?.0 {
        "image" => MediaKind::Image,
        "audio" => MediaKind::Audio,
        _ => return None,
    };
    Some(MediaFile::new(name, media_type, kind))
}
