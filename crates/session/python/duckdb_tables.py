"""Each table of a DuckDB file, as `DatabaseTable` has it. Views are never run."""

from typing import Any

import duckdb

MAX_SAMPLED_TABLES = 200
# A larger table gives its first rows, since a fair sample would read all of it.
MAX_SCANNED_ROWS = 1_000_000

TABLES = """
    select schema_name, table_name, false, comment from duckdb_tables() where not internal
    union all select schema_name, view_name, true, comment from duckdb_views() where not internal
    order by 1, 2"""
COLUMNS = """select schema_name, table_name, column_name, data_type, comment from duckdb_columns()
    where not internal order by column_index"""
KEYS = """select schema_name, table_name, constraint_column_names, referenced_table,
    referenced_column_names from duckdb_constraints()
    where constraint_type in ('PRIMARY KEY', 'FOREIGN KEY')"""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def shown(schema: str, name: str) -> str:
    parts = [name] if schema == "main" else [schema, name]
    return ".".join(part if part.isidentifier() else quoted(part) for part in parts)


def describe(file: str, sample_rows: int, cell_chars: int) -> list[dict[str, Any]]:
    with duckdb.connect(f"./{file}", read_only=True) as database:
        tables = {
            (schema, name): {
                "name": shown(schema, name),
                "is_view": is_view,
                "comment": comment or "",
                "columns": [],
                "foreign_keys": [],
            }
            for schema, name, is_view, comment in database.execute(TABLES).fetchall()
        }
        for schema, table, name, kind, comment in database.execute(COLUMNS).fetchall():
            column = {"name": name, "declared_type": kind, "comment": comment or ""}
            tables[schema, table]["columns"].append(column)
        for schema, table, own, target, theirs in database.execute(KEYS).fetchall():
            if target:
                tables[schema, table]["foreign_keys"].append(
                    {
                        "columns": own,
                        "target_table": shown(schema, target),
                        "target_columns": theirs,
                    }
                )
            else:
                tables[schema, table]["primary_key"] = own
        for place, (path, table) in enumerate(it for it in tables.items() if not it[1]["is_view"]):
            source = ".".join(map(quoted, path))
            [(table["rows"],)] = database.execute(f"select count(*) from {source}").fetchall()
            if place < MAX_SAMPLED_TABLES:
                fair = f"using sample reservoir({sample_rows} rows) repeatable (0)"
                is_fair = sample_rows < table["rows"] <= MAX_SCANNED_ROWS
                rows = f"from {source} {fair if is_fair else ''} limit {sample_rows}"
                cells = f"select left(columns(*)::varchar, {cell_chars}) from ({rows})"
                table["sample"] = database.execute(cells).fetchall()
    return list(tables.values())
