//! Mends the mistakes in SQL that the embedded model makes most.

use regex::{Captures, Regex};

/// As in `'Land's End'`.
pub(super) fn double_apostrophes(sql: &str) -> String {
    Regex::new(r"(\w)'(\w)").map_or(sql.into(), |it| it.replace_all(sql, "$1''$2").into())
}

/// A question about "the 1977 season" gets `"Year" = 1977`, where the whole table is that season
/// and has no such column.
pub(super) fn drop_unknown_year(sql: &str, schema: &str) -> String {
    let is_known = |name: &str| {
        schema.to_lowercase().contains(&name.to_lowercase()) || sql.contains(&format!("AS {name}"))
    };
    let unless_unknown = |found: &Captures<'_>| match is_known(&found[2]) {
        true => found[0].to_owned(),
        false => format!("{} TRUE", &found[1]),
    };
    let condition = Regex::new(r#"\b(WHERE|AND) ("[^"]+") = [12]\d{3}\b"#);
    condition.map_or(sql.into(), |it| it.replace_all(sql, unless_unknown).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_apostrophe_within_a_word_is_doubled() {
        let sql = "a IN ('Land's End', 'St John''s', 'b')";
        assert_eq!(double_apostrophes(sql), "a IN ('Land''s End', 'St John''s', 'b')");
    }

    #[test]
    fn only_a_year_in_a_column_that_is_not_there_is_dropped() {
        let mended = |sql| drop_unknown_year(sql, r#"CREATE TABLE df ("Result" TEXT);"#);
        assert_eq!(
            mended(r#"WHERE "Year" = 1977 AND "result" = 2000 AND "Team" = 'Ely';"#),
            r#"WHERE TRUE AND "result" = 2000 AND "Team" = 'Ely';"#
        );
        let other = r#"(SELECT 1 AS "n") WHERE "n" = 2000 AND "Result" = 'Win' OR "Year" = 1977"#;
        assert_eq!(mended(other), other);
    }
}
