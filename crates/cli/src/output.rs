//! All that is printed goes through here.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use sleuth_agent::lock;
use sleuth_agent::{Problem, Progress, Update, text};

/// How a command ends. An `Err(Problem)` means bad usage, settings or input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Done = 0,
    NotSolved = 1,
    BadInput = 2,
}

#[derive(Clone)]
pub(crate) struct Output {
    pub(crate) json: bool,
    quiet: bool,
    bars: MultiProgress,
}

impl Output {
    pub(crate) fn new(json: bool, quiet: bool) -> Self {
        let target =
            if quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self { json, quiet, bars: MultiProgress::with_draw_target(target) }
    }

    /// A line of data. A reader that has gone away, as `head` does, is no error.
    pub(crate) fn line(&self, line: &str) {
        let mut stdout = std::io::stdout().lock();
        let line = if stdout.is_terminal() { harmless(line) } else { line.into() };
        let _ = self.bars.suspend(|| writeln!(stdout, "{line}"));
    }

    /// Whether data goes to a terminal as text.
    pub(crate) fn is_for_a_person(&self) -> bool {
        !self.json && std::io::stdout().is_terminal()
    }

    /// Markdown, laid out for the terminal.
    pub(crate) fn styled(&self, markdown: &str) {
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let skin =
            if is_plain { termimad::MadSkin::no_style() } else { termimad::MadSkin::default() };
        let width = Some(usize::from(termimad::terminal_size().0)).filter(|width| *width >= 20);
        let text = skin.text(harmless(markdown).trim_end(), width).to_string();
        let _ = self.bars.suspend(|| write!(std::io::stdout(), "{text}"));
    }

    /// `value` with `--json`, and otherwise the text.
    pub(crate) fn data(&self, value: &impl serde::Serialize, text: impl FnOnce() -> String) {
        self.line(&if self.json {
            serde_json::to_string(value).unwrap_or_default()
        } else {
            text()
        });
    }

    /// Progress, for a person.
    pub(crate) fn note(&self, note: &str) {
        if !self.quiet {
            self.tell(note);
        }
    }

    /// What a person must see, however quiet they asked Sleuth to be.
    pub(crate) fn tell(&self, note: &str) {
        let _ = self.bars.suspend(|| writeln!(std::io::stderr(), "{}", harmless(note)));
    }

    pub(crate) fn problem(&self, problem: &Problem) {
        self.tell(&format!("error: {problem}"));
        if self.json {
            let error = serde_json::json!({ "type": "error", "message": problem.message, "hint": problem.hint });
            self.line(&error.to_string());
        }
    }

    /// A line on the terminal that is drawn from `template` until the bar is dropped.
    pub(crate) fn bar(&self, template: &str, length: Option<u64>) -> ProgressBar {
        let style = ProgressStyle::with_template(template)
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::with_draw_target(length, ProgressDrawTarget::hidden());
        let bar = self.bars.add(bar.with_style(style.progress_chars("=> ")));
        if !self.bars.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        bar
    }

    /// Shows set-up work: a bar for each download on a terminal, and a line otherwise.
    pub(crate) fn progress(&self) -> Progress {
        let (output, bars) = (self.clone(), Arc::new(Mutex::new(std::collections::HashMap::new())));
        Progress::new(move |update| match update {
            Update::Note(note) => output.note(note),
            Update::Bytes { what, done, total } => {
                let mut bars = lock(&bars);
                let bar = bars.entry(what.to_owned()).or_insert_with(|| {
                    if output.bars.is_hidden() {
                        output.note(&format!("{what} ({})", text::size(total)));
                    }
                    let template = "{msg} [{wide_bar}] {decimal_bytes}/{decimal_total_bytes} {eta}";
                    output.bar(template, Some(total)).with_message(what.to_owned())
                });
                bar.set_position(done);
                if done >= total {
                    bar.finish_and_clear();
                }
            }
        })
    }
}

/// Text from pages and models must not reach a terminal as escape codes.
fn harmless(text: &str) -> std::borrow::Cow<'_, str> {
    let is_code = |c: char| c.is_control() && !"\n\t".contains(c);
    if text.contains(is_code) { text.replace(is_code, "").into() } else { text.into() }
}

pub(crate) fn seconds(millis: u64) -> String {
    format!("{:.1} s", millis as f64 / 1e3)
}
