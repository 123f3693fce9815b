//! One message as it is sent: `.eml`, and web pages that were saved in that form.

use encoding_rs::Encoding;
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Address, MessageParser, MessagePart, MimeHeaders, PartType};
use sleuth_agent::Problem;

use super::message::{Attachment, BodyPart, Message, mailbox};
use crate::decode::decode_declared;
use crate::format::{Format, Match};
use crate::formats::text;
use crate::html::attachments::extension;
use crate::input::InputFile;
use crate::{Document, decode_text};

pub(crate) const FORMAT: Format = Format {
    name: "mail",
    labels: &["eml", "mht", "mhtml", "message/rfc822"],
    is_text: true,
    recognise: |input| Match::sure_if(has_mail_headers(&input.head_text)),
    read,
};

/// The names of the headers that `text` starts with, in lower case.
pub(super) fn header_names(text: &str) -> Vec<String> {
    let lines = text.trim_start().lines().take_while(|line| !line.is_empty());
    let names = lines.filter(|line| !line.starts_with([' ', '\t'])).map_while(|line| {
        let (name, _) = line.split_once(':')?;
        name.bytes().all(|byte| byte.is_ascii_graphic()).then(|| name.to_ascii_lowercase())
    });
    names.collect()
}

/// A typed memo has a sender too, but none of the headers that programs add.
fn has_mail_headers(text: &str) -> bool {
    let names = header_names(text);
    let has = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
    has(&["from", "subject"]) && has(&["mime-version", "message-id", "content-transfer-encoding"])
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    // An editor adds a byte order mark, and may have changed the encoding.
    let is_edited = Encoding::for_bom(&input.head).is_some();
    let mut bytes = if is_edited { input.text()?.into_bytes() } else { input.bytes()? };
    if !bytes.contains(&b'\n') {
        bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    let raw = bytes.trim_ascii_start();
    // Without a blank line, a typed message's text would be taken for headers.
    let has_body = raw.windows(3).any(|three| matches!(three, [b'\n', b'\n', _] | b"\n\r\n"));
    let Some(mail) = MessageParser::default().parse(raw).filter(|_| has_body) else {
        return Ok(Document { format: "text".to_owned(), ..text::read(input)? });
    };

    let as_written = |name: &str| {
        let header =
            mail.headers().iter().find(|header| header.name().eq_ignore_ascii_case(name))?;
        Some(decode_text(raw.get(header.offset_start as usize..header.offset_end as usize)?))
    };
    // A header may hold raw bytes of a legacy encoding.
    let header = |name, parsed: Option<String>| {
        let parsed = parsed.filter(|text| !text.contains(char::REPLACEMENT_CHARACTER));
        (name, parsed.or_else(|| as_written(name)).unwrap_or_default())
    };
    let headers = vec![
        header("From", mailboxes(mail.from().into_iter())),
        header("To", mailboxes(mail.all_to())),
        header("Cc", mailboxes(mail.all_cc())),
        header("Bcc", mailboxes(mail.all_bcc())),
        header("Reply-To", mailboxes(mail.reply_to().into_iter())),
        header("Date", None),
        header("Subject", mail.subject().map(str::to_owned)),
    ];

    let mut message = Message { headers, ..Message::default() };
    for (part, id) in mail.parts.iter().zip(0..) {
        let bytes = match part.body {
            PartType::Multipart(_) => continue,
            _ => content(raw, part),
        };
        // The parser takes a part that it cannot finish for an attachment.
        let is_unfinished_text = part.is_encoding_problem
            && (part.content_type().is_none()
                || ["plain", "html"].iter().any(|kind| part.is_content_type("text", kind)));
        let is_shown = mail.html_body.contains(&id) || is_unfinished_text;
        let is_body = (is_shown || mail.text_body.contains(&id))
            && part.is_text()
            && part.attachment_name().is_none();
        match bytes {
            Some(bytes) if is_body => {
                let text = decoded(part, &bytes);
                match part.is_content_type("text", "html") {
                    true => message.body.push(BodyPart::Html(text)),
                    false if is_shown => message.body.push(BodyPart::Text(text)),
                    false => message.plain_version += &text,
                }
            }
            bytes => message.attachments.push(Attachment {
                name: file_name(part),
                content_id: part.content_id().map(str::to_owned),
                bytes: bytes.ok_or_else(|| "it is damaged".to_owned()),
            }),
        }
    }
    if mail.parts.iter().any(|part| part.is_encoding_problem) {
        let note =
            "[the message is damaged or cut short, so its text or an attachment may be incomplete]";
        message.body.push(BodyPart::Text(note.to_owned()));
    }
    message.present(input)
}

fn mailboxes<'a>(headers: impl Iterator<Item = &'a Address<'a>>) -> Option<String> {
    let all: Vec<_> =
        headers.flat_map(Address::iter).map(|one| mailbox(one.name(), one.address())).collect();
    (!all.is_empty()).then(|| all.join(", "))
}

/// The bytes that were sent. The parser's own copy of a text has been turned into UTF-8.
fn content(raw: &[u8], part: &MessagePart) -> Option<Vec<u8>> {
    let stored = raw.get(part.offset_body as usize..part.offset_end as usize)?;
    match &*part.content_transfer_encoding().unwrap_or_default().to_ascii_lowercase() {
        // Without padding, which some programs leave out, the last bytes would be dropped.
        "base64" => base64_decode(&[stored, b"=="].concat()),
        "quoted-printable" => quoted_printable_decode(stored).or_else(|| Some(stored.to_vec())),
        _ => Some(stored.to_vec()),
    }
}

fn decoded(part: &MessagePart, bytes: &[u8]) -> String {
    let charset = part.content_type().and_then(|media_type| media_type.attribute("charset"));
    match charset.map(|name| Encoding::for_label_no_replacement(name.as_bytes())) {
        // Such as UTF-7, which only mail has.
        Some(None) if bytes.is_ascii() => part.text_contents().unwrap_or_default().to_owned(),
        declared => {
            // Programs say US-ASCII when they do not know.
            let is_known = !charset.is_some_and(|name| name.eq_ignore_ascii_case("us-ascii"));
            decode_declared(bytes, declared.flatten().filter(|_| is_known))
        }
    }
}

fn file_name(part: &MessagePart) -> String {
    let subtype = part.content_type().and_then(|media_type| media_type.subtype());
    match (part.attachment_name(), part.message()) {
        (Some(name), None) => name.to_owned(),
        (None, None) if subtype == Some("calendar") => "invitation.ics".to_owned(),
        (None, None) => format!("attachment.{}", extension(subtype.unwrap_or_default())),
        (name, Some(inner)) => {
            format!(
                "{}.eml",
                name.or(inner.subject()).unwrap_or("message").trim_end_matches(".eml")
            )
        }
    }
}
