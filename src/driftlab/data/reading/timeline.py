"""From rows to tracks in time order."""

import re
from typing import NamedTuple

import numpy as np

from driftlab.data.inputs import MAX_DIMENSION, timed_observations
from driftlab.data.observations import Observations
from driftlab.data.reading import evidence, vocabulary
from driftlab.data.reading.dates import date_unit, labelled_unit, read_times
from driftlab.data.reading.file_times import FileTimes
from driftlab.data.reading.options import ReadOptions
from driftlab.data.reading.order import in_order
from driftlab.data.reading.roles import Roles
from driftlab.data.reading.rounding import LEAST_EVIDENCE, unrounded
from driftlab.data.reading.table import Column, Table, count_rows, typed
from driftlab.data.reading.tracks import track_numbers
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

FAR_APART = 2  # times a step in time; two measurements of one state differ by less than one


class Arranged(NamedTuple):
    observations: Observations
    time_unit: str | None
    times: FileTimes
    first_rows: Array  # the row of the table at which each track begins; empty with --tracks-in


def arrange(table: Table, roles: Roles, values: Array, options: ReadOptions) -> Arranged:
    notes = table.notes
    if options.tracks_in:
        notes.append(f"Values: one track in each {options.tracks_in[:-1]}.")
    else:
        notes.append(f"Values: {' and '.join(map(str, roles.values))}.")
    if options.tracks_in == "rows":
        values = _without_times_row(table, values).T

    clock, dated, backward = roles.frame or roles.time, False, False
    if clock is None:
        stamps = np.arange(len(values), dtype=float)
    else:
        stamps, dated = read_times(table, clock)
        backward = _runs_backward(table, clock, options)
        stamps = -stamps if backward else stamps
    written = stamps
    by_step = options.dt is not None and roles.frame is None
    if by_step and (np.diff(stamps[np.isfinite(stamps)]) > 0).all():
        stamps = np.arange(len(values), dtype=float)  # so a row without a time keeps its place

    kept, track = in_order(table, stamps, _tracks(table, roles, len(values)), values)
    values, stamps = values[kept], stamps[kept]
    if not len(values):
        raise InputError("no row has both a time and a track")
    within = track[1:] == track[:-1]
    if by_step and roles.by is not None:
        within &= ~_resumed(kept, len(within))
    if clock is not None:
        _refuse_hidden_tracks(table, roles, stamps, within, values, kept)
    if clock is not None and options.dt is None:
        stamps = _respaced(table, stamps, within, values, table.rows[kept])
    bounds = np.r_[0, np.flatnonzero(~within) + 1, len(track)]
    first_rows = bounds[:-1] if isinstance(kept, slice) else kept[bounds[:-1]]
    written = written[kept]
    if options.tracks_in:
        first_rows = first_rows[:0]
        count = values.shape[1]
        firsts = [bounds[:-1] + k * len(values) for k in range(count)]
        bounds = np.append(np.concatenate(firsts), values.size)
        stamps, written = np.tile(stamps, count), np.tile(written, count)
        values = values.T.reshape(-1, 1)
    if values.shape[1] > MAX_DIMENSION:
        raise InputError(f"the limit is {MAX_DIMENSION} coordinates")
    if missing := int(np.isnan(values).any(axis=1).sum()):
        notes.append(f"{missing} of {len(values)} points are missing, and are treated as gaps.")
    values = np.ascontiguousarray(values)

    data, unit = _timed(table, roles, values, stamps, bounds, dated)
    if clock and clock in table.origins and not backward and np.isfinite(written).all():
        own = FileTimes(clock.name, origin=table.origins[clock], seconds=written)
    elif clock and options.dt is None and not dated:
        # Times whose even spacing was restored count from the first.
        own = FileTimes(clock.name, float(written[0] - stamps[0]), backward)
    else:
        own = FileTimes()
    return Arranged(data, unit, own, first_rows)


def _resumed(kept: Array | slice, steps: int) -> Array:
    """Where a group goes on after a block of other rows, for a time that a bare step does not tell.

    Groups that take turns row by row were measured side by side, and have no such pauses.
    """
    if isinstance(kept, slice):
        return np.zeros(steps, dtype=bool)
    skips = np.abs(np.diff(kept)) > 1
    return skips & (2 * skips.sum() < steps)


def _timed(
    table: Table, roles: Roles, values: Array, stamps: Array, bounds: Array, dated: bool
) -> tuple[Observations, str | None]:
    """The observations, and their unit of time if it is known."""
    options, notes, clock = table.options, table.notes, roles.frame or roles.time
    unit = options.time_unit
    if options.dt is not None and roles.frame is None:
        order = f", in the order of {clock}" if clock else ""
        notes.append(f"Step: {options.dt:g} from each value to the next{order}.")
        return Observations(values, options.dt, bounds), unit
    assert clock is not None
    if options.dt is not None:
        notes.append(f"Time: {options.dt:g} for each frame in {clock}.")
        return timed_observations(values, stamps * options.dt, bounds), unit
    data = timed_observations(values, stamps, bounds)
    if dated:
        unit, seconds = date_unit(data.dt, unit)
        data = timed_observations(values, stamps / seconds, bounds)
    unit = unit or labelled_unit(clock)
    step = "step" if data.stamps is None else "uneven steps with median"
    notes.append(f"Time: {clock}, {step} {data.dt:.6g}{f' {unit}' if unit else ''}.")
    return data, unit


def _tracks(table: Table, roles: Roles, length: int) -> Array:
    if roles.track is not None:
        track = track_numbers(table, roles.track)
        table.notes.append(f"Tracks: {track.max() + 1}, by {roles.track}.")
        return track
    if table.sets is not None and table.options.tracks_in != "rows":
        return table.sets
    return np.zeros(length, dtype=np.int32)


def _without_times_row(table: Table, values: Array) -> Array:
    steps = np.diff(values[0])
    if len(steps) > 2 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.02, atol=0):
        table.notes.append(f"Row {table.rows[0]} rises evenly, and is taken for a header.")
        return values[1:]
    return values


def _runs_backward(table: Table, clock: Column, options: ReadOptions) -> bool:
    ages = options.ages
    if ages is None:
        labels = " ".join(clock.labels).lower()
        ages = bool(re.search(vocabulary.BEFORE_PRESENT_UNIT, labels))
        if not ages and (clock.is_called(vocabulary.AGE) or re.search(vocabulary.AGE_UNIT, labels)):
            raise InputError(
                f"{clock} may run against time, as ages before the present do: give --ages if it "
                "does, or --no-ages"
            )
    if ages:
        table.notes.append(f"The largest age in {clock} comes first, since ages run against time.")
    return ages


def _respaced(table: Table, stamps: Array, within: Array, values: Array, rows: Array) -> Array:
    """Even times if the stamps were rounded from such. Otherwise the stamps as they stand."""
    tied = np.flatnonzero((stamps[1:] == stamps[:-1]) & within)
    # Rows that share a stamp through rounding are neighbours in the file.
    neighbours = not len(tied) or np.median(np.abs(rows[tied] - rows[tied + 1])) <= 2
    if neighbours and (even := unrounded(stamps, within, values)) is not None:
        table.notes.append("The times are rounded, so their even spacing was restored.")
        # They count from the first, which keeps their digits, unless a formula needs the origin.
        return even + stamps[0] if table.options.reads_time else even
    if len(tied):
        table.notes.append(
            f"Taken as further measurements at the time of another: {count_rows(rows[tied + 1])}."
        )
    return stamps


def _refuse_hidden_tracks(
    table: Table, roles: Roles, stamps: Array, within: Array, values: Array, kept: Array | slice
) -> None:
    """Rows that share a time may be several tracks: a label shows it, or else their values do."""
    tied = np.flatnonzero((stamps[1:] == stamps[:-1]) & within)
    options = table.options
    settled = roles.track is not roles.by or options.track or options.one_track or options.tracks_in
    if settled or len(tied) < LEAST_EVIDENCE:
        return
    for column in table.columns:
        cells = column.cells.iloc[kept]
        if column in roles.values or not 1 < cells.nunique() <= len(cells) / 4:
            continue
        if (cells.iloc[tied].to_numpy() != cells.iloc[tied + 1].to_numpy()).all():
            raise InputError(
                f"rows that share a time differ in {column}: give --track {typed(column)} if it "
                "labels tracks, or --one-track if they measure the same thing"
            )
    firsts = np.setdiff1d(np.arange(len(values)), tied + 1)
    over_time = evidence.roughness(values[firsts], within[firsts[1:] - 1])
    if evidence.roughness(values, tied) > FAR_APART * over_time:
        raise InputError(
            "rows that share a time differ far more than those at successive times: add a column "
            "that labels their tracks, or give --one-track if they measure the same thing"
        )
