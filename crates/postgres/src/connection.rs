//! Opening a connection, and saying why that failed.

use std::time::Duration;

use sleuth_agent::Problem;
use tokio::task::AbortHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::address::invalid;
use crate::{Address, tls};

const CONNECT_TIME: Duration = Duration::from_secs(20);

pub struct Connector {
    config: Config,
    ways: &'static [SslMode],
    tls: MakeRustlsConnect,
    /// Without the password.
    url: String,
}

/// Dropping it closes the socket, and stops a query that is running.
pub struct Connection {
    pub client: Client,
    pub(crate) is_busy: bool,
    tls: MakeRustlsConnect,
    driver: AbortHandle,
}

impl Connector {
    pub fn new(address: &Address) -> Result<Self, Problem> {
        let for_tls = ["sslmode", "sslrootcert", "sslcert", "sslkey"];
        let pairs = address.parameters.iter().filter(|(key, _)| !for_tls.contains(&key.as_str()));
        let quoted = |value: &str| value.replace('\\', "\\\\").replace('\'', "\\'");
        let pairs: String =
            pairs.map(|(key, value)| format!(" {key}='{}'", quoted(value))).collect();
        let mut config: Config = (format!("application_name=sleuth{pairs}").parse()).map_err(
            |error: tokio_postgres::Error| {
                invalid(&Problem::caused("", &error).message.replacen(": ", "", 1))
            },
        )?;
        if let Some(password) = &address.password {
            config.password(password);
        }
        let (ways, tls) = tls::plan(address)?;
        Ok(Self { config, ways, tls, url: address.to_string() })
    }

    pub async fn connect(&self) -> Result<Connection, Problem> {
        let time = self.config.get_connect_timeout().map_or(CONNECT_TIME, |each| {
            each.saturating_mul(self.config.get_hosts().len().max(1) as u32)
        });
        tokio::time::timeout(time, self.try_each_way()).await.unwrap_or_else(|_| {
            Err(Problem::new(format!("{} did not answer within {} s", self.url, time.as_secs()))
                .hint("check the host and the port, and any firewall or VPN"))
        })
    }

    async fn try_each_way(&self) -> Result<Connection, Problem> {
        let mut problem = None;
        for way in self.ways {
            let mut config = self.config.clone();
            match config.ssl_mode(*way).connect(self.tls.clone()).await {
                Ok((client, driver)) => {
                    let driver = tokio::spawn(driver).abort_handle();
                    return Ok(Connection {
                        client,
                        is_busy: false,
                        tls: self.tls.clone(),
                        driver,
                    });
                }
                // Trying again would send the password in the clear, and count towards a lock-out.
                Err(error) if error.code() == Some(&SqlState::INVALID_PASSWORD) => {
                    return Err(self.explain(&error));
                }
                Err(error) => problem = problem.or(Some(self.explain(&error))),
            }
        }
        Err(problem.unwrap_or_else(|| invalid("its sslmode allows no connection")))
    }

    fn explain(&self, error: &tokio_postgres::Error) -> Problem {
        let what = format!("cannot connect to {}", self.url);
        let problem = match error.as_db_error() {
            Some(refusal) => Problem::new(format!("{what}: {}", refusal.message())),
            None => Problem::caused(what, error),
        };
        // The driver tells its own failures apart by their words only.
        let says = |words: &str| problem.message.contains(words);
        let hint = match error.code() {
            Some(&SqlState::INVALID_CATALOG_NAME) => "check the database's name, after the last /",
            Some(&SqlState::INVALID_PASSWORD) => "check the user's name and the password",
            Some(_) => "check the user's name, and what sslmode the server asks for",
            None if says("password missing") => {
                "Sleuth stores no password: set PGPASSWORD, use ~/.pgpass, or give the URL with it to -f"
            }
            None if says("TLS handshake") => {
                "check sslmode, and name the server's certificate authority with sslrootcert=FILE"
            }
            None => "check the host and the port, and that the server is running",
        };
        problem.hint(hint)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.driver.abort();
        // The server does not notice a closed socket until it has rows to send.
        if let (true, Ok(runtime)) = (self.is_busy, tokio::runtime::Handle::try_current()) {
            let (token, tls) = (self.client.cancel_token(), self.tls.clone());
            runtime.spawn(async move {
                tokio::time::timeout(CONNECT_TIME, token.cancel_query(tls)).await
            });
        }
    }
}
