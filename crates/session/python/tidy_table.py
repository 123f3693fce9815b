"""Writes the code that loads a table and tidies it, which a small model cannot do for itself."""

import re
from typing import Any

import pandas as pd

NO_VALUE = r"(?i)[-\u2010-\u2015\u2212?.*%$\s]*|n/?a|n\.a\.|nan|null|none|unknown|missing|tb[acd]"
DASHES = "-\u2013\u2014\u2015\u2212"
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)"
DIGITS = r"(?:\d+(?:[,.' ]\d{3}|,\d\d(?=,))*(?:[.,]\d+)?|\.\d+)"
# A place may be written as #4, or as T4 where it is shared.
NUMBER = rf"(?:[#T](?=\d\d?(?!\d)))?[-+\u2212\u2013(~ ]*{CURRENCY}?[-\u2212( ]*{DIGITS}"
# What may follow a number and tell nothing more.
TRIMMINGS = (
    rf" ?(?:[kKMB]|bn|thousand|million|billion|st|nd|rd|th|%|{CURRENCY})?[).%*†‡]*(?:\[\w+\])*"
)
# Scores, ranges, times and dates only start like a number.
NOT_ONE_NUMBER = r"\D*[\d.,]+ ?[-\u2013\u2014:/x] ?\d|0\d+$|\d+\.\d+\.\d{1,2}\b"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = (
    rf"(?i)(?:\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|{DAY}[ -]{MONTH},?[ -]\d{{4}}"
    rf"|{MONTH} {DAY},? \d{{4}})(?:[ T][\d:.]+Z?)?"
)
YEARS = r"(?i)[12]\d{3} ?[-\u2013\u2014] ?(?:[12]\d{3}|present)"
PAIR = "(\\d+) ?[-\u2013] ?(\\d+)"
SCORE = r"(?:[WLDT],? )?\d{1,3} ?[-\u2013] ?\d{1,3}(?: ?\(?[A-Za-z].{0,9})?"
NAMES_MONTH = rf"(?i)\d {MONTH}(?:\W|$)"
MOST_CATEGORIES = 60


def is_rating(cells: pd.Series) -> bool:
    """Whether all are marks out of the same number, as in 7.5/10."""
    scales = cells.str.extract(r"^[\d.]+ ?/ ?(5|10|20|100)$")[0]
    return bool(scales.notna().all() and scales.nunique() == 1)


def is_in_two_units(cells: pd.Series) -> bool:
    """Whether each gives one measure twice, as in 120 m (394 ft)."""
    pairs = cells.head(100).str.replace(",", "").str.extract(r"^(\d*\.?\d+)[^\d.]+(\d*\.?\d+)\D*$")
    first, second = pairs[0].astype(float), pairs[1].astype(float)
    ratios = (second / first).dropna()
    if len(ratios) < len(pairs) * 0.8 or first.nunique() < 3 or 0.95 < ratios.median() < 1.05:
        return False
    return bool((ratios / ratios.median()).between(0.95, 1.05).mean() >= 0.9)


class Tidier:
    """Runs each line as it writes it, so `frame` is what the code gives."""

    def __init__(self, name: str, load: str, to_numbers: str, names: dict[str, Any]) -> None:
        self.name, self.to_numbers, self.names = name, to_numbers, dict(names)
        self.lines = [f"{name} = {load}"]
        # By column: how a converted one was written.
        self.written: dict[str, str] = {}
        # The columns that were added to keep a converted one's text.
        self.originals: list[str] = []
        exec(self.lines[0], self.names)

    @property
    def frame(self) -> pd.DataFrame:
        return self.names[self.name]

    def add(self, line: str) -> None:
        """A step that fails leaves the table as it was, and is left out."""
        needed = "to_numbers(" in line and self.to_numbers not in self.lines
        lines = [self.to_numbers, line] if needed else [line]
        try:
            exec("\n".join(lines), self.names)
        except (ValueError, TypeError, OverflowError):
            return
        self.lines += lines

    def tidy(self) -> None:
        if len(self.frame.columns) > 1 and (self.frame == self.frame.columns).all(axis=1).any():
            is_row = f"({self.name} != {self.name}.columns).any(axis=1)"
            self.add(f"{self.name} = {self.name}[{is_row}].copy()  # without repeated headers")
        loading = list(self.lines)
        self.tidy_columns()
        if self.ends_in_total():
            # Afresh, since that row's label may have made a column look like text.
            self.lines, self.written, self.originals = loading, {}, []
            exec("\n".join(loading), self.names)
            self.add(f"{self.name} = {self.name}.iloc[:-1].copy()  # without the row of totals")
            self.tidy_columns()

    def tidy_columns(self) -> None:
        self.rename()
        if not self.frame.columns.is_unique:
            return
        for column in list(self.frame.columns):
            if pd.api.types.infer_dtype(self.frame[column]) == "string":
                self.tidy_text(column)

    def rename(self) -> None:
        # The model does not escape a quotation mark in a name.
        plain = {old: " ".join(re.sub("['\"]", "", str(old)).split()) for old in self.frame.columns}
        if "Unnamed: 0" in plain:
            plain["Unnamed: 0"] = "Item"
        changed = {old: new for old, new in plain.items() if old != new}
        if changed and len(set(plain.values())) == len(plain):
            self.add(f"{self.name} = {self.name}.rename(columns={changed!r})")

    def tidy_text(self, column: str) -> None:
        own = f"{self.name}[{column!r}]"
        if self.frame[column].str.contains("^\\s|\\s$|[\xa0\u202f\n]|  ", na=False).any():
            self.add(f"{own} = {own}.str.split().str.join(' ')")
        cells = self.frame[column].dropna().astype(object).reset_index(drop=True)
        cells = cells[~cells.str.fullmatch(NO_VALUE)]
        if cells.empty:
            self.clear_dashes(column)
        elif cells.str.fullmatch(DATE).mean() >= 0.8:
            self.parse_dates(own, cells)
        elif cells.str.fullmatch(YEARS).mean() >= 0.8:
            self.split_years(column)
        elif (cells.str.fullmatch(SCORE) & ~cells.str.contains(NAMES_MONTH)).mean() >= 0.8:
            self.split_pairs(column, cells)
        elif not self.parse_numbers(column, cells):
            self.unify_case(own, cells)
            self.clear_dashes(column)

    def clear_dashes(self, column: str) -> None:
        """A dash stands for no value, unless it is the opposite of a plus."""
        own, cells = f"{self.name}[{column!r}]", self.frame[column]
        dashes = [dash for dash in DASHES if (cells == dash).any()]
        if dashes and not (cells == "+").any():
            self.add(f"{own} = {own}.mask({own}.isin({dashes!r}))")

    def parse_dates(self, own: str, cells: pd.Series) -> None:
        call = "pd.to_datetime({}, format='mixed', errors='coerce'{})"
        code = call.format(own, "")
        if cells.str.match(r"(?:1[3-9]|2\d|3[01])[-/.]\d|\d\d?\.\d").any():
            # With `dayfirst`, pandas would swap the month and day of 2024-03-04 too.
            day_first = call.format(own, ", dayfirst=True")
            code = f"{day_first}.mask({own}.str.match(r'\\d{{4}}', na=False), {code})"
        self.add(f"{own} = {code}")

    def split_years(self, column: str) -> None:
        added = [f"{column} {part}" for part in ("start", "end", "length")]
        if any(name in self.frame for name in added):
            return
        text, start, end, length = (f"{self.name}[{name!r}]" for name in [column, *added])
        self.add(f"{start} = pd.to_numeric({text}.str.extract(r'^(\\d{{4}})')[0])")
        self.add(f"{end} = pd.to_numeric({text}.str.extract(r'\\D(\\d{{4}})$')[0])")
        self.add(f"{length} = {end} - {start}")

    def split_pairs(self, column: str, cells: pd.Series) -> None:
        """Scores, records and ranges. A running record is left whole, since it would be summed."""
        parts = ("left", "right")
        if re.search(r"(?i)\brecord\b|\bw\W+l\b", column):
            steps = cells.str.extract(PAIR).astype(float).diff().sum(axis=1)
            if (steps == 1).mean() >= 0.7:
                return
            parts = ("wins", "losses")
        added = [f"{column} {part}" for part in parts]
        if not any(name in self.frame for name in added):
            pairs = f"{self.name}[{column!r}].str.extract(r'{PAIR}')"
            self.add(f"{self.name}[{added!r}] = {pairs}.apply(pd.to_numeric)")

    def parse_numbers(self, column: str, cells: pd.Series) -> bool:
        """Where the text says more than its numbers do, both get a column."""
        numbers = cells[cells.str.match(NUMBER) & ~cells.str.contains(NAMES_MONTH)]
        has_two_units = is_in_two_units(numbers)
        if not (is_rating(cells) or has_two_units):
            numbers = numbers[~numbers.str.match(NOT_ONE_NUMBER)]
        if len(numbers) < len(cells) * 0.6:
            return False
        rests = numbers.str.replace(f"^{NUMBER}(?:{TRIMMINGS}(?!\\w))?", "", n=1, regex=True)
        if has_two_units:
            rests = rests.str.replace(r"\W*\d.*", "", regex=True)
        units = set(rests.str.strip().str.lower()) - {""}
        is_label = len(units) > 1 and rests.str.match(r"[^(]*[^\W\d]").mean() > 0.5
        target, text = f"{column} number" if is_label else column, f"{column} text"
        if is_label and (len(units) > 3 or target in self.frame):
            return False
        source, others = f"{self.name}[{column!r}]", cells.drop(numbers.index)
        misleading = list(others[others.str.contains(r"\d")].unique())
        if len(misleading) > MOST_CATEGORIES or text in self.frame:
            return False
        says_more = len(others) or len(units) > 1 or re.search(r"\d", "".join(units))
        if says_more and not is_label:
            self.add(f"{self.name}[{text!r}] = {source}")
            self.originals.append(text)
        source += f".mask(lambda it: it.isin({misleading!r}))" if misleading else ""
        has_commas = numbers.str.contains(r"\d,\d\d?(?![\d,])|\.\d{3}[,.]\d").any()
        decimal = ", decimal=','" if has_commas else ""
        self.add(f"{self.name}[{target!r}] = to_numbers({source}{decimal})")
        if re.search(r"[^\d.-]", numbers.iloc[0]):
            self.written[target] = numbers.iloc[0]
        return True

    def unify_case(self, own: str, cells: pd.Series) -> None:
        counts = cells.value_counts()
        usual: dict[str, str] = {}
        if len(counts) <= MOST_CATEGORIES:
            is_flag = {cell.lower() for cell in counts.index} <= {"yes", "y", "no", "n"}
            keys = {cell: cell.lower()[: 1 if is_flag else None] for cell in counts.index}
            spelt = {
                cell: usual.setdefault(key, cell)
                for cell, key in sorted(keys.items(), key=lambda it: -len(it[0]))
                if is_flag or len(cell) > 1
            }
            if changed := {old: new for old, new in spelt.items() if old != new}:
                self.add(f"{own} = {own}.replace({changed!r})")

    def ends_in_total(self) -> bool:
        """A last row that sums the others would be counted twice. In accounts, it is asked for."""
        frame = self.frame
        years = sum(bool(re.search(r"(19|20)\d\d", str(column))) for column in frame.columns)
        if len(frame) < 3 or years >= 2:
            return False
        numbers = frame.select_dtypes("number")
        above, last = numbers.iloc[:-1], numbers.iloc[-1]
        gaps = (above.sum() - last).abs()
        if any(re.fullmatch(r"(?i)(grand )?totals?:?", str(cell)) for cell in frame.iloc[-1]):
            return bool((gaps <= last.abs() * 0.02).any())
        # Under another label, the sums must be too exact for chance, which round numbers are not.
        is_varied = ((above > 0).sum() >= 3) & (above.nunique() >= 3) & (above % 5 > 0).any()
        sums = last[(gaps < 0.01) & is_varied]
        return bool(sums.prod() >= 100)
