//! Mends two slips that a small model makes in every program that it tries.

use regex::Regex;

/// `df[df['x'].idxmax()]` asks pandas for a column, where the row is meant. A whole row is seldom
/// the answer, so one that closes a call is left to fail.
pub(super) fn select_row_by_loc(code: &str) -> String {
    let pattern = Regex::new(r"\b(df\w*)(\[\w+\[[^\[\]]+\]\.idxm(?:ax|in)\(\)\](?:[^)]|$))");
    pattern.map_or(code.into(), |pattern| pattern.replace_all(code, "$1.loc$2").into())
}

/// Where the question names what the whole table is about, the model looks for that name in a
/// column of numbers. Returns the code without that filter, and the name.
pub(super) fn drop_filter_by_subject(code: &str, prompt: &str) -> Option<(String, String)> {
    let (tables, question) = prompt.rsplit_once("\nQuestion: ")?;
    let test = r"\w+\[('[^']+')\] == '([^'\d]+)'";
    let pattern = Regex::new(&format!(r"\[{test}\]|\({test}\) & | & \({test}\)")).ok()?;
    let holds = |text: &str, name: &str| text.to_lowercase().contains(&name.to_lowercase());
    pattern.captures_iter(code).find_map(|found| {
        let (whole, [column, name]) = found.extract();
        let is = |kind| tables.contains(&format!("\n{column}: {kind}, "));
        // The prompt shows each cell that the question names.
        let is_subject = holds(question, name) && !holds(tables, name);
        let takes_one_row = code.contains(&format!("{whole}.iloc"));
        ((is("integer") || is("number")) && !is("text") && is_subject && !takes_one_row)
            .then(|| (code.replace(whole, ""), name.to_owned()))
    })
}
