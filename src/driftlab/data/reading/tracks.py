"""Which track each row belongs to."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from driftlab.data.reading import cells, evidence
from driftlab.data.reading.table import Column, Table, plain, typed
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

LEAST_BORDERS = 10  # to judge their mean jump; a few needless borders do no harm
LEAST_JUMP = 1.5  # from one track to the next, in mean increments
TRIAL_ROWS = 100_000  # enough to show whether labels part equal times


def track_numbers(table: Table, column: Column) -> Array:
    """As `label_numbers`, but one label in two groups makes two tracks."""
    own = label_numbers(table, column)
    if table.groups is None:
        return own
    labelled = (own >= 0) & (table.groups >= 0)
    pairs = table.groups.astype(np.int64) * (own.max() + 1) + own
    track = np.full(len(own), -1)
    track[labelled] = pd.factorize(pairs[labelled], sort=True)[0]
    return track


def labels_of(table: Table, column: Column) -> list[str]:
    """For each of the `label_numbers`, the label as it is first written."""
    numbers, firsts = np.unique(label_numbers(table, column), return_index=True)
    written = column.cells if column.cells.dtype.kind in "iu" else table.as_written(column)
    return [str(label).strip() for label in written.iloc[firsts[numbers >= 0]]]


def label_numbers(table: Table, column: Column) -> Array:
    """From 0, in the order of the labels. −1 stands for a row without a label."""
    if column not in table.track_numbers:
        table.track_numbers[column] = _numbered(table, column)
    return table.track_numbers[column]


def _numbered(table: Table, column: Column) -> Array:
    labels = column.cells
    if labels.dtype.kind in "iu":
        return pd.factorize(labels, sort=True)[0]
    # Labels are text: 1.1 is not 1.10, and an animal may be called NA.
    if labels.dtype.kind == "f" or labels.hasnans:
        labels = table.as_written(column)
    codes, spellings = pd.factorize(labels)
    names = pd.Series([plain(str(spelling)) for spelling in spellings], dtype=object)
    absent = cells.is_missing(names, table.options.missing)
    numbers = pd.to_numeric(names.mask(absent), errors="coerce")
    if (numbers.notna() | absent).all():
        whole = (numbers.dropna() % 1 == 0).all() and numbers.abs().max() < 2**53
        names = numbers if whole else names.mask(absent)
    else:
        names = names.mask(names.isin(["", *table.options.missing]))
    track = np.append(pd.factorize(names, sort=True)[0], -1)[codes]
    if track[0] >= 0 and (track >= 0).sum() == track.max() + 1:
        # A spreadsheet's merged cells: each label stands once, on the first row of its track.
        return track[np.maximum.accumulate(np.where(track >= 0, np.arange(len(track)), 0))]
    return track


def _runs_through(track: Array, stamps: Array | None, values: Array) -> bool:
    """Whether the time and the values go on from block to block as they do within one."""
    borders = np.diff(track) != 0
    if borders.sum() < LEAST_BORDERS or (stamps is not None and (np.diff(stamps) < 0).any()):
        return False
    jumps = evidence.roughness(values, borders) / (evidence.roughness(values, ~borders) or np.nan)
    return jumps < LEAST_JUMP


def holds_tracks(
    table: Table, column: Column, read_stamps: Callable[[], Array | None], values: Array
) -> bool:
    """Whether the data bear out that a column with a name such as "id" labels tracks."""
    track = track_numbers(table, column)
    labelled = track[track >= 0]
    in_blocks = np.count_nonzero(np.diff(labelled)) == track.max()
    if in_blocks and not (column.is_called("id") and column.kind == "number"):
        return True
    if in_blocks:  # but a current called ID may rise in steps
        return not _runs_through(track, read_stamps(), values)
    if (stamps := read_stamps()) is not None:
        some_stamps, some_tracks = stamps[:TRIAL_ROWS], track[:TRIAL_ROWS]
        ties = (np.diff(np.sort(some_stamps)) == 0).sum()
        ties_within = (evidence.steps_in_order(some_stamps, some_tracks, sort=True) == 0).sum()
        if ties > len(some_stamps) / 4 and ties_within < ties / 10:
            return True  # the labels tell apart the rows that share a time
    together = evidence.roughness_in_order(values, np.zeros_like(track), stamps)
    apart = evidence.roughness_in_order(values, track, stamps)
    measured = column.cells.dtype.kind in "fiu" and evidence.wanders(table.numbers(column))
    if measured or apart > evidence.CLEARLY * together:
        return False
    if evidence.CLEARLY * apart < together or column.kind != "number":
        return True
    raise InputError(
        f"{column} may label tracks or be a measurement: give --track {typed(column)} or "
        "--one-track"
    )
