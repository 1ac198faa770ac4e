"""What an estimator's result may offer. Only the drift is required.

A result need not inherit from these protocols: it is enough to have the method or attribute.
Throughout, `x` has shape (n, d). For a result of order 2 it has shape (n, 2d): the positions, and
then their velocities.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from driftlab.models.dynamics import Dynamics
from driftlab.models.memory import NoiseMemory
from driftlab.support.arrays import Array

Info = dict[str, bool | int | float | str]


@dataclass(frozen=True)
class ParameterEstimate:
    name: str
    estimate: float
    se: float  # 0 if it was fixed, and infinite if the data cannot tell it from another
    low: float  # of its 95% interval
    high: float


@dataclass(frozen=True)
class TermEstimate:
    component: int  # of the drift, counted from 1
    term: str  # a formula, such as "x1*x2"
    probability: float  # that it belongs in the equation
    selected: bool
    estimate: float  # of its coefficient; 0 if it is not selected
    se: float


@dataclass(frozen=True)
class LogLikelihood:
    """The height of a fit's likelihood. Two can be compared if `data` and `basis` agree."""

    value: float  # of a density in the data's units, given the first value of each track
    freedom: float  # the number of parameters; under a prior, their effective number
    count: int  # of the values or block means of which it is the density
    data: str  # a checksum
    basis: str  # how the data was read, such as "means of 4 values"

    @property
    def aic(self) -> float:
        return 2 * (self.freedom - self.value)

    @property
    def bic(self) -> float:
        return self.freedom * math.log(self.count) - 2 * self.value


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
class ScoresCandidates(Protocol):
    def squared_errors(self, x: Array, truth: Array) -> Array:
        """Of each of its candidates, summed over the points, where that has a quicker way."""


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


@runtime_checkable
class HasLikelihood(Protocol):
    @property
    def likelihood(self) -> LogLikelihood | None:
        """What `driftlab.compare` ranks fits by. A fit of format 1 has none."""


@runtime_checkable
class HasParameters(Protocol):
    @property
    def parameters(self) -> Sequence[ParameterEstimate]:
        """The named parameters of a formula."""


@runtime_checkable
class HasEquation(Protocol):
    @property
    def equation(self) -> Sequence[str]:
        """A formula for each component of the drift, with numbers. Empty if the drift is free."""


@runtime_checkable
class HasTerms(Protocol):
    @property
    def terms(self) -> Sequence[TermEstimate]:
        """Every term that an equation was chosen from."""


@runtime_checkable
class HasCovariates(Protocol):
    @property
    def covariates(self) -> Sequence[str]:
        """The names of further inputs. Their values may follow the state in `x`, in this order."""

    @property
    def usual_covariates(self) -> Array:
        """The values that they have where none follow."""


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
    "likelihood": HasLikelihood,
    "parameters": HasParameters,
    "equation": HasEquation,
    "terms": HasTerms,
}
