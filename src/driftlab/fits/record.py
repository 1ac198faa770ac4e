"""What a fit keeps of its data: enough to describe and to draw it, whatever its size."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from driftlab.data.columns import coordinate_names
from driftlab.data.observations import Observations
from driftlab.support.arrays import Array

SAMPLE_POINTS = 8192
TRACE_POINTS = 4000


@dataclass
class Record:
    n: int  # rows without a missing value
    tracks: int
    dt: float
    sample: Array  # (k, d): evenly spaced values
    trace: Array  # (k, 1 + d): times and values of the first tracks, with NaN between them
    names: list[str]
    time_unit: str | None = None
    notes: list[str] = field(default_factory=list)  # how a file was read
    repairs: list[str] = field(default_factory=list)  # what was done about gaps and repeated times
    warnings: list[str] = field(default_factory=list)  # which values were left out

    @property
    def dimension(self) -> int:
        return len(self.names)

    @classmethod
    def of(cls, given: Observations, cleaned: Observations | None = None) -> "Record":
        """The counts are those of the data as `given`. What is drawn is the `cleaned` data."""
        data = cleaned or given
        present = _present_rows(data)
        n = len(present if given.values is data.values else _present_rows(given))
        sample = data.values[present[:: 1 + len(present) // SAMPLE_POINTS]]
        shown = data.bounds[:21]
        pieces = []
        for first, stop in pairwise(shown):
            rows = np.arange(first, stop, 1 + shown[-1] // TRACE_POINTS)
            times = (rows - first) * data.dt if data.stamps is None else data.stamps[rows]
            pieces += [
                np.c_[times - times[0], data.values[rows]],
                [[np.nan] * (1 + data.dimension)],
            ]
        return cls(
            n,
            len(given.bounds) - 1,
            data.dt,
            sample,
            np.vstack(pieces),
            coordinate_names("x", data.dimension),
            repairs=list(data.repaired.notes),
            warnings=list(data.repaired.warnings),
        )


def _present_rows(data: Observations) -> Array:
    return np.flatnonzero(~np.isnan(data.values @ np.ones(data.dimension)))
