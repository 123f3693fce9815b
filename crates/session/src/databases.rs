//! The database servers that a run may query, and what the first request says of them.

use std::collections::HashSet;
use std::sync::Arc;

use sleuth_agent::{Problem, prompts};
use sleuth_documents::{DatabaseTable, database_preview, whole_schema};
use sleuth_postgres::Database;
use sleuth_sandbox::{SqlHandler, SqlRows};
use tokio::time::Instant;

use crate::{LoadedDocument, TaskReader};

/// The rows of any more would have no room.
const SAMPLED_TABLES: usize = 60;

/// Each under the name that `sql()` takes.
#[derive(Default)]
pub struct Databases(pub Vec<(String, Arc<Database>)>);

impl Databases {
    fn named(&self, name: &str) -> Result<&Database, Problem> {
        let found = self.0.iter().find(|(known, _)| known == name);
        found.map(|(_, it)| it.as_ref()).ok_or_else(|| Problem::new("there is no such database"))
    }

    /// In about `bytes`. The whole schema is saved in the task's folder.
    pub async fn preview(
        &self,
        name: String,
        question: &str,
        reader: &TaskReader,
        bytes: usize,
        deadline: Instant,
    ) -> Result<Arc<LoadedDocument>, Problem> {
        let database = self.named(&name)?;
        let mut tables = database.tables(deadline).await?;
        let is_crowded = whole_schema(&tables).len() > bytes / 2 || tables.len() > SAMPLED_TABLES;
        if is_crowded {
            put_likeliest_first(&mut tables, question);
        }
        let sampled = tables.len().min(SAMPLED_TABLES);
        database.sample(tables.split_at_mut(sampled).0, deadline).await;

        let schema = whole_schema(&tables);
        let file = reader.files().save(&format!("{name}-schema.md"), schema.as_bytes())?;
        let mut document = database_preview("PostgreSQL", &name, &tables, bytes);
        let mut advice = format!(" {}", prompts::DATABASE.trim_end());
        if !document.markdown.contains(&schema) {
            advice += &format!(" {file} has every table's columns.");
        }
        document.markdown.insert_str(document.markdown.find('\n').unwrap_or(0), &advice);
        Ok(Arc::new(LoadedDocument::of(&file, document)))
    }
}

/// So that a process which lives on holds no connection between its runs.
impl Drop for Databases {
    fn drop(&mut self) {
        self.0.iter().for_each(|(_, database)| database.close_idle());
    }
}

#[async_trait::async_trait]
impl SqlHandler for Databases {
    fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    async fn query(&self, name: &str, query: &str, deadline: Instant) -> Result<SqlRows, Problem> {
        self.named(name)?.query(query, deadline).await
    }
}

/// By the question's words in a table's name, and less so in its columns or the tables it refers to.
fn put_likeliest_first(tables: &mut [DatabaseTable], question: &str) {
    let asked = stems(question);
    let shared = |text: &str| stems(text).intersection(&asked).count();
    let named = tables.iter().filter(|table| shared(&table.name) > 0);
    let referred: HashSet<_> =
        named.flat_map(|table| &table.foreign_keys).map(|key| key.target_table.clone()).collect();
    tables.sort_by_cached_key(|table| {
        let rest = shared(&whole_schema(std::slice::from_ref(table)));
        std::cmp::Reverse(
            3 * shared(&table.name) + rest + usize::from(referred.contains(&table.name)),
        )
    });
}

/// The start of each word, so that `categories` finds `category`.
fn stems(text: &str) -> HashSet<String> {
    let words = text.split(|c: char| !c.is_alphabetic()).map(str::to_lowercase);
    let stems = words.map(|word| word.trim_end_matches('s').chars().take(5).collect::<String>());
    stems.filter(|stem| stem.len() > 2).collect()
}
