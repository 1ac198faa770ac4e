"""The mean squared displacement, by which a fit's memory is held against that of its data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from driftlab.data.observations import Observations
from driftlab.models.circle import wrap
from driftlab.support.arrays import Array

MOST_COORDINATES = 6  # more lines cannot be told apart
PAIRS = 8192  # at each lag: a mean square is then right to about 2%
LAG_RATIO = 1.3  # from one lag to the next
LONGEST_LAG = 0.1  # of all the data: beyond it, chance rules
TOLERANCE = 0.1  # of a lag, where the times are uneven


@dataclass(frozen=True, eq=False)
class Displacements:
    lags: Array  # (k,), in steps
    mean_squares: Array  # (k, coordinates); on a circle, by the shorter way round
    shares: Array  # (k,): of the values, those with a partner at that lag

    @classmethod
    def of(cls, data: Observations, lags: Array | None = None, pairs: int = PAIRS) -> Self:
        """Within tracks, for the first coordinates. A lag without any pair is left out."""
        n = len(data.values)
        if lags is None:
            longest = max(min(LONGEST_LAG * n, np.diff(data.bounds).max() - 1), 1)
            powers = np.arange(1 + np.log(longest) // np.log(LAG_RATIO))
            lags = np.unique((LAG_RATIO**powers).astype(int))
        values, periods = data.values[:, :MOST_COORDINATES], data.periods[:MOST_COORDINATES]
        firsts = np.linspace(0, n - 1, min(n, pairs)).astype(int)
        stops = data.bounds[np.searchsorted(data.bounds, firsts, side="right")]
        starts = values[firsts]
        # A clock that runs on through all tracks, in steps.
        clock = None
        if data.stamps is not None:
            clock = np.diff(data.stamps, prepend=data.stamps[0]).clip(0).cumsum() / data.dt

        sums, counts = np.zeros((len(lags), values.shape[1])), np.zeros(len(lags))
        for k, lag in enumerate(lags):
            seconds = firsts + lag if clock is None else _partners(clock, firsts, lag)
            squares = wrap(values[seconds.clip(max=n - 1)] - starts, periods) ** 2
            paired = (seconds < stops) & ~np.isnan(squares @ np.ones(values.shape[1]))
            sums[k], counts[k] = paired @ np.where(paired[:, None], squares, 0), paired.sum()
        seen = counts > 0
        return cls(lags[seen], sums[seen] / counts[seen, None], counts[seen] / len(firsts))


def _partners(clock: Array, firsts: Array, lag: int) -> Array:
    """The row that comes `lag` later than each, or one beyond the last if there is none."""
    wanted, slack = clock[firsts] + lag, min(TOLERANCE * lag, 0.5)
    rows = np.searchsorted(clock, wanted - slack).clip(max=len(clock) - 1)
    return np.where(np.abs(clock[rows] - wanted) <= slack, rows, len(clock))
