//! Where the processes of many machines keep their models' records, in place of quota.json.

use sleuth_agent::Problem;

pub struct QuotaRow {
    pub account: String,
    /// Counts the writes to it. Zero stands for a row that has never been written.
    pub version: i64,
    /// JSON.
    pub record: String,
}

/// No lock is held between calls, so a frozen process holds nobody up.
#[async_trait::async_trait]
pub trait SharedQuotas: Send + Sync {
    /// The row of one account, or of each.
    async fn load(&self, account: Option<&str>) -> Result<Vec<QuotaRow>, Problem>;

    /// Writes the row if the stored one still has its version, and says whether it did.
    async fn replace(&self, row: QuotaRow) -> Result<bool, Problem>;
}

impl std::fmt::Debug for dyn SharedQuotas {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SharedQuotas")
    }
}
