-- One `DatabaseTable` as JSON for each table or view that the login may read.
-- Partitions, and the tables of extensions, are left out.
with recursive parts (root, part) as (
    select oid, oid from pg_class where relkind in ('r', 'p', 'm') and not relispartition
    union
    select root, inhrelid from parts join pg_inherits on inhparent = part
), sizes as (
    select root, sum(reltuples::float8) filter (where reltuples > 0 and relkind <> 'p') as tuples
    from parts join pg_class on oid = part
    group by root
), keys as (
    select conrelid, contype, conname, confrelid::regclass::text as target_table,
        array(select quote_ident(attname) from unnest(conkey) with ordinality as k (number, place)
            join pg_attribute on attrelid = conrelid and attnum = number order by place) as columns,
        array(select quote_ident(attname) from unnest(confkey) with ordinality as k (number, place)
            join pg_attribute on attrelid = confrelid and attnum = number order by place) as targets
    from pg_constraint
    where contype = 'p' or confrelid in (select oid from pg_class where not relispartition)
), table_keys as (
    select conrelid,
        (json_agg(columns) filter (where contype = 'p')) -> 0 as primary_key,
        json_agg(json_build_object('columns', columns, 'target_table', target_table,
            'target_columns', targets) order by conname) filter (where contype = 'f') as foreign_keys
    from keys
    group by conrelid
)
select json_strip_nulls(json_build_object(
    'name', c.oid::regclass::text,
    'is_view', relkind in ('v', 'f'),
    'comment', left(obj_description(c.oid, 'pg_class'), 400),
    'rows', tuples::bigint,
    'rows_are_estimated', tuples is not null,
    'primary_key', primary_key,
    'foreign_keys', foreign_keys,
    'columns', (
        select json_agg(json_build_object(
            'name', quote_ident(attname),
            'declared_type', coalesce(
                (select 'enum(' || string_agg(quote_literal(enumlabel), ', ' order by enumsortorder) || ')'
                    from pg_enum where enumtypid = atttypid),
                format_type(atttypid, atttypmod)),
            'comment', left(col_description(c.oid, attnum), 400)
        ) order by attnum)
        from pg_attribute
        where attrelid = c.oid and attnum > 0 and not attisdropped
            and has_column_privilege(c.oid, attnum, 'select'))
))
from pg_class c
join pg_namespace n on n.oid = relnamespace
left join sizes on root = c.oid
left join table_keys on conrelid = c.oid
where relkind in ('r', 'p', 'm', 'v', 'f') and not relispartition
    and nspname <> 'information_schema' and nspname !~ '^pg_'
    and has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select')
    and not exists (select from pg_depend
        where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
order by not pg_table_is_visible(c.oid), nspname, relname
limit 20000
