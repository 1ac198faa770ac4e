"""Dates and clock times written as bare digits, such as 2020013112 or 235959.

Every spelling is tried. The one that gives real dates in the most even steps wins, unless the
numbers do as well when they are taken as they stand.
"""

from dataclasses import dataclass

import numpy as np

from driftlab.support.arrays import Array, thin

# The letters are those of strftime: j is the day of the year, and V the week.
DIGITS = {"Y": 4, "y": 2, "m": 2, "d": 2, "j": 3, "V": 2, "H": 2, "M": 2, "S": 2}
DAYS = ("Ymd", "Yj", "ymd", "dmY", "mdY")
SPELLINGS = (
    *(day + clock for day in DAYS for clock in ("", "H", "HM", "HMS")),
    *("Ym", "YV", "HM", "HMS"),
)
YEARS = (1500, 2300)
FIRST_SHORT_YEAR = 1969  # two digits stand for one of the hundred years from here, as in POSIX
LEAST_VALID = 0.9  # a few impossible dates are mistakes to point out; plain numbers give many
UNEVEN = 0.12  # of the median step: more than months differ by
LEAST_CLOCKS = 20  # distinct times; fewer fit a clock by chance
SAMPLE = 2000  # rows: enough to judge a spelling
DAY = 86_400  # seconds


@dataclass(frozen=True)
class Spelling:
    fields: str
    scale: int = 1  # 100 if a point stands before the last field, as in 2020.01

    @property
    def has_date(self) -> bool:
        return not self.fields.startswith("H")

    def __str__(self) -> str:
        return "".join(field * DIGITS[field] for field in self.fields)

    def fits(self, largest: float) -> bool:
        """Whether it has room for the number, which may have lost leading zeros."""
        width = len(str(self))
        lost_zeros = {"y": 2, "H": width - 3}.get(self.fields[0], 1)
        return 10 ** (width - 1 - lost_zeros) <= largest * self.scale < 10**width

    def seconds(self, numbers: Array) -> Array:
        """Since 1970 or since midnight. NaN for a number that is no such date or time."""
        scaled = np.round(numbers * self.scale, 6) if self.scale > 1 else numbers
        valid = (scaled >= 0) & (scaled < 10 ** len(str(self)))
        whole, fraction = np.divmod(np.where(valid, scaled, 0), 1)
        valid &= (fraction == 0) | self.fields.endswith("S")
        rest, parts = whole.astype(np.int64), {}
        for field in reversed(self.fields):
            rest, parts[field] = np.divmod(rest, 10 ** DIGITS[field])
        hour, minute, second = (parts.get(field, 0) for field in "HMS")
        clock = 3600 * hour + 60 * minute + second
        # Archives write midnight as hour 24 too, and a leap second as 60.
        valid &= (clock <= DAY) & (minute < 60) & (second < 60 + self.has_date)
        days = _days(parts) if self.has_date else 0
        return np.where(valid, DAY * days + clock + fraction, np.nan)


def _days(parts: dict[str, Array]) -> Array:
    """Since 1970. NaN for a day that the calendar lacks."""
    year = parts["Y"] if "Y" in parts else FIRST_SHORT_YEAR + (parts["y"] - FIRST_SHORT_YEAR) % 100
    valid = (YEARS[0] <= year) & (year < YEARS[1])

    def start_of(month: Array | int) -> Array:
        months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
        return months.astype("datetime64[D]").astype(np.int64)

    if "V" in parts:
        valid &= (parts["V"] >= 1) & (parts["V"] <= 53)
        # Week 1 holds the first Thursday, and day 0 was a Thursday.
        return np.where(valid, start_of(1) + -start_of(1) % 7 + 7 * (parts["V"] - 1), np.nan)
    if "j" in parts:
        day, first, stop = parts["j"], start_of(1), start_of(13)
    else:
        valid &= (parts["m"] >= 1) & (parts["m"] <= 12)
        day = parts.get("d", np.ones_like(year))
        first, stop = start_of(parts["m"]), start_of(parts["m"] + 1)
    return np.where(valid & (day >= 1) & (day <= stop - first), first + day - 1, np.nan)


def find_spelling(numbers: Array, called_date: bool) -> Spelling | None:
    """How these finite numbers spell dates or clock times, or None if they are plain numbers."""
    if not len(numbers):
        return None
    spread, first = thin(numbers, SAMPLE), np.unique(numbers[:SAMPLE])
    largest = float(np.quantile(spread, LEAST_VALID))
    spellings = [Spelling(fields) for fields in SPELLINGS]
    if (spread % 1).any():
        spellings += [Spelling(fields, 100) for fields in SPELLINGS if not fields.endswith("S")]
    possible = [
        spelling
        for spelling in spellings
        if spelling.fits(largest)
        and np.isfinite(spelling.seconds(spread)).mean() > LEAST_VALID
        and _is_borne_out(spelling, numbers, first, called_date)
    ]
    return min(possible, key=lambda spelling: _unevenness(spelling.seconds(first)), default=None)


def _is_borne_out(spelling: Spelling, numbers: Array, first: Array, called_date: bool) -> bool:
    if spelling.has_date and (called_date or spelling.fields.startswith("Ymd")):
        return True
    as_read, as_written = _unevenness(spelling.seconds(first)), _unevenness(first)
    if not spelling.has_date:
        # So many numbers pass for a clock that it must mend steps, and leave most of them even.
        enough = len(first) >= LEAST_CLOCKS and np.isfinite(spelling.seconds(first)).all()
        return bool(enough and as_read < min(as_written, 0.5))
    # A counter does not jump where the last field starts again, as a date does.
    turns = np.ptp(numbers * spelling.scale // 10 ** DIGITS[spelling.fields[-1]]) > 0
    return bool(turns and _unevenness(numbers) > 0)


def _unevenness(times: Array) -> float:
    """The share of steps that differ from the usual one."""
    steps = np.diff(np.unique(times[np.isfinite(times)]))
    return float((abs(steps / np.median(steps) - 1) > UNEVEN).mean()) if len(steps) else 0.0
