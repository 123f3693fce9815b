//! The ways in which a further program is asked for, and how each reply becomes Python.

use std::cmp::Reverse;

use regex::{Captures, Regex};
use sleuth_agent::prompts;

pub(super) struct Voter {
    pub(super) prompt: &'static str,
    pub(super) prefill: &'static str,
    /// Takes the reply's code and the table's columns.
    pub(super) to_python: fn(&str, &[String]) -> String,
}

pub(super) const VOTERS: [Voter; 2] = [
    Voter { prompt: prompts::VOTE_SQL, prefill: "```sql\nSELECT", to_python: run_query },
    Voter {
        prompt: prompts::VOTE_PANDAS,
        prefill: "```python\nresult =",
        to_python: answer_result,
    },
];

/// The model knows SQLite's dialect best, but only DuckDB reads a DataFrame where it is.
fn run_query(sql: &str, columns: &[String]) -> String {
    let query = format!("query = r\"\"\"\n{}\n\"\"\"", quote_names(sql, columns));
    format!("import duckdb\n{query}\n[(value, *_)] = duckdb.sql(query).fetchall()\nanswer(value)")
}

/// The model often writes a name of several words bare, or with underscores.
fn quote_names(sql: &str, columns: &[String]) -> String {
    let mut names = Vec::from_iter(columns.iter().filter(|name| name.contains(' ')));
    names.sort_by_key(|name| Reverse(name.len()));
    names.into_iter().fold(sql.to_owned(), |sql, name| {
        let bare = regex::escape(name).replace(' ', "[ _]");
        let quote = |found: &Captures<'_>| match found.get(1) {
            Some(_) => format!("\"{name}\""),
            None => found[0].to_owned(),
        };
        let pattern = Regex::new(&format!(r#"(?i)"[^"]*"|'[^']*'|\b({bare})\b{{end-half}}"#));
        pattern.map_or(sql.clone(), |pattern| pattern.replace_all(&sql, quote).into())
    })
}

/// The model ends by printing its answer, or leaves it in `result`.
fn answer_result(code: &str, _: &[String]) -> String {
    match code.rsplit_once("\nprint(").filter(|(_, rest)| !rest.contains('\n')) {
        Some((before, rest)) => format!("{before}\nanswer({rest}"),
        None => format!("{code}\nanswer(result)"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bare_names_of_several_words_are_quoted() {
        let columns = ["Net pay", "Net pay (old)", "Town"].map(String::from);
        let sql = r#"SELECT net_pay, Net pay (old), "Net pay", net_payer WHERE Town = 'Net pay'"#;
        assert_eq!(
            quote_names(sql, &columns),
            r#"SELECT "Net pay", "Net pay (old)", "Net pay", net_payer WHERE Town = 'Net pay'"#
        );
    }

    #[test]
    fn what_a_program_prints_last_or_leaves_in_result_is_its_answer() {
        let printed = answer_result("result = df\nprint(len(result))", &[]);
        assert_eq!(printed, "result = df\nanswer(len(result))");
        assert_eq!(answer_result("result = len(df)", &[]), "result = len(df)\nanswer(result)");
    }
}
