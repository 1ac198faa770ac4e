"""What a fit chooses among: its two fields, and their priors."""

from dataclasses import dataclass

import numpy as np

from driftlab.models.kinds import Fitted
from driftlab.statespace.model import StateSpaceModel
from driftlab.statespace.priors import Prior
from driftlab.support.arrays import Array

TENSOR_INPUTS = 2  # a tensor spline of more has too many coefficients
LINE_ROUND_A_CIRCLE = 6  # intervals, which hold a first harmonic to 1%
DRIVEN = 1.5  # the unit of a drift that is larger than diffusion alone would need, in its own size


@dataclass(frozen=True)
class Family:
    """A start for each field, and a prior for each output of its fields."""

    drift: Fitted
    diffusion: Fitted
    drift_priors: list[Prior]
    diffusion_priors: list[Prior]
    points: int = 3  # of the filter's cubature rule


def drift_units(model: StateSpaceModel, states: Array, sd: Array) -> Array:
    """σ²/sd for each component; more if the motion is driven, as round a limit cycle."""
    diffusive = model.dynamics.variance(states).mean(axis=0) / sd[-model.dimension :]
    return np.maximum(diffusive, DRIVEN * np.sqrt(np.mean(model.drift(states) ** 2, axis=0)))
