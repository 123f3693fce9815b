//! xz, bzip2, Zstandard and 7z. The `nests-*.7z` files were written by py7zr.

use sleuth_documents::{Limits, Options};

use crate::support::{Fixture, read, refusal, survives_damage};

const SOLID: &[u8] = include_bytes!("../cases/nests-solid.7z");

#[tokio::test]
async fn a_compressed_table_is_read() {
    let files: [(&str, &[u8]); 4] = [
        ("plots.csv.xz", include_bytes!("../cases/plots.csv.xz")),
        ("plots.csv.bz2", include_bytes!("../cases/plots.csv.bz2")),
        ("plots.csv.zst", include_bytes!("../cases/plots.csv.zst")),
        ("plots.7z", include_bytes!("../cases/plots.7z")),
    ];
    for (name, bytes) in files {
        let document = read(name, bytes).await;
        assert!(document.markdown.contains("| birch | 22.25 |"), "{}", document.markdown);
        assert!(document.tables[0].load.contains(".csv'"), "{name}");
        survives_damage(name, bytes, 40).await;
    }
}

#[tokio::test]
async fn tar_files_and_streams_in_a_row_are_read_within_the_limit() {
    let fixture = Fixture::with_limits(Limits { unpacked_mb: 1, ..Limits::default() });
    let make = r#"
import bz2, io, lzma, pathlib, pyarrow, tarfile
packed = io.BytesIO()
with tarfile.open(fileobj=packed, mode="w") as tar:
    entry = tarfile.TarInfo("d/note.txt")
    entry.size = 5
    tar.addfile(entry, io.BytesIO(b"hello"))
zstd = lambda data: pyarrow.compress(data, "zstd", asbytes=True)
for suffix, compress in {"xz": lzma.compress, "bz2": bz2.compress, "zst": zstd}.items():
    pathlib.Path(f"a.tar.{suffix}").write_bytes(compress(packed.getvalue()))
    pathlib.Path(f"two.txt.{suffix}").write_bytes(compress(b"first ") + compress(b"second"))
    pathlib.Path(f"big.{suffix}").write_bytes(compress(bytes(1_000_001)))
    pathlib.Path(f"cut.{suffix}").write_bytes(compress(str(list(range(9000))).encode())[:-40])
"#;
    fixture.python(make).await;
    for suffix in ["xz", "bz2", "zst"] {
        let tar = fixture.markdown(&format!("a.tar.{suffix}")).await;
        assert!(tar.ends_with(&format!("## File a_tar_{suffix}/d/note.txt\nhello\n")), "{tar}");
        let two = fixture.markdown(&format!("two.txt.{suffix}")).await;
        assert!(two.ends_with("/two.txt\nfirst second\n"), "{two}");
        let big = fixture.open(&format!("big.{suffix}"), &Options::default()).await.unwrap_err();
        assert_eq!(big.message, format!("big.{suffix} unpacks to more than the limit of 1 MB"));
        assert_eq!(big.hint.unwrap(), "raise the setting files.unpacked_mb");
        let cut = fixture.open(&format!("cut.{suffix}"), &Options::default()).await;
        let cut = cut.map_or_else(|problem| problem.to_string(), |document| document.markdown);
        assert!(cut.contains("damaged") && !cut.contains("0, 1, 2"), "{cut}");
    }
    let big = fixture.read_with("a.7z", SOLID, &Options::default()).await.unwrap_err();
    assert_eq!(big.message, "a.7z unpacks to more than the limit of 1 MB");
}

#[tokio::test]
async fn a_7z_file_gives_every_member_or_says_that_it_is_locked() {
    for bytes in [SOLID, include_bytes!("../cases/nests-ppmd.7z")] {
        let markdown = read("a.7z", bytes).await.markdown;
        for part in ["- 2024/März.csv (17 B)\n", "| wren | 7 |", "note.txt\nCounted at dawn."] {
            assert!(markdown.contains(part), "{markdown}");
        }
    }
    let locked: [&[u8]; 2] = [
        include_bytes!("../cases/nests-locked.7z"),
        include_bytes!("../cases/nests-locked-names.7z"),
    ];
    for bytes in locked {
        assert_eq!(refusal("a.7z", bytes).await, "a.7z is encrypted");
    }
    let rar = Fixture::new().read_with("a.rar", b"Rar!\x1a\x07\0\0", &Options::default()).await;
    assert_eq!(rar.unwrap_err().hint.unwrap(), "unpack it first, or pack it again as ZIP or 7z");
}
