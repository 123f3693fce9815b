"""What an exported script has in place of the sandbox's helpers. Only those in use are copied."""

import contextlib
import io
import json
import sqlite3
from pathlib import Path
from typing import Any

import pandas as pd

DATABASES: dict[str, str] = {}


def plain(value: Any) -> Any:
    """The value in the types that JSON has."""
    if isinstance(value, pd.DataFrame | pd.Series):
        labelled = value.index.name is not None or not pd.api.types.is_integer_dtype(value.index)
        if isinstance(value, pd.DataFrame):
            return plain((value.reset_index() if labelled else value).to_dict("records"))
        return plain(value.to_dict() if labelled and value.index.is_unique else value.tolist())
    if pd.isna(value) is True:
        return None
    if isinstance(value, dict):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if hasattr(value, "isoformat"):
        return value.isoformat().removesuffix("T00:00:00")
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "__iter__"):
        return [plain(item) for item in (sorted(value) if isinstance(value, set) else value)]
    return float(value) if hasattr(value, "__float__") else str(value)


def answer(value: Any, *notes: Any, **named_notes: Any) -> None:
    """Prints the answer: text as it is, a file by its name, and anything else as JSON."""
    if hasattr(picture := getattr(value, "figure", value), "savefig"):
        picture.savefig(value := "answer.png")
    elif hasattr(value, "savefig"):
        value.savefig(value := "answer.png")
    elif hasattr(value, "getpixel"):
        value.save(value := "answer.png")
    elif isinstance(value, bytes | io.BytesIO):
        Path("answer.bin").write_bytes(value if isinstance(value, bytes) else value.getvalue())
        value = "answer.bin"
    value = plain(value)
    as_json = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    print(value if isinstance(value, str) else as_json)


class Answered(BaseException):
    """Ends a step whose answer is given inside a loop, a branch or a function."""


def answer_and_stop(value: Any, *notes: Any, **named_notes: Any) -> None:
    answer(value)
    raise Answered


def cannot_answer(reason: str) -> None:
    raise SystemExit(f"cannot answer: {reason}")


def sql(query: str, database: str | None = None) -> pd.DataFrame:
    """Queries one of DATABASES. PostgreSQL takes its password from PGPASSWORD."""
    names = [it for it in DATABASES if not database or it.lower() == str(database).lower()]
    names += [
        it
        for it in DATABASES
        if str(database).lower() in (Path(it.lower()).name, Path(it.lower()).stem)
    ]
    place = DATABASES[names[0]] if names else str(database)
    if "://" in place:
        import psycopg

        with psycopg.connect(place) as server:
            server.read_only = True
            rows = server.execute(query)
            records = rows.fetchall()
            frame = pd.DataFrame.from_records(
                records, coerce_float=True, columns=range(len(rows.description))
            )
            for at, column in enumerate(rows.description):
                if column.type_display == "date":
                    frame[at] = pd.to_datetime(frame[at])
                elif column.type_display == "timestamptz":
                    frame[at] = pd.to_datetime(frame[at], utc=True)
                elif column.type_display == "numeric" and all(
                    str(record[at]).lstrip("-").isdigit() for record in records
                ):
                    frame[at] = frame[at].astype("int64")
            return frame.set_axis([column.name for column in rows.description], axis="columns")
    with open(place, "rb") as file:
        is_sqlite = file.read(6) == b"SQLite"
    if is_sqlite:
        with contextlib.closing(sqlite3.connect(place)) as db:
            return pd.read_sql_query(query, db)
    import duckdb

    with duckdb.connect(place, read_only=True) as duck:
        return duck.sql(query).df()
