//! The scorer that an evaluation goes by.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sleuth_agent::{Problem, text};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scorer {
    #[default]
    Gaia,
    Course,
    Tolerant,
    Judge,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scoring {
    pub scorer: Scorer,
    /// The share of a true number by which the tolerant scorer lets an answer miss it.
    pub tolerance: f64,
}

impl Scorer {
    pub const NAMES: [&str; 4] = ["gaia", "course", "tolerant", "judge"];
}

impl FromStr for Scorer {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self, Problem> {
        serde_json::from_value(name.trim().to_lowercase().into()).map_err(|_| {
            Problem::new(format!("there is no scorer `{}`", text::one_line(name, 40)))
                .hint(format!("choose one of {}", Self::NAMES.join(", ")))
        })
    }
}

impl Scoring {
    /// From what a user typed. A tolerance, such as `0.01` or `1%`, implies the tolerant scorer.
    pub fn new(scorer: Option<&str>, tolerance: Option<&str>) -> Result<Self, Problem> {
        let scorer = scorer.map(str::parse).transpose()?;
        let Some(written) = tolerance.map(str::trim) else {
            return Ok(Self { scorer: scorer.unwrap_or_default(), tolerance: 0.0 });
        };
        if scorer.is_some_and(|scorer| scorer != Scorer::Tolerant) {
            return Err(Problem::new("only the tolerant scorer takes a tolerance")
                .hint("choose the scorer `tolerant`, or give no tolerance"));
        }
        let (number, whole) = written.strip_suffix('%').map_or((written, 1.0), |n| (n, 100.0));
        let share = number.trim().parse::<f64>().ok().map(|number| number / whole);
        let tolerance = share.filter(|share| (0.0..1.0).contains(share)).ok_or_else(|| {
            Problem::new(format!("the tolerance cannot be `{}`", text::one_line(written, 40)))
                .hint("give a share of the true answer below 1, such as 0.01 or 1%")
        })?;
        Ok(Self { scorer: Scorer::Tolerant, tolerance })
    }
}

impl std::fmt::Display for Scoring {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.scorer {
            Scorer::Gaia => f.write_str("GAIA's scorer"),
            Scorer::Course => f.write_str("the course's scorer"),
            Scorer::Tolerant if self.tolerance > 0.0 => {
                write!(f, "the tolerant scorer, within {}%", (self.tolerance * 100.0) as f32)
            }
            Scorer::Tolerant => f.write_str("the tolerant scorer"),
            Scorer::Judge => f.write_str("a judge (model-labelled)"),
        }
    }
}
