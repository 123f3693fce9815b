//! Offers Sleuth to other agents, as an MCP server on standard input and output.

use std::sync::Mutex;

use futures::StreamExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use sleuth_agent::lock;
use sleuth_agent::{Answer, Problem, ToolSpec};
use sleuth_engine::Engine;
use sleuth_workflows::ask::{AskJob, question_to_follow};
use sleuth_workflows::{Job, RunRequest};

use crate::mcp_tools::{ClientTools, arguments_of, local_file};

const ASK: &str = "Hands a question to Sleuth, an agent that reads files and the web and runs \
    Python until it has the answer. Returns the answer alone, or the path of the file that is the \
    answer. It may take minutes.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AskArguments {
    question: String,
    /// Absolute paths of local files that the question is about
    files: Option<Vec<String>>,
    /// To follow up an earlier answer, with its files and variables: its `run`, or `last`
    follow_up: Option<String>,
    /// Also return the method, the assumptions and checked sources
    explain: Option<bool>,
}

/// Serves one client, until it closes standard input.
pub async fn serve_mcp(engine: Engine) -> Result<(), Problem> {
    let handler =
        Handler { tools: ClientTools::open(&engine).await?, engine, last_run: Mutex::default() };
    let service = handler.serve(rmcp::transport::stdio()).await.map_err(|error| {
        Problem::caused("no MCP session began", &error)
            .hint("name `sleuth mcp` as a server in your MCP client, which then starts it")
    })?;
    service.waiting().await.map(drop).map_err(|error| Problem::caused("MCP stopped", &error))
}

struct Handler {
    engine: Engine,
    tools: ClientTools,
    /// This client's latest question. Many clients show a model only a result's text.
    last_run: Mutex<Option<String>>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("sleuth", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.specs().map(|spec| {
            let read_only = ["read", "search"].contains(&spec.name.as_str());
            let schema = spec.parameters.as_object().cloned().unwrap_or_default();
            Tool::new(spec.name, spec.description, schema)
                .with_annotations(ToolAnnotations::new().read_only(read_only))
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (request.name.as_ref(), request.arguments.unwrap_or_default());
        if !self.specs().any(|spec| spec.name == name) {
            return Err(ErrorData::invalid_params(format!("there is no tool `{name}`"), None));
        }
        let work = async {
            match name {
                "ask" => self.ask(arguments_of(Value::Object(arguments))?, &context).await,
                _ => self.tools.call(name, arguments).await,
            }
        };
        let result = context.ct.run_until_cancelled(work).await;
        let result = result.unwrap_or_else(|| Err(Problem::new("the call was cancelled")));
        let failure = |problem: Problem| {
            let text = self.engine.masked(&problem.to_string());
            CallToolResult::error(vec![ContentBlock::text(text)])
        };
        Ok(result.unwrap_or_else(failure).into())
    }
}

impl Handler {
    fn specs(&self) -> impl Iterator<Item = ToolSpec> {
        std::iter::once(ToolSpec::of::<AskArguments>("ask", ASK)).chain(self.tools.specs())
    }

    async fn ask(
        &self,
        AskArguments { question, files, follow_up, explain }: AskArguments,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult, Problem> {
        let files = files.iter().flatten().map(|file| Ok(local_file(file)?.0.into()));
        let files = files.collect::<Result<_, Problem>>()?;
        self.engine.shared.prepare().await?;
        let earlier = match follow_up.as_deref() {
            None | Some("") => None,
            Some("last") => Some(self.last_run().clone().ok_or_else(|| {
                Problem::new("there is no earlier question to follow up")
                    .hint("ask the first one without `follow_up`")
            })?),
            Some(run) => Some(run.to_owned()),
        };
        let follows = match earlier {
            Some(run) => Some(question_to_follow(&self.engine.store, Some(&run)).await?),
            None => None,
        };
        let explain = explain.unwrap_or(false);
        // A model wrote the question, so naming a private host does not open the gate to it.
        let job = Job::Ask(AskJob { question, follows, explain, ..AskJob::default() });
        let run = self.engine.runner.submit(RunRequest { files, ..job.into() }).await?;
        *self.last_run() = Some(run.id.clone());
        let finished = tokio::select! {
            finished = run.wait_or_cancel() => finished,
            never = self.report_progress(&run.id, context) => match never {},
        };
        let explanation = &finished.explanation;
        let note = if explain { explanation.to_text() } else { explanation.warnings().join("\n") };
        let text = match finished.into_answer()? {
            (Answer::Json(json), _) => self.engine.masked(&json.plain()),
            (Answer::File(name), folder) => {
                folder.open(&name)?;
                folder.path().join(name).display().to_string()
            }
        };
        let note = (!note.is_empty()).then(|| self.engine.masked(&note));
        let structured = serde_json::json!({ "answer": text, "run": run.id, "explanation": note });
        let mut result = CallToolResult::success(
            [text].into_iter().chain(note).map(ContentBlock::text).collect(),
        );
        result.structured_content = Some(structured);
        Ok(result)
    }

    fn last_run(&self) -> std::sync::MutexGuard<'_, Option<String>> {
        lock(&self.last_run)
    }

    /// Clients give up on a call that stays silent, so each record of the run is a sign of life.
    async fn report_progress(
        &self,
        run: &str,
        context: &RequestContext<RoleServer>,
    ) -> std::convert::Infallible {
        if let Some(token) = context.meta.get_progress_token() {
            let mut records = std::pin::pin!(self.engine.store.follow(run, 0));
            while let Some(record) = records.next().await {
                let mut progress = ProgressNotificationParam::new(token.clone(), record.seq.into());
                progress.message = Some(format!("run {run}"));
                let _ = context.peer.notify_progress(progress).await;
            }
        }
        std::future::pending().await
    }
}
