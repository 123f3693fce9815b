"""`sql()`: a query's rows as a DataFrame, from a file in the folder or from a server."""

import contextlib
import json
import os
import re
import sqlite3
from pathlib import Path
from typing import Any

import pandas as pd

import usage
from channel import Channel

MAX_QUERY_CHARS = 1_000_000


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
        if name in self.servers:
            return self.on_server(query, name)
        path = Path(self.folder, name)
        return (on_sqlite if file_format(path) == "sqlite" else on_duckdb)(query, path)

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
            typed([row[at] for row in table["rows"]], kind)
            for at, kind in enumerate(table["types"])
        ]
        # By position, since two columns may have one name.
        return pd.DataFrame(dict(enumerate(columns))).set_axis(table["columns"], axis="columns")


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
        return pd.DataFrame.from_records(cursor.fetchall(), columns=names)


def on_duckdb(query: str, path: Path) -> Any:
    import duckdb  # Slow to import, and seldom needed.

    with duckdb.connect(str(path), read_only=True) as connection:
        return connection.execute(query).df()


def typed(values: list[str | None], kind: str) -> Any:
    """A column from PostgreSQL's text forms. One that pandas cannot hold stays text."""
    kind = kind.lower()
    present = [value for value in values if value is not None]
    has_nulls = len(present) < len(values)
    is_decimal = kind in ("numeric", "decimal")
    is_whole = is_decimal and all(re.fullmatch(r"-?\d+", value) for value in present)
    with contextlib.suppress(ValueError, OverflowError):
        if is_whole or re.fullmatch(r"int[248]?|integer|smallint|bigint|oid", kind):
            numbers = [None if value is None else int(value) for value in values]
            if any(abs(number or 0) >= 1 << 63 for number in numbers):
                return pd.Series(numbers, dtype=object)
            return pd.Series(numbers, dtype="Int64" if has_nulls else "int64")
        if is_decimal or re.fullmatch(r"float[48]?|real|double precision", kind):
            return pd.Series([float(value or "nan") for value in values], dtype="float64")
        if kind in ("bool", "boolean"):
            flags = [None if value is None else value in ("t", "true") for value in values]
            return pd.Series(flags, dtype="boolean" if has_nulls else "bool")
        if kind == "date" or kind.startswith("timestamp"):
            has_zone = kind.endswith(("tz", "with time zone"))
            return pd.to_datetime(pd.Series(values, dtype=object), format="ISO8601", utc=has_zone)
        if kind in ("json", "jsonb"):
            return pd.Series([json.loads(value or "null") for value in values], dtype=object)
    return pd.Series(values, dtype=None if present else object)
