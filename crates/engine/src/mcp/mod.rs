//! The tools of the MCP servers that the settings name.

mod connection;

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents, Tool};
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};
use sleuth_agent::{Effect, Mask, Problem, ToolOutput, ToolSpec, Toolbox, text};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::{Instant, timeout, timeout_at};

use crate::Settings;
use crate::settings::McpServer;
use connection::Connection;

/// A launcher such as `npx` may first have to download the server.
const START_TIME: Duration = Duration::from_secs(120);
/// OpenAI refuses a request with more than 128 tools, and the built-in ones need room.
const MAX_TOOLS: usize = 100;
/// The shortest limit among the providers.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 1024;
const MAX_SCHEMA_BYTES: usize = 20_000;
const MAX_OUTPUT_BYTES: usize = 16_000;

pub(crate) struct McpServers {
    servers: Vec<Arc<Server>>,
    offline: bool,
    mask: Arc<Mask>,
    tools: OnceCell<Toolbox>,
}

struct Server {
    settings: McpServer,
    call_time: Duration,
    connection: Mutex<Option<Connection>>,
}

impl McpServers {
    pub(crate) fn new(settings: &Settings, mask: Arc<Mask>) -> Self {
        let servers = settings.mcp_servers.iter().map(|server| Server {
            settings: server.clone(),
            call_time: settings.mcp_timeout,
            connection: Mutex::default(),
        });
        Self {
            servers: servers.map(Arc::new).collect(),
            offline: settings.offline,
            mask,
            tools: OnceCell::new(),
        }
    }

    pub(crate) async fn close(&self) {
        join_all(self.servers.iter().map(|server| server.close())).await;
    }

    /// None until the servers have been started.
    pub(crate) fn tools(&self) -> Toolbox {
        self.tools.get().cloned().unwrap_or_default()
    }

    /// Starts the servers, once, and offers their tools. One that fails is left out with a warning.
    pub(crate) async fn start(&self) {
        let start = async || {
            let servers = &self.servers;
            if self.offline && !servers.is_empty() {
                tracing::warn!("no MCP server is started, since network.offline is on");
                return Toolbox::default();
            }
            let lists = join_all(servers.iter().map(|server| server.tools())).await;
            let mut toolbox = Toolbox::default();
            for (server, tools) in servers.iter().zip(lists) {
                let offered = tools.and_then(|tools| server.offer(tools, &self.mask, &mut toolbox));
                if let Err(problem) = offered {
                    let (name, why) = (&server.settings.name, self.mask.masked(&problem.message));
                    let why = text::one_line(&why, 300);
                    tracing::warn!("going on without the MCP server `{name}`: {why}");
                    server.close().await;
                }
            }
            toolbox
        };
        self.tools.get_or_init(start).await;
    }
}

impl Server {
    /// Starts the server if it is not running, so one that has crashed comes back.
    async fn peer(&self) -> Result<Peer<RoleClient>, Problem> {
        let mut slot = self.connection.lock().await;
        if let Some(peer) = slot.as_ref().and_then(Connection::peer) {
            return Ok(peer);
        }
        *slot = None;
        let connection = slot.insert(Connection::open(&self.settings).await?);
        connection.peer().ok_or_else(|| Problem::new("it stopped at once"))
    }

    /// One that is still starting ends when the work that waits for it is dropped.
    async fn close(&self) {
        if let Some(connection) = self.connection.try_lock().ok().and_then(|mut slot| slot.take()) {
            connection.close().await;
        }
    }

    /// The tools that the settings choose.
    async fn tools(&self) -> Result<Vec<Tool>, Problem> {
        let list = async {
            let tools = self.peer().await?.list_all_tools().await;
            tools.map_err(|error| Problem::caused("it does not list its tools", &error))
        };
        let late = |_| Problem::new(format!("it gave no answer in {} s", START_TIME.as_secs()));
        let all = timeout(START_TIME, list).await.map_err(late)??;
        let Some(chosen) = &self.settings.tools else { return Ok(all) };
        let find = |name: &String| {
            all.iter().find(|tool| tool.name == **name).cloned().ok_or_else(|| {
                let names: Vec<_> = all.iter().map(|tool| tool.name.as_ref()).collect();
                Problem::new(format!("it has no tool `{name}`, only {}", names.join(", ")))
            })
        };
        chosen.iter().map(find).collect()
    }

    fn offer(
        self: &Arc<Self>,
        tools: Vec<Tool>,
        mask: &Arc<Mask>,
        toolbox: &mut Toolbox,
    ) -> Result<(), Problem> {
        let name = &self.settings.name;
        let too_large = |tool: &Tool| json!(tool.input_schema).to_string().len() > MAX_SCHEMA_BYTES;
        if toolbox.specs().len() + tools.len() > MAX_TOOLS || tools.iter().any(too_large) {
            return Err(Problem::new(format!(
                "its tools are too many or too large for a model; choose some with mcp.{name}.tools"
            )));
        }
        for tool in tools {
            let description = mask.masked(tool.description.as_deref().unwrap_or(&tool.name));
            let spec = ToolSpec {
                name: safe_name(&format!("{name}_{}", tool.name), toolbox),
                description: text::head(&description, MAX_DESCRIPTION_BYTES).to_owned(),
                parameters: parameters(&tool, mask),
            };
            let (server, mask) = (Arc::clone(self), Arc::clone(mask));
            // Nothing is known of its effects, so it runs alone and is never answered from memory.
            toolbox.add_raw(spec, Effect::Writes, move |arguments, deadline| {
                let (server, mask, tool) = (server.clone(), mask.clone(), tool.name.to_string());
                Box::pin(async move {
                    Ok(output(&server.call(tool, &arguments, deadline).await?, &mask))
                })
            });
        }
        Ok(())
    }

    async fn call(
        &self,
        tool: String,
        arguments: &str,
        deadline: Instant,
    ) -> Result<CallToolResult, Problem> {
        let arguments = serde_json::from_str(arguments)
            .map_err(|error| Problem::caused("the arguments are not a JSON object", &error))?;
        let call = async {
            let request = CallToolRequestParams::new(tool).with_arguments(arguments);
            let result = self.peer().await?.call_tool(request).await;
            result.map_err(|error| Problem::new(error.to_string()))
        };
        let result = timeout_at(deadline.min(Instant::now() + self.call_time), call).await;
        result.unwrap_or_else(|_| Err(Problem::new("it ran out of time"))).map_err(|problem| {
            let why = text::head(&problem.message, MAX_OUTPUT_BYTES);
            Problem::new(format!("the MCP server `{}` failed: {why}", self.settings.name))
        })
    }
}

/// A name that every provider takes, and that no tool in `taken` has.
fn safe_name(wanted: &str, taken: &Toolbox) -> String {
    let lead = if wanted.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "mcp_" };
    let stem = format!("{lead}{}", wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let suffixes = std::iter::once(String::new()).chain((2..).map(|copy| format!("_{copy}")));
    let mut names =
        suffixes.map(|end| format!("{}{end}", text::head(&stem, MAX_NAME_BYTES - end.len())));
    names
        .find(|name| !taken.has(name) && !sleuth_session::BUILT_IN_TOOLS.contains(&name.as_str()))
        .unwrap_or_default()
}

/// Providers want an object with properties, even from a tool that takes nothing.
fn parameters(tool: &Tool, mask: &Mask) -> Value {
    let mut schema = tool.input_schema.as_ref().clone();
    schema.shift_remove("$schema");
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert_with(|| json!({}));
    let mut schema = Value::Object(schema);
    mask.json(&mut schema);
    schema
}

fn output(result: &CallToolResult, mask: &Mask) -> ToolOutput {
    let mut parts: Vec<_> = result.content.iter().map(as_text).collect();
    if parts.is_empty() {
        let structured = result.structured_content.as_ref();
        parts.push(structured.map_or_else(|| "It returned nothing.".into(), Value::to_string));
    }
    // Masked first, since a cut could leave half of a key.
    let text = text::clip(&mask.masked(&parts.join("\n")), MAX_OUTPUT_BYTES);
    ToolOutput { failed: result.is_error == Some(true), ..text.into() }
}

fn as_text(block: &ContentBlock) -> String {
    match (block, block.as_resource().map(|embedded| &embedded.resource)) {
        (ContentBlock::Text(block), _) => block.text.clone(),
        (ContentBlock::ResourceLink(link), _) => link.uri.clone(),
        (_, Some(ResourceContents::TextResourceContents { text, .. })) => text.clone(),
        _ => "[Content that is not text was left out.]".into(),
    }
}
