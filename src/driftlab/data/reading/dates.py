"""A time column as numbers."""

import re
import warnings
from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from driftlab.data.reading import cells
from driftlab.data.reading.table import Column, Table
from driftlab.data.reading.vocabulary import SECONDS, SHORT_UNITS, UNIT
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, unknown

DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(\d\d?)([-/. ])(\d\d?)[-/. ](\d{2,4})"
COMPACT_YEARS = (1500, 2300)
FLOAT_TOLERANCE = 1e-3  # of a step: the error that holding a time in a float may cause


def read_times(table: Table, column: Column) -> tuple[Array, bool]:
    """The times, and whether they are dates or durations, which come in seconds."""
    if column.kind == "number":
        numbers = table.numbers(column)
        if (seconds := _compact_dates(table, column, numbers)) is not None:
            return seconds, True
        if (seconds := _compact_clock(table, column, numbers)) is not None:
            return seconds, True
        return _exact(table, column, numbers), False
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
    return ((stamps - stamps.min()) / pd.Timedelta(seconds=1)).to_numpy(float, na_value=np.nan)


def _exact(table: Table, column: Column, numbers: Array) -> Array:
    """Times with more digits than a float holds are counted from the first, before rounding."""
    present = np.isfinite(numbers)
    some = np.sort(numbers[present][:1000])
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


def _compact_dates(table: Table, column: Column, numbers: Array) -> Array | None:
    """Seconds, if the numbers spell YYYYMM, YYMMDD, or YYYYMMDD with any of hh, mm and ss."""
    present = np.isfinite(numbers)
    some = numbers[present][:: 1 + int(present.sum()) // 500]
    if not len(some) or some.min() < 1e5 or some.max() >= 1e14 or (some % 1).any():
        return None
    digits = len(str(int(np.median(some))))
    called_date = column.is_called("date|datum")
    if digits == 6 and not called_date and len(np.unique(np.diff(numbers[present]))) == 1:
        return None  # a counter: months would jump at the turn of the year
    # Each spelling is brought to YYYYMMDDhhmmss by a factor and an offset.
    spellings = [(10 ** (14 - digits), 0)] if digits in (8, 10, 12, 14) else []
    if digits == 6:
        spellings = [(10**8, 10**6)] + [(10**6, 20 * 10**12)] * called_date
    for factor, offset in spellings:
        # A few impossible dates are mistakes to point out. Plain numbers give many.
        if _from_digits(some * factor + offset).notna().mean() > 0.9:
            seconds = _seconds(_from_digits(np.where(present, numbers, 0) * factor + offset))
            if (wrong := np.isnan(seconds) & present).any():
                row, number = table.rows[wrong][0], numbers[wrong][0]
                raise InputError(f"row {row}: {number:.0f} in {column} is not a date")
            table.notes.append(f"The numbers in {column} are read as dates.")
            return seconds
    if called_date and digits in (7, 8) and np.ptp(np.diff(np.sort(numbers[present]))) > 0:
        raise InputError(f"the dates in {column} are not YYYYMMDD: write them as 2020-01-31")
    return None


def _compact_clock(table: Table, column: Column, numbers: Array) -> Array | None:
    """Seconds, if the numbers spell hhmmss and that reading makes their steps more even."""
    some = numbers[np.isfinite(numbers)][:5000]
    if len(some) < 60 or not 10**4 < some.max() < 24 * 10**4 or some.min() < 0 or (some % 1).any():
        return None
    if (some % 100 >= 60).any() or (some % 10**4 >= 6000).any():
        return None

    def in_seconds(clock: Array) -> Array:
        return 3600 * (clock // 10**4) + 60 * (clock // 100 % 100) + clock % 100

    if len(np.unique(np.diff(in_seconds(some)))) >= len(np.unique(np.diff(some))):
        return None
    table.notes.append(f"The numbers in {column} are read as hours, minutes and seconds.")
    return _unwrapped(table, in_seconds(numbers))


def _from_digits(numbers: Array) -> pd.Series:
    """NaT for a number that is no YYYYMMDDhhmmss. Archives write midnight as hour 24, too."""
    day, clock = np.divmod(numbers.astype(np.int64), 10**6)
    hour, minute, second = clock // 10**4, clock // 100 % 100, clock % 100
    days, which = np.unique(day, return_inverse=True)
    dates = pd.to_datetime(days.astype(str), format="%Y%m%d", errors="coerce")[which]
    stamps = pd.Series(dates + pd.to_timedelta(3600 * hour + 60 * minute + second, unit="s"))
    in_years = (COMPACT_YEARS[0] <= day // 10**4) & (day // 10**4 < COMPACT_YEARS[1])
    return stamps.where(in_years & (clock <= 240_000) & (minute < 60) & (second <= 60))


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
    if len(rest):
        unit = "ns" if "ns" in (dates.dt.unit, rest.dt.unit) else "us"
        dates = dates.dt.as_unit(unit).fillna(rest.dt.as_unit(unit))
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
