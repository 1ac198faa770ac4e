"""Coordinates that live on a circle, such as an angle or a position in a periodic box."""

from collections.abc import Sequence

import numpy as np

from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

Periods = tuple[float | None, ...]  # of each coordinate, or empty if none has one


def as_periods(period: float | Sequence[float | None] | None, dimension: int) -> Periods:
    """From one period for all coordinates, or one for each with None for those on a line."""
    given = list(period) if isinstance(period, Sequence | np.ndarray) else [period] * dimension
    if len(given) != dimension:
        raise InputError(f"period: give one, or one for each of the {dimension} coordinate(s)")
    for entry in given:
        if entry is not None and (isinstance(entry, str | bool) or not 0 < entry < np.inf):
            raise InputError(f"period: must be a positive number, not {entry!r}")
    periods = tuple(None if entry is None else float(entry) for entry in given)
    return periods if any(periods) else ()


def wrap(x: Array, periods: Periods, starts: Sequence[float] = ()) -> Array:
    """Into [start, start + period), which is centred on zero if no `starts` are given.

    The last axis holds the coordinates. Columns beyond the periods stay as they are.
    """
    if not any(periods):
        return x
    wrapped = np.array(x, dtype=float)
    for axis, period in enumerate(periods):
        if period is not None:
            start = starts[axis] if starts else -period / 2
            wrapped[..., axis] -= period * np.floor((wrapped[..., axis] - start) / period)
    return wrapped


def unwrap(x: Array, periods: Periods) -> Array:
    """Add whole turns to a series (n, d) so that each step goes the short way round. NaN stays."""
    if not any(periods):
        return x
    unwrapped = np.array(x, dtype=float)
    for column, period in zip(unwrapped.T, periods):
        if period is not None:
            present = np.flatnonzero(~np.isnan(column))
            column[present[1:]] -= period * np.rint(np.diff(column[present]) / period).cumsum()
    return unwrapped
