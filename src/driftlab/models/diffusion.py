"""The matrix σ(z) that multiplies the Brownian motions: as formulas, or as a fitted field."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from driftlab.models.fields import Affine, kernels
from driftlab.models.formula import evaluate, state_scope
from driftlab.models.kinds import Fitted
from driftlab.support.arrays import Array

ZERO = "0.0"  # as a normalised formula


@dataclass(frozen=True)
class FormulaDiffusion:
    """A row of normalised formulas for each coordinate, and a column for each Brownian motion."""

    rows: tuple[tuple[str, ...], ...]
    kind: Literal["formulas"] = "formulas"

    @property
    def noises(self) -> int:
        return len(self.rows[0])

    @property
    def noisy(self) -> list[bool]:
        """Whether each coordinate has noise of its own."""
        return [any(entry != ZERO for entry in row) for row in self.rows]

    def __call__(self, z: Array) -> Array:
        """σ, with shape (n, d, noises)."""
        return np.stack([self.times(z, unit[None]) for unit in np.eye(self.noises)], axis=2)

    def times(self, z: Array, shocks: Array) -> Array:
        """σ(z)·shocks at each row. In many dimensions σ is mostly zero, and is never formed."""
        scope = state_scope(z)
        product = np.zeros((len(z), len(self.rows)))
        for j, row in enumerate(self.rows):
            for k, entry in enumerate(row):
                if entry != ZERO:
                    product[:, j] += evaluate(entry, **scope) * shocks[:, k]
        return product


@dataclass(frozen=True, eq=False)
class ScaleDiffusion:
    """A lower triangular σ from a field whose outputs may take any value.

    Row i takes i outputs, the inverse tanh of its partial correlations with the rows above, and
    then one more, the logarithm of its length. In one dimension the field is log σ.
    """

    field: Fitted
    kind: Literal["scales"] = "scales"

    @property
    def noises(self) -> int:
        return math.isqrt(2 * self.field.outputs)

    @property
    def noisy(self) -> list[bool]:
        return [True] * self.noises

    def __call__(self, z: Array) -> Array:
        root = np.empty((len(z), self.noises, self.noises))
        kernels().roots_at(self.field(z), root)
        return root

    def times(self, z: Array, shocks: Array) -> Array:
        return (self(z) @ shocks[..., None])[..., 0]

    def in_units(self, inputs: Affine, factors: Array) -> Self:
        """For states in other units, and with each row of σ multiplied by its factor."""
        shift = np.zeros(self.field.outputs)
        shift[log_sigma_outputs(self.noises)] = np.log(factors)
        return replace(self, field=self.field.in_units(inputs, Affine(shift, np.ones(len(shift)))))


def log_sigma_outputs(dimension: int) -> Array:
    """Which outputs of a `ScaleDiffusion`'s field are logarithms of σ. The last ends the field."""
    return np.cumsum(np.arange(1, dimension + 1)) - 1
