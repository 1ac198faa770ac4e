"""A time column as numbers."""

import re
import warnings
from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from driftlab.data.reading import cells
from driftlab.data.reading.compact import DAY, find_spelling
from driftlab.data.reading.table import Column, Table
from driftlab.data.reading.vocabulary import SECONDS, SHORT_UNITS, UNIT
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, unknown

DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(\d\d?)([-/. ])(\d\d?)[-/. ](\d{2,4})"
ZONE = r"(?i):\d\d.*(z|utc|gmt|[-+]\d\d:?(\d\d)?)$"
MIDNIGHT_JUMP = 20 * 3600  # seconds: a day, less a step of up to four hours
LONGEST_STEP_IN_SECONDS = 3000  # hourly and slower series read better in days
FLOAT_TOLERANCE = 1e-3  # of a step: the error that holding a time in a float may cause


def read_times(table: Table, column: Column) -> tuple[Array, bool]:
    """The times, and whether they are dates or durations, which come in seconds."""
    if column.kind == "number":
        numbers = table.numbers(column)
        if (seconds := _compact(table, column, numbers)) is not None:
            return seconds, True
        return _exact(table, column, numbers), False
    if column.kind != "date":
        raise InputError(f"{column} holds neither numbers nor dates")
    if column.cells.dtype.kind in "mM":
        return _since_origin(table, column, column.cells), True
    text = column.text.mask(cells.is_missing(column.text, table.options.missing))
    if text.iloc[:1000].str.contains(r":\d\d,\d").any():
        text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if re.match(r"\d+ day", _first(text)):
        seconds = _seconds(pd.to_timedelta(text, errors="coerce"))
    elif cells.is_clock(_first(text)):
        seconds = _clock(table, text)
    else:
        seconds = _since_origin(table, column, _dates(table, column, text))
    table.refuse_unread(column, np.isnan(seconds), "a date or time")
    return seconds, True


def _finite(numbers: Array) -> Array:
    """A long column without gaps is not copied."""
    present = np.isfinite(numbers)
    return numbers if present.all() else numbers[present]


def _first(text: pd.Series) -> str:
    return str(text.dropna().iloc[0])


def _since_origin(table: Table, column: Column, stamps: pd.Series) -> Array:
    """Seconds since the earliest, which the table remembers if it is a date."""
    if isinstance(earliest := stamps.min(), pd.Timestamp):
        # Text is parsed as UTC, but only text that names its zone is known to be in it.
        is_zoned = column.cells.dtype.kind == "M" or re.search(ZONE, _first(column.text))
        table.origins[column] = earliest if is_zoned else earliest.tz_localize(None)
    return _seconds(stamps)


def _seconds(stamps: pd.Series) -> Array:
    return ((stamps - stamps.min()) / pd.Timedelta(seconds=1)).to_numpy(float, na_value=np.nan)


def _exact(table: Table, column: Column, numbers: Array) -> Array:
    """Times with more digits than a float holds are counted from the first, before rounding."""
    present = np.isfinite(numbers)
    some = np.sort(_finite(numbers)[:1000])
    if len(some) < 2 or np.spacing(abs(some[-1])) <= FLOAT_TOLERANCE * np.ptp(some) / len(some):
        return numbers
    if column.cells.dtype.kind in "iu":
        whole = column.cells[present]
        elapsed = (whole - whole.min()).to_numpy(float)
    else:
        try:
            written = table.as_written(column)[present]
            exact = [Decimal(str(cell).replace(",", ".")) for cell in written]
        except InvalidOperation:  # digits in groups, which no clock of such precision writes
            return numbers
        elapsed = np.array([float(time - exact[0]) for time in exact])
    times = np.full(len(numbers), np.nan)
    times[present] = elapsed
    return times


def _compact(table: Table, column: Column, numbers: Array) -> Array | None:
    """Seconds, if the numbers spell dates or clock times."""
    present = _finite(numbers)
    called_date = column.is_called("date|datum")
    spelling = find_spelling(present, called_date)
    if spelling is None:
        looks_dated = called_date and len(present) > 1 and 1e6 <= np.median(present) < 1e8
        if looks_dated and np.ptp(np.diff(np.sort(present))) > 0:
            raise InputError(f"the dates in {column} are not YYYYMMDD: write them as 2020-01-31")
        return None
    seconds = spelling.seconds(numbers)
    if (wrong := np.isnan(seconds) & np.isfinite(numbers)).any():
        row, number = table.rows[wrong][0], numbers[wrong][0]
        raise InputError(f"row {row}: {number:.15g} in {column} is not a date or time")
    if not spelling.has_date:
        table.notes.append(f"The numbers in {column} are read as clock times, {spelling}.")
        return _unwrapped(table, seconds)
    table.notes.append(f"The numbers in {column} are read as dates, {spelling}.")
    table.origins[column] = pd.Timestamp(int(np.floor(np.nanmin(seconds))), unit="s")
    if (seconds % 1 > 0).any():  # a float keeps too few decimals of so long a number
        decimals = table.as_written(column).astype(str).str.extract(r"[.,](\d+)")[0].fillna("0")
        seconds = np.floor(seconds)
        return seconds - np.nanmin(seconds) + ("0." + decimals).to_numpy(float)
    return seconds - np.nanmin(seconds)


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
    turns = np.abs(steps) > MIDNIGHT_JUMP
    if np.nanmax(seconds) >= DAY or not turns.any():
        return seconds
    table.notes.append("The clock is taken to pass midnight where it jumps by about a day.")
    seconds[present[1:]] -= DAY * np.cumsum(np.sign(steps) * turns)
    return seconds


def _dates(table: Table, column: Column, text: pd.Series) -> pd.Series:
    day_first = False
    if re.match(DAY_AND_MONTH, _first(text)):
        parts = text.str.extract(DAY_AND_MONTH)
        day_first = _day_first(table, column, text, parts)
        table.notes.append(f"Dates are read as {'day/month' if day_first else 'month/day'}/year.")
    with warnings.catch_warnings(action="ignore"):
        spelling = guess_datetime_format(_first(text), dayfirst=day_first) or "mixed"
        dates = pd.to_datetime(text, format=spelling, dayfirst=day_first, errors="coerce", utc=True)
        # Writers drop a time of 00:00 or a fraction of .000 from some rows.
        others = text[dates.isna()].dropna()
        others = others[others.str.fullmatch(cells.DATE.pattern, case=False)]
        rest = pd.to_datetime(others, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    if len(rest):
        unit = "ns" if "ns" in (dates.dt.unit, rest.dt.unit) else "us"
        dates = dates.dt.as_unit(unit).fillna(rest.dt.as_unit(unit))
    if not re.search(r"\d{4}", _first(text).split(":")[0]):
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
        name = "second" if step < LONGEST_STEP_IN_SECONDS else "day"
    elif (name := SHORT_UNITS.get(wanted, wanted.removesuffix("s"))) not in SECONDS:
        raise InputError(f"--time-unit: {unknown('unit for dates', wanted, SECONDS)}")
    return "s" if name == "second" else name, SECONDS[name]


def labelled_unit(column: Column) -> str | None:
    """As in "time (ms)", "t_s", or a row of units."""
    found = (re.search(rf"(?:^|[\W_])({UNIT})[)\]]?$", label.lower()) for label in column.labels)
    return next((match[1] for match in found if match), None)
