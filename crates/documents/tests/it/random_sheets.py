"""Writes untidy sheets, each as xlsx and as CSV: titles, gaps, merges, notes and mixed cells."""

import csv
import datetime as dt
import os
import random
from pathlib import Path

import openpyxl

Cell = str | float | dt.date | dt.time | None
WORDS = ["North", "south", "NA", "NULL", "a, b", 'say "x"', "two\nlines", " pad ", "Total", "é"]
ODD: list[Cell] = [None, None, "-", "n/a", "007", "1,234", "$5", "#DIV/0!", True, 2024, " "]
draw = random.Random(1)


def value(kind: int) -> Cell:
    if draw.random() < 0.1:
        return draw.choice(ODD + list(WORDS))
    kinds: list[Cell] = [
        draw.choice(WORDS),
        draw.randrange(5000),
        round(draw.random() * 99, 2),
        dt.date(2024, draw.randint(1, 12), draw.randint(1, 28)),
        dt.time(0, 1, draw.randrange(60), 250_000),
        f"{draw.randint(1, 28)}/{draw.randint(1, 12)}/2024",
    ]
    return kinds[kind]


def table() -> list[list[Cell]]:
    kinds = [draw.randrange(6) for _ in range(draw.randint(1, 5))]
    rows: list[list[Cell]] = [["A title"], []][: draw.randrange(3)]
    for _ in range(draw.choice([0, 1, 1, 1, 2])):
        rows.append([draw.choice([f"Name {n}"] * 5 + [None, 2020 + n, "x"]) for n in kinds])
    for _ in range(draw.choice([1, 2, 5, 9, 60])):
        rows.append([value(kind) for kind in kinds] if draw.random() > 0.1 else [])
    rows += [["Source: us"]] * draw.randrange(2) + [[]] * draw.randrange(3)
    indent: list[Cell] = [None] * draw.choice([0, 0, 0, 1, 4])
    return [indent + row for row in rows]


for number in range(int(os.environ.get("SHEETS", "60"))):
    rows = [row for _ in range(draw.randint(1, 3)) for row in table()]
    if draw.random() < 0.2:
        beside = table() + [[]] * len(rows)
        rows = [[*a, *[None] * (10 - len(a)), *b] for a, b in zip(rows, beside, strict=False)]
    rows.append(["end"])
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if draw.random() < 0.4:
        top, column = draw.randint(1, len(rows)), draw.choice("AAB")
        book.active.merge_cells(f"{column}{top}:{draw.choice([column, 'C'])}{top + 2}")
    book.save(f"{number}.xlsx")
    width = max(map(len, rows)) * draw.randrange(2)
    with Path(f"{number}.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=draw.choice(",;\t"))
        writer.writerows([*row, *[None] * (width - len(row))] for row in rows)
