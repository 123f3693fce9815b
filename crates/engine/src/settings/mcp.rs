//! MCP servers, whose keys hold a name of the user's choosing: `mcp.NAME.command`.

use std::collections::BTreeSet;

use sleuth_agent::Problem;

use super::Secret;
use super::value::Value;
use super::values::Values;

pub(super) const HINT: &str = "an MCP server has mcp.NAME.command, and the lists mcp.NAME.env and \
    mcp.NAME.tools; NAME is letters, digits, - and _";

#[derive(Debug, Clone)]
pub struct McpServer {
    pub(crate) name: String,
    pub(crate) command: CommandLine,
    /// Variables whose values stand in the settings.
    pub(crate) literals: Vec<(String, String)>,
    /// Variables that are passed on from Sleuth's own, if it has them. They are masked as keys.
    pub(crate) passed_on: Vec<(String, Option<Secret>)>,
    /// Unset, all that it has.
    pub(crate) tools: Option<Vec<String>>,
}

#[derive(Debug, Clone)]
pub(crate) struct CommandLine {
    pub(crate) program: std::path::PathBuf,
    pub(crate) arguments: Vec<String>,
}

impl Value for CommandLine {
    fn parse(text: &str) -> Result<Self, String> {
        let mut words = shlex::split(text).unwrap_or_default().into_iter();
        let program =
            words.next().ok_or("give a program and its arguments, with quotes in pairs")?;
        Ok(Self { program: Value::parse(&program)?, arguments: words.collect() })
    }
}

/// The server and the field that `key` names.
pub(super) fn split_key(key: &str) -> Option<(&str, &str)> {
    let (name, field) = key.strip_prefix("mcp.")?.split_once('.')?;
    let is_name =
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    (is_name && ["command", "env", "tools"].contains(&field)).then_some((name, field))
}

pub(super) fn servers(values: &Values) -> Result<Vec<McpServer>, Problem> {
    let names: BTreeSet<_> = values.keys().filter_map(split_key).map(|(name, _)| name).collect();
    names.into_iter().map(|name| server(values, name)).collect()
}

fn server(values: &Values, name: &str) -> Result<McpServer, Problem> {
    let key = |field| format!("mcp.{name}.{field}");
    let command = values.get::<Option<_>>(&key("command"), "")?.ok_or_else(|| {
        Problem::new(format!("the MCP server `{name}` has no command"))
            .hint(format!("set {}", key("command")))
    })?;
    let (mut literals, mut passed_on) = (Vec::new(), Vec::new());
    for item in values.get::<Vec<String>>(&key("env"), "")? {
        match item.split_once('=') {
            Some((variable, value)) => literals.push((variable.into(), value.into())),
            None => passed_on.push((item.clone(), values.variable(&item).cloned())),
        }
    }
    let tools = values.get(&key("tools"), "")?;
    Ok(McpServer { name: name.to_owned(), command, literals, passed_on, tools })
}
