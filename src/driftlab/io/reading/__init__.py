"""From a user's file to `Observations`: file → table → chosen columns → tracks in time order.

Nothing is guessed silently. Each decision leaves a note, and what is ambiguous is an error that
names the option which settles it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from driftlab.arrays import Array
from driftlab.errors import InputError, naming
from driftlab.io.reading.files import read_table
from driftlab.io.reading.options import ReadOptions
from driftlab.io.reading.roles import Roles, assign_roles
from driftlab.io.reading.table import Column, Table, count_rows
from driftlab.io.reading.timeline import arrange
from driftlab.observations import Observations

MISSING_CODES = [-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, 999, 9999, 99999]


@dataclass
class Reading:
    observations: Observations
    names: list[str]
    time_unit: str | None
    notes: list[str]


def read_observations(path: Path, options: ReadOptions) -> Reading:
    with naming(str(path)):
        table = read_table(path, options)
        roles = assign_roles(table, options)
        values = np.column_stack([_values(table, column, options) for column in roles.values])
        observations, unit = arrange(table, roles, values, options)
    if options.centre:
        for track in observations.tracks:
            if (present := ~np.isnan(track).any(axis=1)).any():
                track -= track[present].mean(axis=0)
        table.notes.append(
            "Each track is centred on its own mean. In short tracks this makes the drift look "
            "stronger than it is."
        )
    return Reading(observations, _names(roles, options), unit, table.notes)


def _names(roles: Roles, options: ReadOptions) -> list[str]:
    names = ["x"] if options.tracks_in else [column.name for column in roles.values]
    return [f"log({name})" if options.log else name for name in names]


def _values(table: Table, column: Column, options: ReadOptions) -> Array:
    values = table.numbers(column)
    if (infinite := np.isinf(values)).any():
        raise InputError(f"{column} is infinite in {count_rows(table.rows[infinite])}")
    if (coded := _missing_codes(values)).any():
        codes = ", ".join(f"{code:g}" for code in np.unique(values[coded]))
        table.notes.append(f"{codes} in {column} is taken to mark a missing value.")
        values = np.where(coded, np.nan, values)
    if not options.log:
        return values
    if (negative := values <= 0).any():
        raise InputError(f"--log: {column} is not positive in {count_rows(table.rows[negative])}")
    return np.log(values)


def _missing_codes(values: Array) -> Array:
    """A code such as −999 counts only where it stands well clear of the real values."""
    coded = np.isin(values, MISSING_CODES)
    if coded.any() and len(real := values[~coded & ~np.isnan(values)]):
        margin = np.ptp(real) / 2
        coded &= (values < real.min() - margin) | (values > real.max() + margin)
    return coded
