"""A time column as numbers."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from driftlab.arrays import Array
from driftlab.errors import InputError, unknown
from driftlab.io.reading import cells
from driftlab.io.reading.table import Column, Table
from driftlab.io.reading.vocabulary import SECONDS, SHORT_UNITS, UNIT

DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(\d\d?)([-/.])(\d\d?)[-/.](\d{2,4})"


def read_times(table: Table, column: Column) -> tuple[Array, bool]:
    """The times, and whether they are dates or durations, which come in seconds."""
    if column.kind == "number":
        numbers = table.numbers(column)
        if np.nanmin(numbers) > 1e7 and np.nanmax(numbers) < 22e6 and not np.nansum(numbers % 1):
            compact = pd.to_datetime(
                pd.Series(numbers).astype("Int64").astype(str), format="%Y%m%d", errors="coerce"
            )
            if (compact.isna() == np.isnan(numbers)).all():
                return _seconds(compact), True
        return numbers, False
    if column.kind != "date":
        raise InputError(f"{column} holds neither numbers nor dates")
    if column.cells.dtype.kind in "mM":
        return _seconds(column.cells), True
    text = column.text.mask(cells.is_missing(column.text, table.options.missing))
    if text.iloc[:1000].str.contains(r":\d\d,\d").any():
        text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if re.match(r"\d+ day", text.dropna().iloc[0]):
        seconds = _seconds(pd.to_timedelta(text, errors="coerce"))
        table.refuse_unread(column, np.isnan(seconds), "a duration")
        return seconds, True
    clock_only = re.fullmatch(cells.CLOCK, text.dropna().iloc[0], re.IGNORECASE)
    seconds = _clock(table, text) if clock_only else _seconds(_dates(table, column, text))
    table.refuse_unread(column, np.isnan(seconds), "a date or time")
    return seconds, True


def _seconds(stamps: pd.Series) -> Array:
    return (stamps - stamps.min()).dt.total_seconds().to_numpy()


def _clock(table: Table, text: pd.Series) -> Array:
    parts = text.str.lower().str.extract(r"^(\d+):(\d\d(?:\.\d+)?)(?::(\d\d(?:\.\d+)?))? ?([ap])?")
    first, second, third = (parts[k].astype(float).to_numpy() for k in range(3))
    first = np.where(parts[3].notna(), first % 12 + 12 * parts[3].eq("p").to_numpy(bool), first)
    seconds = 3600 * first + 60 * second + np.nan_to_num(third)
    if np.isnan(third).all():
        in_minutes = bool(np.nansum(second % 1))
        table.notes.append(
            f"Times are read as {'minutes:seconds' if in_minutes else 'hours:minutes'}."
        )
        return _unwrapped(table, seconds) / (60 if in_minutes else 1)
    return _unwrapped(table, seconds)


def _unwrapped(table: Table, seconds: Array) -> Array:
    """A clock that passes midnight starts again from zero."""
    present = np.flatnonzero(~np.isnan(seconds))
    steps = np.diff(seconds[present])
    if np.nanmax(seconds) >= 86_400 or not (turns := np.abs(steps) > 72_000).any():
        return seconds
    table.notes.append("The clock is taken to pass midnight where it jumps by about a day.")
    seconds[present[1:]] -= 86_400 * np.cumsum(np.sign(steps) * turns)
    return seconds


def _dates(table: Table, column: Column, text: pd.Series) -> pd.Series:
    day_first = False
    if re.match(DAY_AND_MONTH, text.dropna().iloc[0]):
        parts = text.str.extract(DAY_AND_MONTH)
        day_first = _day_first(table, column, text, parts)
        table.notes.append(f"Dates are read as {'day/month' if day_first else 'month/day'}/year.")
    with warnings.catch_warnings(action="ignore"):
        spelling = guess_datetime_format(text.dropna().iloc[0], dayfirst=day_first) or "mixed"
        dates = pd.to_datetime(text, format=spelling, dayfirst=day_first, errors="coerce", utc=True)
        # Writers drop a time of 00:00 or a fraction of .000 from some rows.
        others = text[dates.isna()].dropna()
        others = others[others.str.fullmatch(cells.DATE.pattern, case=False)]
        rest = pd.to_datetime(others, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    dates = dates.dt.as_unit("us").fillna(rest.dt.as_unit("us")) if len(rest) else dates
    if not re.search(r"\d{4}", text.dropna().iloc[0].split(":")[0]):
        days = dates.diff().abs() / pd.Timedelta(days=1)
        if days.max() > 300 and days.median() < 40:
            raise InputError(f"the two-digit years in {column} are ambiguous: write them in full")
    return dates


def _day_first(table: Table, column: Column, text: pd.Series, parts: pd.DataFrame) -> bool:
    first, second = (parts[k].astype(float).to_numpy() for k in (0, 2))
    day_first = table.options.day_first
    if day_first is None:
        if not ((first > 12).any() or (second > 12).any() or parts[1].eq(".").any()):
            if np.nansum(first != second) and len(np.unique(100 * first + second)) > 1:
                raise InputError(
                    f"dates such as {text.dropna().iloc[-1]!r} in {column} may be day/month or "
                    "month/day: give --day-first or --month-first"
                )
            return False
        day_first = (first > 12).sum() >= (second > 12).sum()
    if (wrong := (second if day_first else first) > 12).any():
        order = "day/month" if day_first else "month/day"
        raise InputError(f"row {table.rows[wrong][0]}: {text[wrong].iloc[0]!r} is not {order}")
    return bool(day_first)


def date_unit(step: float, wanted: str | None) -> tuple[str, float]:
    """The unit for dates whose step is so many seconds, and its length."""
    if wanted is None:
        name = "second" if step < 3000 else "day"
    elif (name := SHORT_UNITS.get(wanted, wanted.removesuffix("s"))) not in SECONDS:
        raise InputError(f"--time-unit: {unknown('unit for dates', wanted, SECONDS)}")
    return "s" if name == "second" else name, SECONDS[name]


def labelled_unit(column: Column) -> str | None:
    """As in "time (ms)", "t_s", or a row of units."""
    found = (re.search(rf"(?:^|[\W_])({UNIT})[)\]]?$", label.lower()) for label in column.labels)
    return next((match[1] for match in found if match), None)
