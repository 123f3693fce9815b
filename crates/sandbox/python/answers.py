"""Turns a Python value into an answer: exact JSON text, or a file in the task's folder."""

import datetime
import io
import json
import math
import numbers
import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from PIL import Image

import plots
from databases import FROM_SQL

MAX_JSON_BYTES = 8_000_000
SIGNATURES = {
    b"\x89PNG": ".png",
    b"\xff\xd8\xff": ".jpg",
    b"GIF8": ".gif",
    b"%PDF": ".pdf",
    b"PK\x03\x04": ".zip",
}
SCALARS = (str, numbers.Number, np.bool_, datetime.date, datetime.time, np.datetime64)

# As serde writes `Answer`: {"json": text} or {"file": name}.
Answer = dict[str, str]


def convert(value: object, screen: plots.Screen) -> Answer:
    if name := as_file(value, screen):
        return {"file": name}
    if is_missing(value):
        raise ValueError(f"the answer is {value}, which is no value; check the steps before it")
    text = encode(value)
    if len(text.encode()) > MAX_JSON_BYTES:
        raise ValueError("the answer is too large; write it to a file and answer with its Path")
    return {"json": text}


def as_file(value: object, screen: plots.Screen) -> str | None:
    folder = screen.folder
    if isinstance(value, PurePath):
        path = Path(value).resolve()
        if not path.is_file():
            raise FileNotFoundError(f"the answer names {value}, which is not a file")
        if path.is_relative_to(folder):
            return os.fspath(path.relative_to(folder))
        return plots.save(folder, path.name, path.read_bytes())
    if isinstance(value, io.BytesIO):
        value = value.getvalue()
    if isinstance(value, bytes | bytearray):
        suffix = next((s for start, s in SIGNATURES.items() if value.startswith(start)), ".bin")
        return plots.save(folder, f"answer{suffix}", bytes(value))
    if isinstance(value, Image.Image):
        buffer = io.BytesIO()
        fits_png = value.mode in ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")
        (value if fits_png else value.convert("RGB")).save(buffer, format="png")
        return plots.save(folder, "answer.png", buffer.getvalue())
    figure = value.figure if isinstance(value, Artist) else value
    if figure is plt or (isinstance(figure, Figure) and plots.is_blank(figure)):
        figure = screen.current()
        if figure is None:
            raise ValueError("the answer is a figure with nothing drawn on it")
    if isinstance(figure, Figure):
        return plots.save(folder, "answer.png", plots.png(figure))
    return None


def is_missing(value: object) -> bool:
    return value is None or value is pd.NA or value is pd.NaT


def encode(value: Any) -> str:
    """JSON text. None is allowed here, since a structure may rightly hold a null."""
    if value is None:
        return "null"
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    if isinstance(value, np.timedelta64):
        value = pd.Timedelta(value)
    if is_missing(value):
        raise ValueError(f"the answer holds {value}; drop or fill the missing values first")
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, numbers.Real | Decimal):
        return number(value)
    if isinstance(value, datetime.date | datetime.time):
        # pandas has no type for a plain date, and uses midnight for one.
        is_date = isinstance(value, pd.Timestamp) and not value.tz and value == value.normalize()
        return encode(value.isoformat()[: 10 if is_date else None])
    if isinstance(value, pd.Period | PurePath):
        return encode(str(value))
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key(k)}:{encode(v)}" for k, v in value.items()) + "}"
    if isinstance(value, pd.DataFrame):
        rows = (value.reset_index() if has_labels(value.index) else value).to_dict("records")
        if value.attrs.get(FROM_SQL):
            rows = [{name: sql_cell(cell) for name, cell in row.items()} for row in rows]
        return encode(rows)
    if isinstance(value, pd.Series):
        labelled = has_labels(value.index) and value.index.is_unique
        return encode(dict(zip(value.index, value.array, strict=True)) if labelled else value.array)
    if isinstance(value, np.ndarray):
        return encode(list(np.asarray(value)) if value.ndim else value[()])
    if isinstance(value, set | frozenset):
        try:
            return encode(sorted(value))
        except TypeError:
            return encode(sorted(value, key=encode))
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray | io.IOBase):
        return "[" + ",".join(map(encode, value)) + "]"
    raise TypeError(
        f"a {type(value).__name__} cannot be an answer; "
        "give a number, string, boolean, list, dict, Path or figure"
    )


def sql_cell(cell: object) -> object:
    if pd.isna(cell) is True:
        return None
    return str(cell) if isinstance(cell, pd.Timedelta) else cell


def has_labels(index: Any) -> bool:
    """False for mere row numbers, which are no part of an answer."""
    return index.name is not None or not pd.api.types.is_integer_dtype(index)


def key(value: object) -> str:
    text = encode(value)
    return text if text.startswith('"') else encode(text)


def number(value: Any) -> str:
    is_whole = isinstance(value, Fraction) and value.denominator == 1
    if is_whole or isinstance(value, numbers.Integral):
        return str(int(value))
    if not (value.is_finite() if isinstance(value, Decimal) else math.isfinite(value)):
        raise ValueError(
            f"the answer holds {value}, which is not a finite number; "
            "look for missing values, an empty selection or a division by zero"
        )
    if isinstance(value, Decimal):
        return format(value, "f")
    # By way of its text, so that a float32 of 0.1 does not become 0.10000000149.
    return repr(float(str(value) if isinstance(value, np.floating) else value))
