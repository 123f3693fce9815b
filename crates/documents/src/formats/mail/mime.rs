//! One message as it is sent: `.eml`, and web pages that were saved in that form.

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Address, Encoding, MessageParser, MessagePart, MimeHeaders, PartType};
use sleuth_agent::Problem;

use super::message::{Attachment, BodyPart, Message, mailbox};
use crate::format::{Format, Match};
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
    let is_edited = encoding_rs::Encoding::for_bom(&input.head).is_some();
    let mut bytes = if is_edited { input.text()?.into_bytes() } else { input.bytes()? };
    if !bytes.contains(&b'\n') {
        bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    let raw = bytes.trim_ascii_start();
    let mail = MessageParser::default().parse(raw);
    let mail = mail.ok_or_else(|| input.corrupt("mail", "it has no headers"))?;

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
        let is_named = part.attachment_name().is_some();
        let (is_shown, is_plain) = (mail.html_body.contains(&id), mail.text_body.contains(&id));
        let decoded = |text: &str| match text.contains(char::REPLACEMENT_CHARACTER) {
            true => decode_text(&content(raw, part)),
            false => text.to_owned(),
        };
        match &part.body {
            PartType::Multipart(_) => {}
            PartType::Html(page) if (is_shown || is_plain) && (!is_named || id == 0) => {
                message.body.push(BodyPart::Html(decoded(page)));
            }
            PartType::Text(text) if is_shown && !is_named => {
                message.body.push(BodyPart::Text(decoded(text)))
            }
            PartType::Text(text) if is_plain && !is_named => {
                message.plain_version += &decoded(text)
            }
            _ => message.attachments.push(Attachment {
                name: file_name(part),
                content_id: part.content_id().map(str::to_owned),
                bytes: match part.is_encoding_problem {
                    true => Err("it is damaged or cut short".to_owned()),
                    false => Ok(content(raw, part)),
                },
            }),
        }
    }
    message.present(input)
}

fn mailboxes<'a>(headers: impl Iterator<Item = &'a Address<'a>>) -> Option<String> {
    let all: Vec<_> =
        headers.flat_map(Address::iter).map(|one| mailbox(one.name(), one.address())).collect();
    (!all.is_empty()).then(|| all.join(", "))
}

/// The bytes that were attached. The parser's own copy of a text has been turned into UTF-8.
fn content(raw: &[u8], part: &MessagePart) -> Vec<u8> {
    let stored = raw.get(part.offset_body as usize..part.offset_end as usize);
    let decoded = stored.and_then(|stored| match part.encoding {
        Encoding::None => Some(stored.to_vec()),
        Encoding::Base64 => base64_decode(stored),
        Encoding::QuotedPrintable => quoted_printable_decode(stored),
    });
    decoded.unwrap_or_else(|| part.contents().to_vec())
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
