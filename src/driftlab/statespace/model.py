"""All that a likelihood depends on, as one vector θ, and what one evaluation of it gives."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from driftlab.models.diffusion import ScaleDiffusion
from driftlab.models.dynamics import Dynamics
from driftlab.models.kinds import Fitted
from driftlab.support.arrays import Array

PARTS = ("drift", "diffusion", "noise", "memory", "first_law")


def _absent() -> Array:
    return np.empty((2, 0))


@dataclass(frozen=True, eq=False)
class StateSpaceModel:
    """θ lists the parameters of the five parts in the order below."""

    drift: Fitted
    diffusion: Fitted  # as `ScaleDiffusion` reads it
    noise: Array  # (d,): the white noise's variance. Below zero it is blur, in units of time
    # (2, d): the variance and the log rate of a noise with memory
    memory: Array = field(default_factory=_absent)
    # (2, order·d): the mean and the variance of the state where a track begins
    first_law: Array = field(default_factory=_absent)
    order: Literal[1, 2] = 1

    @property
    def dimension(self) -> int:
        return len(self.noise)

    @property
    def dynamics(self) -> Dynamics:
        return Dynamics(self.drift, ScaleDiffusion(self.diffusion), self.order)

    @property
    def theta(self) -> Array:
        return np.concatenate(self._parts())

    @property
    def slices(self) -> dict[str, slice]:
        """Where each part lies in θ."""
        stops = np.cumsum([len(part) for part in self._parts()]).tolist()
        return dict(zip(PARTS, map(slice, [0, *stops], stops)))

    def with_theta(self, theta: Array) -> Self:
        drift, diffusion, noise, memory, first_law = (theta[s] for s in self.slices.values())
        return replace(
            self,
            drift=self.drift.with_theta(drift),
            diffusion=self.diffusion.with_theta(diffusion),
            noise=noise,
            memory=memory.reshape(2, -1),
            first_law=first_law.reshape(2, -1),
        )

    def _parts(self) -> list[Array]:
        measurement = [self.noise, self.memory.ravel(), self.first_law.ravel()]
        return [self.drift.theta, self.diffusion.theta, *measurement]


@dataclass(frozen=True)
class Pass:
    """One pass of a filter over the data: the log-likelihood, and its quadratic approximation."""

    log_likelihood: float
    score: Array
    information: Array
    states: Array  # (n, order·d): the mean of the state, given the blocks so far
    variances: Array  # the same shape; negative where blur outweighs noise
    innovations: Array  # (n, d), whitened; NaN where a track starts


Likelihood = Callable[[StateSpaceModel], Pass]
