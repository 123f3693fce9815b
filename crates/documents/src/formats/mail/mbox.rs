//! A mailbox, whose messages are saved one to a file.

use std::io::BufReader;

use mail_parser::MessageParser;
use mail_parser::mailbox::mbox::MessageIterator;
use sleuth_agent::text::count;
use sleuth_agent::{Problem, text};

use super::mime;
use crate::Document;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::members::{self, Members};

pub(crate) const FORMAT: Format = Format {
    name: "mbox",
    labels: &[],
    is_text: true,
    recognise: |input| {
        let headers = input.head.starts_with(b"From ").then(|| input.head_text.split_once('\n'));
        let names = mime::header_names(headers.flatten().map_or("", |(_, headers)| headers));
        Match::sure_if(
            names.len() > 1 && names.iter().any(|name| name == "from" || name == "received"),
        )
    },
    read,
};

fn read(input: &InputFile) -> Result<Document, Problem> {
    let (mut members, parser) = (Members::of(input), MessageParser::default());
    for (message, number) in MessageIterator::new(BufReader::new(input.open()?)).zip(1..) {
        let message = message.map_err(|error| input.corrupt("mailbox", error))?;
        let headers = parser.parse_headers(message.contents());
        let subject = headers.as_ref().and_then(|headers| headers.subject()).unwrap_or("message");
        let name =
            format!("{number} {}.eml", text::one_line(subject, 40).replace(['/', '\\'], "-"));
        members.add(&name, Ok(message.contents()))?;
    }
    let intro = format!("Mailbox of {}", count(members.list.len(), "message"));
    Ok(members::present(&intro, &members))
}
