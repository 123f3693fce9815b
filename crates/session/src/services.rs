//! What a session is handed. The sessions of one run share these.

use std::sync::Arc;

use sleuth_agent::{Mask, Problem, Toolbox};

use crate::{Converters, Databases, Network, PythonService, RunModels};

#[derive(Clone)]
pub struct Services {
    pub models: RunModels,
    pub network: Network,
    pub converters: Converters,
    /// Or why there is no Python here.
    pub python: Result<PythonService, Problem>,
    pub databases: Arc<Databases>,
    pub mask: Arc<Mask>,
    /// From MCP servers and the library's user.
    pub extra_tools: Toolbox,
}
