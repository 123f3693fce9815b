//! The text strings of annotations and marked content.

use hayro::hayro_syntax::object::{Dict, Object};

/// PDFDocEncoding from 0x80 to 0xA0. Elsewhere it is Latin-1.
const HIGH_CODES: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

pub(crate) fn text(dict: &Dict, key: &str) -> Option<String> {
    of_object(&dict.get(key)?)
}

pub(crate) fn of_object(object: &Object) -> Option<String> {
    match object {
        Object::String(string) => Some(decode(string.as_bytes())),
        Object::Name(name) => Some(String::from_utf8_lossy(name).into_owned()),
        Object::Stream(stream) => Some(decode(&stream.decoded().ok()?)),
        Object::Number(number) => Some(number.as_f64().to_string()),
        _ => None,
    }
}

fn decode(bytes: &[u8]) -> String {
    match bytes {
        [0xfe, 0xff, rest @ ..] => {
            let units: Vec<_> =
                rest.as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair)).collect();
            String::from_utf16_lossy(&units)
        }
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8_lossy(rest).into_owned(),
        _ => {
            let high = |byte: u8| HIGH_CODES.chars().nth(byte.checked_sub(0x80)?.into());
            bytes.iter().map(|byte| high(*byte).unwrap_or(char::from(*byte))).collect()
        }
    }
}
