use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use sleuth_agent::{Answer, Effect, Problem, Solution, Tool, ToolOutput};
use sleuth_platform::Folder;
use tokio::time::Instant;

pub(super) struct GiveAnswer(pub(super) Folder);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Number, string, boolean, array or object
    #[schemars(with = "Option<serde_json::Value>")]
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
        let answer = match (args.file.filter(|file| !file.is_empty()), args.value) {
            (Some(file), _) => self.0.open(&file).map(|_| Answer::File(file))?,
            (None, Some(value)) => Answer::Json(value.as_ref().into()),
            (None, None) => return Err(Problem::new("`answer` needs a `value` or a `file`")),
        };
        let solution =
            Some(Solution { answer, submit_url: args.submit_url.filter(|url| !url.is_empty()) });
        Ok(ToolOutput { solution, .."Answer given.".to_owned().into() })
    }
}
