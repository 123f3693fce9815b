//! What the tests of Word, PowerPoint and EPUB files share.

use std::io::Read;

use sleuth_documents::Options;

use crate::support::{Fixture, damaged, public, read, survives_damage, zip};

pub(crate) const PICTURE: &str = "GIF89a, as far as its first bytes go";

pub(crate) type Members = Vec<(&'static str, String)>;

/// An XML part whose root declares every prefix that the tests use.
pub(crate) fn part(root: &str, content: &str) -> String {
    let prefixes = ["w", "a", "p", "c", "m", "mc", "wp"].map(|p| format!("xmlns:{p}='urn:{p}'"));
    format!("<{root} xmlns:r='urn:relationships' {}>{content}</{root}>", prefixes.join(" "))
}

/// Relations, each given as its id, its kind and its target.
pub(crate) fn relations(list: &[(&str, &str, &str)]) -> String {
    let relation = |(id, kind, target): &(&str, &str, &str)| {
        let mode = if target.contains("://") { "External" } else { "Internal" };
        format!(
            "<Relationship Id='{id}' Type='urn:/{kind}' Target='{target}' TargetMode='{mode}'/>"
        )
    };
    part("Relationships", &list.iter().map(relation).collect::<String>())
}

/// Damages the package, then single parts inside a sound package, past its checksums.
pub(crate) async fn survives_damaged_parts(name: &str, members: &Members) {
    survives_damage(name, &zip(members), 40).await;
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut members: Vec<_> =
            members.iter().map(|(n, text)| (*n, text.clone().into_bytes())).collect();
        let (_, bytes) = random.choice(&mut members).unwrap();
        if seed % 2 == 0 {
            *bytes = damaged(bytes, &mut random);
        } else {
            // Wild numbers leave the XML well formed, and so reach the converter.
            let wild = ["0", "9", "-1", "4000000000", "18446744073709551615"];
            let change = |c: char| match c.is_ascii_digit() && random.bool() {
                true => wild[random.usize(..wild.len())].to_owned(),
                false => c.to_string(),
            };
            *bytes = String::from_utf8_lossy(bytes).chars().map(change).collect::<String>().into();
        }
        if let Err(problem) =
            Fixture::new().read_with(name, zip(&members), &Options::default()).await
        {
            assert!(problem.message.contains(" is not a valid "), "seed {seed}: {problem}");
        }
    }
}

/// Reads a public file, and checks that all the text of `parts` is there, in order.
pub(crate) async fn read_against_xml(name: &str, parts: &[&str]) -> String {
    let markdown = read(name, public(name)).await.markdown;
    let mut package = zip::ZipArchive::new(std::io::Cursor::new(public(name))).unwrap();
    let mut rest = markdown.as_str();
    for part in parts {
        let mut xml = String::new();
        package.by_name(part).unwrap().read_to_string(&mut xml).unwrap();
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let xml = roxmltree::Document::parse_with_options(&xml, options).unwrap();
        let is_shown = |node: &roxmltree::Node| {
            node.ancestors().any(|around| around.tag_name().name() == "t")
                || part.ends_with("xhtml")
                    && node.ancestors().any(|a| a.tag_name().name() == "body")
        };
        let texts = xml.descendants().filter(|node| node.is_text() && is_shown(node));
        for word in texts.flat_map(|node| node.text().unwrap().split([' ', '\n', '\u{2061}'])) {
            rest = rest.split_once(word.trim()).unwrap_or_else(|| panic!("{part} loses {word}")).1;
        }
    }
    markdown
}
