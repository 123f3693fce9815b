use std::collections::HashMap;
use std::io::Read;

use sleuth_documents::Options;

use crate::support::{Fixture, public, read};

const MENU: &str = "<nav><a href=/>Home</a> <a href=/shop>Shop</a></nav>";
const FOOTER: &str = "<footer><p>All rights reserved.<table><tr><td>Jobs<td>Press</table></footer>";

fn paragraph(number: usize) -> String {
    let sentence =
        |day| format!("On day {day} of survey {number} the otters swam further upstream.");
    (1..9).map(sentence).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn an_article_keeps_its_headline_tables_and_lists() {
    let sections: String =
        (1..6).map(|n| format!("<h2>Survey {n}</h2><p>{}</p>", paragraph(n))).collect();
    let html = format!(
        "{MENU}<main><h1>Otters</h1><table><tr><th>Mass<td><span hidden>009</span>9 kg</table>
        <div>{sections}<h2>Rivers</h2><ul><li><a href=/a>Avon</a><li><a href=/w>Wye</a></ul></div>
        </main>{FOOTER}"
    );
    let sections: String =
        (1..6).map(|n| format!("## Survey {n}\n\n{}\n\n", paragraph(n))).collect();
    let document = read("otters.html", html).await;
    assert_eq!(
        document.markdown,
        format!(
            "# Otters\n\n| | |\n|---|---|\n| Mass | 9 kg |\n\n{sections}## Rivers\n\n- Avon\n- Wye"
        )
    );
    assert!(!document.complete);
}

#[tokio::test]
async fn a_page_that_is_mostly_a_table_keeps_it() {
    let rows: String =
        (0..900).map(|n| format!("<tr><td><a href=/{n}>Otter {n}</a><td>{n}")).collect();
    let html = format!("{MENU}<div><p>{}</div><div><table>{rows}</table></div>", paragraph(1));
    let markdown = read("list.html", html).await.markdown;
    assert_eq!(markdown.lines().filter(|line| line.starts_with("| Otter ")).count(), 900);
}

#[tokio::test]
async fn a_short_page_or_an_index_is_given_whole() {
    let index: String =
        (0..200).map(|n| format!("<li><a href=/{n}>Report number {n}</a>")).collect();
    for body in [format!("<p>{}</p>", paragraph(1)), format!("<ul>{index}</ul>")] {
        let document = read("page.html", format!("{MENU}{body}{FOOTER}")).await;
        assert!(document.complete && document.markdown.starts_with("[Home](/) [Shop](/shop)"));
    }
}

#[tokio::test]
#[ignore = "needs TEST_DATA"]
async fn wikipedia_keeps_its_infobox_tables_and_lists() {
    let markdown = read("microsoft.html", public("test_wikipedia.html")).await.markdown;
    assert!(markdown.starts_with("# Microsoft\n") && !markdown.contains("Random article"));
    for line in [
        "| Founders | Bill Gates<br>Paul Allen |",
        "| Number of employees | 221,000 (2023) |",
        "| 2023 | 211,915 | 73,307 | 411,976 | 238,000 |",
        "| The Vanguard Group | 8.9% |",
        "2. Steve Ballmer (2000–2014)",
        "- List of Microsoft software",
    ] {
        assert!(markdown.lines().any(|found| found == line), "{line}");
    }
}

fn shingles(text: &str) -> HashMap<Vec<&str>, usize> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut counts = HashMap::new();
    for shingle in words.windows(words.len().clamp(1, 4)) {
        *counts.entry(shingle.to_vec()).or_default() += 1;
    }
    counts
}

/// Precision and recall over runs of four words.
fn score(found: &str, truth: &str) -> (f64, f64) {
    let (found, truth) = (shingles(found), shingles(truth));
    let shared: usize = found.iter().map(|(key, n)| *n.min(truth.get(key).unwrap_or(&0))).sum();
    let share = |all: HashMap<_, usize>| shared as f64 / all.values().sum::<usize>().max(1) as f64;
    (share(found), share(truth))
}

#[tokio::test]
#[ignore = "needs TEST_DATA"]
async fn article_f1_is_at_least_95_percent() {
    let folder = std::path::Path::new(&std::env::var("TEST_DATA").unwrap()).join("articles");
    let truths = std::fs::read(folder.join("ground-truth.json")).unwrap();
    let truths: serde_json::Map<_, _> = serde_json::from_slice(&truths).unwrap();
    let (mut precision, mut recall) = (0.0, 0.0);
    for (id, truth) in &truths {
        let mut html = Vec::new();
        let file = std::fs::File::open(folder.join(format!("{id}.html.gz"))).unwrap();
        flate2::read::GzDecoder::new(file).read_to_end(&mut html).unwrap();
        let document =
            Fixture::new().read_with("page.html", html, &Options::default()).await.unwrap();
        let page = score(&document.markdown, truth["articleBody"].as_str().unwrap());
        precision += page.0 / truths.len() as f64;
        recall += page.1 / truths.len() as f64;
    }
    let f1 = 2.0 * precision * recall / (precision + recall);
    println!("{} pages: precision {precision:.3}, recall {recall:.3}, F1 {f1:.3}", truths.len());
    assert!(f1 >= 0.95, "{f1}");
}
