//! The one place where bytes become text.

use std::io::{self, BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The detector is slow, so it is shown only this much, from where a file stops being UTF-8.
const SAMPLE_BYTES: u64 = 64 * 1024;

/// Text from UTF-8, UTF-16 or a legacy encoding, without its byte order mark.
pub fn decode_text(bytes: &[u8]) -> String {
    decode_declared(bytes, None)
}

/// As `decode_text`, with the encoding that a server or a tag named in place of a guess.
pub(crate) fn decode_declared(bytes: &[u8], declared: Option<&'static Encoding>) -> String {
    let encoding = FileEncoding::of(bytes, declared).map_or(UTF_8, |found| found.encoding);
    encoding.decode(bytes).0.into_owned()
}

/// The start of a file as text, or `None` if the file is binary.
pub(crate) fn text_start(head: &[u8]) -> Option<String> {
    let text = decode_text(head);
    let is_odd = |c: &char| c.is_ascii_control() && !"\t\n\r\x0c\x1a\x1b".contains(*c);
    let odd = text.chars().filter(is_odd).count();
    (odd * 50 <= text.len()).then_some(text)
}

pub(crate) struct FileEncoding {
    pub encoding: &'static Encoding,
    has_mark: bool,
    pub is_guess: bool,
}

impl FileEncoding {
    /// Streams the file, as far as need be.
    pub(crate) fn of(file: impl Read, declared: Option<&'static Encoding>) -> io::Result<Self> {
        let mut file = BufReader::new(file);
        let start = file.fill_buf()?;
        let marked = Encoding::for_bom(start).map(|(encoding, _)| encoding);
        if let Some(encoding) = marked.or_else(|| unmarked_utf16(start)) {
            return Ok(Self { encoding, has_mark: marked.is_some(), is_guess: false });
        }
        let mut is_guess = false;
        let encoding = match not_utf8(file)? {
            None => declared.filter(|named| *named == encoding_rs::ISO_2022_JP).unwrap_or(UTF_8),
            Some(sample) => {
                declared.filter(|named| named.output_encoding() != UTF_8).unwrap_or_else(|| {
                    is_guess = true;
                    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
                    detector.feed(&sample, sample.ends_with(b"\n"));
                    detector.guess(None, Utf8Detection::Deny)
                })
            }
        };
        Ok(Self { encoding, has_mark: false, is_guess })
    }

    /// Python's name for it; `None` for UTF-8 without a mark.
    pub(crate) fn python_name(&self) -> Option<String> {
        let name = self.encoding.name().to_ascii_lowercase();
        let known = match name.as_str() {
            "utf-8" if self.has_mark => "utf-8-sig",
            "utf-8" => return None,
            "utf-16le" | "utf-16be" if self.has_mark => "utf-16",
            // The web's names for these stand for Microsoft's larger sets.
            "shift_jis" => "cp932",
            "euc-kr" => "cp949",
            "big5" => "cp950",
            "gbk" => "gb18030",
            other => other,
        };
        Some(known.replace("windows-", "cp"))
    }
}

/// A sample from the first line that is not UTF-8, if there is one.
fn not_utf8(mut file: impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut chunk = Vec::new();
    while file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut chunk)? > 0 {
        file.read_until(b'\n', &mut chunk)?;
        if let Err(error) = str::from_utf8(&chunk) {
            let line = chunk.iter().take(error.valid_up_to()).rposition(|byte| *byte == b'\n');
            let mut sample = Vec::new();
            let rest = chunk.get(line.unwrap_or(0)..).unwrap_or_default();
            rest.chain(file).take(SAMPLE_BYTES).read_to_end(&mut sample)?;
            return Ok(Some(sample));
        }
        chunk.clear();
    }
    Ok(None)
}

/// chardetng never answers UTF-16, which some programs export without a byte order mark.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let pairs = || bytes.as_chunks::<2>().0.iter().take(2048);
    let is_plain = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let little = pairs().filter(|[low, high]| is_plain(*low) && *high == 0).count();
    let big = pairs().filter(|[high, low]| is_plain(*low) && *high == 0).count();
    let enough = little.max(big) * 2 > pairs().count();
    enough.then_some(if little > big { UTF_16LE } else { UTF_16BE })
}
