//! Prints the text of a PDF, without OCR. The last argument names the file.

use std::io::Write;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().skip(1).last().ok_or("name a file")?;
    let pdf = sleuth_pdf::Pdf::open(std::fs::read(file)?)?;
    let mut reader = pdf.reader();
    for (number, page) in (1..).map_while(|number| Some((number, reader.read(number)?))) {
        writeln!(std::io::stdout(), "## Page {number}\n\n{}\n", page.markdown)?;
    }
    Ok(())
}
