"""Columns of pandas from PostgreSQL's text forms."""

import contextlib
import json
import re
from decimal import Decimal
from typing import Any

import pandas as pd

# From here on, a float cannot hold every hundredth.
LARGE_DECIMAL = 1e13
ARRAY_TOKEN = re.compile(r'[{}]|"((?:[^"\\]|\\.)*)"|[^{},]+', re.DOTALL)
# One with months or years has no fixed length.
INTERVAL = re.compile(r"(?:([+-]?\d+) days? ?)?(?:([+-]?)(\d+):(\d+):([\d.]+))?")


def column(values: list[str | None], kind: str) -> Any:
    """One that pandas cannot hold stays text."""
    present = [value for value in values if value is not None]
    has_nulls = len(present) < len(values)
    is_decimal = kind == "numeric"
    is_whole = is_decimal and all(re.fullmatch(r"-?\d+", value) for value in present)
    with contextlib.suppress(ValueError, OverflowError):
        if kind.endswith("[]"):
            return arrays(values, kind.removesuffix("[]"))
        if is_whole or kind in ("int2", "int4", "int8", "oid"):
            numbers = [None if value is None else int(value) for value in values]
            if any(abs(number or 0) >= 1 << 63 for number in numbers):
                return pd.Series(numbers, dtype=object)
            return pd.Series(numbers, dtype="Int64" if has_nulls else "int64")
        if is_decimal or kind in ("float4", "float8"):
            floats = pd.Series([float(value or "nan") for value in values], dtype="float64")
            if is_decimal and (floats.abs() >= LARGE_DECIMAL).any():
                return pd.Series([value and Decimal(value) for value in values], dtype=object)
            return floats
        if kind == "bool":
            flags = [None if value is None else value == "t" for value in values]
            return pd.Series(flags, dtype="boolean" if has_nulls else "bool")
        if kind in ("date", "timestamp", "timestamptz"):
            texts = pd.Series(values, dtype=object)
            return pd.to_datetime(texts, format="ISO8601", utc=kind == "timestamptz")
        if kind == "interval":
            return pd.to_timedelta(pd.Series([it and interval(it) for it in values], dtype=object))
        if kind in ("json", "jsonb"):
            return pd.Series([json.loads(value or "null") for value in values], dtype=object)
        if kind == "bytea":
            return pd.Series([value and bytes.fromhex(value[2:]) for value in values], dtype=object)
    return pd.Series(values, dtype=None if present else object)


def interval(text: str) -> Any:
    parts = INTERVAL.fullmatch(text)
    if not parts:
        raise ValueError(text)
    days, sign, hours, minutes, seconds = parts.groups("0")
    micros = (int(hours) * 60 + int(minutes)) * 60_000_000 + round(float(seconds) * 1e6)
    return pd.Timedelta(days=int(days), microseconds=-micros if sign == "-" else micros)


def arrays(values: list[str | None], kind: str) -> Any:
    """Lists, whose items have the types that a column of them would have."""
    texts: list[str | None] = []
    places: list[tuple[list[Any], int]] = []
    cells = []
    for value in values:
        open_lists: list[list[Any]] = [[]]
        # Bounds such as `[0:2]=` come first where an array does not start at 1.
        for token in ARRAY_TOKEN.finditer(value[value.index("{") :] if value else ""):
            if token[0] == "{":
                open_lists[-1].append([])
                open_lists.append(open_lists[-1][-1])
            elif token[0] == "}":
                open_lists.pop()
            else:
                if token[0] != "NULL":
                    quoted = token[1] and re.sub(r"(?s)\\(.)", r"\1", token[1])
                    texts.append(token[0] if quoted is None else quoted)
                    places.append((open_lists[-1], len(open_lists[-1])))
                open_lists[-1].append(None)
        cells.append(open_lists[0][0] if value else None)
    for (items, at), item in zip(places, column(texts, kind).tolist(), strict=True):
        items[at] = item
    return pd.Series(cells, dtype=object)
