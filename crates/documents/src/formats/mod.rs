//! The registry of formats. Adding one takes a file here, with a `FORMAT` constant, and a line in the list.

mod archive;
mod audio;
mod csv;
mod docx;
mod duckdb;
mod epub;
mod html;
mod image;
mod json;
mod mail;
mod molecule;
mod notebook;
pub(crate) mod parquet;
mod pdf;
mod pptx;
mod sqlite;
mod statistics;
mod text;
mod video;
mod word_legacy;
mod workbook;
mod xml;
mod yaml;

use sleuth_agent::Problem;

use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::{Document, MediaFile, markdown, picture};

/// Of two formats that match equally well, the earlier is taken.
const FORMATS: &[Format] = &[
    // Documents and pages
    mail::mime::FORMAT,
    mail::mbox::FORMAT,
    mail::outlook::FORMAT,
    notebook::FORMAT,
    html::FORMAT,
    docx::FORMAT,
    pptx::FORMAT,
    epub::FORMAT,
    word_legacy::FORMAT,
    // Data
    workbook::FORMAT,
    parquet::FORMAT,
    sqlite::FORMAT,
    duckdb::FORMAT,
    statistics::stata::FORMAT,
    statistics::spss::FORMAT,
    molecule::FORMAT,
    json::FORMAT,
    xml::FORMAT,
    yaml::FORMAT,
    csv::FORMAT,
    // Media and archives
    pdf::FORMAT,
    image::FORMAT,
    audio::FORMAT,
    video::FORMAT,
    archive::FORMAT,
    // Whatever is left
    text::FORMAT,
];

/// Their previews take the same memory whatever the size of the file, so no size is refused.
const STREAMED: [&str; 3] = [csv::FORMAT.name, parquet::FORMAT.name, duckdb::FORMAT.name];

pub(crate) fn read(input: &InputFile) -> Result<Document, Problem> {
    let format = choose(input);
    if !format.is_some_and(|format| STREAMED.contains(&format.name)) {
        input.check_size()?;
    }
    let format = format.ok_or_else(|| unknown(input))?;
    let mut document = (format.read)(input)?;
    if document.format.is_empty() {
        format.name.clone_into(&mut document.format);
    }
    // A task may be stated anywhere on its page, and a query may need any table of a schema.
    let is_kept = [html::FORMAT.name, sqlite::FORMAT.name].contains(&format.name);
    let is_cut = !is_kept && !input.fits(document.markdown.len());
    if let Some(aim) = input.preview.filter(|_| is_cut) {
        document.markdown = markdown::shorten(&document.markdown, aim);
        document.complete = false;
    }
    Ok(document)
}

/// The image, or a page of the PDF, as a PNG or JPEG file that a model accepts.
pub(crate) fn picture(input: &InputFile, page: Option<u32>) -> Result<MediaFile, Problem> {
    if pdf::is_pdf(input) {
        pdf::page_picture(input, page.unwrap_or(1))
    } else {
        picture::fit(input, page)
    }
}

/// By content first, then by extension, then by what the server said.
fn choose(input: &InputFile) -> Option<&'static Format> {
    let matching = |wanted| FORMATS.iter().find(|format| (format.recognise)(input) == wanted);
    let labelled = |label: &str| {
        let fits = |format: &&Format| format.is_text == input.is_text();
        FORMATS.iter().filter(fits).find(|format| format.labels.contains(&label))
    };
    let served = input.options.media_type.as_deref().and_then(|header| header.split(';').next());
    matching(Match::Sure)
        .or_else(|| labelled(&input.extension()))
        .or_else(|| labelled(&served?.trim().to_ascii_lowercase()))
        .or_else(|| matching(Match::Likely))
}

fn unknown(input: &InputFile) -> Problem {
    let message = match input.detected_type() {
        Some(kind) => format!("{} is {kind}, which has no reader", input.name),
        None => {
            let start: Vec<_> = input.head.iter().take(8).map(|b| format!("{b:02x}")).collect();
            let size = sleuth_agent::text::size(input.size);
            let (name, start) = (input.name, start.join(" "));
            format!("{name} is in an unknown binary format ({size}, starting {start})")
        }
    };
    Problem::new(message).hint(match input.detected_type() {
        Some("application/vnd.rar") => "unpack it first, or pack it again as ZIP or 7z",
        _ => "open it with Python",
    })
}
