"""`sql()`: a query's rows as a DataFrame, from a file in the folder or from a server."""

import contextlib
import os
import sqlite3
from pathlib import Path
from typing import Any

import pandas as pd

import postgres_types
import usage
from channel import Channel

MAX_QUERY_CHARS = 1_000_000
# Marks a frame whose missing cells are a database's nulls, and so no sign of a mistake.
FROM_SQL = "from_sql"


class DatabaseError(Exception):
    pass


class Databases:
    def __init__(self, folder: str, channel: Channel) -> None:
        self.folder, self.channel = folder, channel
        self.servers: list[str] = []

    def sql(self, query: str, database: str | os.PathLike[str] | None = None) -> Any:
        """The rows of a read-only query. `database` may be left out when there is only one."""
        if not isinstance(query, str) or len(query) > MAX_QUERY_CHARS:
            raise TypeError("sql() takes the query as text, of a million characters at most")
        name = self.choose(None if database is None else os.fspath(database))
        path = Path(self.folder, name)
        if name in self.servers:
            frame = self.on_server(query, name)
        else:
            frame = (on_sqlite if file_format(path) == "sqlite" else on_duckdb)(query, path)
        frame.attrs[FROM_SQL] = True
        return frame

    def choose(self, wanted: str | None) -> str:
        if wanted and (wanted in self.servers or file_format(Path(self.folder, wanted))):
            return wanted
        files = (path.removeprefix(f"{self.folder}/") for path, _ in usage.walk(self.folder))
        visible = (name for name in files if not name.startswith("."))
        names = self.servers + sorted(n for n in visible if file_format(Path(self.folder, n)))
        if not names:
            raise DatabaseError("this task has no database; duckdb.sql() can query other files")
        matches = [name for name in names if not wanted or wanted.lower() in short_names(name)]
        if len(matches) != 1:
            problem = "say which database" if matches else f"there is no database {wanted!r}"
            choices = ", ".join(map(repr, (matches or names)[:30]))
            raise DatabaseError(f"{problem}: call sql(query, database) with one of {choices}")
        return matches[0]

    def on_server(self, query: str, name: str) -> Any:
        reply = self.channel.query(name, query)
        if "error" in reply:
            raise DatabaseError(reply["error"])
        table = reply["table"]
        columns = [
            postgres_types.column([row[at] for row in table["rows"]], kind)
            for at, kind in enumerate(table["types"])
        ]
        return by_position(columns, table["columns"])


def by_position(columns: list[Any], names: list[str]) -> Any:
    """Two columns may have one name."""
    return pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis="columns")


def short_names(name: str) -> tuple[str, ...]:
    path = Path(name.lower())
    return str(path), path.name, path.stem


def file_format(path: Path) -> str | None:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(16)
            if start == b"SQLite format 3\0":
                return "sqlite"
            if start[8:12] == b"DUCK" and b"\0" in start[12:]:
                return "duckdb"
    return None


def on_sqlite(query: str, path: Path) -> Any:
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        # Python code has to run now and then for an interrupt to be noticed.
        connection.set_progress_handler(lambda: 0, 100_000)
        cursor = connection.execute(query)
        names = [column[0] for column in cursor.description or []]
        rows = cursor.fetchall()
    return by_position([exact([row[at] for row in rows]) for at in range(len(names))], names)


def exact(values: list[Any]) -> Any:
    """pandas would make floats of integers that have a null among them."""
    has_nulls = {type(value) for value in values} == {int, type(None)}
    return pd.Series(values, dtype="Int64" if has_nulls else None if values else object)


def on_duckdb(query: str, path: Path) -> Any:
    import duckdb  # Slow to import, and seldom needed.

    with duckdb.connect(str(path), read_only=True) as connection:
        result = connection.execute(query)
        kinds = [str(column[1]) for column in result.description or []]
        if "HUGEINT" not in kinds:
            return result.df()
        # That is the type of a sum of integers, which `df` would make a float.
        rows = result.to_arrow_table()
        frame = connection.from_arrow(rows.rename_columns(list(map(str, range(len(kinds)))))).df()
    columns = [
        postgres_types.column(rows[at].cast("string").to_pylist(), "numeric")
        if kind == "HUGEINT"
        else frame.iloc[:, at]
        for at, kind in enumerate(kinds)
    ]
    return by_position(columns, rows.column_names)
