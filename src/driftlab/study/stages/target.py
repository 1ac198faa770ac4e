"""What an estimate is scored against: the true model, and the states at which it is asked."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators.settings import inside
from driftlab.models.diffusion import FormulaDiffusion
from driftlab.models.formula import evaluate_at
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
        self.order = model.order

    @property
    def is_bounded(self) -> bool:
        """Whether the domain bounds all that the drift depends on."""
        return self.order == 1 and not self.model.timed

    def drift(self, states: States) -> Array:
        return self.model.true_drift(states.z, states.t)[:, self.components]

    def sigma(self, states: States) -> Array:
        """Of each scored component: the square root of the diagonal of σσ′."""
        model = self.model
        z, slope = states.z, np.ones(len(states.z))
        if model.transform:  # by Itô's formula, X = f(Z) has the diffusion f′(Z) σ(Z)
            z = model._untransform(z[:, 0])[:, None]
            slope = evaluate_at(model.transform[1], z)
        if model.timed:
            z = np.column_stack([z, states.t])
        scored = FormulaDiffusion(tuple(model.diffusion[j] for j in self.components))
        with np.errstate(all="ignore"):
            return np.linalg.norm(scored(z), axis=2) * np.abs(slope)[:, None]

    def holds(self, states: States) -> Array:
        """Whether each position lies in the domain, give or take whole periods."""
        x = states.z[:, : len(self.domain)].copy()
        for j, period in enumerate(self.model.periods):
            if period:
                low = self.domain[j, 0]
                x[:, j] = low + (x[:, j] - low) % period
        return inside(self.domain, x)

    def states(self, z: Array, t: Array) -> States:
        """With each angle in the turn that the data comes in."""
        return States(self.model.wrapped(z), t)

    def test_states(self, test: Array) -> States:
        """A test point is the whole state, followed by its time where the formulas read that."""
        size = self.model.size
        return self.states(
            test[:, :size], test[:, size] if self.model.timed else np.zeros(len(test))
        )

    def at_rest(self, x: Array) -> States:
        """These positions at time 0, and at order 2 with no velocity."""
        z = np.hstack([x, np.zeros_like(x)]) if self.order == 2 else x
        return self.states(z, np.zeros(len(x)))

    def block_means(self, observations: Observations) -> tuple[States, int]:
        """Those at which the risk is taken, and the number of points that each averages.

        The observations of a timed model have stamps, which count from the start of each track.
        """
        means = replace(observations, periods=self.model.periods).block_means().present()
        lengths = np.diff(means.bounds)
        position = np.arange(len(means.values)) - np.repeat(means.bounds[:-1], lengths)
        rows = np.flatnonzero(position < np.repeat(np.maximum(lengths - LAGGED, 1), lengths))
        most = SCORED_POINTS_1D if means.dimension == 1 else SCORED_POINTS
        if len(lengths) == 1:
            rows = rows[:: math.ceil(len(rows) / most)]
        else:
            rows = rows[spread(len(rows), most)]
        times = means.clock()[rows] if self.model.timed else np.zeros(len(rows))
        return self.states(means.values[rows], times), means.averaged


@lru_cache(maxsize=8)
def spread(count: int, most: int) -> Array:
    """Row numbers: one from each of `most` equal stretches, the same in every call.

    A fixed stride could fall on the same time in every track.
    """
    if count <= most:
        return np.arange(count)
    edges = np.arange(most + 1) * count // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])
