//! Naming a file's type.

use crate::decode;

/// Where a signature stands, the signature, and the type that it proves. The first match wins.
/// Not `infer`, which takes a CSV file that starts `BMI` for a bitmap, and WebM sound for video.
const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, b"\x89PNG\r\n", "image/png"),
    (0, b"\xff\xd8\xff", "image/jpeg"),
    (0, b"GIF87a", "image/gif"),
    (0, b"GIF89a", "image/gif"),
    (8, b"WEBPVP8", "image/webp"),
    (0, b"II*\0", "image/tiff"),
    (0, b"MM\0*", "image/tiff"),
    (0, b"%PDF-", "application/pdf"),
    (0, b"PK\x03\x04", "application/zip"),
    (0, b"PK\x05\x06", "application/zip"),
    (0, b"\x1f\x8b\x08", "application/gzip"),
    (257, b"ustar\0", "application/x-tar"),
    (257, b"ustar  \0", "application/x-tar"),
    (0, b"7z\xbc\xaf", "application/x-7z-compressed"),
    (0, b"Rar!\x1a", "application/vnd.rar"),
    (0, b"\xfd7zXZ", "application/x-xz"),
    (4, b"1AY&SY", "application/x-bzip2"),
    (0, b"\x28\xb5\x2f\xfd", "application/zstd"),
    (0, b"\x50\x2a\x4d\x18", "application/zstd"),
    (0, b"SQLite format 3\0", "application/vnd.sqlite3"),
    (0, b"PAR1\x15", "application/vnd.apache.parquet"),
    (0, b"\x7fELF", "application/x-executable"),
    (8, b"WAVE", "audio/wav"),
    (0, b"fLaC", "audio/flac"),
    (0, b"ID3\x02", "audio/mpeg"),
    (0, b"ID3\x03", "audio/mpeg"),
    (0, b"ID3\x04", "audio/mpeg"),
    (28, b"\x80theora", "video/ogg"),
    (0, b"OggS\0", "audio/ogg"),
    (4, b"ftypM4A", "audio/mp4"),
    (4, b"ftyphei", "image/heic"),
    (4, b"ftypavif", "image/avif"),
    (4, b"ftypavis", "image/avif"),
    (4, b"ftypmif1", "image/heif"),
    (4, b"ftypqt", "video/quicktime"),
    (8, b"AVI LIST", "video/x-msvideo"),
];

/// The media type of a file that starts with `head`: by content first, then by `name`.
pub fn media_type(name: &str, head: &[u8]) -> &'static str {
    let head = head.get(..4096).unwrap_or(head);
    // Only content makes a picture or a clip of a file, since a model may be sent it.
    let is_media = |name: &str| ["image/", "audio/", "video/"].iter().any(|m| name.starts_with(m));
    let by_name = mime_guess::from_path(name).first_raw();
    let by_name = by_name.filter(|name| !is_media(name) || name.ends_with("+xml"));
    let is_package = |name: &&str| name.contains("vnd.o") || name.ends_with("+zip");
    match by_content(head) {
        Some(zip @ "application/zip") => by_name.filter(is_package).unwrap_or(zip),
        Some(proven) => proven,
        None => by_name.unwrap_or_else(|| match decode::text_start(head) {
            Some(text) if text.trim_start().starts_with("<svg") => "image/svg+xml",
            Some(_) => "text/plain",
            None => "application/octet-stream",
        }),
    }
}

/// The type that a file's first bytes prove.
pub(crate) fn by_content(head: &[u8]) -> Option<&'static str> {
    let at = |offset: usize, mark: &[u8]| head.get(offset..).is_some_and(|h| h.starts_with(mark));
    let has = |mark: &[u8]| head.windows(mark.len()).any(|part| part == mark);
    if let Some((_, _, name)) = SIGNATURES.iter().find(|(offset, mark, _)| at(*offset, mark)) {
        return Some(name);
    }
    match head {
        [b'B', b'M', _, _, _, _, 0, 0, 0, 0, ..] => Some("image/bmp"),
        [0xff, 0xf1 | 0xf9, ..] => Some("audio/aac"),
        [0xff, 0xfb | 0xfa | 0xf3 | 0xf2 | 0xe3 | 0xe2, ..] => Some("audio/mpeg"),
        [0, _, _, _, b'f', b't', b'y', b'p', ..] => {
            Some(if has(b"soun") && !has(b"vide") { "audio/mp4" } else { "video/mp4" })
        }
        [0x1a, 0x45, 0xdf, 0xa3, ..] => {
            let has_picture = [&b"V_VP"[..], b"V_AV1", b"V_MPEG", b"V_MS/"].into_iter().any(has);
            Some(if has_picture { "video/webm" } else { "audio/webm" })
        }
        _ => None,
    }
}

/// In lower case, without the dot.
pub(crate) fn extension(name: &str) -> String {
    let extension = std::path::Path::new(name).extension().unwrap_or_default();
    extension.to_string_lossy().to_ascii_lowercase()
}
