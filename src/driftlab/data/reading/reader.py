"""The steps of reading a file, from its path to its observations."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from driftlab.data.grouping import Grouping
from driftlab.data.inputs import with_covariates, with_known_noise, with_periods
from driftlab.data.observations import Observations
from driftlab.data.reading.file_times import FileTimes
from driftlab.data.reading.files import read_table
from driftlab.data.reading.options import ReadOptions
from driftlab.data.reading.roles import Roles, assign_roles
from driftlab.data.reading.sentinels import missing_codes
from driftlab.data.reading.table import Column, Table, count_rows
from driftlab.data.reading.timeline import arrange
from driftlab.data.reading.tracks import label_numbers, labels_of
from driftlab.models.circle import as_periods
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, naming

LEAST_CODE = 999  # in a covariate. A smaller value that stands apart may be a pulse or a switch


@dataclass
class Reading:
    observations: Observations
    names: list[str]
    time_unit: str | None
    notes: list[str]
    times: FileTimes
    track_labels: list[str] | None  # if a column has them
    grouping: Grouping | None  # with --by

    @property
    def periods(self) -> list[float | None]:
        """Of each coordinate."""
        return list(self.observations.periods or [None] * self.observations.dimension)


def read_observations(path: Path, options: ReadOptions) -> Reading:
    with naming(str(path)):
        table = read_table(path, options)
        roles = assign_roles(table, options)
        values = np.column_stack([_values(table, column, options) for column in roles.values])
        # The other columns go along through the sorting, as if they were further coordinates.
        beside = [table.numbers(column) for column in roles.noise]
        beside += [_measured(table, column, LEAST_CODE) for column in roles.covariates.values()]
        rows = np.column_stack([values, *beside]) if beside else values
        observations, unit, times, first_rows = arrange(table, roles, rows, options)
        if beside:
            observations = _with_side(observations, roles)
        stated = as_periods(_periods(roles, options), observations.dimension)
        observations, notes = with_periods(replace(observations, periods=stated), options.period)
    table.notes.extend(notes)
    if options.reads_time:
        table.notes.append(_meaning_of_t(observations, unit))
    if options.centre:
        observations = _centred(observations)
        table.notes.append(
            "Each track is centred on its own mean. The likelihood allows for that; to the other "
            "methods it makes the drift of short tracks look stronger than it is."
        )
    track_labels = None
    if roles.track is not None:
        labels = labels_of(table, roles.track)
        track_labels = [labels[number] for number in label_numbers(table, roles.track)[first_rows]]
    grouping = _grouping(table, roles, first_rows, observations) if options.by else None
    names = _names(roles, options)
    return Reading(observations, names, unit, table.notes, times, track_labels, grouping)


def _grouping(table: Table, roles: Roles, first_rows: Array, data: Observations) -> Grouping:
    if roles.by is None:  # each row or column is a track, and each track a group
        numbers = np.arange(len(data.bounds) - 1)
        return Grouping([str(number + 1) for number in numbers], numbers)
    return Grouping(labels_of(table, roles.by), label_numbers(table, roles.by)[first_rows])


def _with_side(arranged: Observations, roles: Roles) -> Observations:
    d = len(roles.values)
    values, sd, covariates = np.hsplit(arranged.values, [d, d + len(roles.noise)])
    data = replace(arranged, values=values.copy())
    data = with_known_noise(data, sd) if roles.noise else data
    return with_covariates(data, dict(zip(roles.covariates, covariates.T)))


def _meaning_of_t(data: Observations, unit: str | None) -> str:
    times, in_unit = data.given_times(), f" {unit}" if unit else ""
    return f"In the formulas, t runs from {times.min():.10g} to {times.max():.10g}{in_unit}."


def _centred(observations: Observations) -> Observations:
    """Tracks that are shifted by different amounts share no circle, so they are unwrapped."""
    data = observations.unwrapped()
    for track in data.tracks:
        if (present := ~np.isnan(track).any(axis=1)).any():
            track -= track[present].mean(axis=0)
    return replace(data, centred=True, periods=(), window_starts=())


def _periods(roles: Roles, options: ReadOptions) -> list[float | None]:
    periods = [None if options.log else column.period for column in roles.values]
    if options.tracks_in:
        return [periods[0] if len(set(periods)) == 1 else None]
    return periods


def _names(roles: Roles, options: ReadOptions) -> list[str]:
    names = ["x"] if options.tracks_in else [column.name for column in roles.values]
    return [f"log({name})" if options.log else name for name in names]


def _measured(table: Table, column: Column, least_code: float = 0.0) -> Array:
    """With NaN in place of each code for a missing value."""
    values = table.numbers(column)
    if (infinite := np.isinf(values)).any():
        raise InputError(f"{column} is infinite in {count_rows(table.rows[infinite])}")
    for code in missing_codes(values):
        if abs(code) < least_code:
            continue
        coded = values == code
        table.notes.append(
            f"{code:.10g} in {column} is taken to mark a missing value: "
            f"{count_rows(table.rows[coded])}."
        )
        values = np.where(coded, np.nan, values)
    return values


def _values(table: Table, column: Column, options: ReadOptions) -> Array:
    values = _measured(table, column)
    if not options.log:
        return values
    if (negative := values <= 0).any():
        raise InputError(f"--log: {column} is not positive in {count_rows(table.rows[negative])}")
    return np.log(values)
