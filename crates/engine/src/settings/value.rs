//! The types that a setting can have, and how each is read from text.

use std::path::PathBuf;
use std::time::Duration;

use sleuth_providers::{ModelId, ModelPrice, Thinking};
use sleuth_sandbox::Backend;
use sleuth_web::HostPort;
use tracing::level_filters::LevelFilter;
use url::Url;

pub(super) trait Value: Sized {
    const SECRET: bool = false;

    /// The error says what was expected. `text` is empty only for a setting with no default.
    fn parse(text: &str) -> Result<Self, String>;
}

/// A key or password. It is never shown by `Debug`, and is compared in constant time.
#[derive(Clone)]
pub struct Secret {
    text: String,
    is_random: bool,
}

impl Secret {
    /// A fresh one of 128 random bits.
    pub fn random() -> Result<Self, sleuth_agent::Problem> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| {
            sleuth_agent::Problem::new(format!("the system gave no random bytes: {error}"))
        })?;
        Ok(Self { text: format!("{:032x}", u128::from_le_bytes(bytes)), is_random: true })
    }

    pub fn expose(&self) -> &str {
        &self.text
    }

    /// Whether it was made up in this process, and so is not one that the user set.
    pub fn is_random(&self) -> bool {
        self.is_random
    }

    pub fn matches(&self, offered: &str) -> bool {
        use sleuth_platform::sha256;
        // Digests have one length, so the time taken tells nothing of the secret's.
        let (ours, theirs) = (sha256::of(&self.text), sha256::of(offered));
        subtle::ConstantTimeEq::ct_eq(ours.as_bytes(), theirs.as_bytes()).into()
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl Value for Secret {
    const SECRET: bool = true;

    fn parse(text: &str) -> Result<Self, String> {
        Ok(Self { text: text.to_owned(), is_random: false })
    }
}

/// A whole number of at least one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Count(pub u32);

impl Value for Count {
    fn parse(text: &str) -> Result<Self, String> {
        let count = u32::parse(text).ok().filter(|count| *count > 0);
        count.map(Self).ok_or_else(|| "use a whole number of 1 or more".into())
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Temperature(pub f64);

impl Value for Temperature {
    fn parse(text: &str) -> Result<Self, String> {
        let value = text.parse().ok().filter(|value| (0.0..=2.0).contains(value));
        value.map(Self).ok_or_else(|| "use a number from 0 to 2, such as 0.7".into())
    }
}

/// An amount of US dollars above zero.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Dollars(pub f64);

impl Value for Dollars {
    fn parse(text: &str) -> Result<Self, String> {
        let amount = text.trim_start_matches('$').parse::<f64>().ok();
        let amount = amount.filter(|amount| amount.is_finite() && *amount > 0.0);
        amount.map(Self).ok_or_else(|| "use an amount of US dollars above 0, such as 0.50".into())
    }
}

impl Value for u32 {
    fn parse(text: &str) -> Result<Self, String> {
        text.replace('_', "").parse().map_err(|_| "use a whole number of 0 or more".into())
    }
}

impl Value for f32 {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse().ok().filter(|x: &f32| x.is_finite()).ok_or_else(|| "use a number".into())
    }
}

impl Value for bool {
    fn parse(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err("use true or false".into()),
        }
    }
}

impl Value for Duration {
    fn parse(text: &str) -> Result<Self, String> {
        const WEEK: f64 = 604_800.0;
        let seconds = text.parse().ok().filter(|seconds| (0.0..=WEEK).contains(seconds));
        seconds
            .map(Self::from_secs_f64)
            .ok_or_else(|| format!("use a number of seconds from 0 to {WEEK}"))
    }
}

impl Value for String {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.to_owned())
    }
}

impl Value for PathBuf {
    fn parse(text: &str) -> Result<Self, String> {
        // No shell has seen a path that comes from a file.
        let in_home = text.strip_prefix("~/").zip(dirs::home_dir());
        Ok(in_home.map_or_else(|| text.into(), |(rest, home)| home.join(rest)))
    }
}

impl Value for Url {
    fn parse(text: &str) -> Result<Self, String> {
        sleuth_session::urls::parse_url(text)
            .map_err(|_| "use an address that starts with http:// or https://".into())
    }
}

impl Value for Thinking {
    fn parse(text: &str) -> Result<Self, String> {
        let word = if bool::parse(text) == Ok(false) { "off".into() } else { text.to_lowercase() };
        serde_json::from_value(word.into())
            .map_err(|_| "use default, off, low, medium or high".into())
    }
}

impl Value for LevelFilter {
    fn parse(text: &str) -> Result<Self, String> {
        let word = if text.eq_ignore_ascii_case("warning") { "warn" } else { text };
        word.parse().map_err(|_| "use off, error, warn, info, debug or trace".into())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    Json,
}

impl Value for LogFormat {
    fn parse(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            _ => Err("use text or json".into()),
        }
    }
}

macro_rules! parsed_by_from_str {
    ($($type:ty),+) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, String> {
                text.parse().map_err(|problem: sleuth_agent::Problem| problem.hint.unwrap_or(problem.message))
            }
        }
    )+};
}

parsed_by_from_str!(ModelId, ModelPrice, Backend, HostPort);

impl<T: Value> Value for Option<T> {
    const SECRET: bool = T::SECRET;

    fn parse(text: &str) -> Result<Self, String> {
        (!text.is_empty()).then(|| T::parse(text)).transpose()
    }
}

impl<T: Value> Value for Vec<T> {
    fn parse(text: &str) -> Result<Self, String> {
        let items =
            text.split(',').map(str::trim).filter(|item| !item.is_empty() && text != "none");
        items.map(T::parse).collect()
    }
}
