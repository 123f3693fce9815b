//! What a model can do to a page.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use sleuth_agent::{Problem, text};
use tokio::time::{Instant, sleep, sleep_until};

use super::cdp::Fields;
use super::tab::Tab;

const CONTROLS: &str = include_str!("js/controls.js");
/// Longer text is pasted, not typed key by key.
const MAX_TYPED_CHARS: usize = 200;
const MAX_WAIT: Duration = Duration::from_secs(30);
/// Each key's name, code and text.
const KEYS: [(&str, u8, &str); 14] = [
    ("Enter", 13, "\r"),
    ("Tab", 9, ""),
    ("Escape", 27, ""),
    ("Backspace", 8, ""),
    ("Delete", 46, ""),
    ("Space", 32, " "),
    ("ArrowLeft", 37, ""),
    ("ArrowUp", 38, ""),
    ("ArrowRight", 39, ""),
    ("ArrowDown", 40, ""),
    ("PageUp", 33, ""),
    ("PageDown", 34, ""),
    ("End", 35, ""),
    ("Home", 36, ""),
];

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Action {
    #[serde(alias = "type")]
    pub action: Verb,
    /// A control's number in the outline, its text, or a CSS selector.
    #[serde(default, deserialize_with = "scalar", alias = "selector")]
    pub target: String,
    /// type: the text. select: the option. press: a key, such as Enter. scroll: down, up, top or
    /// bottom. wait: seconds, or text to wait for.
    #[serde(
        default,
        deserialize_with = "scalar",
        alias = "text",
        alias = "key",
        alias = "seconds"
    )]
    pub value: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Verb {
    Click,
    #[serde(alias = "fill")]
    Type,
    Select,
    Press,
    Scroll,
    Wait,
    Screenshot,
    Back,
}

/// Models send `3` as readily as `"3"`, and `null` for what they leave out.
fn scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(text),
        Value::Null => Ok(String::new()),
        Value::Array(_) | Value::Object(_) => Err(serde::de::Error::custom("expected a string")),
        other => Ok(other.to_string()),
    }
}

impl Tab {
    /// The numbered controls of every frame, one a line.
    pub(super) async fn outline(&self) -> String {
        let mut lines = Vec::new();
        for context in self.contexts() {
            let script = format!("{CONTROLS}.outline({})", self.activity.borrow().numbered);
            let Ok(frame) = self.evaluate(context, &script).await else { continue };
            self.activity.send_modify(|now| now.numbered = frame.number("/numbered") as u64);
            lines.extend(frame.list("/lines").iter().map(|line| line.text("").to_owned()));
        }
        lines.join("\n")
    }

    pub(super) async fn click(&self, target: &str) -> Result<String, Problem> {
        let element = self.find(target, false).await?;
        let aimed = self.operate(&element, "aim(this)", "").await?;
        if aimed.field("/reachable") == true {
            // Unlike the page's own figures, these count from the corner of the tab, not the frame.
            let boxes = self.call("DOM.getContentQuads", json!({"objectId": element})).await?;
            let middle = |a, b| boxes.number(a).midpoint(boxes.number(b));
            let (x, y) = (middle("/quads/0/0", "/quads/0/4"), middle("/quads/0/1", "/quads/0/5"));
            for (kind, button) in
                [("mouseMoved", "none"), ("mousePressed", "left"), ("mouseReleased", "left")]
            {
                let event =
                    json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": 1});
                self.input("Input.dispatchMouseEvent", event).await?;
            }
        }
        Ok(format!("clicked {}", aimed.text("/name")))
    }

    pub(super) async fn type_into(&self, target: &str, text: &str) -> Result<String, Problem> {
        let element = self.find(target, true).await?;
        let field = self.operate(&element, "prepare(this, value)", text).await?;
        if field.field("/wantsKeys") == true {
            if text.is_empty() {
                self.press("", "Delete").await?;
            } else if text.chars().count() > MAX_TYPED_CHARS || text.contains(char::is_control) {
                self.input("Input.insertText", json!({"text": text})).await?;
            } else {
                for c in text.chars() {
                    self.press_character(c).await?;
                }
            }
        }
        Ok(format!("typed into {}", field.text("/name")))
    }

    pub(super) async fn select(&self, target: &str, option: &str) -> Result<String, Problem> {
        let element = self.find(target, true).await?;
        Ok(format!(
            "selected {}",
            self.operate(&element, "choose(this, value)", option).await?.text("")
        ))
    }

    pub(super) async fn press(&self, target: &str, key: &str) -> Result<String, Problem> {
        if !target.is_empty() {
            self.operate(&self.find(target, true).await?, "focus(this)", "").await?;
        }
        let named = KEYS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(key));
        match (named, key.parse()) {
            (Some(("Space", ..)), _) => self.press_character(' ').await?,
            (Some((name, code, text)), _) => self.press_key(name, *code, text).await?,
            (None, Ok(c)) => self.press_character(c).await?,
            (None, Err(_)) => {
                let names = KEYS.map(|(name, ..)| name).join(", ");
                return Err(Problem::new(format!(
                    "the value must be one character, or one of {names}"
                )));
            }
        }
        Ok(format!("pressed {key}"))
    }

    pub(super) async fn scroll(&self, target: &str, way: &str) -> Result<String, Problem> {
        let way = if way.is_empty() { "down".to_owned() } else { way.trim().to_lowercase() };
        let reached = match target {
            "" => self.evaluate(None, &format!("{CONTROLS}.scroll({})", json!(way))).await?,
            _ => {
                self.operate(&self.find(target, false).await?, "scroll(value, this)", &way).await?
            }
        };
        // A page learns of a scroll only as it draws.
        let drawn =
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))";
        let _ = tokio::time::timeout(Duration::from_secs(2), self.evaluate(None, drawn)).await;
        Ok(format!("scrolled {}", reached.text("")))
    }

    /// Waits for a number of seconds, or for a text or a selector to appear.
    pub(super) async fn wait(&self, what: &str, limit: Instant) -> Result<String, Problem> {
        let (start, what) = (Instant::now(), if what.is_empty() { "1" } else { what });
        if let Ok(seconds) = what.trim().trim_end_matches(['s', ' ']).parse::<f64>() {
            let span = Duration::try_from_secs_f64(seconds).unwrap_or_default().min(MAX_WAIT);
            let end = limit.min(start + span);
            sleep_until(end).await;
            return Ok(format!("waited {:.1} s", (end - start).as_secs_f64()));
        }
        let (shown, limit) = (text::one_line(what, 80), limit.min(start + MAX_WAIT / 2));
        while self.find(what, false).await.is_err() {
            if Instant::now() >= limit || !self.is_alive() {
                return Err(Problem::new(format!("\"{shown}\" did not appear")));
            }
            sleep(Duration::from_millis(200)).await;
        }
        Ok(format!("\"{shown}\" appeared"))
    }

    /// False if there is no earlier page.
    pub(super) async fn back(&self) -> Result<bool, Problem> {
        let history = self.call("Page.getNavigationHistory", json!({})).await?;
        let earlier = (history.number("/currentIndex") as usize).checked_sub(1);
        let earlier = earlier.and_then(|index| history.list("/entries").get(index));
        let Some(entry) = earlier.filter(|entry| entry.text("/url") != "about:blank") else {
            return Ok(false);
        };
        let before = self.activity.borrow().changes;
        self.call("Page.navigateToHistoryEntry", json!({"entryId": entry.field("/id")})).await?;
        self.until(|activity| activity.changes > before).await.map(|()| true)
    }

    /// The id of the element that `target` names.
    async fn find(&self, target: &str, wants_field: bool) -> Result<String, Problem> {
        let target = target.trim();
        if target.is_empty() {
            return Err(Problem::new("it needs a target"));
        }
        let number = target.trim_start_matches(['[', '#']).trim_end_matches(']');
        // A number that names no control must not hit some text that happens to hold it.
        let (wanted, ways) = match number.parse::<u64>() {
            Ok(_) => (number, &["number"][..]),
            Err(_) => (target, &["name", "selector", "part", "text"][..]),
        };
        for way in ways {
            for context in self.contexts() {
                let script = format!("{CONTROLS}.find('{way}', {}, {wants_field})", json!(wanted));
                if let Ok(Some(element)) = self.object(context, &script).await {
                    return Ok(element);
                }
            }
        }
        Err(Problem::new(format!("nothing on the page matches \"{}\"", text::one_line(target, 80))))
    }

    /// Makes `call` on `controls.js`, with the element as `this` and `value` under that name.
    async fn operate(&self, element: &str, call: &str, value: &str) -> Result<Value, Problem> {
        let function = format!("function (value) {{ return (\n{CONTROLS}).{call} }}");
        self.apply(element, &function, value.into()).await
    }

    async fn press_character(&self, c: char) -> Result<(), Problem> {
        // Punctuation shares its codes with keys such as Delete and Home.
        let code = u8::try_from(c.to_ascii_uppercase()).ok();
        let code = code.filter(|code| code.is_ascii_alphanumeric() || *code == b' ');
        self.press_key(&c.to_string(), code.unwrap_or(0), &c.to_string()).await
    }

    async fn press_key(&self, key: &str, code: u8, text: &str) -> Result<(), Problem> {
        for (kind, text) in [("keyDown", text), ("keyUp", "")] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.input("Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }

    /// A window that closes itself in answer to an event has still taken it.
    async fn input(&self, method: &str, event: Value) -> Result<(), Problem> {
        self.call(method, event)
            .await
            .map(drop)
            .or_else(|e| if self.is_alive() { Err(e) } else { Ok(()) })
    }
}
