//! Signed-in browsers, shared by all servers.

use sleuth_agent::Problem;
use sleuth_store::{MAX_SIGN_INS, SIGN_IN_LIFETIME, SignIns};

use crate::database::{Database, storable};

pub(crate) struct PostgresSignIns(pub(crate) Database);

#[async_trait::async_trait]
impl SignIns for PostgresSignIns {
    async fn open(&self, digest: String, name: String) -> Result<(), Problem> {
        let sql = "WITH oldest AS (
                       DELETE FROM sign_ins WHERE digest IN (SELECT digest FROM sign_ins ORDER BY opened DESC OFFSET $3))
                   INSERT INTO sign_ins VALUES ($1, $2) ON CONFLICT DO NOTHING";
        let others = i64::from(MAX_SIGN_INS - 1);
        self.0.query(sql, &[&digest, &storable(&name), &others]).await.map(drop)
    }

    async fn name(&self, digests: Vec<String>) -> Result<Option<String>, Problem> {
        let sql = "SELECT name FROM sign_ins WHERE digest = ANY ($1) AND opened > now() - make_interval(secs => $2)";
        Ok(self.0.column(sql, &[&digests, &SIGN_IN_LIFETIME.as_secs_f64()]).await?.pop())
    }

    async fn close(&self, digests: Vec<String>) -> Result<(), Problem> {
        self.0.query("DELETE FROM sign_ins WHERE digest = ANY ($1)", &[&digests]).await.map(drop)
    }
}
