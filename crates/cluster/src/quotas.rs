//! The models' calls and limits, shared by all workers.

use sleuth_agent::Problem;
use sleuth_providers::{QuotaRow, SharedQuotas};

use crate::database::{Database, cell};

pub(crate) struct PostgresQuotas(pub(crate) Database);

#[async_trait::async_trait]
impl SharedQuotas for PostgresQuotas {
    async fn load(&self, account: Option<&str>) -> Result<Vec<QuotaRow>, Problem> {
        let sql =
            "SELECT account, version, record FROM quotas WHERE account = coalesce($1, account)";
        let quota = |row| {
            Ok(QuotaRow { account: cell(row, 0)?, version: cell(row, 1)?, record: cell(row, 2)? })
        };
        self.0.query(sql, &[&account]).await?.iter().map(quota).collect()
    }

    /// If the reply is lost a call is counted twice, which errs on the side of the limit.
    async fn replace(&self, row: QuotaRow) -> Result<bool, Problem> {
        let sql = "INSERT INTO quotas VALUES ($1, $2::bigint + 1, $3)
                   ON CONFLICT (account) DO UPDATE SET version = excluded.version, record = excluded.record
                   WHERE quotas.version = $2 RETURNING true";
        Ok(!self.0.query(sql, &[&row.account, &row.version, &row.record]).await?.is_empty())
    }
}
