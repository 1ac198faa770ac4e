"""What an estimate is scored against: the true model, and the states at which it is asked."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators.settings import inside
from driftlab.simulation.model import Model
from driftlab.support.arrays import Array

LAGGED = 2  # the last block means of a track, which serve only to form increments
# Longer series are scored at this many evenly spaced block means.
SCORED_POINTS_1D = 2**17
SCORED_POINTS = 2**13


class States(NamedTuple):
    z: Array  # the positions, and at order 2 the velocities after them
    t: Array  # since the start of each one's track

    def at(self, rows: Array | slice) -> "States":
        return States(self.z[rows], self.t[rows])


class Target:
    def __init__(self, model: Model, domain: Array, components: list[int]) -> None:
        self.model = model
        self.domain = domain
        self.components = components
        self.order = model.dynamics.order
        self.is_bounded = self.order == 1  # whether the domain bounds all that b depends on
        self.periods = {j: period for j, period in enumerate(model.dynamics.periods) if period}

    def drift(self, states: States) -> Array:
        return self.model.true_drift(states.z)[:, self.components]

    def sigma(self, states: States) -> Array:
        """Of each scored component: the square root of the diagonal of σσ′."""
        return np.sqrt(self.model.dynamics.variance(states.z))[:, self.components]

    def holds(self, states: States) -> Array:
        """Whether each lies in the domain, which bounds the positions alone."""
        return inside(self.domain, states.z[:, : len(self.domain)])

    def at_rest(self, x: Array) -> States:
        """These positions at time 0, and at order 2 with no velocity."""
        return States(np.hstack([x, np.zeros_like(x)]) if self.order == 2 else x, np.zeros(len(x)))

    def wrapped(self, states: States) -> States:
        """Each angle moves by whole periods into the turn that begins where the domain does."""
        if not self.periods:
            return states
        z = states.z.copy()
        for j, period in self.periods.items():
            low = self.domain[j, 0]
            z[:, j] = low + (z[:, j] - low) % period
        return States(z, states.t)

    def block_means(self, observations: Observations) -> tuple[States, int]:
        """Those at which the risk is taken, and the number of points that each averages."""
        means = self._unwrapped(observations).block_means().present()
        lengths = np.diff(means.bounds)
        position = np.arange(len(means.values)) - np.repeat(means.bounds[:-1], lengths)
        rows = np.flatnonzero(position < np.repeat(np.maximum(lengths - LAGGED, 1), lengths))
        most = SCORED_POINTS_1D if means.dimension == 1 else SCORED_POINTS
        if len(lengths) == 1:
            rows = rows[:: math.ceil(len(rows) / most)]
        else:
            rows = rows[spread(len(rows), most)]
        return self.wrapped(States(means.values[rows], np.zeros(len(rows)))), means.averaged

    def _unwrapped(self, observations: Observations) -> Observations:
        """The mean of two angles on either side of the cut would lie half a turn from both."""
        if not self.periods:
            return observations
        values = observations.values.copy()
        present = ~np.isnan(values).any(axis=1)
        for j, period in self.periods.items():
            values[present, j] = np.unwrap(values[present, j], period=period)
        return replace(observations, values=values)


def spread(count: int, most: int) -> Array:
    """Row numbers: one from each of `most` equal stretches, the same in every call.

    A fixed stride could fall on the same time in every track.
    """
    if count <= most:
        return np.arange(count)
    edges = np.arange(most + 1) * count // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])
