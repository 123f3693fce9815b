//! Safe names for files, from names that anyone may have chosen.

use sleuth_agent::text;

const MAX_NAME_BYTES: usize = 120;
/// A step of a path may be nearly as long as disks allow, since the user's files have such names.
const MAX_STEP_BYTES: usize = 240;

/// The last step of `wanted`, without control characters or a leading dot or dash.
pub(crate) fn safe_name(wanted: &str) -> String {
    safe_step(wanted.rsplit(['/', '\\']).next().unwrap_or_default(), MAX_NAME_BYTES)
}

/// A relative path keeps its folders. Of one that is absolute or leads up, the last step is left.
pub fn safe_path(wanted: &str) -> String {
    let steps = wanted.split('/').filter(|step| !matches!(*step, "" | "."));
    if wanted.starts_with('/') || steps.clone().count() < 2 || steps.clone().any(|it| it == "..") {
        return safe_name(wanted);
    }
    steps.map(|step| safe_step(step, MAX_STEP_BYTES)).collect::<Vec<_>>().join("/")
}

fn safe_step(step: &str, max_bytes: usize) -> String {
    let visible: String = step.chars().filter(|c| !c.is_control()).collect();
    // Both ends tell a file from others, and the end holds the extension.
    let end = text::tail(&visible, max_bytes / 3);
    let short = match visible.len() > max_bytes {
        true => format!("{}~{end}", text::head(&visible, max_bytes - end.len() - 1)),
        false => visible,
    };
    match short.trim_start_matches(['.', '-', ' ']).trim_end() {
        "" => "file".to_owned(),
        name => name.to_owned(),
    }
}
