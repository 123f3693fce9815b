//! The store's tables. To change them, add a migration; never edit one that has been released.

use rusqlite::{Connection, TransactionBehavior};

use super::search;

/// The schema version, kept in SQLite's `user_version`, is the number of these that have run.
pub(super) const MIGRATIONS: &[&str] = &[RUNS_AND_EVENTS, SEARCH, COST];

const RUNS_AND_EVENTS: &str = "
    CREATE TABLE runs (
        id TEXT PRIMARY KEY,
        kind TEXT NOT NULL,
        status TEXT NOT NULL,
        input TEXT NOT NULL,
        job TEXT NOT NULL,
        parent TEXT,
        served INTEGER NOT NULL,
        created INTEGER NOT NULL,
        finished INTEGER,
        tasks INTEGER NOT NULL DEFAULT 0,
        correct INTEGER NOT NULL DEFAULT 0,
        calls INTEGER NOT NULL DEFAULT 0,
        input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0,
        bytes INTEGER
    ) STRICT;
    CREATE INDEX runs_by_parent ON runs (parent, created);
    CREATE INDEX runs_by_finish ON runs (finished);
    CREATE TABLE events (
        run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
        seq INTEGER NOT NULL,
        at INTEGER NOT NULL,
        task INTEGER,
        body TEXT NOT NULL,
        PRIMARY KEY (run, seq)
    ) STRICT;
";

const SEARCH: &str = "
    ALTER TABLE runs ADD COLUMN follows TEXT;
    ALTER TABLE runs ADD COLUMN answer TEXT;
    ALTER TABLE runs ADD COLUMN files TEXT NOT NULL DEFAULT '[]';
    CREATE TABLE search_texts (
        run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
        text TEXT NOT NULL
    ) STRICT;
    CREATE INDEX search_texts_by_run ON search_texts (run);
";

const COST: &str = "
    ALTER TABLE runs ADD COLUMN cost REAL DEFAULT 0;
    UPDATE runs SET cost = NULL WHERE calls > 0;
";

/// Returns the version that the store had.
pub(super) fn migrate(db: &mut Connection) -> rusqlite::Result<usize> {
    let version = db.pragma_query_value(None, "user_version", |row| row.get::<_, u16>(0))?.into();
    if version == 0 {
        db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;")?;
    }
    // With a write-ahead log, NORMAL loses nothing when the process is killed.
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
    for (migration, reached) in MIGRATIONS.iter().zip(1..).skip(version) {
        let step = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        step.execute_batch(migration)?;
        if *migration == SEARCH {
            search::index_all(&step)?;
        }
        step.pragma_update(None, "user_version", reached)?;
        step.commit()?;
    }
    Ok(version)
}
