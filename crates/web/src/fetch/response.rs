//! A reply whose body is read within a size and a time limit.

use std::path::PathBuf;

use bytes::Bytes;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use percent_encoding::percent_decode_str;
use reqwest::header::HeaderMap;
use sleuth_agent::{Problem, text};
use sleuth_platform::Folder;
use tokio::io::AsyncWriteExt;
use url::Url;

use crate::limits::RequestTime;
use crate::{FetchError, charset, shown};

/// For a download whose name has no extension. `mime_guess` would call a JPEG `.jfif`.
const EXTENSIONS: [(&str, &str); 12] = [
    ("application/json", "json"),
    ("application/pdf", "pdf"),
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
    ("application/xml", "xml"),
    ("application/zip", "zip"),
    ("audio/mpeg", "mp3"),
    ("audio/ogg", "ogg"),
    ("audio/wav", "wav"),
    ("image/jpeg", "jpg"),
    ("image/png", "png"),
    ("text/csv", "csv"),
    ("text/html", "html"),
];

#[derive(Debug)]
pub struct Response {
    /// The address after redirects.
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    body: reqwest::Response,
    time: RequestTime,
    max_bytes: u64,
    received: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Saved {
    pub name: String,
    pub size: u64,
}

impl Response {
    pub(super) fn new(
        url: Url,
        mut body: reqwest::Response,
        time: RequestTime,
        max_bytes: u64,
    ) -> Self {
        let (status, headers) = (body.status().as_u16(), std::mem::take(body.headers_mut()));
        Self { url, status, headers, body, time, max_bytes, received: 0 }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// In lower case and without parameters; empty if the server names none.
    pub fn media_type(&self) -> String {
        let value = self.header("content-type").unwrap_or_default();
        value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// The whole body. More than `max` bytes is an error.
    pub async fn bytes(mut self, max: u64) -> Result<Vec<u8>, FetchError> {
        self.max_bytes = self.max_bytes.min(max);
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// The whole body, decoded. More than `max` bytes is an error.
    pub async fn text(self, max: u64) -> Result<String, FetchError> {
        let (in_header, is_html) = (
            self.header("content-type").and_then(charset::declared),
            self.media_type() == "text/html",
        );
        let bytes = self.bytes(max).await?;
        let declared = in_header.or(charset::declared_in_markup(&bytes).filter(|_| is_html));
        let encoding = declared.unwrap_or_else(|| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&bytes, true);
            detector.guess(None, Utf8Detection::Allow)
        });
        Ok(encoding.decode(&bytes).0.into_owned())
    }

    /// Streams the body into a new file, named by `Content-Disposition` or else the address.
    pub async fn save(mut self, folder: &Folder) -> Result<Saved, FetchError> {
        let (name, file) = folder.create_new(&self.file_name()).map_err(FetchError::Permanent)?;
        let mut partial = Partial(Some(folder.path().join(&name)));
        let mut file =
            tokio::io::BufWriter::with_capacity(1 << 18, tokio::fs::File::from_std(file));
        let unwritable = |error: std::io::Error| {
            FetchError::Permanent(Problem::caused(format!("cannot write {name}"), &error))
        };
        while let Some(chunk) = self.chunk().await? {
            file.write_all(&chunk).await.map_err(unwritable)?;
        }
        file.flush().await.map_err(unwritable)?;
        partial.0 = None;
        Ok(Saved { name, size: self.received })
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>, FetchError> {
        self.check_size(self.body.content_length().unwrap_or(0))?;
        let chunk = self.time.bound(&self.url, self.body.chunk()).await?.map_err(|error| {
            let what = format!("the reply from {} was cut short", shown(&self.url));
            FetchError::Transient(Problem::caused(what, &error.without_url()))
        })?;
        self.received += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        self.check_size(self.received).map(|()| chunk)
    }

    fn check_size(&self, size: u64) -> Result<(), FetchError> {
        if size <= self.max_bytes {
            return Ok(());
        }
        let (url, limit) = (shown(&self.url), text::size(self.max_bytes));
        Err(FetchError::Permanent(Problem::new(format!(
            "{url} is larger than the limit of {limit}"
        ))))
    }

    pub fn file_name(&self) -> String {
        let decode = |name: &str| percent_decode_str(name).decode_utf8_lossy().into_owned();
        let disposition = self.header("content-disposition").unwrap_or_default();
        let encoded = parameter(disposition, "filename*");
        let name = (encoded.and_then(|value| value.splitn(3, '\'').nth(2).map(decode)))
            .or_else(|| parameter(disposition, "filename"))
            .or_else(|| self.url.path_segments()?.rfind(|step| !step.is_empty()).map(decode))
            .unwrap_or_else(|| "index".to_owned());
        let media_type = self.media_type();
        match EXTENSIONS.iter().find(|(known, _)| *known == media_type) {
            Some((_, extension)) if !name.contains('.') => format!("{name}.{extension}"),
            _ => name,
        }
    }
}

/// Removes a file that failed, or was cancelled, before its last byte.
struct Partial(Option<PathBuf>);

impl Drop for Partial {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            let _ = std::fs::remove_file(path);
        }
    }
}

/// The value of `name` in a header such as `attachment; filename="a;b.csv"`. The `mime` crate
/// refuses the unquoted spaces and accents that servers send.
fn parameter(header: &str, name: &str) -> Option<String> {
    let (mut fields, mut quoted, mut chars) = (vec![String::new()], false, header.chars());
    while let Some(c) = chars.next() {
        match c {
            '"' => quoted = !quoted,
            ';' if !quoted => fields.push(String::new()),
            '\\' if quoted => fields.last_mut()?.extend(chars.next()),
            _ => fields.last_mut()?.push(c),
        }
    }
    let mut pairs = fields.iter().filter_map(|field| field.split_once('='));
    let (_, value) = pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}
