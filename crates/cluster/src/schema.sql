-- Sleuth's tables, in a schema of their own. To change them, add a step; never edit a released one.
DO $$ BEGIN
PERFORM pg_advisory_xact_lock(hashtext('sleuth'));
IF to_regclass('sleuth.format') IS NULL THEN
    IF to_regnamespace('sleuth') IS NULL THEN CREATE SCHEMA sleuth; END IF;
    CREATE TABLE sleuth.format AS SELECT 1::bigint AS version;
    CREATE TABLE sleuth.runs (
        id text PRIMARY KEY,
        place bigint GENERATED ALWAYS AS IDENTITY,
        kind text NOT NULL,
        status text NOT NULL,
        input text NOT NULL,
        job text NOT NULL,
        parent text,
        served boolean NOT NULL,
        created bigint NOT NULL,
        finished bigint,
        follows text,
        files text NOT NULL,
        answer text,
        tasks bigint NOT NULL DEFAULT 0,
        correct bigint NOT NULL DEFAULT 0,
        calls bigint NOT NULL DEFAULT 0,
        input_tokens bigint NOT NULL DEFAULT 0,
        output_tokens bigint NOT NULL DEFAULT 0,
        cost double precision DEFAULT 0,
        bytes bigint,
        records bigint NOT NULL DEFAULT 0,
        -- A digest of a quiz's URL and email.
        chain text,
        -- Who may write: `opening` counts resumes, and `attempt` is Temporal's count within one.
        opening bigint NOT NULL DEFAULT 1,
        attempt bigint NOT NULL DEFAULT 0,
        -- Until when the process that started the run has it. NULL once the queue has it.
        held_until timestamptz,
        -- When the answer that awaits its verdict was logged.
        submitted timestamptz,
        -- A random number, by which a write that is sent twice takes effect once.
        last_write bigint NOT NULL DEFAULT 0
    ) WITH (fillfactor = 70);
    CREATE INDEX ON sleuth.runs (parent, created);
    CREATE INDEX ON sleuth.runs (finished);
    CREATE UNIQUE INDEX ON sleuth.runs (chain) WHERE finished IS NULL;
    CREATE TABLE sleuth.events (
        run text REFERENCES sleuth.runs ON DELETE CASCADE,
        seq bigint,
        at bigint NOT NULL,
        task bigint,
        body text NOT NULL,
        PRIMARY KEY (run, seq)
    );
    CREATE TABLE sleuth.search_texts (
        run text NOT NULL REFERENCES sleuth.runs ON DELETE CASCADE,
        text text NOT NULL
    );
    CREATE INDEX ON sleuth.search_texts (run);
    CREATE TABLE sleuth.files (
        run text REFERENCES sleuth.runs ON DELETE CASCADE,
        -- Its digest is the key, since a name may be too long for an index.
        name_digest bytea,
        name text NOT NULL,
        bytes bigint NOT NULL,
        modified bigint NOT NULL,
        object text NOT NULL,
        PRIMARY KEY (run, name_digest)
    );
    CREATE TABLE sleuth.quotas (
        account text PRIMARY KEY,
        version bigint NOT NULL,
        record text NOT NULL
    );
    CREATE TABLE sleuth.sign_ins (
        digest text PRIMARY KEY,
        name text NOT NULL,
        opened timestamptz NOT NULL DEFAULT now()
    );
END IF;
END $$
