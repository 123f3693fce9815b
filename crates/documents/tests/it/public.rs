//! The public documents. What is expected was read from pictures of their pages.

use sleuth_documents::Options;

use crate::support::{Fixture, deadline, public, read, refusal, survives_damage};

async fn assert_holds(name: &str, parts: &[&str]) {
    let options = Options { ocr: true, ..Options::default() };
    let markdown = Fixture::new().read_with(name, public(name), &options).await.unwrap().markdown;
    for part in parts {
        assert!(markdown.contains(part), "{name} lacks {part:?}:\n{markdown}");
    }
}

#[tokio::test]
#[ignore = "needs TEST_DATA"]
async fn typeset_pdfs_keep_their_rows() {
    let sparse = ["| SKU-9201 | | 780 | 778 | | OK |\n| | C-15 | | | +15 | |", "AUD-2024-7842"];
    assert_holds("SPARSE-2024-INV-1234_borderless_table.pdf", &sparse).await;
    let repair = ["| Body Labor | | 2 | 150 | 300 |", "| GRAND TOTAL | | | | 5,738 |", "## Page 3"];
    assert_holds("REPAIR-2022-INV-001_multipage.pdf", &repair).await;
    let booking = ["| Estimate: | EST-456 |", "| 2 | SCR-2 | 12/20-12/31 | Winter Wonderland |"];
    assert_holds("movie-theater-booking-2024.pdf", &booking).await;
    let receipt = ["TOTAL $821.14", "Headphones - Premium Black", "TECHSAVE2024"];
    assert_holds("RECEIPT-2024-TXN-98765_retail_purchase.pdf", &receipt).await;
    assert_holds("test.pdf", &["in developing powerful agents that utilize LLMs"]).await;
}

#[tokio::test]
#[ignore = "needs TEST_DATA"]
async fn the_scan_is_read() {
    let name = "MEDRPT-2024-PAT-3847_medical_report_scan.pdf";
    // Unoptimised, drawing three pages can outlast the usual limit.
    let fixture =
        Fixture::with_limits(sleuth_documents::Limits { seconds: 600, ..Default::default() });
    let scan = fixture.read_with(name, public(name), &Options::default()).await.unwrap();
    for part in ["SEATTLE GENERAL HOSPITAL", "142/88", "97%", "5.7%", "245,000", "MRD-2024-1028"] {
        assert!(scan.markdown.contains(part), "{part}:\n{}", scan.markdown);
    }
    assert_eq!(scan.media.len(), 3);
}

#[tokio::test]
#[ignore = "needs TEST_DATA"]
async fn tables_load_as_stated() {
    let (fixture, mut tables) = (Fixture::new(), Vec::new());
    for name in ["test.xlsx", "test.xls", "test_mskanji.csv"] {
        tables.extend(
            fixture.read_with(name, public(name), &Options::default()).await.unwrap().tables,
        );
    }
    let loaded = fixture.loaded(&tables).await;
    assert_eq!(loaded[..2], loaded[2..4]);
    assert!(loaded[0].starts_with("Alpha,Beta,Gamma,Delta\n89,82,100,12\n"));
    assert!(loaded[4].ends_with("髙橋淳,35,名古屋\n"));
    survives_damage("a.xls", &public("test.xls"), 100).await;

    let folder = std::path::Path::new(&std::env::var("TEST_DATA").unwrap()).join("tables");
    let folder = sleuth_platform::Folder::at(&folder).unwrap();
    let mut tables = Vec::new();
    for (name, _) in folder.files().iter().filter(|(name, _)| name.ends_with(".csv")) {
        let bytes = folder.read(name, u64::MAX).unwrap();
        tables.extend(fixture.read_with(name, bytes, &Options::default()).await.unwrap().tables);
    }
    for table in &tables {
        assert!(!table.load.contains("sep=") && !table.load.contains("rows="), "{}", table.load);
    }
    assert!(fixture.loaded(&tables).await.len() > 40);
}

#[tokio::test]
#[ignore = "needs TEST_DATA"]
async fn sound_the_archive_and_random_bytes() {
    let fixture = Fixture::new();
    for name in ["test.mp3", "test.m4a"] {
        fixture.put(name, public(name));
        let samples = fixture.reader.samples(&fixture.folder, name, deadline()).await.unwrap();
        assert_eq!(samples.len() / 16_000, 6);
    }
    let archive = read("a.zip", public("test_files.zip")).await.markdown;
    assert_eq!((archive.matches("## File ").count(), archive.matches("Not read").count()), (7, 0));
    assert!(refusal("random.bin", public("random.bin")).await.contains("unknown binary format"));
}
