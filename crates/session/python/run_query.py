"""Runs the embedded model's SQL as a program that a user can run again."""

import re
from typing import Any

import pandas as pd

# In plain SQL this takes window functions, which the model gets wrong.
LONGEST_RUN = """CREATE MACRO longest_run(hit) AS
list_max([len(run) FOR run IN split(string_agg(if(hit, 'x', ' '), ''), ' ')]);
"""
# The DataFrame is copied into a table, which has a `rowid`.
PROGRAM = """import duckdb
db = duckdb.connect()
db.from_df(df).create('df')
query = {}
[(value,)] = set(db.execute(query).fetchall())
answer({})"""
COUNTS_ROWS = "SELECT COUNT(*) FROM df"


def run(sql: str, frame: pd.DataFrame, is_unsigned: bool) -> dict[str, Any]:
    whole = LONGEST_RUN + sql if "longest_run" in sql.lower() else sql
    # A cell may hold anything, and must not end the program's string.
    literal = repr(whole) if '"""' in whole else f'r"""\n{whole}\n"""'
    program = PROGRAM.format(literal, "abs(value)" if is_unsigned else "value")
    values: list[object] = []
    exec(program, {"df": frame, "answer": values.append})
    return {"program": program, "value": values[0]}


def counted_column(sql: str, frame: pd.DataFrame, question: str) -> str | None:
    """`Team`, if the question is how many teams and the query counts rows."""
    if not sql.startswith(COUNTS_ROWS) or "GROUP BY" in sql:
        return None
    for name in map(str, frame):
        noun = re.sub(r"[ _]?(?:id|name)$", "", name, flags=re.I).replace("_", " ")
        plural = f"{re.escape(noun)}e?s|{re.escape(noun.removesuffix('y'))}ies"
        is_counted = re.search(rf"(?i)\b(?:how many|number of) (?:{plural})\b", question)
        if is_counted and f'"{name}"' not in sql:
            return name
    return None


def try_query(sql: str, frame: pd.DataFrame, question: str, is_unsigned: bool) -> dict[str, Any]:
    """The query's program and value, and any doubt about what was to be counted."""
    rows = run(sql, frame, is_unsigned)
    name = counted_column(sql, frame, question)
    if name is None:
        return rows
    values = run(sql.replace("*", f'DISTINCT "{name}"', 1), frame, is_unsigned)
    if values["value"] == rows["value"]:
        return rows
    # The first column says what a table is about. Another may only label its rows.
    chosen = values if name == str(frame.columns[0]) else rows
    doubt = (
        f"The count of rows is {rows['value']}, and of different {name} values {values['value']}"
    )
    return {**chosen, "doubt": doubt}
