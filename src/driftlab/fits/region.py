"""Where the data lies, with each circle cut open at its widest gap."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from driftlab.fits.record import Record
from driftlab.support.arrays import Array

WIDEST_GAP = 0.1  # the share of a circle that data may miss, and still go round it


@dataclass(frozen=True, eq=False)
class Region:
    states: Array  # positions, and at order 2 velocities; no seam runs through them
    circles: Array  # (d,): the period of each coordinate that goes all the way round, or else 0
    data: Record

    @classmethod
    def of(cls, states: Array, data: Record) -> Self:
        states, circles = states.copy(), np.zeros(data.dimension)
        for j, period in enumerate(data.periods):
            if not period:
                continue
            ordered = np.sort(states[:, j])
            gaps = np.diff(ordered, prepend=ordered[-1] - period)
            if gaps.max() < WIDEST_GAP * period:
                circles[j] = period
            else:
                states[states[:, j] < ordered[gaps.argmax()], j] += period
        return cls(states, circles, data)

    @property
    def positions(self) -> Array:
        return self.states[:, : self.data.dimension]

    def at_rest(self, x: Array) -> Array:
        """The states with these positions, in the data's window, and with no velocity."""
        velocities = np.zeros((len(x), self.states.shape[1] - x.shape[1]))
        return self.data.wrapped(np.hstack([x, velocities]))

    def unwrapped(self, x: Array) -> Array:
        """Positions (…, d) on the turn of the data, where that covers only an arc of a circle."""
        x = np.array(x, dtype=float)
        for j, period in enumerate(self.data.periods):
            if period and not self.circles[j]:
                middle = (self.states[:, j].min() + self.states[:, j].max()) / 2
                x[..., j] -= period * np.rint((x[..., j] - middle) / period)
        return x

    def limits(self, quantiles: tuple[float, float]) -> tuple[Array, Array]:
        """Of each position: these quantiles, or a whole turn."""
        low, high = np.quantile(self.positions, quantiles, axis=0)
        for j in np.flatnonzero(self.circles):
            low[j] = self.data.window_starts[j]
            high[j] = low[j] + self.circles[j]
        return low, high

    def offsets(self, x: Array, origin: Array) -> Array:
        """x − origin, by the shorter way round each circle."""
        turns = np.rint((x - origin) / np.where(self.circles, self.circles, np.inf))
        return x - origin - turns * self.circles
