"""Tracks that belong together, such as those of one condition."""

from dataclasses import dataclass, replace

import numpy as np

from driftlab.data.inputs import timed_observations
from driftlab.data.observations import Observations
from driftlab.data.side import regrouped
from driftlab.support.arrays import Array


@dataclass(frozen=True)
class Grouping:
    labels: list[str]
    of_tracks: Array  # the index of each track's label, in ascending order

    def part(self, data: Observations, index: int) -> Observations:
        """The tracks of one group, with a step of their own. There may be none."""
        first, stop = self.of_tracks.searchsorted([index, index + 1])
        rows = slice(data.bounds[first], data.bounds[stop])
        part = replace(
            data,
            values=data.values[rows],
            bounds=data.bounds[first : stop + 1] - data.bounds[first],
            stamps=None if data.stamps is None else data.stamps[rows],
            side=regrouped(data.side, lambda table: table[rows]),
            first_times=None if data.first_times is None else data.first_times[first:stop],
        )
        if part.stamps is None or np.diff(part.bounds).max(initial=0) < 2:
            return part
        timed = timed_observations(part.values, part.stamps, part.bounds)
        return replace(part, dt=timed.dt, stamps=timed.stamps, first_times=timed.first_times)
