//! Where the time went. It is SVG because the content policy allows no inline style.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::html::widgets::duration;
use crate::timeline::Phase;

fn name(phase: Phase) -> &'static str {
    match phase {
        Phase::Reading => "reading",
        Phase::Model => "model",
        Phase::Tools => "tools",
        Phase::Grader => "grader",
        Phase::Other => "other",
        Phase::Stopped => "interrupted",
    }
}

pub(super) fn draw(spent: impl Iterator<Item = (Phase, u64)>) -> Markup {
    let mut totals = BTreeMap::<_, u64>::new();
    for (phase, millis) in spent.filter(|(_, millis)| *millis > 0) {
        *totals.entry(phase).or_default() += millis;
    }
    let whole: u64 = totals.values().sum();
    let percent = |millis: u64| format!("{:.2}%", millis as f64 * 100.0 / whole as f64);
    let parts = totals.iter().scan(0, |end, (phase, millis)| {
        Some((name(*phase), std::mem::replace(end, *end + millis), *millis))
    });
    html! {
        @if whole > 0 {
            figure.time-bar aria-label="Where the time went" {
                svg aria-hidden="true" {
                    @for (name, start, millis) in parts {
                        rect data-phase=(name) x=(percent(start)) width=(percent(millis)) height="100%" {}
                    }
                }
                figcaption {
                    @for (phase, millis) in &totals { span data-phase=(name(*phase)) { (name(*phase)) " " b { (duration(*millis)) } } }
                }
            }
        }
    }
}
