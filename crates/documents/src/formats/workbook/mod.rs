//! Spreadsheets: xlsx, xlsb, xls and ods.

mod annotations;
mod grid;
mod ods;
mod raised;
mod sheet;
mod xls;
mod xlsx;

use std::fs::File;
use std::io::BufReader;

use calamine::{Data, Range, Reader, SheetType, SheetVisible, Sheets};
use sleuth_agent::Problem;

use self::annotations::Annotations;
use self::sheet::Sheet;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::office::Parts;
use crate::package::Package;
use crate::table::literal;
use crate::{Document, panics};

type Book = Sheets<BufReader<File>>;

const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
const ODS_TYPE: &[u8] = b"application/vnd.oasis.opendocument.spreadsheet";

pub(super) const FORMAT: Format = Format {
    name: "spreadsheet",
    labels: &["xlsx", "xlsm", "xlsb", "xls", "ods", "application/vnd.ms-excel"],
    is_text: false,
    recognise: |input| {
        let is_excel = input.has_member("xl/workbook.xml") || input.has_member("xl/workbook.bin");
        let is_xls = || has_stream(input, "Workbook\0") && !has_stream(input, "WordDocument\0");
        Match::sure_if(is_excel || is_ods(input) || is_xls())
    },
    read,
};

fn is_ods(input: &InputFile) -> bool {
    let declared = || Package::open(input).ok()?.bytes("mimetype").ok()?;
    input.has_member("mimetype") && declared().is_some_and(|kind| kind.starts_with(ODS_TYPE))
}

/// Whether it is a compound file that names such a stream.
fn has_stream(input: &InputFile, name: &str) -> bool {
    let name: Vec<_> = name.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let has_entry = |bytes: Vec<u8>| bytes.chunks(128).any(|entry| entry.starts_with(&name));
    input.head.starts_with(COMPOUND_FILE) && input.bytes().is_ok_and(has_entry)
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    // calamine panics on some damaged files.
    let sheets = panics::catch(input.name, || Ok(sheets(input)))
        .unwrap_or_else(|_| Err(input.corrupt("spreadsheet", "its records make no sense")))?;
    let present = |parts| {
        let mut document = Document::new(String::new());
        for part in sheets.iter().map(|sheet| sheet.present(input.share(parts))) {
            let gap = if document.markdown.is_empty() { "" } else { "\n" };
            document.markdown += &format!("{gap}{}", part.markdown);
            document.complete &= part.complete;
            document.tables.extend(part.tables);
        }
        document
    };
    let whole = present(1);
    Ok(if input.fits(whole.markdown.len()) { whole } else { present(sheets.len()) })
}

fn sheets(input: &InputFile) -> Result<Vec<Sheet>, Problem> {
    let is_compound = input.head.starts_with(COMPOUND_FILE);
    let mut parts = (!is_compound).then(|| Parts::open(input, "spreadsheet")).transpose()?;
    let mut book = open(input, BufReader::new(input.open()?)).map_err(|e| refusal(input, &e))?;
    let content = match (&book, &mut parts) {
        (Sheets::Ods(_), Some(parts)) => parts.text("content.xml")?,
        _ => String::new(),
    };
    let content = roxmltree::Document::parse(&content).ok();
    let legacy = is_compound.then(|| xls::Records::read(input.open().ok()?)).flatten();

    let shared = match (&book, &mut parts) {
        (Sheets::Xlsx(_), Some(parts)) => xlsx::Shared::read(parts),
        _ => xlsx::Shared::default(),
    };
    let (file, mut sheets) = (literal(input.name), Vec::new());
    for (index, about) in book.sheets_metadata().to_vec().into_iter().enumerate() {
        let name = about.name.as_str();
        let values = match about.typ {
            SheetType::WorkSheet => book.worksheet_range(name).map_err(|e| refusal(input, &e))?,
            _ => Range::empty(),
        };
        let mut annotations = match (&mut book, &mut parts, &content, &legacy) {
            _ if about.typ != SheetType::WorkSheet => unread("its chart or macros"),
            (Sheets::Xlsx(book), Some(parts), ..) => {
                xlsx::annotations(book, parts, &shared, (name, &values))
            }
            (_, _, Some(content), _) => ods::annotations(content, name),
            (Sheets::Xls(book), .., Some(legacy)) => {
                let mut annotations = legacy.annotations(index, &values);
                let merged = book.merge_cells_by_sheet_name(name).unwrap_or_default();
                annotations.merged =
                    merged.into_iter().map(|span| (span.start, span.end)).collect();
                annotations
            }
            _ => unread("merged cells, comments and number formats"),
        };
        if !annotations.lacks_formulas {
            add_formulas(
                &book.worksheet_formula(name).unwrap_or_default(),
                &values,
                &mut annotations,
            );
        }
        let hidden = if about.visible == SheetVisible::Visible { "" } else { " (hidden)" };
        let call = format!("pd.read_excel({file}, engine='calamine', sheet_name={}", literal(name));
        sheets.push(Sheet::new(
            &format!("{name}{hidden}"),
            &call,
            &values,
            annotations,
            input.room(),
        ));
    }
    if sheets.is_empty() {
        Err(input.corrupt("spreadsheet", "it has no sheets"))
    } else {
        Ok(sheets)
    }
}

fn open(input: &InputFile, file: BufReader<File>) -> Result<Book, calamine::Error> {
    Ok(if input.head.starts_with(COMPOUND_FILE) {
        Sheets::Xls(Reader::new(file)?)
    } else if is_ods(input) {
        Sheets::Ods(Reader::new(file)?)
    } else if input.has_member("xl/workbook.bin") {
        Sheets::Xlsb(Reader::new(file)?)
    } else {
        Sheets::Xlsx(Reader::new(file)?)
    })
}

fn refusal(input: &InputFile, error: &calamine::Error) -> Problem {
    if error.to_string().contains("password protected") {
        return input.encrypted();
    }
    input.corrupt("spreadsheet", error)
}

fn unread(what: &'static str) -> Annotations {
    Annotations { unread: vec![what], ..Annotations::default() }
}

fn add_formulas(formulas: &Range<String>, values: &Range<Data>, annotations: &mut Annotations) {
    let (top, left) = formulas.start().unwrap_or_default();
    for (row, column, formula) in formulas.used_cells() {
        let position = (top + row as u32, left + column as u32);
        let is_stored = values.get_value(position).is_some_and(|value| *value != Data::Empty);
        if matches!(values.get_value(position), Some(Data::Float(0.0) | Data::Int(0))) {
            annotations.zero_results.insert(position);
        }
        let formula = formula.trim_start_matches("of:").trim_start_matches('=');
        let remark = if is_stored { "" } else { " (no stored value)" };
        annotations.formulas.push((position, format!("={formula}{remark}")));
    }
}
