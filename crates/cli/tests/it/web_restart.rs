//! A server that is killed and started again behind one address, so that a page can stay open.

use std::sync::{Arc, Mutex};

use tokio::net::{TcpListener, TcpStream};

use crate::support::{Server, Sleuth};

pub(crate) struct RestartableServer {
    pub(crate) origin: String,
    pub(crate) server: Server,
    upstream: Arc<Mutex<Option<String>>>,
}

impl RestartableServer {
    pub(crate) async fn start(sleuth: &Sleuth) -> Self {
        let (listener, server) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), sleuth.serve().await);
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let upstream = Arc::new(Mutex::new(Some(server.origin.replace("http://", ""))));
        let current = Arc::clone(&upstream);
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let Some(address) = current.lock().unwrap().clone() else { continue };
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(
                        &mut client,
                        &mut TcpStream::connect(address).await?,
                    )
                    .await
                });
            }
        });
        Self { origin, server, upstream }
    }

    pub(crate) async fn kill(&mut self) {
        self.upstream.lock().unwrap().take();
        self.server.child.kill().await.unwrap();
    }

    pub(crate) async fn restart(&mut self, sleuth: &Sleuth) {
        if self.upstream.lock().unwrap().is_some() {
            self.kill().await;
        }
        self.server = sleuth.serve().await;
        *self.upstream.lock().unwrap() = Some(self.server.origin.replace("http://", ""));
    }
}
