"""Fields of one or two inputs, as tensor products of cubic B-splines with equally spaced knots."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np

from driftlab.models.fields import Affine, FittedField
from driftlab.models.packed import NEAREST, PackedAxis, PackedSpline
from driftlab.support.arrays import Array

# Past its range a spline goes on as a line, stays level, or starts again.
Ends = Literal["linear", "level", "periodic"]


@dataclass(frozen=True)
class Axis:
    """With a pole just outside its range, the knots are equally spaced in log distance from it."""

    low: float
    high: float
    intervals: int
    ends: Ends
    pole_below: float | None = None
    pole_above: float | None = None

    @property
    def terms(self) -> int:
        return self.intervals if self.ends == "periodic" else self.intervals + 3

    @property
    def spacing(self) -> float:
        return (self.high - self.low) / self.intervals

    def warp(self, x: Array) -> Array:
        """The coordinate in which the knots are equally spaced."""
        if self.pole_below is None and self.pole_above is None:
            return x
        from_below = 1.0 if self.pole_below is None else x - self.pole_below
        from_above = 1.0 if self.pole_above is None else self.pole_above - x
        return np.log(np.maximum(from_below, NEAREST) / np.maximum(from_above, NEAREST))

    def unwarp(self, u: Array) -> Array:
        if self.pole_above is None:
            return u if self.pole_below is None else self.pole_below + np.exp(u)
        if self.pole_below is None:
            return self.pole_above - np.exp(-u)
        return self.pole_below + (self.pole_above - self.pole_below) / (1 + np.exp(-u))

    def warped(self) -> "Axis":
        """The same knots, on an axis of the warped coordinate."""
        low, high = self.warp(np.array([self.low, self.high], dtype=float)).tolist()
        return Axis(low, high, self.intervals, self.ends)

    def peaks(self) -> Array:
        """Of the B-splines. The coefficients of a line, once warped, are its values there."""
        even = self.warped()
        return self.unwarp(even.low + even.spacing * (np.arange(self.terms) - 1))

    def in_units(self, shift: float, scale: float) -> Self:
        below, above = (
            None if pole is None else shift + scale * pole
            for pole in (self.pole_below, self.pole_above)
        )
        low, high = shift + scale * self.low, shift + scale * self.high
        return replace(self, low=low, high=high, pole_below=below, pole_above=above)

    @cached_property
    def packed(self) -> PackedAxis:
        even, ends = self.warped(), get_args(Ends).index(self.ends)
        below = -math.inf if self.pole_below is None else float(self.pole_below)
        above = math.inf if self.pole_above is None else float(self.pole_above)
        density = 1 / even.spacing
        return PackedAxis(even.low, density, self.intervals, self.terms, ends, below, above)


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
        axes, live = tuple(axis.packed for axis in self.axes), 4 ** len(self.axes)
        return PackedSpline(axes, coefficients, np.zeros(live, np.uint32), np.zeros(live))

    def peaks(self) -> Array:
        """Of the products of B-splines, with shape (terms, inputs)."""
        mesh = np.meshgrid(*(axis.peaks() for axis in self.axes), indexing="ij")
        return np.stack(mesh, axis=-1).reshape(-1, len(self.axes))

    def design(self, z: Array) -> Array:
        """The products of B-splines at each state, with shape (n, terms)."""
        return self.zero(self.axes, 1).gradient(z)[:, 0]
