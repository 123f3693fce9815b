//! A conversation as tokens, laid out by the model's own chat template.

use std::path::Path;

use candle_core::{Error, Result, bail};
use minijinja::{Environment, ErrorKind, context};
use serde::Deserialize;
use sleuth_agent::{Message, Part};
use tokenizers::Tokenizer;

use crate::files;

const SETTINGS: &str = "tokenizer_config.json";
const SOURCE: &str = "chat_template.jinja";
/// Either may hold the template.
pub(super) const FILES: &[&str] = &[SETTINGS, SOURCE];
/// For a model that has ChatML's tokens and no template.
const CHATML: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n\
                      {% endfor %}<|im_start|>assistant\n{{ '' }}";
/// A Unicode noncharacter. The prompt is tokenised in pieces that end at it.
const BREAK: char = '\u{fdd0}';
/// Makes SmolLM3's template leave out today's date, with which no cache would last a day.
const OWN_SYSTEM: &str = "/system_override";
/// The most steps for one rendering, since a template is a program from outside.
const FUEL: u64 = 1_000_000;

pub(crate) struct Template {
    system_suffix: &'static str,
    tokenizer: Tokenizer,
    jinja: Environment<'static>,
}

#[derive(Default, Deserialize)]
struct Settings {
    #[serde(default)]
    chat_template: serde_json::Value,
    bos_token: Option<Token>,
    eos_token: Option<Token>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Token {
    Plain(String),
    Detailed { content: String },
}

impl Template {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let tokenizer = files::tokenizer(folder)?;
        let settings: Settings = files::optional_json(folder, SETTINGS)?;
        let own = std::fs::read_to_string(folder.join(SOURCE)).ok();
        let chatml = tokenizer.token_to_id("<|im_start|>").map(|_| CHATML);
        let Some(source) = own.as_deref().or(settings.chat_template.as_str()).or(chatml) else {
            bail!("it has no chat template");
        };
        let mut jinja = environment();
        for (name, token) in [("bos_token", settings.bos_token), ("eos_token", settings.eos_token)]
        {
            if let Some(Token::Plain(content) | Token::Detailed { content }) = token {
                jinja.add_global(name, content);
            }
        }
        let system_suffix = if source.contains(OWN_SYSTEM) { OWN_SYSTEM } else { "" };
        // transformers adds this tag to mark replies for training.
        let source = source.replace(" generation %}", " if true %}");
        let source = source.replace(" generation -%}", " if true -%}");
        let source = source.replace(" endgeneration ", " endif ");
        jinja.add_template_owned(SOURCE, source).map_err(Error::msg)?;
        Ok(Self { system_suffix, tokenizer, jinja })
    }

    /// The prompt, up to where the model's reply starts.
    pub(crate) fn encode(&self, system: &str, messages: &[Message]) -> Result<Vec<u32>> {
        let system =
            (!system.is_empty()).then(|| ("system", [system, self.system_suffix].concat()));
        let turns = system.into_iter().chain(messages.iter().map(turn));
        let messages: Vec<_> =
            turns.map(|(role, text)| context! { role, content => self.escape(text) }).collect();
        let values = context! { messages, add_generation_prompt => true, enable_thinking => false };
        let prompt = self.jinja.get_template(SOURCE).and_then(|template| template.render(values));
        self.tokens(&prompt.map_err(Error::msg)?)
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        for piece in text.split(BREAK) {
            tokens.extend(self.tokenizer.encode_fast(piece, false).map_err(Error::msg)?.get_ids());
        }
        Ok(tokens)
    }

    pub(crate) fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.tokenizer.decode(tokens, false).map_err(Error::msg)
    }

    pub(super) fn ends_reply(&self, token: u32) -> bool {
        let added = self.tokenizer.get_added_vocabulary().get_added_tokens_decoder();
        added.get(&token).is_some_and(|token| token.special)
    }

    /// Breaks up the spelling of each added token, so that no text can pass for the end of a turn.
    fn escape(&self, mut text: String) -> String {
        for token in self.tokenizer.get_added_vocabulary().get_vocab().keys() {
            let mut rest = token.chars();
            if let Some(first) = rest.next().filter(|_| text.contains(token)) {
                text = text.replace(token, &format!("{first}{BREAK}{}", rest.as_str()));
            }
        }
        text
    }
}

/// Jinja as transformers sets it up.
fn environment() -> Environment<'static> {
    let mut jinja = Environment::new();
    jinja.set_fuel(Some(FUEL));
    jinja.set_trim_blocks(true);
    jinja.set_lstrip_blocks(true);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    let failure = |why: String| minijinja::Error::new(ErrorKind::InvalidOperation, why);
    jinja.add_function("raise_exception", move |why: String| Err::<String, _>(failure(why)));
    jinja.add_function("strftime_now", move |format: &str| {
        jiff::fmt::strtime::format(format, jiff::Timestamp::now())
            .map_err(|error| failure(error.to_string()))
    });
    jinja
}

fn turn(message: &Message) -> (&'static str, String) {
    let (role, pieces): (_, Vec<_>) = match message {
        Message::User { parts } => ("user", parts.iter().map(Part::as_text).collect()),
        Message::Tool { results } => ("user", results.iter().map(|r| r.text.clone()).collect()),
        // Calls are left by a hosted model that this one took over from.
        Message::Assistant(said) => {
            let calls = said.calls.iter().map(|call| format!("{}({})", call.name, call.arguments));
            let text = Some(said.text.clone()).filter(|text| !text.is_empty());
            ("assistant", text.into_iter().chain(calls).collect())
        }
    };
    (role, pieces.join("\n\n"))
}
