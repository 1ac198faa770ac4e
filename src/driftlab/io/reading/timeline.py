"""From rows to tracks in time order."""

import numpy as np
import pandas as pd

from driftlab.arrays import Array
from driftlab.errors import InputError
from driftlab.inputs import MAX_DIMENSION, timed_observations
from driftlab.io.reading import vocabulary
from driftlab.io.reading.dates import date_unit, labelled_unit, read_times
from driftlab.io.reading.options import ReadOptions
from driftlab.io.reading.roles import Roles
from driftlab.io.reading.rounding import unrounded
from driftlab.io.reading.table import Column, Table, count_rows
from driftlab.observations import Observations


def arrange(
    table: Table, roles: Roles, values: Array, options: ReadOptions
) -> tuple[Observations, str | None]:
    """The observations, and their unit of time if it is known."""
    notes, unit = table.notes, options.time_unit
    if options.tracks_in:
        notes.append(f"Values: one track in each {options.tracks_in[:-1]}.")
    else:
        notes.append(f"Values: {' and '.join(map(str, roles.values))}.")
    if options.tracks_in == "rows":
        values = _without_times_row(table, values).T

    clock, stamps, dated = roles.frame or roles.time, None, False
    if clock is not None:
        stamps, dated = read_times(table, clock)
        stamps = -stamps if _runs_backward(table, clock, options) else stamps
    track = np.zeros(len(values), dtype=np.int32)
    if roles.track is not None:
        labels = roles.track.cells if roles.track.cells.dtype.kind in "fiu" else roles.track.text
        track = pd.factorize(labels, sort=True)[0]
        notes.append(f"Tracks: {track.max() + 1}, by {roles.track}.")

    kept = _in_order(table, stamps, track) if stamps is not None or roles.track else slice(None)
    values, track = values[kept], track[kept]
    if stamps is not None:
        stamps, fresh = _without_repeats(
            table, stamps[kept], track, values, table.rows[kept], roles
        )
        values, track = values[fresh], track[fresh]
    bounds = np.r_[0, np.flatnonzero(np.diff(track)) + 1, len(track)]
    if options.tracks_in:
        bounds = np.arange(values.shape[1] + 1) * len(values)
        stamps = None if stamps is None else np.tile(stamps, values.shape[1])
        values = values.T.reshape(-1, 1)
    if values.shape[1] > MAX_DIMENSION:
        raise InputError(f"the limit is {MAX_DIMENSION} coordinates")
    if missing := int(np.isnan(values).any(axis=1).sum()):
        notes.append(f"{missing} of {len(values)} points are missing, and are treated as gaps.")
    values = np.ascontiguousarray(values)

    if options.dt is not None and (roles.frame is None or stamps is None):
        order = f", in the order of {clock}" if clock else ""
        notes.append(f"Step: {options.dt:g} from each value to the next{order}.")
        return Observations(values, options.dt, bounds), unit
    assert stamps is not None and clock is not None
    if options.dt is not None:
        notes.append(f"Time: {options.dt:g} for each frame in {clock}.")
        return timed_observations(values, stamps * options.dt, bounds), unit
    data = timed_observations(values, stamps, bounds)
    if dated:
        unit, seconds = date_unit(data.dt, unit)
        data = timed_observations(values, stamps / seconds, bounds)
    unit = unit or labelled_unit(clock) or table.time_unit
    step = "step" if data.stamps is None else "uneven steps with median"
    notes.append(f"Time: {clock}, {step} {data.dt:.6g}{f' {unit}' if unit else ''}.")
    return data, unit


def _without_times_row(table: Table, values: Array) -> Array:
    steps = np.diff(values[0])
    if len(steps) > 2 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.02, atol=0):
        table.notes.append(f"Row {table.rows[0]} rises evenly, and is taken for a header.")
        return values[1:]
    return values


def _runs_backward(table: Table, clock: Column, options: ReadOptions) -> bool:
    ages = options.ages
    if ages is None:
        ages = any(
            clock.is_called(vocabulary.BEFORE_PRESENT) or "BP" in name for name in clock.labels
        )
        if not ages and clock.is_called(vocabulary.AGE):
            raise InputError(
                f"{clock} may run against time, as ages before the present do: give --ages if it "
                "does, or --no-ages"
            )
    if ages:
        table.notes.append(f"The largest age in {clock} comes first, since ages run against time.")
    return ages


def _in_order(table: Table, stamps: Array | None, track: Array) -> Array | slice:
    """The rows that have a time and a track, sorted by both."""
    stamps = np.zeros(len(track)) if stamps is None else stamps
    rows = np.flatnonzero(placed := np.isfinite(stamps) & (track >= 0))
    if len(rows) < len(track):
        table.notes.append(
            f"Dropped for lack of a time or track: {count_rows(table.rows[~placed])}."
        )
    elif (np.diff(track) >= 0).all() and ((np.diff(stamps) >= 0) | (np.diff(track) > 0)).all():
        return slice(None)
    rows = rows[track[rows].argsort(kind="stable")]
    steps = np.diff(stamps[rows])[np.diff(track[rows]) == 0]
    if (steps < 0).any():
        newest_first = (steps <= 0).all()
        table.notes.append("Reversed the rows." if newest_first else "Sorted the rows by time.")
        rows = rows[::-1] if newest_first else rows  # which also orders rows that share a stamp
    return rows[np.lexsort((stamps[rows], track[rows]))]


def _without_repeats(
    table: Table, stamps: Array, track: Array, values: Array, rows: Array, roles: Roles
) -> tuple[Array, Array | slice]:
    """Distinct times, and the rows that they belong to."""
    within = np.diff(track) == 0
    tied = np.flatnonzero((np.diff(stamps) == 0) & within)
    same = np.isclose(values[tied], values[tied + 1], rtol=0, atol=0, equal_nan=True).all(axis=1)
    fresh: Array | slice = slice(None)
    if len(tied) and same.all():
        table.notes.append(f"Dropped exact repeats: {count_rows(rows[tied + 1])}.")
        fresh = np.delete(np.arange(len(stamps)), tied + 1)
        stamps, within, tied = stamps[fresh], np.diff(track[fresh]) == 0, tied[:0]
    # Rows that share a stamp through rounding are neighbours, with nothing else to tell them apart.
    label = _label_between(table, roles, rows[tied], rows[tied + 1]) if len(tied) else None
    neighbours = not len(tied) or np.median(np.abs(rows[tied] - rows[tied + 1])) <= 2
    if (
        neighbours
        and not label
        and not roles.frame
        and (even := unrounded(stamps, within)) is not None
    ):
        table.notes.append("The times are rounded, so their even spacing was restored.")
        return even, fresh
    if len(tied):
        first = tied[~same][0]
        hint = f"--track {label.name}" if label else "--track"
        raise InputError(
            f"rows {rows[first]} and {rows[first + 1]} have different values at one time. If they "
            f"belong to different tracks, give {hint}"
        )
    return stamps, fresh


def _label_between(table: Table, roles: Roles, rows: Array, partners: Array) -> Column | None:
    """A column with few values that differs within every pair: most likely the track."""
    first, second = (table.rows.searchsorted(some) for some in (rows, partners))
    for column in table.columns:
        cells = column.cells
        few = column not in roles.values and 0 < cells.nunique() <= len(cells) / 4
        if few and (cells.iloc[first].to_numpy() != cells.iloc[second].to_numpy()).all():
            return column
    return None
