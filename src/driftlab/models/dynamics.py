"""A stochastic differential equation, true or fitted.

At order 1 the state z is the position x, and dx = b(x) dt + σ(x) dW. At order 2 it is (x, v), with
dx = v dt and dv = b(x, v) dt + σ(x, v) dW.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from driftlab.models.diffusion import FormulaDiffusion, ScaleDiffusion
from driftlab.models.fields import FormulaField
from driftlab.models.jumps import Jumps
from driftlab.models.kinds import Fitted
from driftlab.models.walls import Walls
from driftlab.support.arrays import Array

# The half-step of a derivative, in standard deviations: wide enough to smooth a network's kinks.
DIFFERENCE = 0.02


@dataclass(frozen=True, eq=False)
class Dynamics:
    drift: FormulaField | Fitted
    diffusion: FormulaDiffusion | ScaleDiffusion
    order: Literal[1, 2] = 1
    periods: tuple[float | None, ...] = ()  # of each coordinate, if any has one
    walls: Walls = field(default_factory=Walls)
    jumps: Jumps | None = None

    @property
    def dimension(self) -> int:
        return self.drift.outputs

    @property
    def size(self) -> int:
        """The number of entries of the state."""
        return self.order * self.dimension

    @property
    def noisy(self) -> list[bool]:
        """Whether each entry of the state has noise of its own."""
        return [False] * (self.size - self.dimension) + self.diffusion.noisy

    def flow(self, z: Array) -> Array:
        """The mean rate of change of each entry of the state."""
        return np.hstack([z[:, self.dimension :], self.drift(z)])

    def noise(self, z: Array, shocks: Array) -> Array:
        """What these shocks add to each entry of the state, per square root of time."""
        positions = np.zeros((len(z), self.size - self.dimension))
        with np.errstate(all="ignore"):
            return np.hstack([positions, self.diffusion.times(z, shocks)])

    def variance(self, z: Array) -> Array:
        """σ² of each coordinate, with shape (n, d)."""
        with np.errstate(all="ignore"):
            return (self.diffusion(z) ** 2).sum(axis=2)


def jacobians(function: Callable[[Array], Array], z: Array, sd: Array) -> Array:
    """∇function at each row of z, with both in units of `sd`: shape (…, n, size, size).

    The units leave its eigenvalues as they are, and keep the matrix well conditioned.
    """
    columns = [function(z + step) - function(z - step) for step in np.diag(DIFFERENCE * sd)]
    return np.stack(columns, axis=-1) / (2 * DIFFERENCE * sd[:, None])


def fastest_rate(dynamics: Dynamics, states: Array) -> float:
    """The root mean square over the states of the Jacobian's largest eigenvalue."""
    eigenvalues = np.linalg.eigvals(jacobians(dynamics.flow, states, states.std(axis=0)))
    return float(np.sqrt(np.mean(np.abs(eigenvalues).max(axis=1) ** 2)))
