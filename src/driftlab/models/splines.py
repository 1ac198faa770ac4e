"""Fields of one or two inputs, as tensor products of cubic B-splines with equally spaced knots."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from driftlab.models.fields import Affine, FittedField
from driftlab.models.packed import PackedAxis, PackedSpline
from driftlab.support.arrays import Array

# Past its range a spline goes on as a line, stays level, or starts again.
Ends = Literal["linear", "level", "periodic"]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    intervals: int
    ends: Ends

    @property
    def terms(self) -> int:
        return self.intervals if self.ends == "periodic" else self.intervals + 3

    @property
    def spacing(self) -> float:
        return (self.high - self.low) / self.intervals

    def peaks(self) -> Array:
        """Of the B-splines. A linear function's coefficients are its values there."""
        return self.low + self.spacing * (np.arange(self.terms) - 1)

    def in_units(self, shift: float, scale: float) -> Self:
        return replace(self, low=shift + scale * self.low, high=shift + scale * self.high)

    def packed(self) -> PackedAxis:
        ends = get_args(Ends).index(self.ends)
        return PackedAxis(
            float(self.low), 1 / float(self.spacing), self.intervals, self.terms, ends
        )


@dataclass(frozen=True, eq=False)
class SplineField(FittedField):
    """θ lists the coefficients of the first output, then those of the next."""

    axes: tuple[Axis, ...]
    coefficients: Array  # (outputs, terms), with the last axis running fastest
    kind: Literal["spline"] = "spline"

    @classmethod
    def zero(cls, axes: tuple[Axis, ...], outputs: int) -> Self:
        return cls(axes, np.zeros((outputs, math.prod(axis.terms for axis in axes))))

    @property
    def outputs(self) -> int:
        return len(self.coefficients)

    @property
    def theta(self) -> Array:
        return self.coefficients.ravel()

    def with_theta(self, theta: Array) -> Self:
        return replace(self, coefficients=theta.reshape(self.coefficients.shape))

    def in_units(self, inputs: Affine, outputs: Affine) -> Self:
        axes = tuple(map(Axis.in_units, self.axes, inputs.shift.tolist(), inputs.scale.tolist()))
        # The B-splines add up to 1, so a shift of the output is one of each coefficient.
        return replace(self, axes=axes, coefficients=outputs(self.coefficients.T).T.copy())

    def packed(self) -> PackedSpline:
        coefficients = np.require(self.coefficients, float, ["C", "W"])
        return PackedSpline(tuple(axis.packed() for axis in self.axes), coefficients)

    def peaks(self) -> Array:
        """Of the products of B-splines, with shape (terms, inputs)."""
        mesh = np.meshgrid(*(axis.peaks() for axis in self.axes), indexing="ij")
        return np.stack(mesh, axis=-1).reshape(-1, len(self.axes))

    def design(self, z: Array) -> Array:
        """The products of B-splines at each state, with shape (n, terms)."""
        return self.zero(self.axes, 1).gradient(z)[:, 0]
