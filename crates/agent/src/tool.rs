use std::sync::Arc;

use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::time::Instant;

use crate::{Answer, Explanation, Part, Problem, Solution};

/// Something a model can call. The schema comes from `Args`, whose doc comments the model reads.
pub trait Tool: Send + Sync + 'static {
    type Args: DeserializeOwned + JsonSchema + Send;
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const EFFECT: Effect;

    /// An error goes back to the model; it never ends the run.
    fn call(
        &self,
        args: Self::Args,
        deadline: Instant,
    ) -> impl Future<Output = Result<ToolOutput, Problem>> + Send;
}

/// Decides which calls run side by side, and which repeated calls are answered from memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The same arguments give the same result throughout a task.
    Pure,
    /// The same arguments give the same result until something writes.
    Reads,
    /// Runs alone, in the order asked.
    Writes,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema of type `object`.
    pub parameters: serde_json::Value,
}

impl ToolSpec {
    /// Derives the schema from `Args`, without the keywords that cost tokens and tell a model nothing.
    pub fn of<Args: JsonSchema>(name: &str, description: &str) -> Self {
        let generator = schemars::generate::SchemaSettings::draft07()
            .with(|settings| {
                settings.inline_subschemas = true;
                settings.meta_schema = None;
            })
            .with_transform(schemars::transform::RecursiveTransform(trim_schema))
            .into_generator();
        let mut schema = generator.into_root_schema_for::<Args>();
        schema.remove("description");
        Self { name: name.into(), description: description.into(), parameters: schema.to_value() }
    }
}

fn trim_schema(schema: &mut schemars::Schema) {
    for keyword in ["title", "format", "default", "minimum"] {
        schema.remove(keyword);
    }
    // An optional argument is simply left out; several servers refuse a list of types.
    if let Some(serde_json::Value::Array(types)) = schema.get("type")
        && let Some(first) = types.first().cloned()
    {
        schema.insert("type".into(), first);
    }
    if let Some(serde_json::Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolOutput {
    pub text: String,
    pub failed: bool,
    /// Images, clips or video links to show to the model with the text.
    pub attachments: Vec<Part>,
    /// Pictures that the call made in the task's folder, for people who watch the run.
    pub files: Vec<String>,
    pub ending: Option<Ending>,
}

/// How a call ends the turn.
#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    Answer(Solution, Box<Explanation>),
    /// With the reason.
    CannotAnswer(String),
}

impl From<Answer> for Ending {
    /// An answer that the model stated and did not explain.
    fn from(answer: Answer) -> Self {
        Self::Answer(answer.into(), Box::default())
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<Problem> for ToolOutput {
    fn from(problem: Problem) -> Self {
        Self { text: problem.to_string(), failed: true, ..Self::default() }
    }
}

type Handler =
    dyn Fn(String, Instant) -> BoxFuture<'static, Result<ToolOutput, Problem>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) spec: ToolSpec,
    pub(crate) effect: Effect,
    pub(crate) handler: Arc<Handler>,
    listed: bool,
}

/// The tools on offer, with their types erased.
#[derive(Clone, Default)]
pub struct Toolbox(Vec<Entry>);

impl Toolbox {
    pub fn add<T: Tool>(&mut self, tool: T) {
        let tool = Arc::new(tool);
        let spec = ToolSpec::of::<T::Args>(T::NAME, T::DESCRIPTION);
        self.add_raw(spec, T::EFFECT, move |arguments, deadline| {
            let tool = Arc::clone(&tool);
            Box::pin(async move {
                let args = serde_json::from_str(&arguments).map_err(|error| {
                    Problem::caused(format!("bad arguments for `{}`", T::NAME), &error)
                        .hint("call it again with a JSON object that follows its schema")
                })?;
                tool.call(args, deadline).await
            })
        });
    }

    /// Keeps a tool out of requests. A model that calls it all the same is served.
    pub fn unlist(&mut self, name: &str) {
        self.0
            .iter_mut()
            .filter(|entry| entry.spec.name == name)
            .for_each(|entry| entry.listed = false);
    }

    pub fn add_if(&mut self, usable: bool, tool: impl Tool) {
        if usable {
            self.add(tool);
        }
    }

    /// Adds a tool whose schema is known only at run time. It gets its arguments as JSON text.
    pub fn add_raw(
        &mut self,
        spec: ToolSpec,
        effect: Effect,
        handler: impl Fn(String, Instant) -> BoxFuture<'static, Result<ToolOutput, Problem>>
        + Send
        + Sync
        + 'static,
    ) {
        self.0.push(Entry { spec, effect, handler: Arc::new(handler), listed: true });
    }

    /// Adds the tools of `other` whose names are still free.
    pub fn extend(&mut self, other: &Self) {
        for entry in &other.0 {
            if !self.has(&entry.spec.name) {
                self.0.push(entry.clone());
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.0.iter().filter(|entry| entry.listed).map(|entry| entry.spec.clone()).collect()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.spec.name == name)
    }

    /// Runs one call. Whatever happens, there is an output by shortly after the deadline.
    pub async fn call(&self, name: &str, arguments: &str, deadline: Instant) -> ToolOutput {
        // A tool that watches its own deadline gets the time to report what it has so far.
        const GRACE: std::time::Duration = std::time::Duration::from_millis(1500);

        let Some(entry) = self.get(name) else {
            let names: Vec<_> = self.0.iter().map(|entry| entry.spec.name.as_str()).collect();
            return Problem::new(format!("there is no tool named `{name}`"))
                .hint(format!("use one of {}", names.join(", ")))
                .into();
        };
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        let work = (entry.handler)(arguments.to_owned(), deadline);
        let work = futures::FutureExt::catch_unwind(std::panic::AssertUnwindSafe(work));
        match crate::QueueTime::start().timeout_at(deadline + GRACE, work).await {
            Ok(Ok(result)) => result.unwrap_or_else(ToolOutput::from),
            Ok(Err(_)) => Problem::new(format!("`{name}` crashed")).hint("try another way").into(),
            Err(_) => Problem::new(format!("`{name}` ran out of time")).into(),
        }
    }
}
