"""A field is a function of the state, with several outputs and a vector of parameters θ.

Called with states of shape (n, inputs), it gives values of shape (n, outputs).
"""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Literal, NamedTuple, Self

import numpy as np

from driftlab.models.formula import evaluate, state_scope
from driftlab.support.arrays import Array

KERNELS = Path(__file__).with_name("field_loops.py")


@dataclass(frozen=True)
class FormulaField:
    """Normalised formulas with nothing left to fit. The simulator compiles their text."""

    formulas: tuple[str, ...]
    kind: Literal["formulas"] = "formulas"

    @property
    def outputs(self) -> int:
        return len(self.formulas)

    def __call__(self, z: Array) -> Array:
        scope = state_scope(z)
        values = np.empty((len(z), self.outputs))
        for j, formula in enumerate(self.formulas):
            values[:, j] = evaluate(formula, **scope)
        return values


@dataclass(frozen=True)
class Affine:
    """The map u ↦ shift + scale·u, entry by entry: a change of units."""

    shift: Array
    scale: Array

    @classmethod
    def identity(cls, size: int) -> Self:
        return cls(np.zeros(size), np.ones(size))

    def after(self, first: "Affine") -> "Affine":
        return Affine(self(first.shift), self.scale * first.scale)

    def inverted(self) -> "Affine":
        return Affine(-self.shift / self.scale, 1 / self.scale)

    def __call__(self, u: Array) -> Array:
        return self.shift + self.scale * u

    def inverse(self, x: Array) -> Array:
        return (x - self.shift) / self.scale


class FittedField:
    """A field that reaches compiled code as plain data, so that fitting it compiles nothing.

    A new kind supplies the members that raise here, and two functions in `field_kernels.py`.
    """

    @property
    def outputs(self) -> int:
        raise NotImplementedError

    @property
    def theta(self) -> Array:
        raise NotImplementedError

    def with_theta(self, theta: Array) -> Self:
        raise NotImplementedError

    def in_units(self, inputs: Affine, outputs: Affine) -> Self:
        """The field x ↦ outputs(self(inputs⁻¹(x)))."""
        raise NotImplementedError

    def packed(self) -> NamedTuple:
        """What `field_kernels.py` takes."""
        raise NotImplementedError

    def __call__(self, z: Array) -> Array:
        values = np.empty((len(z), self.outputs))
        kernels().values_at(self.packed(), _plain(z), values)
        return values

    def gradient(self, z: Array) -> Array:
        """∂(value)/∂θ, with shape (n, outputs, parameters)."""
        gradients = np.zeros((len(z), self.outputs, len(self.theta)))
        kernels().gradients_at(self.packed(), _plain(z), np.empty(self.outputs), gradients)
        return gradients


def kernels() -> ModuleType:
    from driftlab.support.compiled import specialise

    return specialise(KERNELS)


def _plain(z: Array) -> Array:
    """numba would compile anew for an array that is strided or read-only."""
    return np.require(z, float, ["C", "W"])
