//! The gate: a run's own HTTP proxy, and its only way to the network.

mod dial;
mod relay;
mod state;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_platform::sockets::LocalListener;
use sleuth_platform::temp::TempFolder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::DropGuard;
use url::Url;

pub use dial::Proxies;
pub(crate) use relay::OWN_REPLY;

use crate::{FetchError, Policy};
use state::GateState;

/// For each listener. Further clients wait their turn.
const MAX_CONNECTIONS: usize = 256;

/// Dropping it closes both listeners and every connection.
pub(crate) struct Gate {
    state: Arc<GateState>,
    address: SocketAddr,
    socket: PathBuf,
    _folder: TempFolder,
    _open: DropGuard,
}

impl Gate {
    pub(crate) async fn open(policy: Policy, proxies: Proxies) -> Result<Self, Problem> {
        let gate = Self::bind(policy, proxies).await;
        gate.map_err(|error| Problem::caused("cannot open the network gate", &error))
    }

    /// Another gate with the same rules.
    pub(crate) async fn twin(&self) -> Result<Self, Problem> {
        Self::open(self.state.policy.clone(), self.state.proxies.clone()).await
    }

    pub(crate) fn has_rules_of(&self, other: &Self) -> bool {
        self.state.policy == other.state.policy && self.state.proxies.is(&other.state.proxies)
    }

    async fn bind(policy: Policy, proxies: Proxies) -> io::Result<Self> {
        let folder = TempFolder::new()?;
        let socket = folder.path().join("gate");
        let local = Arc::new(LocalListener::bind(&socket)?);
        let tcp = Arc::new(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?);
        let address = tcp.local_addr()?;
        let state = Arc::new(GateState::new(policy, proxies));
        let _open = state.closed.clone().drop_guard();
        listen(&state, move || {
            let local = local.clone();
            async move { local.accept().await }
        });
        listen(&state, move || {
            let tcp = tcp.clone();
            async move {
                let (client, _) = tcp.accept().await?;
                client.set_nodelay(true).map(|()| client)
            }
        });
        Ok(Self { state, address, socket, _folder: folder, _open })
    }

    pub(crate) fn close_when(&self, condition: impl Fn() -> bool + Send + Sync + 'static) {
        let _ = self.state.must_close.set(Box::new(condition));
    }

    pub(crate) fn proxy_url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(crate) fn socket(&self) -> &Path {
        &self.socket
    }

    pub(crate) fn policy(&self) -> &Policy {
        &self.state.policy
    }

    /// Why the gate did not reach the host of `url`, if that happened after `since`.
    pub(crate) fn failure(&self, url: &Url, since: Instant) -> Option<FetchError> {
        self.state.failure(url, since)
    }
}

fn listen<F, S>(state: &Arc<GateState>, accept: impl Fn() -> F + Send + 'static)
where
    F: Future<Output = io::Result<S>> + Send,
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let gate = state.clone();
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    state.spawn(async move {
        while let Ok(slot) = slots.clone().acquire_owned().await {
            match accept().await {
                Ok(client) => gate.spawn(relay::serve(gate.clone(), client, slot)),
                // Usually a lack of file descriptors, which is transient.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    });
}
