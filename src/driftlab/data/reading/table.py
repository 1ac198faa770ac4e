"""A file's rows and columns, before any has a role."""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from driftlab.data.reading import cells
from driftlab.data.reading.options import ReadOptions
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError, unknown

SAMPLED_CELLS = 300


@dataclass(eq=False)
class Column:
    number: int  # from 1
    labels: list[str]  # its entries in the header rows, the main one first
    cells: pd.Series
    period: float | None = None  # if the file states one

    @property
    def name(self) -> str:
        return self.labels[0] if self.labels else f"column {self.number}"

    def __str__(self) -> str:
        return f"column {self.labels[0]!r}" if self.labels else self.name

    @cached_property
    def text(self) -> pd.Series:
        return self.cells.astype("str").where(self.cells.notna()).str.strip()

    @cached_property
    def sample(self) -> list[str]:
        return [str(cell) for cell in thin(self.cells.dropna().array, SAMPLED_CELLS)]

    @cached_property
    def kind(self) -> str:
        """What most of its cells hold: a number, a date, text, or nothing but missing values."""
        if self.cells.dtype.kind in "fiumM":
            present = "number" if self.cells.dtype.kind in "fiu" else "date"
            return present if self.cells.notna().any() else "missing"
        counts = Counter(kind for cell in self.sample if (kind := cells.kind(cell)) != "missing")
        return counts.most_common(1)[0][0] if counts else "missing"

    def is_called(self, pattern: str) -> bool:
        """Whether a label matches, apart from case, punctuation and a unit in brackets."""
        bare = (re.sub(r"[(\[/].*", "", label.lower()) for label in self.labels)
        return any(re.fullmatch(pattern, re.sub(r"[\W_]+", " ", name).strip()) for name in bare)


@dataclass
class Table:
    columns: list[Column]
    rows: Array  # the line or row of the file that each one came from
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    decimal: cells.Mark | None = None  # what the file as a whole suggests
    blank: Array | None = None  # rows that were blank lines
    sets: Array | None = None  # the data set of each row, if the file has several
    track_numbers: dict[Column, Array] = field(default_factory=dict)  # of the columns tried so far
    groups: Array | None = None  # the group of each row, with --by
    origins: dict[Column, pd.Timestamp] = field(default_factory=dict)  # of columns of dates
    reread: Callable[[int], pd.Series] | None = None  # a column's cells as text, by its number

    def find(self, option: str, name: str) -> Column:
        """By its label, then by its label in any case, then by its number."""
        for spelling in (plain, lambda label: plain(label).casefold()):
            wanted = spelling(name)
            found = [column for column in self.columns if wanted in map(spelling, column.labels)]
            if len(found) > 1:
                numbers = " or ".join(str(column.number) for column in found)
                raise InputError(f"{option}: {name!r} heads several columns: give {numbers}")
            if found:
                return found[0]
        for column in self.columns:
            if name.strip() == str(column.number) or column.is_called(re.escape(name.casefold())):
                return column
        raise InputError(f"{option}: {unknown('column', name, choices(self.columns[:30]))}")

    def keep(self, rows: Array) -> None:
        self.rows = self.rows[rows]
        self.blank = None if self.blank is None else self.blank[rows]
        self.sets = None if self.sets is None else self.sets[rows]
        self.columns = [replace(column, cells=column.cells[rows]) for column in self.columns]

    def drop_copied_columns(self) -> None:
        """An index that was saved beside its own column stands twice under one name."""
        first: dict[str, Column] = {}
        for column in self.columns[:]:
            original = first.setdefault(column.name, column)
            if original is not column and original.cells.equals(column.cells):
                self.columns.remove(column)

    def scratch(self) -> "Table":
        """A copy for trying a guess, whose notes are thrown away."""
        return replace(self, notes=[])

    def as_written(self, column: Column) -> pd.Series:
        """The cells before any became a number or a missing value."""
        if self.reread is None:
            return column.cells
        return self.reread(column.number).loc[column.cells.index]

    def numbers(self, column: Column) -> Array:
        if column.kind != "number":
            raise InputError(f"{column} holds no numbers")
        if column.cells.dtype.kind in "fiu":
            values = column.cells.to_numpy(float, na_value=np.nan)
        else:
            values = cells.to_numbers(column.text, self._decimal_mark(column)).to_numpy()
            self.refuse_unread(column, np.isnan(values), "a number")
        if not self.options.missing:
            return values
        marks = pd.Series([mark.replace(",", ".") for mark in self.options.missing])
        codes = pd.to_numeric(marks, errors="coerce").to_numpy(float)
        if column.cells.dtype == np.float32:
            codes = codes.astype(np.float32)
        return np.where(np.isin(values, codes), np.nan, values)

    def refuse_unread(self, column: Column, unread: Array, what: str) -> None:
        text = column.text[unread]
        if (wrong := ~cells.is_missing(text, self.options.missing).to_numpy()).any():
            raise InputError(
                f"row {self.rows[unread][wrong][0]}: {text[wrong].iloc[0][:40]!r} in {column} is "
                f"not {what} like the others. If it marks a missing value, give it to --missing"
            )

    def _decimal_mark(self, column: Column) -> cells.Mark:
        if mark := self.options.decimal or cells.decimal_mark(column.sample) or self.decimal:
            return mark
        if doubtful := next((cell for cell in column.sample if "," in cell), None):
            raise InputError(
                f"the comma of {doubtful!r} in {column} may mark decimals or thousands: give "
                "--decimal comma or --decimal point"
            )
        return "point"


def plain(label: str) -> str:
    """One spelling for labels that look alike: of their accents, and of their spaces."""
    label = unicodedata.normalize("NFKC", label)
    return " ".join(re.sub("[\u200b\ufeff]", "", label).split())


def typed(column: Column) -> str:
    """What to type for it in a shell."""
    return shlex.quote(choices([column])[0])


def choices(columns: list[Column]) -> list[str]:
    """What to type for each."""
    return [column.labels[0] if column.labels else str(column.number) for column in columns]


def count_rows(rows: Array) -> str:
    listed = ", ".join(map(str, rows[:3]))
    if len(rows) > 3:
        return f"{len(rows)} rows ({listed}, …)"
    return f"row{'s' * (len(rows) > 1)} {listed}"
