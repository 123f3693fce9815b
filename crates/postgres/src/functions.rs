//! Refuses calls of functions that can act outside the transaction, where being read-only does not
//! stop them: writing a server's file, ending a session, or connecting to another database.

use sleuth_agent::Problem;

/// PostgreSQL marks every function with side effects as volatile; those listed have none. An
/// extension's function that runs SQL from a string, such as `crosstab`, could hide a call.
/// The second column says whether `x.name` may call it, as PostgreSQL allows for one argument.
pub(crate) const LIST: &str = "
    select proname, bool_or(pronargs > 0 and pronargs - pronargdefaults <= 1)
        and proname not in (select attname from pg_catalog.pg_attribute)
    from pg_catalog.pg_proc p
    join pg_catalog.pg_namespace n on n.oid = pronamespace
    join pg_catalog.pg_language l on l.oid = prolang
    where prorettype <> 'trigger'::regtype and 'internal'::regtype <> all (proargtypes)
        and case when nspname = 'pg_catalog'
            then provolatile = 'v' and proname not in ('random', 'random_normal', 'clock_timestamp',
                'timeofday', 'gen_random_uuid', 'pg_sleep', 'pg_relation_size', 'pg_table_size',
                'pg_indexes_size', 'pg_total_relation_size', 'pg_database_size', 'pg_partition_tree')
            else provolatile = 'v' or (provolatile = 's' and lanname = 'c' and proretset
                and 'text'::regtype = any (proargtypes))
        end
    group by proname";

/// A longer name is cut to this, at a character's boundary.
const LONGEST_NAME: usize = 60;

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) is_callable_as_field: bool,
}

/// Strings and comments are searched too: parsing them otherwise than the server would hide a call.
pub(crate) fn check(query: &str, functions: &[Function]) -> Result<(), Problem> {
    let query = query.to_ascii_lowercase();
    if query.contains("u&\"") {
        return Err(Problem::new("a name with Unicode escapes is refused").hint("write it plainly"));
    }
    let comment_follows_a_dot =
        query.split('.').skip(1).any(|after| starts_comment(after.trim_start()));
    for Function { name, is_callable_as_field } in functions {
        let spelling = name.to_ascii_lowercase().replace('"', "\"\"");
        let is_call = |(at, _): (usize, &str)| {
            let (before, after) = (query.split_at(at).0, query.split_at(at + spelling.len()).1);
            let is_word = |c: char| c.is_ascii_alphabetic() || c == '_';
            if before.ends_with(is_word) || after.starts_with(is_word) {
                return name.len() >= LONGEST_NAME;
            }
            let before = before.trim_end_matches('"').trim_end();
            let after = after.trim_start_matches('"').trim_start();
            let is_field = before.ends_with('.') || comment_follows_a_dot;
            let has_arguments = after.starts_with('(') || starts_comment(after);
            has_arguments || (is_field && *is_callable_as_field) || name.len() >= LONGEST_NAME
        };
        if query.match_indices(&spelling).any(is_call) {
            return Err(Problem::new(format!(
                "the database is read-only, and {name}() is refused since it may have side effects"
            ))
            .hint("write the query without it; a function of the database's own must be STABLE or IMMUTABLE"));
        }
    }
    Ok(())
}

fn starts_comment(text: &str) -> bool {
    text.starts_with("--") || text.starts_with("/*")
}
