"""What an estimator's result may offer. Only the drift is required.

A result need not inherit from these protocols: it is enough to have the method or attribute.
Throughout, `x` has shape (n, d). For a result of order 2 it has shape (n, 2d): the positions, and
then their velocities.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from driftlab.models.dynamics import Dynamics
from driftlab.models.memory import NoiseMemory
from driftlab.support.arrays import Array

Info = dict[str, bool | int | float | str]


@runtime_checkable
class Estimate(Protocol):
    def drift(self, x: Array) -> Array:
        """b(x), with shape (n, d). A component that was not fitted is NaN."""


@runtime_checkable
class HasOrder(Protocol):
    @property
    def order(self) -> int:
        """2 if the drift is an acceleration. It is 1 where this is absent."""


@runtime_checkable
class HasBand(Protocol):
    def band(self, x: Array, level: float) -> tuple[Array, Array]:
        """Pointwise lower and upper bounds on the drift, each with shape (n, d)."""


@runtime_checkable
class HasDiffusion(Protocol):
    def diffusion(self, x: Array) -> Array:
        """σ(x), with shape (n, d, d)."""


@runtime_checkable
class HasNoise(Protocol):
    @property
    def noise_sd(self) -> Array | float:
        """The standard deviation of one measurement's noise, for each coordinate."""


@runtime_checkable
class HasNoiseMemory(Protocol):
    @property
    def noise_memory(self) -> NoiseMemory | None:
        """The part of that noise which lasts from one measurement to the next, if any does."""


@runtime_checkable
class HasDeviations(Protocol):
    def deviations(self, x: Array) -> Array:
        """Independent errors of the drift, one standard deviation each: shape (k, n, d).

        The intervals and probabilities of fixed points come from them.
        """


@runtime_checkable
class HasCandidates(Protocol):
    def candidates(self, x: Array) -> Array:
        """Every drift that the method chose from, with shape (k, n, d), for oracle ratios."""


@runtime_checkable
class HasInfo(Protocol):
    @property
    def info(self) -> Mapping[str, bool | int | float | str]:
        """What the method chose, such as a bandwidth."""


@runtime_checkable
class HasWarnings(Protocol):
    @property
    def warnings(self) -> Sequence[str]:
        """Reasons to doubt the fit, as sentences."""


@runtime_checkable
class HasMisfit(Protocol):
    @property
    def misfit(self) -> str | None:
        """Why the model does not describe the data, if so. Then no fixed point is claimed."""


@runtime_checkable
class HasInputs(Protocol):
    @property
    def inputs(self) -> Mapping[int, list[int]]:
        """For each drift component, the coordinates that it depends on. Both count from 1."""


@runtime_checkable
class HasStates(Protocol):
    @property
    def states(self) -> Array:
        """A sample of where the process was, with the noise filtered out: shape (k, d)."""


@runtime_checkable
class HasInnovations(Protocol):
    @property
    def innovations(self) -> Array:
        """Successive errors of prediction, scaled to variance 1: shape (k, d)."""


@runtime_checkable
class HasDynamics(Protocol):
    @property
    def dynamics(self) -> Dynamics:
        """The fitted equation, which can be simulated."""


def order_of(estimate: Estimate) -> int:
    return 2 if isinstance(estimate, HasOrder) and estimate.order == 2 else 1


# The names by which `Fit.gives` and the templates ask for each.
PARTS: dict[str, type] = {
    "drift": Estimate,
    "band": HasBand,
    "diffusion": HasDiffusion,
    "noise_sd": HasNoise,
    "noise_memory": HasNoiseMemory,
    "deviations": HasDeviations,
    "candidates": HasCandidates,
    "info": HasInfo,
    "warnings": HasWarnings,
    "misfit": HasMisfit,
    "inputs": HasInputs,
    "states": HasStates,
    "innovations": HasInnovations,
    "dynamics": HasDynamics,
}
