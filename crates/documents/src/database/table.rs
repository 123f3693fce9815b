//! What is known of one table, whatever the database.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DatabaseTable {
    pub name: String,
    pub is_view: bool,
    pub comment: String,
    pub columns: Vec<DatabaseColumn>,
    pub primary_key: Vec<String>,
    pub foreign_keys: Vec<ForeignKey>,
    /// `None` if they were not counted.
    pub rows: Option<u64>,
    /// Whether `rows` comes from the database's statistics, and not from a count.
    pub rows_are_estimated: bool,
    /// Up to `SAMPLE_ROWS` rows, with a cell for each column.
    pub sample: Vec<Vec<Option<String>>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DatabaseColumn {
    pub name: String,
    /// As the database names it. It may be empty.
    pub declared_type: String,
    pub comment: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub target_table: String,
    pub target_columns: Vec<String>,
}
