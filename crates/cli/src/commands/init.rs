//! Writes the two settings files from the declared settings. `##` starts their prose, so that they
//! still load when an editor uncomments every line.

use std::io::{ErrorKind, Write};

use serde_json::json;
use sleuth_agent::Problem;
use sleuth_engine::settings::{DECLARED, Declared, KEY_VARIABLES};

use crate::context::Context;
use crate::output::Status;

const CONFIG_START: &str = "\
## Sleuth's settings, each with its default. Uncomment a line to change it.
## Flags, the environment and .env come before this file. Keys belong in .env.
";
const CONFIG_END: &str = "
## An MCP server, here named `time`, whose tools the model may use
## mcp.time.command: uvx mcp-server-time
";
const DOTENV_START: &str = "\
## Sleuth's keys and identity. Keep this file out of version control.
## An empty value is no value, and the environment comes before this file.

## One provider's key is enough. With none, a small embedded model runs
";

pub(super) fn run(context: &Context) -> Result<Status, Problem> {
    for (name, private, text) in [("config.yaml", false, config()), (".env", true, dotenv())] {
        let file = sleuth_platform::files::create_new(name.as_ref(), private);
        let written = match file.and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => true,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => false,
            Err(error) => return Err(Problem::caused(format!("cannot write {name}"), &error)),
        };
        context.output.data(&json!({ "file": name, "written": written }), || {
            if written { format!("Wrote {name}") } else { format!("Kept {name}, which exists") }
        });
    }
    context.output.note("Put a model's key in .env, then check the set-up with `sleuth doctor`.");
    Ok(Status::Done)
}

fn belongs_in_dotenv(setting: &Declared) -> bool {
    setting.secret || setting.alias.is_some()
}

fn config() -> String {
    let entries = DECLARED.iter().filter(|setting| !belongs_in_dotenv(setting)).map(|setting| {
        let line = format!("{}: {}", setting.key, setting.default);
        format!("\n## {}\n# {}\n", setting.help, line.trim_end())
    });
    format!("{CONFIG_START}{}{CONFIG_END}", entries.collect::<String>())
}

fn dotenv() -> String {
    let is_declared = |name| DECLARED.iter().any(|setting| setting.alias == Some(name));
    let providers = KEY_VARIABLES.iter().filter(|name| !is_declared(**name));
    let providers: String = providers.map(|name| format!("{name}=\n")).collect();
    let others = DECLARED.iter().filter(|setting| belongs_in_dotenv(setting));
    let others = others.map(|setting| format!("\n## {}\n{}=\n", setting.help, setting.variable()));
    format!("{DOTENV_START}{providers}{}", others.collect::<String>())
}
