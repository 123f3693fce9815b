//! Compares the words of the model's code with those of the question.

use std::collections::HashSet;

use regex::Regex;

const STEM_CHARS: usize = 3;
/// Column names, texts and numbers, which SQL and pandas write alike.
const CONSTANT: &str = r#"'[^'\n]*'|"[^"\n]*"|\b\d+\b"#;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Overlap {
    /// The question's words that the code's constants hold, in any form.
    shared_words: usize,
    /// The texts that the code compares with, although the question has no word of them.
    unasked_filters: usize,
}

impl Overlap {
    pub(super) fn new(code: &str, question: &str) -> Self {
        let Ok(constant) = Regex::new(CONSTANT) else { return Self::default() };
        let asked = stems(question);
        let (mut used, mut unasked) = (HashSet::new(), HashSet::new());
        for line in code.lines().filter(|line| !line.starts_with('#')) {
            for found in constant.find_iter(line) {
                let (before, text) = (line.split_at(found.start()).0, found.as_str());
                let is_filter = before.ends_with("= ") && text.starts_with('\'');
                if is_filter && stems(text).is_disjoint(&asked) {
                    unasked.insert(text);
                }
                used.extend(stems(text));
            }
        }
        Self { shared_words: used.intersection(&asked).count(), unasked_filters: unasked.len() }
    }

    pub(super) fn score(&self) -> isize {
        self.shared_words.cast_signed() - self.unasked_filters.cast_signed()
    }

    pub(super) fn has_unasked_filter(&self) -> bool {
        self.unasked_filters > 0
    }
}

fn stems(text: &str) -> HashSet<String> {
    let stem = |word: &str| match word.parse::<u64>() {
        Ok(number) => number.to_string(),
        Err(_) => word.to_lowercase().chars().take(STEM_CHARS).collect(),
    };
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(stem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asked_words_and_unasked_filters_are_counted() {
        let cases = [
            ("SELECT COUNT(*) FROM df", 0, 0),
            (r#"WHERE "Land" = 'Belgium' AND YEAR("Joined") = 2023"#, 3, 0),
            (r#"WHERE "Land" = 'Belgium' AND YEAR("Joined") = 2024"#, 2, 0),
            ("df[(df['Land'] == 'Belgium') & (df['Club'] == 'Ajax')]", 1, 1),
            ("df[df['Land'] != 'Peru']", 0, 1),
            ("# 'Belgium' in 2023\nanswer(len(df))", 0, 0),
        ];
        for (code, shared_words, unasked_filters) in cases {
            let overlap = Overlap::new(code, "How many Belgians joined in 2023?");
            assert_eq!(overlap, Overlap { shared_words, unasked_filters }, "{code}");
        }
    }
}
