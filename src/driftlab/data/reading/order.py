"""Rows in time order, and the restarts that divide them into runs."""

import numpy as np

from driftlab.data.reading import evidence
from driftlab.data.reading.table import Table, count_rows
from driftlab.support.arrays import Array


def in_order(
    table: Table, stamps: Array, track: Array, values: Array
) -> tuple[Array | slice, Array]:
    """The rows sorted by track and time, and their tracks. A restart begins a new track."""
    placed = np.isfinite(stamps) & (track >= 0)
    if placed.all() and _strictly_ordered(stamps, track):
        return slice(None), track
    if not placed.all():
        table.notes.append(
            f"Dropped for lack of a time or track: {count_rows(table.rows[~placed])}."
        )
    rows = np.flatnonzero(placed)
    rows = rows[track[rows].argsort(kind="stable")]
    if _strictly_ordered(stamps[rows], track[rows]):
        return rows, track[rows]
    rows = _without_copies(table, rows, stamps, track, values)
    rows = _oldest_first(table, rows, stamps, track)

    starts = np.diff(track[rows], prepend=-1) != 0
    back = ~starts & (np.diff(stamps[rows], prepend=-np.inf) < 0)
    if not back.any():
        return rows, track[rows]
    restarts = _restarts(stamps[rows], track[rows], values[rows], back)
    if restarts.any():
        table.notes.append(
            f"Time steps back and runs on at {count_rows(table.rows[rows[restarts]])}: each such "
            "restart begins a new track."
        )
    if (back & ~restarts).any():
        table.notes.append("Sorted the rows by time.")
    runs = np.cumsum(starts | restarts)
    order = np.lexsort((stamps[rows], runs))
    return rows[order], runs[order]


def _strictly_ordered(stamps: Array, track: Array) -> bool:
    runs_on = (track[1:] == track[:-1]) & (stamps[1:] > stamps[:-1])
    return bool((runs_on | (track[1:] > track[:-1])).all())


def _without_copies(table: Table, rows: Array, stamps: Array, track: Array, values: Array) -> Array:
    """Rows that share a time are copies only if all such rows share their values too."""
    order = rows[np.lexsort((stamps[rows], track[rows]))]
    tied = (np.diff(stamps[order]) == 0) & (np.diff(track[order]) == 0)
    first, second = order[:-1][tied], order[1:][tied]
    if not tied.any() or not np.array_equal(values[first], values[second], equal_nan=True):
        return rows
    table.notes.append(f"Dropped exact repeats: {count_rows(table.rows[second])}.")
    return rows[~np.isin(rows, second)]


def _oldest_first(table: Table, rows: Array, stamps: Array, track: Array) -> Array:
    steps = evidence.steps_in_order(stamps[rows], track[rows])
    falling = (steps < 0).sum() > (steps > 0).sum()
    if not falling or evidence.share_against(steps) > evidence.MOST_RESTARTS:
        return rows
    table.notes.append("Reversed the rows.")
    rows = rows[::-1]  # which also orders rows that share a stamp
    return rows[track[rows].argsort(kind="stable")]


def _restarts(stamps: Array, track: Array, values: Array, back: Array) -> Array:
    """Those of the rows `back`, where time steps back, that begin a run over times already seen."""
    restarts = np.zeros_like(back)
    if _is_one_series(stamps, track, values, back):
        return restarts
    starts = np.flatnonzero(back | (np.diff(track, prepend=-1) != 0))
    ends = np.append(starts[1:], len(stamps)) - 1
    successive = back[starts[1:]] & (np.diff(starts) > 1) & (np.diff(ends) > 1)
    old_start, old_end = starts[:-1][successive], ends[:-1][successive]
    new_start, new_end = starts[1:][successive], ends[1:][successive]
    # One stray row is no restart: two rows of each run must reach into the other run.
    old_run_reaches = stamps[old_end - 1] >= stamps[new_start]
    new_run_reaches = stamps[new_start + 1] <= stamps[old_end]
    overlap = stamps[new_end] >= stamps[old_start]
    restarts[new_start] = old_run_reaches & new_run_reaches & overlap
    return restarts


def _is_one_series(stamps: Array, track: Array, values: Array, back: Array) -> bool:
    """Whether the rows were shuffled, or sorted by something else than time."""
    within = np.diff(track) == 0
    if evidence.share_against(np.diff(stamps)[within]) > evidence.MOST_RESTARTS:
        return True
    changes = np.diff(values[:, 0])[within]
    if (changes != 0).any() and evidence.share_against(changes) == 0:
        return True
    steps = evidence.steps_in_order(stamps, track, sort=True)
    if (steps == 0).any():
        return False
    # Interleaving two runs makes the values rough. Mending the order of one run does not.
    as_written = evidence.roughness(values, within & ~back[1:])
    by_time = evidence.roughness_in_order(values, track, stamps)
    if evidence.is_regular(steps):
        return by_time < evidence.CLEARLY * as_written
    return evidence.CLEARLY * by_time < as_written
