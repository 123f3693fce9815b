//! Sockets that have a path, which a process with no network can still be connected to.

use std::io;
use std::path::Path;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixListener;

#[derive(Debug)]
pub struct LocalListener(UnixListener);

impl LocalListener {
    pub fn bind(path: &Path) -> io::Result<Self> {
        UnixListener::bind(path).map(Self)
    }

    pub async fn accept(&self) -> io::Result<impl AsyncRead + AsyncWrite + Unpin + Send + use<>> {
        Ok(self.0.accept().await?.0)
    }
}
