use serde::{Deserialize, Serialize};

/// What reading one file may cost. A megabyte is a million bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub seconds: u64,
    pub memory_mb: u64,
    pub file_mb: u64,
    /// All that comes out of one archive, nested ones included.
    pub unpacked_mb: u64,
    /// Files in one archive, nested ones included.
    pub members: u64,
    /// Archives within archives.
    pub nesting: u32,
    pub pixels: u64,
    /// The size a preview aims for. A document up to half as long again is given whole.
    pub preview_bytes: usize,
    /// A table that would take more memory in pandas gets a DuckDB call.
    pub frame_mb: u64,
    /// Files parsed at once.
    pub workers: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            seconds: 120,
            memory_mb: 2_000,
            file_mb: 1_000,
            unpacked_mb: 1_000,
            members: 10_000,
            nesting: 4,
            pixels: 100_000_000,
            preview_bytes: 4_000,
            frame_mb: 2_000,
            workers: 4,
        }
    }
}

/// The remedy for a refusal, where `limit` is a field of `Limits`.
pub(crate) fn raise(limit: &str) -> String {
    format!("raise the setting files.{limit}")
}

pub(crate) fn bytes(megabytes: u64) -> u64 {
    megabytes.saturating_mul(1_000_000)
}
