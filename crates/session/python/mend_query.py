"""Mends the mistakes that the embedded model makes most in SQL."""

import operator
import re
import unicodedata

import pandas as pd

TEXT = r"'(?:[^']|'')*'"
CONDITION = rf'"([^"]+)" (=|!=|[<>]=?|LIKE|IN|NOT IN) ({TEXT}|\({TEXT}(?:, {TEXT})*\))'
RANGE = rf'"([^"]+)" BETWEEN ({TEXT}) AND ({TEXT})'
YEAR_CONDITION = r'\b(WHERE|AND) "([^"]+)" = [12]\d{3}\b'
MONTH_NAME = r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MOST_SEARCHED, MOST_LISTED = 5_000, 400
# The model is shown only the start of a long cell, and copies that.
CUT_SHORT_CHARS = 30
Columns = dict[str, list[str]]


def normalised(text: str) -> str:
    """Its words without case, accents or punctuation, and a space at each end."""
    letters = (it for it in unicodedata.normalize("NFKD", text) if not unicodedata.combining(it))
    return " ".join(["", *re.findall(r"[^\W_]+[+#]*", "".join(letters).casefold()), ""])


def values_named(values: list[str], text: str) -> list[str]:
    """The values that are `text` however it is spelt, or else those that hold it."""
    wanted = normalised(text)
    if text in values or not wanted.strip():
        return [text]
    keys = {value: normalised(value) for value in values}
    part = wanted.rstrip() if len(text) > CUT_SHORT_CHARS else wanted
    same = [value for value in values if keys[value] == wanted]
    return same or [value for value in values if part in keys[value]] or [text]


def values_like(values: list[str], like: str) -> list[str] | None:
    """None if the pattern already matches a value."""
    pattern = re.escape(like).replace("%", ".*").replace("_", ".")
    if any(re.fullmatch(pattern, value) for value in values):
        return None
    return [it for it in values if re.fullmatch(pattern, it, re.I)] or values_named(values, like)


def dates_in_range(values: list[str], sign: str, limit: str) -> list[str] | None:
    """SQL would compare `May 3` or `March 1947` by the alphabet. None if they are no dates."""
    texts = pd.Series([limit, *values])
    if not texts[1:].str.contains(MONTH_NAME).any():
        return None
    if not texts[1:].str.contains(r"\d{4}").any():
        # A leap year, which has every day.
        texts = texts.str.replace(r"^\d{4}-|,? \d{4}$", "", regex=True) + " 2000"
    dates = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    if pd.isna(dates[0]) or dates.isna().mean() > 0.2:
        return None
    return list(pd.Series(values)[ORDERS[sign](dates[1:], dates[0]).to_numpy()])


def mend_condition(found: re.Match[str], columns: Columns) -> str:
    """Lists the values that a condition on a column of text is meant to select."""
    name, sign, values = found[1], found[2], columns.get(found[1], [])
    texts = [text[1:-1].replace("''", "'") for text in re.findall(TEXT, found[3])]
    if not values:
        return found[0]
    if sign in ORDERS:
        selected = dates_in_range(values, sign, texts[0])
    elif sign == "LIKE":
        selected = values_like(values, texts[0])
    else:
        selected = [value for text in texts for value in values_named(values, text)]
    if selected is None or selected == texts or len(selected) > MOST_LISTED:
        return found[0]
    listed = ", ".join("'" + value.replace("'", "''") + "'" for value in selected)
    test = "NOT IN" if sign in ("!=", "NOT IN") else "IN"
    return f'"{name}" {test} ({listed})' if listed else "FALSE"


def split_range(found: re.Match[str], columns: Columns) -> str:
    name, first, last = found.groups()
    return f'("{name}" >= {first} AND "{name}" <= {last})' if name in columns else found[0]


def drop_unknown_year(found: re.Match[str], frame: pd.DataFrame) -> str:
    """Asked about "the 1977 season", it filters by year, though the whole table is that season."""
    names = [str(name).lower() for name in frame]
    is_known = found[2].lower() in names or f'AS "{found[2]}"' in found.string
    return found[0] if is_known else f"{found[1]} TRUE"


def mend(written: str, frame: pd.DataFrame) -> tuple[str, bool]:
    """The query, and whether its meaning had to be guessed."""
    sql = quoted = re.sub(r"(?<=\w)'(?=\w)", "''", written.strip())
    named = {str(name): it for name, it in frame.items() if f'"{name}"' in sql}
    texts = {name: it.dropna().unique() for name, it in named.items() if it.dtype.kind == "O"}
    columns = {name: list(map(str, it)) for name, it in texts.items() if len(it) <= MOST_SEARCHED}
    for name in (name for name, it in named.items() if it.dtype.kind != "M"):
        year = rf"""TRY_CAST(regexp_extract("{name}"::TEXT, '\d{{4}}') AS INT)"""
        sql = sql.replace(f'YEAR("{name}")', year)
    sql = re.sub(YEAR_CONDITION, lambda found: drop_unknown_year(found, frame), sql)
    sql = re.sub(RANGE, lambda found: split_range(found, columns), sql)
    sql = re.sub(CONDITION, lambda found: mend_condition(found, columns), sql)
    return sql, sql != quoted
