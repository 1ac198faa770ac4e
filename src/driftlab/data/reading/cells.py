"""How numbers, dates and missing values are spelt."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import pandas as pd

Mark = Literal["point", "comma"]
MISSING = {
    *("", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "<na>"),
    *("-", "--", "---", "–", "—", "?", ".", "..", "*", "nd", "n.d.", "\\n"),
    *("#n/a", "#na", "#nv", "#value!", "#div/0!", "#num!", "#ref!"),
}
LONGEST_VALUE = 60  # characters: more than any date takes, and it keeps the patterns quick
SPACES = " \u00a0\u202f\u2009"
GROUPS = f"[{SPACES}'’]"
CURRENCY = f"[{SPACES}]?[$€£¥][{SPACES}]?"
DIGITS = rf"((\d{{1,3}}(([.,]|{GROUPS})\d{{3}})+|\d+)([.,]\d*)?|[.,]\d+)([ed][-+−]?\d+)?"
AMOUNT = f"({CURRENCY})?{DIGITS}({CURRENCY})?"
# Accountants write a negative number in brackets, or with its sign last.
NUMBER = re.compile(rf"'?[-+−]?({AMOUNT}|inf(inity)?)|\({AMOUNT}\)|{AMOUNT}-", re.I | re.ASCII)
CLOCK = r"\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]\.?m\.?)?"
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = (
    rf"([a-z]{{3,9}},? )?(\d{{1,4}}[-/.]\d\d?[-/.]\d{{2,4}}|\d{{4}}[-/.]\d\d?[-/.]\d"
    rf"|\d{{4}}[-/]\d\d|\d\d? \d\d? (19|20)\d\d(?= \d+:)|\d\d \d\d (19|20)\d\d"
    rf"|(19|20)\d\d \d\d \d\d|\d{{8}}(?=[ T_]\d+:)|\d{{8}}T\d{{4}}(\d\d)?Z?"
    rf"|(\d\d?(st|nd|rd|th|\.)?[- /]?)?{MONTH}[- /]?(\d\d?(st|nd|rd|th)?,?[- /])?\d{{2,4}}"
    rf"|\d{{4}}[- /]{MONTH}([- /]\d\d?)?)"
)
DATE = re.compile(
    rf"(\d+ days?,? )?{CLOCK}|{DAY}(,?[ T_]+{CLOCK} ?(z|utc|gmt)?([-+]\d\d:?(\d\d)?)?)?", re.I
)
THOUSANDS_OR_DECIMALS = re.compile(r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}\D*")


def kind(cell: str, missing: Sequence[str] = ()) -> Literal["missing", "number", "date", "text"]:
    cell = cell.strip()
    if cell.lower() in MISSING or cell in missing:
        return "missing"
    if len(cell) > LONGEST_VALUE:
        return "text"
    return "number" if NUMBER.fullmatch(cell) else "date" if DATE.fullmatch(cell) else "text"


def is_clock(cell: str) -> bool:
    """Whether it is a time of day without a date."""
    return bool(re.fullmatch(CLOCK, cell, re.IGNORECASE))


def decimal_mark(cells: Iterable[str]) -> Mark | None:
    """The mark that most of these numbers show beyond doubt. 1,234 and 1.234 show neither."""
    votes = 0
    for cell in map(str.strip, cells):
        marks = re.findall("[.,]", cell)
        if marks and kind(cell) == "number" and not THOUSANDS_OR_DECIMALS.fullmatch(cell):
            grouping = marks.count(marks[-1]) > 1
            votes += 1 if (marks[-1] == ".") != grouping else -1
    return None if votes == 0 else "point" if votes > 0 else "comma"


def is_missing(text: pd.Series, missing: Sequence[str]) -> pd.Series:
    return text.isna() | text.str.lower().isin(MISSING) | text.isin(missing)


def to_numbers(text: pd.Series, mark: Mark) -> pd.Series:
    """NaN for a cell that is not a number with this decimal mark."""
    group = r"\." if mark == "comma" else ","
    text = text.str.replace(CURRENCY, "", regex=True)
    text = text.str.replace(r"^\((.+)\)$", r"-\1", regex=True)
    text = text.str.replace(r"^(.*\d)-$", r"-\1", regex=True)
    grouped = text.str.match(
        rf"'?[-+−]?[1-9]\d{{0,2}}(({group}|{GROUPS})\d{{3}})+([^\d]|$)", na=False
    )
    text = text.mask(grouped, text[grouped].str.replace(f"{group}|{GROUPS}", "", regex=True))
    text = text.mask(text.str.contains(group, na=False)).str.lstrip("'").str.lower()
    for old, new in ((",", "."), ("−", "-"), ("d", "e")):
        text = text.str.replace(old, new, regex=False)
    return pd.to_numeric(text, errors="coerce").astype(float)
