//! The formats that hold several files: ZIP, tar and 7z.

use std::io::{self, BufReader, Read};
use std::sync::atomic::Ordering::Relaxed;

use sevenz_rust2::{ArchiveReader, EncoderMethod, Error, Password};
use sleuth_agent::Problem;

use crate::members::Members;
use crate::package::{Package, too_large};

pub(super) fn zip(members: &mut Members) -> Result<(), Problem> {
    let input = members.input;
    let mut zip = Package::open(input)?.zip;
    let mut locked = 0;
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index).map_err(|e| input.corrupt("ZIP file", e))?;
        let path = crate::decode_text(entry.name_raw());
        let (is_folder, is_link, is_locked) =
            (path.ends_with(['/', '\\']), entry.is_symlink(), entry.encrypted());
        drop(entry);
        locked += usize::from(is_locked);
        let content = match zip.by_index(index) {
            _ if is_folder => continue,
            _ if is_link => Err("it is a link".to_owned()),
            _ if is_locked => Err("it is encrypted".to_owned()),
            content => content.map_err(|error| error.to_string()),
        };
        members.add(&path, content)?;
    }
    if locked > 0 && locked >= members.list.len() { Err(input.encrypted()) } else { Ok(()) }
}

pub(super) fn tar(members: &mut Members, stream: impl Read) -> Result<(), Problem> {
    let input = members.input;
    let corrupt = |error| input.corrupt("tar file", error);
    for entry in tar::Archive::new(stream).entries().map_err(corrupt)? {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if members.list.is_empty() => return Err(corrupt(error)),
            Err(error) => return members.add("the rest", Err::<io::Empty, _>(error.to_string())),
        };
        let (path, kind) = (crate::decode_text(&entry.path_bytes()), entry.header().entry_type());
        if entry.size() > input.context.bytes_left.load(Relaxed) {
            return Err(too_large(input));
        } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
            let content = kind.is_file().then_some(entry);
            members.add(&path, content.ok_or_else(|| "it is a link or a device".to_owned()))?;
        }
    }
    Ok(())
}

pub(super) fn seven_zip(members: &mut Members) -> Result<(), Problem> {
    let input = members.input;
    let explain = |error| match error {
        Error::PasswordRequired => input.encrypted(),
        Error::UnsupportedCompressionMethod(name)
            if name == EncoderMethod::AES256_SHA256.name() =>
        {
            input.encrypted()
        }
        Error::UnsupportedCompressionMethod(name) => {
            Problem::new(format!("{} is compressed with {name}, which has no reader", input.name))
                .hint("pack it again with LZMA2, or as a ZIP file")
        }
        error => input.corrupt("7z file", error),
    };
    let mut archive =
        ArchiveReader::new(BufReader::new(input.open()?), Password::empty()).map_err(explain)?;
    // Each thread would hold a block of its own in memory.
    archive.set_thread_count(1);
    let sizes = archive.archive().files.iter().map(|entry| u128::from(entry.size));
    if sizes.sum::<u128>() > input.context.bytes_left.load(Relaxed).into() {
        return Err(too_large(input));
    }
    let mut within_limits = Ok(());
    let unpacked = archive.for_each_entries(|entry, content| {
        // The upper half holds a Unix file's type and mode.
        let is_link = entry.windows_attributes >> 28 == 0xa;
        if within_limits.is_ok() && !entry.is_directory && !entry.is_anti_item {
            let content = if is_link { Err("it is a link".to_owned()) } else { Ok(content) };
            within_limits = members.add(&entry.name, content);
        }
        Ok(within_limits.is_ok())
    });
    within_limits?;
    match unpacked.map_err(explain) {
        Err(problem) if members.list.iter().any(|member| member.size.is_ok()) => {
            members.add("the rest", Err::<io::Empty, _>(problem.message))
        }
        other => other,
    }
}
