"""Describes a table to a small model, which cannot guess how it spells what the question names."""

import difflib
import re
from typing import Any

import pandas as pd

MOST_COLUMNS = 24
MOST_MENTIONED = 4
MOST_SEARCHED = 5_000
VALUE_CHARS = 60
# A column's values are all shown if they fit this, or half of it where the question names none.
LIST_CHARS = 90
ROWS_CHARS, CELL_CHARS = 900, 40
LEAST_ROWS, MOST_RANKED = 3, 1_000
# Rows take time to read, and of a table this long a few tell as much as twenty.
LONG_TABLE, LONG_TABLE_CHARS = 60, 300
COMMON_WORDS = (
    "the and for are was were how many much what which who when where that this with from than "
    "more less has have had did does not all any each there their its number total times between "
    "a an of in on to is at by or as be it do"
)


def words(text: str) -> set[str]:
    found = set(re.findall(r"[^\W_]+", text.lower())) - set(COMMON_WORDS.split())
    return {word.removesuffix("s") if len(word) > 3 else word for word in found}


def mention(value: str, asked: set[str]) -> float:
    """How well the question names the value, misspelt or not. A short word alone is chance."""
    own = words(value)
    shared = own & asked
    for word in own - asked if len(own) <= 6 else ():
        alike = [other for other in asked if len(word) > 4 and other[:2] == word[:2]]
        is_short = f"{word}." in value.lower() and any(it.startswith(word) for it in asked)
        shares_stem = any(other[:5] == word[:5] and len(own) <= 2 for other in alike)
        if (
            (is_short and len(word) > 2)
            or shares_stem
            or difflib.get_close_matches(word, alike, 1, 0.8)
        ):
            shared.add(word)
    is_telling = shared == own or any(len(word) > 3 for word in shared)
    return len(shared) ** 2 / len(own) if shared and is_telling else 0


def shown(value: str, asked: set[str], chars: int) -> str:
    """A long value is cut down to the part that the question names."""
    if len(value) <= chars:
        return repr(value)
    places = [value.lower().find(word) for word in asked & words(value) if len(word) > 3]
    start = max(0, min(places, default=0) - chars // 3)
    return repr(("..." if start else "") + value[start : start + chars] + "...")


def text_values(cells: pd.Series, asked: set[str], is_named: bool) -> str:
    values = [str(value) for value in cells.astype(str).value_counts().index[:MOST_SEARCHED]]
    scores = {value: mention(value, asked) for value in values}
    best = max(scores.values())
    room = LIST_CHARS if is_named or best else LIST_CHARS // 2
    if len(values) < len(cells) and len("', '".join(values)) <= room:
        return "one of " + ", ".join(map(repr, values))
    totals = [it for it in values if re.fullmatch(r"(?i)(grand )?totals?:?", it)]
    alike = sorted((it for it in values if scores[it] > best / 4), key=lambda it: -scores[it])
    if named := totals + alike:
        return "e.g. " + ", ".join(shown(it, asked, VALUE_CHARS) for it in named[:MOST_MENTIONED])
    return "e.g. " + ", ".join(shown(it, asked, 30) for it in values[: 3 if is_named else 1])


def unit(written: str) -> str:
    """Shown a cell as it was written, the model would parse the column again."""
    if re.fullmatch(r"T?\d+(?:st|nd|rd|th)|[#T]\d+", written):
        return " (1 is 1st)"
    if "%" in written:
        return " (in percent)"
    marks = re.fullmatch(r"[-+(]*(\D*?) ?\d[\d.,' ]*([^\d()\[*]*)\)?", written)
    sign = marks and (marks[1] or marks[2]).strip(" .~\u2212\u2013")
    is_scale = re.match(r"(?:[kKMB]|bn|thousand|million|billion)\b", sign or "")
    return f" (in {sign})" if sign and not is_scale else ""


def column_line(name: Any, column: pd.Series, asked: set[str], written: str | None) -> str:
    cells, types = column.dropna(), pd.api.types
    if cells.empty:
        return f"{name!r}: empty"
    if types.is_bool_dtype(cells):
        return f"{name!r}: boolean"
    if types.is_datetime64_any_dtype(cells):
        return f"{name!r}: datetime, {cells.min():%Y-%m-%d} to {cells.max():%Y-%m-%d}"
    if types.is_numeric_dtype(cells):
        kind = "integer" if (cells % 1 == 0).all() else "number"
        return f"{name!r}: {kind}, {cells.min():.12g} to {cells.max():.12g}{unit(written or '')}"
    is_named, blanks = bool(words(str(name)) & asked), len(column) - len(cells)
    empty = f"; {blanks} are empty" if blanks > 1 and is_named else ""
    return f"{name!r}: text, {text_values(cells, asked, is_named)}{empty}"


def is_spare(column: pd.Series, asked: set[str]) -> bool:
    """The text behind a column of numbers distracts, unless the question names a word of it."""
    held = words(" ".join(map(str, column.dropna().unique()[:MOST_SEARCHED])))
    return not any(word.isalpha() for word in held & asked)


def shown_columns(frame: pd.DataFrame, asked: set[str], originals: list[str]) -> pd.DataFrame:
    """Of a wide table, the columns that the question names come before the first ones."""
    names = list(frame.columns)
    spare = [name for name in originals if is_spare(frame[name], asked)]
    places = [at for at, name in enumerate(names) if name not in spare]
    places.sort(key=lambda at: (at > 0, -mention(str(names[at]), asked)))
    return frame.iloc[:, sorted(places[:MOST_COLUMNS])]


def cell_text(cell: Any) -> str:
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float):
        return f"{cell:.12g}"
    return " ".join(str(cell).removesuffix(" 00:00:00").split())[:CELL_CHARS]


def sample_rows(frame: pd.DataFrame, asked: set[str]) -> str:
    """As many as fit. Those that the question names are chosen first."""
    rows = ["|".join(map(cell_text, row)) for row in frame.head(MOST_RANKED).itertuples(False)]
    kept: list[int] = []
    room = LONG_TABLE_CHARS if len(frame) > LONG_TABLE else ROWS_CHARS
    for at in sorted(range(len(rows)), key=lambda at: -len(words(rows[at]) & asked)):
        room -= len(rows[at]) + 1
        if room < 0 and len(kept) >= LEAST_ROWS:
            break
        kept.append(at)
    part = f". {len(kept)} of them" if len(kept) < len(frame) else ""
    title, header = f"df has {len(frame)} rows{part}:", "|".join(map(str, frame.columns))
    return "\n".join([title, header, *(rows[at] for at in sorted(kept))])


def rows_and_schema(frame: pd.DataFrame, asked: set[str]) -> str:
    types = {"b": "BOOLEAN", "i": "REAL", "u": "REAL", "f": "REAL", "M": "DATE"}
    columns = (f'"{name}" {types.get(it.kind, "TEXT")}' for name, it in frame.dtypes.items())
    return f"{sample_rows(frame, asked)}\nCREATE TABLE df ({', '.join(columns)});"


def column_lines(frame: pd.DataFrame, asked: set[str], written: dict[str, str]) -> list[str]:
    return [column_line(name, it, asked, written.get(str(name))) for name, it in frame.items()]
