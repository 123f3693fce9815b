//! Text put together piece by piece, with white space collapsed as a browser does.

/// What parts two pieces. Of several gaps in a row, the widest counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

/// The gaps at both ends are held apart from the text, so that marks can go inside them.
#[derive(Debug, Default)]
pub(crate) struct Flow {
    before: Gap,
    pub text: String,
    after: Gap,
}

impl Flow {
    pub(crate) fn gap(&mut self, gap: Gap) {
        self.after = self.after.max(gap);
    }

    pub(crate) fn exact(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        match std::mem::take(&mut self.after) {
            gap if self.text.is_empty() => self.before = gap,
            Gap::None => {}
            Gap::Space => self.text.push(' '),
            Gap::Line if self.text.ends_with('\n') => {}
            Gap::Line => self.text.push('\n'),
            Gap::Paragraph => self.text.push_str("\n\n"),
        }
        self.text.push_str(text);
    }

    pub(super) fn words(&mut self, text: &str) {
        for (index, word) in
            text.split(|c: char| c.is_ascii_whitespace() || c == '\u{a0}').enumerate()
        {
            if index > 0 {
                self.gap(Gap::Space);
            }
            self.exact(word);
        }
    }

    /// `text` with `gap` on both sides.
    pub(super) fn apart(&mut self, gap: Gap, text: &str) {
        if !text.is_empty() {
            self.gap(gap);
            self.exact(text);
            self.gap(gap);
        }
    }

    /// Adds `note` to the last line, before the closing gap.
    pub(super) fn annotate(&mut self, note: &str) {
        if !self.text.is_empty() && !note.is_empty() {
            let own_line = self.text.ends_with("```") || self.text.ends_with('|');
            self.text.push(if own_line { '\n' } else { ' ' });
        } else if self.text.is_empty() {
            self.before = self.after;
        }
        self.text.push_str(note);
    }

    pub(super) fn append(&mut self, other: Self) {
        self.gap(other.before);
        self.exact(&other.text);
        self.gap(other.after);
    }

    /// Rewrites the text, if there is any, and keeps the gaps around it.
    pub(super) fn map(mut self, rewrite: impl FnOnce(&str) -> String) -> Self {
        if !self.text.is_empty() {
            self.text = rewrite(&self.text);
        }
        self
    }

    pub(super) fn line(&self) -> String {
        self.text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

pub(super) fn fenced(language: &str, text: &str) -> String {
    crate::markdown::fence(language, text).trim_end().to_owned()
}

/// `[kind details: text]`, or for several lines an opening and a closing mark.
pub(crate) fn labelled(label: &str, text: &str) -> String {
    let kind = label.split(' ').next().unwrap_or(label);
    match text.trim_matches('\n') {
        "" => format!("[{label}]"),
        text if text.contains('\n') => format!("[{label}]\n{text}\n[/{kind}]"),
        text => format!("[{label}: {text}]"),
    }
}

/// Puts `first` before the first line and `rest` before the others, but leaves code blocks be.
pub(super) fn prefixed(text: &str, first: &str, rest: &str) -> String {
    let (mut out, mut open_fence) = (first.to_owned(), None);
    for (index, line) in text.split('\n').enumerate() {
        let fence = line.len() - line.trim_start_matches('`').len();
        let in_code = open_fence.is_some() || fence >= 3;
        open_fence = match open_fence {
            Some(open) if fence >= open => None,
            None if fence >= 3 => Some(fence),
            unchanged => unchanged,
        };
        if index > 0 || in_code {
            out.push('\n');
        }
        if index > 0 && !in_code {
            out.push_str(if line.is_empty() { rest.trim_end() } else { rest });
        }
        out.push_str(line);
    }
    out
}

/// A superscript that `after` follows. Without a mark, 10² would read as 102.
pub(crate) fn raised(text: &str, after: &str) -> String {
    let is_ordinal = matches!(text, "st" | "nd" | "rd" | "th");
    let could_join = text.starts_with(|c: char| c.is_alphanumeric() || "+-−".contains(c))
        || text.ends_with(|c: char| c.is_ascii_digit());
    if is_ordinal || !could_join { text.to_owned() } else { script('^', text, after) }
}

/// A subscript, marked only where it would join a number: H2O needs no mark, but 101₂ does.
pub(crate) fn lowered(before: &str, text: &str, after: &str) -> String {
    let joins = |a: &str, b: &str| a.ends_with(|c: char| c.is_ascii_digit()) && goes_on_number(b);
    if joins(before, text) || joins(text, after) { script('_', text, after) } else { text.into() }
}

fn goes_on_number(text: &str) -> bool {
    text.strip_prefix(['.', ',']).unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}

/// Brackets show where it ends, unless that is plain.
fn script(mark: char, text: &str, after: &str) -> String {
    let is_word =
        text.strip_prefix(['+', '-', '−']).unwrap_or(text).chars().all(char::is_alphanumeric);
    if is_word && !after.starts_with(char::is_alphanumeric) && !goes_on_number(after) {
        format!("{mark}{text}")
    } else {
        format!("{mark}({text})")
    }
}
