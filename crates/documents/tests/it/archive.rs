use std::io::Write;

use sleuth_documents::{Limits, Options};

use crate::support::{Fixture, preview, refusal, survives_damage, zip};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A tar file with `note.txt` and a link to it.
fn tar(note: &[u8]) -> Vec<u8> {
    let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(note.len() as u64);
    tar.append_data(&mut header, "note.txt", note).unwrap();
    header.set_size(0);
    header.set_entry_type(tar::EntryType::Symlink);
    tar.append_link(&mut header, "link", "note.txt").unwrap();
    tar.into_inner().unwrap()
}

#[tokio::test]
async fn nested_archives_are_unpacked_once_and_read() {
    let members =
        [("d/t.csv.gz", gzip(b"n\n1\n")), ("in.tgz", gzip(&tar(b"hello"))), ("odd", vec![0, 1])];
    let (fixture, file) = (Fixture::new(), zip(&members));
    let document = fixture.read_with("a.zip", &file, &Options::default()).await.unwrap();
    assert_eq!(document.tables[0].load, "pd.read_csv('a_zip/d/t_csv_gz/t.csv')");
    let end = "\
## File a_zip/in.tgz
Archive of 2 files, unpacked into a_zip/in_tgz/
- note.txt (5 B)
- link (not unpacked: it is a link or a device)

## File a_zip/in_tgz/note.txt
hello

## File a_zip/odd
Not read: a_zip/odd is in an unknown binary format (2 B, starting 00 01).
";
    assert!(document.markdown.ends_with(end), "{}", document.markdown);
    let files = fixture.folder.files();
    assert_eq!(fixture.open("a.zip", &Options::default()).await.unwrap(), document);
    assert_eq!((files.len(), fixture.folder.files()), (6, files));
    survives_damage("a.zip", &file, 100).await;
    survives_damage("a.tar", &tar(b"hello"), 50).await;
    survives_damage("a.tgz", &gzip(&tar(b"hello")), 50).await;
}

#[tokio::test]
async fn no_member_lands_outside_the_archives_folder() {
    let fixture = Fixture::new();
    let file = zip(&[("../x", "1"), ("/x", "2"), ("..\\..\\y", "3"), ("__MACOSX/._x", "4")]);
    fixture.read_with("a.zip", file, &Options::default()).await.unwrap();
    let names: Vec<_> = fixture.folder.files().into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["a.zip", "a_zip/2-x", "a_zip/x", "a_zip/y"]);
}

#[tokio::test]
async fn an_archive_past_a_limit_is_refused() {
    let limits = Limits { unpacked_mb: 1, members: 2, nesting: 1, file_mb: 2, ..Limits::default() };
    let (fixture, options, big) =
        (Fixture::with_limits(limits), Options::default(), vec![0; 1_000_001]);
    let cases = [
        (gzip(&big), "a unpacks to more than the limit of 1 MB"),
        (zip(&[("x", &big)]), "a unpacks to more than the limit of 1 MB"),
        (gzip(&tar(&big)), "a unpacks to more than the limit of 1 MB"),
        (zip(&[("x", "1"), ("y", "2"), ("z", "3")]), "a holds more than the limit of 2 files"),
        (big.repeat(3), "a is 3 MB, over the limit of 2 MB"),
    ];
    for (file, message) in cases {
        assert_eq!(fixture.read_with("a", file, &options).await.unwrap_err().message, message);
    }
    let nested = fixture.read_with("b.gz", gzip(&gzip(b"x")), &options).await.unwrap().markdown;
    assert!(nested.ends_with("Not read: b_gz/b is past the limit of 1 nested archives.\n"));
}

#[tokio::test]
async fn a_locked_or_broken_archive_says_so() {
    let mut file = zip(&[("x", "secret and long enough")]);
    assert!(refusal("a.zip", &file[..40]).await.starts_with("a.zip is damaged or cut short"));
    let directory = file.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    for flags in [6, directory + 8] {
        file[flags] |= 1;
    }
    assert_eq!(refusal("a.zip", file).await, "a.zip is encrypted");
}

#[tokio::test]
async fn a_preview_shares_its_room_and_counts_the_rest() {
    let names: Vec<_> = (0..40).map(|n| format!("{n}.txt")).collect();
    let members: Vec<_> = names.iter().map(|name| (name.as_str(), "word\n".repeat(900))).collect();
    let document = preview("a.zip", zip(&members)).await;
    let unread = 40 - document.markdown.matches("## File").count();
    assert!(
        document.markdown.ends_with(&format!("[{unread} files not shown; read them by name]\n"))
    );
    assert!(!document.complete && document.markdown.len() < 4500 && unread < 38);
}
