-- Adds records to the log of run $1, with all that they change, and says whether they are stored.
WITH run AS (
    UPDATE runs SET
        last_write = $2,
        records = records + cardinality($6::bigint[]),
        status = coalesce($9, status),
        finished = CASE WHEN $9::text IS NULL THEN finished ELSE $10 END,
        bytes = CASE WHEN $9::text IS NULL THEN bytes END,
        tasks = greatest(tasks, $11),
        correct = correct + $12,
        calls = calls + $13,
        input_tokens = input_tokens + $14,
        output_tokens = output_tokens + $15,
        cost = round((cost + $16)::numeric, 9),
        answer = CASE WHEN kind = 'ask' THEN coalesce($17, answer) END,
        submitted = CASE WHEN $18 THEN now() WHEN $18 IS NULL THEN submitted END
    WHERE id = $1 AND last_write <> $2 AND (finished IS NULL OR NOT $3)
        AND opening = coalesce($4, opening) AND attempt = coalesce($5, attempt)
    RETURNING parent, records - cardinality($6::bigint[]) AS earlier
), whole AS (
    UPDATE runs SET
        calls = calls + $13,
        input_tokens = input_tokens + $14,
        output_tokens = output_tokens + $15,
        cost = round((cost + $16)::numeric, 9)
    WHERE id = (SELECT parent FROM run) AND $19
), logged AS (
    INSERT INTO events (run, seq, at, task, body)
    SELECT $1, earlier + place, at, task, body
    FROM run, unnest($6::bigint[], $7::bigint[], $8::text[]) WITH ORDINALITY AS new (at, task, body, place)
), searched AS (
    INSERT INTO search_texts (run, text) SELECT $1, text FROM run, unnest($20::text[]) AS text
)
SELECT EXISTS (SELECT FROM run) OR EXISTS (SELECT FROM runs WHERE id = $1 AND last_write = $2)
