"""From what a user holds in Python to `Observations`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from driftlab.data.observations import Observations
from driftlab.data.periods import recognise
from driftlab.data.side import Side
from driftlab.models.circle import as_periods
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, naming

Period = float | Sequence[float | None] | Literal[False] | None
MAX_DIMENSION = 100  # a wider array is more likely a table with a track in each row
EVEN_TOLERANCE = 1e-4  # of a step: what writing times with few digits may cause


def as_observations(y: Any, dt: float | None, times: Any, block: int | None) -> Observations:
    """Take (n,), (n, d), (tracks, n, d), a Series, a DataFrame or a list of tracks."""
    several = (isinstance(y, list | tuple) and len(y) > 0 and np.ndim(y[0]) > 0) or np.ndim(y) == 3
    sources = list(y) if several else [y]
    tracks = [_as_track(source) for source in sources]
    if len({track.shape[1] for track in tracks}) > 1:
        raise InputError("every track must have the same number of coordinates")
    if len(tracks) > 50 and all(len(track) <= 3 and track.shape[1] == 1 for track in tracks):
        raise InputError("a list holds tracks; pass a list of points as np.array(points)")
    values = tracks[0] if len(tracks) == 1 else np.concatenate(tracks)
    bounds = np.unique(np.cumsum([0, *map(len, tracks)]))
    if len(values) == 0:
        raise InputError("the data is empty")

    if dt is not None and times is not None:
        raise InputError("give `dt` or `times`, not both")
    if dt is not None:
        step = _duration_in_seconds(dt) if _is_duration(dt) else dt
        if np.ndim(step) or np.asarray(step).dtype.kind in "USMc" or not 0 < step < np.inf:
            raise InputError(f"dt: must be a positive number, not {dt!r}")
        return Observations(values, float(step), bounds, block=block)
    if times is None:
        clocks = [_time_index(source) for source in sources]
    else:
        one_per_track = several and np.ndim(next(iter(times))) > 0
        clocks = list(times) if one_per_track else [times] * len(tracks)
    if [len(clock) for clock in clocks] != [len(track) for track in tracks]:
        raise InputError("times: give one time for each value")
    stamps = np.concatenate([_as_seconds(clock) for clock in clocks if len(clock)])
    return timed_observations(values, stamps, bounds, block)


def timed_observations(
    values: Array, stamps: Array, bounds: Array, block: int | None = None
) -> Observations:
    """Times may repeat within a track: two values at one time are two measurements."""
    steps = np.diff(stamps)
    within = np.ones(len(steps), dtype=bool)
    within[bounds[1:-1] - 1] = False
    if not (in_order := (steps >= 0) & np.isfinite(steps) | ~within).all():
        position = int(in_order.argmin()) + 1
        raise InputError(f"times: must be in order within a track, but entry {position} is not")
    if not within.any():
        raise InputError("too few points to identify a drift: no track has two")
    steps = steps if within.all() else steps[within]
    if not steps.any():
        raise InputError("times: within each track they are all equal")
    if np.ptp(steps) <= EVEN_TOLERANCE * steps.mean():
        firsts = stamps[bounds[:-1]]
        return Observations(values, float(steps.mean()), bounds, block=block, first_times=firsts)
    return Observations(values, float(np.median(steps[steps > 0])), bounds, stamps, block=block)


def per_point(given: Any, data: Observations, name: str) -> Array:
    """Numbers for each value, with shape (n, k): laid out as the data is, or end to end."""
    several = isinstance(given, list | tuple) and len(given) > 0 and np.ndim(given[0]) > 0
    with naming(name):
        if several or np.ndim(given) == 3:
            table = np.concatenate([_as_track(track) for track in given])
        else:
            table = _as_track(given if np.size(given) != len(data.values) else np.ravel(given))
    if len(table) != len(data.values):
        raise InputError(f"{name}: give one for each of the {len(data.values):,} points")
    return table


def with_side(data: Observations, side: Side) -> Observations:
    """A value whose noise or covariates are missing cannot be used, and becomes a gap."""
    unknown = np.isnan(side.table.sum(axis=1))
    values = np.where(unknown[:, None], np.nan, data.values) if unknown.any() else data.values
    return replace(data, values=values, side=side)


def with_known_noise(data: Observations, sd: Array) -> Observations:
    """`sd` has a row for each value, and one column or one for each coordinate."""
    if sd.shape[1] not in (1, data.dimension) or (sd < 0).any():
        raise InputError("noise_sd: give each point one size of 0 or more, or one per coordinate")
    variances = np.broadcast_to(sd**2, data.values.shape) / data.averaged
    return with_side(data, replace(data.side or Side.empty(len(sd)), noise_variances=variances))


def with_covariates(data: Observations, covariates: Mapping[str, Any]) -> Observations:
    """Each covariate has a number for each value."""
    columns = [per_point(given, data, f"covariates: {name}") for name, given in covariates.items()]
    if any(column.shape[1] != 1 for column in columns):
        raise InputError("covariates: each must be one column, with a number for each point")
    side = data.side or Side.empty(len(data.values))
    names = (*side.names, *map(str, covariates.keys()))
    table = np.hstack([side.covariates, *columns])
    return with_side(data, replace(side, covariates=table, names=names))


def with_periods(data: Observations, period: Period) -> tuple[Observations, list[str]]:
    """The data with the periods that are given, known or plain to see, and notes on the last.

    False puts every coordinate on a line.
    """
    if period is not None:
        periods = () if period is False else as_periods(period, data.dimension)
        return replace(data, periods=periods), []
    if any(data.periods) or data.repairs is not None:
        return data, []
    found = [recognise(column, data.bounds) for column in data.values.T]
    notes = [
        f"The values{f' of coordinate {axis + 1}' if len(found) > 1 else ''} wrap round, so they "
        f"are taken to have the period {length:.6g}. Set `period` if that is wrong."
        for axis, length in enumerate(found)
        if length is not None
    ]
    return (replace(data, periods=tuple(found)) if notes else data), notes


def column_names(y: Any) -> list[str] | None:
    source = y[0] if isinstance(y, list | tuple) else y
    names = list(getattr(source, "columns", [getattr(source, "name", None)]))
    return names if all(isinstance(name, str) for name in names) else None


def is_timed_in_seconds(y: Any, dt: Any, times: Any) -> bool:
    """Dates and durations are converted to seconds. Plain numbers keep their own unit."""
    if dt is not None:
        return _is_duration(dt)
    clock = y if times is None else times
    clock = clock[0] if isinstance(clock, list | tuple) else clock
    clock = clock.index if times is None else clock
    return getattr(getattr(clock, "dtype", None), "kind", "") in ("m", "M")


def _is_duration(dt: Any) -> bool:
    return isinstance(dt, np.timedelta64) or hasattr(dt, "total_seconds")


def _duration_in_seconds(dt: Any) -> float:
    # Dividing keeps the nanoseconds of a pandas duration, which `total_seconds` drops.
    second = np.timedelta64(1, "s") if isinstance(dt, np.timedelta64) else type(dt)(seconds=1)
    try:
        return float(dt / second)
    except TypeError:
        raise InputError(f"dt: {dt} has no fixed length; give it as a number") from None


def _as_track(source: Any) -> Array:
    try:
        if hasattr(source, "iloc"):
            source = source.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
        if np.iscomplexobj(source):
            raise TypeError("they are complex")
        track: Array = np.ma.filled(np.ma.asarray(source, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"the values must be real numbers: {error}") from None
    if track.ndim not in (1, 2):
        raise InputError(f"a track must have shape (n,) or (n, d), not {track.shape}")
    if track.ndim == 2 and not 1 <= track.shape[1] <= MAX_DIMENSION:
        raise InputError(
            f"an array of shape {track.shape} has {track.shape[1]} coordinates, and the limit is "
            f"{MAX_DIMENSION}. If its rows are tracks, pass list(y)"
        )
    if np.isinf(track).any():
        raise InputError("the values must be finite; mark a missing one with NaN")
    return np.ascontiguousarray(track if track.ndim == 2 else track[:, None])


def _time_index(source: Any) -> Any:
    """A pandas index of dates, durations or fractions. Whole numbers may be mere row labels."""
    if hasattr(source, "iloc") and source.index.dtype.kind in "fmM":
        return source.index
    raise InputError("give the time step `dt`, or `times`, or a pandas index of times")


def _as_seconds(clock: Any) -> Array:
    if getattr(getattr(clock, "dtype", None), "tz", None):
        clock = clock.to_numpy(dtype="datetime64[ns]")
    stamps = np.asarray(clock)
    if stamps.dtype.kind in "mM":
        return (stamps - stamps[0]) / np.timedelta64(1, "s")
    try:
        return stamps.astype(float).ravel()
    except (TypeError, ValueError):
        raise InputError("times: must be numbers, or numpy or pandas dates") from None
