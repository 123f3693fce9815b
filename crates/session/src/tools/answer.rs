use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use sleuth_agent::{
    Answer, Citation, Effect, Ending, Explanation, Problem, Solution, Tool, ToolOutput, text,
};
use sleuth_platform::Folder;
use tokio::time::Instant;

const MAX_ITEMS: usize = 20;
const MAX_ITEM_BYTES: usize = 4_000;

/// For a quiz, whose requests are kept as short as they can be.
pub(super) struct GiveAnswer(pub(super) Folder);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Number, string, boolean, array or object
    #[schemars(with = "Option<Value>")]
    value: Option<Box<RawValue>>,
    file: Option<String>,
    /// Only if this page says where to submit
    submit_url: Option<String>,
}

impl Tool for GiveAnswer {
    type Args = Args;
    const NAME: &'static str = "answer";
    const DESCRIPTION: &'static str = "Finishes the task with a value or a file. For a computed value, call answer(x) in `run_code`.";
    const EFFECT: Effect = Effect::Writes;

    async fn call(&self, args: Args, _: Instant) -> Result<ToolOutput, Problem> {
        let submit_url = args.submit_url.filter(|url| !url.is_empty());
        let solution = Solution { answer: answer(&self.0, args.value, args.file)?, submit_url };
        Ok(ends(solution, Explanation::default()))
    }
}

/// For a question.
pub(super) struct GiveExplainedAnswer(pub(super) Folder);

/// A model that gets the form of the explanation wrong should not lose its answer.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ExplainedArgs {
    /// Number, string, boolean, array or object
    #[schemars(with = "Option<Value>")]
    value: Option<Box<RawValue>>,
    file: Option<String>,
    #[schemars(with = "Option<String>")]
    explanation: Option<Value>,
    #[schemars(with = "Option<Vec<String>>")]
    assumptions: Option<Value>,
    #[schemars(with = "Option<Vec<SourceArgs>>")]
    sources: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
struct SourceArgs {
    /// A file or URL
    #[serde(alias = "file", alias = "url")]
    source: String,
    /// Words copied from it
    quote: Option<String>,
}

impl Tool for GiveExplainedAnswer {
    type Args = ExplainedArgs;
    const NAME: &'static str = GiveAnswer::NAME;
    const DESCRIPTION: &'static str = GiveAnswer::DESCRIPTION;
    const EFFECT: Effect = Effect::Writes;

    async fn call(&self, args: ExplainedArgs, _: Instant) -> Result<ToolOutput, Problem> {
        let answer = answer(&self.0, args.value, args.file)?;
        let citation = |item: Value| match SourceArgs::deserialize(&item) {
            Ok(SourceArgs { source, quote }) => Citation::new(source, quote.unwrap_or_default()),
            Err(_) => Citation::new(words(item), String::new()),
        };
        let explanation = Explanation {
            method: items(args.explanation).map(words).collect::<Vec<_>>().join("\n"),
            assumptions: items(args.assumptions).map(words).collect(),
            sources: items(args.sources).map(citation).collect(),
            ..Explanation::default()
        };
        Ok(ends(answer.into(), explanation))
    }
}

fn answer(
    folder: &Folder,
    value: Option<Box<RawValue>>,
    file: Option<String>,
) -> Result<Answer, Problem> {
    match (file.filter(|file| !file.is_empty()), value) {
        (Some(file), _) => folder.open(&file).map(|_| Answer::File(file)),
        (None, Some(value)) => Ok(Answer::Json(value.as_ref().into())),
        (None, None) => Err(Problem::new("`answer` needs a `value` or a `file`")),
    }
}

fn ends(solution: Solution, explanation: Explanation) -> ToolOutput {
    let ending = Some(Ending::Answer(solution, Box::new(explanation)));
    ToolOutput { ending, .."Answer given.".to_owned().into() }
}

/// A list's items, also where the list came as JSON text. Anything else is one item.
fn items(value: Option<Value>) -> impl Iterator<Item = Value> {
    let value = value.unwrap_or_default();
    let list = value.as_array().cloned().or_else(|| serde_json::from_str(value.as_str()?).ok());
    let items = list.unwrap_or_else(|| vec![value]).into_iter();
    items.filter(|item| !item.is_null() && item != "").take(MAX_ITEMS)
}

fn words(value: Value) -> String {
    let words = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    text::head(&words, MAX_ITEM_BYTES).to_owned()
}
