"""A table as it is shown: columns of text whose decimal points line up."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from driftlab.support.wording import printable

PAD = "\u2007"  # as wide as a digit
MISSING, FAILED, OUTSIDE = "–", "†", "‡"
MARKS = {
    FAILED: "†: some replicates failed or did not finish, and the figure uses the others.",
    OUTSIDE: "‡: the drift is not Lipschitz, so the theory does not cover it.",
    MISSING: "A dash: no figure is available.",
}
BOLD = "Bold: the lowest of its row, among estimators with no failed replicate."
MEAN_AND_ERROR = "Entries are mean (Monte Carlo standard error)."
MOST_DECIMALS = 6  # beyond this, and beyond LARGEST, a column is in scientific notation
LARGEST = 1e8
ROUNDING = 1e-9  # a figure this small beside another is the arithmetic's, and counts as zero


@dataclass
class Column:
    title: str
    cells: list[str]
    numeric: bool = True
    bold: set[int] = field(default_factory=set)  # rows


@dataclass
class Table:
    name: str
    caption: str
    keys: list[Column]  # they name the rows, so each part of a split table repeats them
    figures: list[Column]
    numbers: pd.DataFrame  # the same figures, unrounded, for the CSV file
    headings: list[str] = field(default_factory=list)  # of each row; shown where it changes

    @property
    def columns(self) -> list[Column]:
        return [*self.keys, *self.figures]

    def __len__(self) -> int:
        return len(self.figures[0].cells)

    def full_caption(self) -> str:
        """With the meaning of each mark, since a table is also read apart from the report."""
        shown = "".join(cell for each in self.figures if each.numeric for cell in each.cells)
        notes = [note for mark, note in MARKS.items() if mark in shown]
        if any(column.bold for column in self.figures):
            notes.insert(0, BOLD)
        return " ".join([self.caption, *notes])

    def heading_before(self, row: int, previous: int | None) -> str:
        if not self.headings:
            return ""
        is_new = previous is None or self.headings[previous] != self.headings[row]
        return self.headings[row] if is_new else ""

    def text(self) -> str:
        """For a terminal."""
        columns = []
        for column in self.columns:
            cells = [printable(cell) for cell in (column.title, *column.cells)]
            align = str.rjust if column.numeric else str.ljust
            columns.append([align(cell, max(map(len, cells))) for cell in cells])
        header, *rows = ("  ".join(cells).rstrip() for cells in zip(*columns))
        lines = [header]
        for index, row in enumerate(rows):
            if heading := self.heading_before(index, index - 1 if index else None):
                lines.append(printable(heading))
            lines.append(row)
        return "\n".join(lines)


def words(title: str, values: Iterable[object]) -> Column:
    return Column(title, list(map(str, values)), numeric=False)


def exact(title: str, values: Iterable[float]) -> Column:
    """Counts and settings: no more decimals than three digits of each value need."""
    numbers = _floats(values)
    rounded = (np.format_float_positional(v, 3, fractional=False) for v in numbers)
    decimals = max((len(text.partition(".")[2]) for text in rounded), default=0)
    style = f",.{decimals}f" if decimals <= MOST_DECIMALS else ".2e"
    return Column(title, [_spelt(value, style) for value in numbers])


def plain(title: str, values: Iterable[float], style: str | None = None) -> Column:
    numbers = _floats(values)
    style = style or _common_style(numbers, np.array([]))
    return Column(title, [_spelt(value, style) for value in numbers])


def estimates(title: str, means: Iterable[float], errors: Iterable[float]) -> Column:
    """As "mean (se)", all at one precision."""
    values, spreads = _floats(means), _floats(errors)
    style = _common_style(values, spreads[spreads > ROUNDING * abs(values)])
    column = plain(title, values, style)
    if np.isfinite(spreads).any():
        known = zip(np.isfinite(values), spreads)
        _append(column, [f"({_spelt(error, style)})" if has else "" for has, error in known], " ")
    return column


def intervals(title: str, rows: pd.DataFrame, name: str) -> Column:
    """A slope, with the interval in the columns that follow its name."""
    column = plain(title, rows[name], ".2f")
    ends = zip(rows[f"{name}_low"], rows[f"{name}_high"])
    texts = ["" if math.isnan(a) else f"[{_spelt(a, '.2f')}, {_spelt(b, '.2f')}]" for a, b in ends]
    _append(column, texts, " ")
    return column


def marked(column: Column, where: Iterable[object], mark: str = FAILED) -> Column:
    _append(column, [mark if each else "" for each in where], "")
    return column


def _append(column: Column, suffixes: Sequence[str], gap: str) -> None:
    """Suffixes are padded to one width, so that what precedes them stays aligned."""
    if width := max(map(len, suffixes), default=0):
        padded = (suffix.ljust(width, PAD) for suffix in suffixes)
        column.cells = [cell + gap + suffix for cell, suffix in zip(column.cells, padded)]


def _floats(values: Iterable[float]) -> np.ndarray:
    return pd.Series(list(values), dtype="Float64").to_numpy(float, na_value=np.nan)


def _common_style(values: np.ndarray, errors: np.ndarray) -> str:
    """Two digits of the smallest value, three of the middle one, and one of the smallest error."""

    def decimals(value: float, digits: int) -> int:
        return max(0, digits - 1 - math.floor(math.log10(value)))

    sizes = abs(values[np.isfinite(values)])
    sizes = sizes[sizes > 0]
    if not len(sizes):
        return ".0f"
    needed = max(decimals(sizes.min(), 2), decimals(float(np.median(sizes)), 3))
    if needed > MOST_DECIMALS or sizes.max() >= LARGEST:
        return ".2e"
    if len(errors := errors[np.isfinite(errors)]):
        needed = max(needed, min(decimals(errors.min(), 1), MOST_DECIMALS))
    return f".{needed}f"


def _spelt(value: float, style: str) -> str:
    return MISSING if math.isnan(value) else format(value, f"z{style}").replace("-", "−")
