"""Fields of many inputs, as sums of products of a few functions of one input each.

Polynomials, additive splines, functions of one index and the leading terms of a Gaussian process
all have this form. Each output has terms of its own, so a sparse drift stays cheap.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from driftlab.models.fields import Affine, FittedField
from driftlab.models.packed import PackedFeatures
from driftlab.models.splines import Axis, SplineField
from driftlab.support.arrays import Array

MAX_FACTORS = 4  # of one term
ONE = 0  # the index of the constant function; the curves' functions follow it in order


@dataclass(frozen=True, eq=False)
class Curve:
    """Several cubic splines in the index direction·z."""

    direction: Array
    axis: Axis
    functions: Array  # (count, B-splines)

    def __call__(self, z: Array) -> Array:
        """With shape (count, n). For many functions a matrix product is the quickest."""
        design = SplineField.zero((self.axis,), 1).design(z @ self.direction[:, None])
        return self.functions.astype(np.float32) @ design.astype(np.float32).T

    def in_units(self, inputs: Affine) -> Self:
        direction = self.direction / inputs.scale
        axis = self.axis.in_units(float(direction @ inputs.shift), 1.0)
        return replace(self, direction=direction, axis=axis)


@dataclass(frozen=True, eq=False)
class FeatureField(FittedField):
    """θ has a coefficient for each term. Every output starts with its constant term."""

    curves: tuple[Curve, ...]
    factors: Array  # (terms, MAX_FACTORS): the functions that each term multiplies
    owners: Array  # the output that each term belongs to, in rising order
    coefficients: Array
    kind: Literal["features"] = "features"

    @property
    def outputs(self) -> int:
        return int(self.owners[-1]) + 1

    @property
    def theta(self) -> Array:
        return self.coefficients

    def with_theta(self, theta: Array) -> Self:
        return replace(self, coefficients=theta)

    def in_units(self, inputs: Affine, outputs: Affine) -> Self:
        coefficients = self.coefficients * outputs.scale[self.owners]
        coefficients[self.owners.searchsorted(np.arange(self.outputs))] += outputs.shift
        curves = tuple(curve.in_units(inputs) for curve in self.curves)
        return replace(self, curves=curves, coefficients=coefficients)

    def inputs_of(self, output: int) -> list[int]:
        """Those on which an output depends."""
        used = np.unique(self.factors[self.owners == output])
        curves = np.unique(self._stops().searchsorted(used[used != ONE], side="right"))
        return sorted({int(j) for k in curves for j in np.flatnonzero(self.curves[k].direction)})

    def without_unused(self) -> Self:
        """The same field, with only the functions that its terms need."""
        used = np.union1d(self.factors, [ONE])
        curves = []
        for curve, stop in zip(self.curves, self._stops()):
            needed = np.isin(np.arange(stop - len(curve.functions), stop), used)
            if needed.any():
                curves.append(replace(curve, functions=curve.functions[needed]))
        return replace(self, curves=tuple(curves), factors=used.searchsorted(self.factors))

    def packed(self) -> PackedFeatures:
        stops = self._stops()
        width = max((curve.axis.terms for curve in self.curves), default=0)
        functions = np.zeros((stops.max(initial=1), width))
        for curve, stop in zip(self.curves, stops):
            functions[stop - len(curve.functions) : stop, : curve.axis.terms] = curve.functions
        return PackedFeatures(
            directions=np.array([curve.direction for curve in self.curves], float, ndmin=2),
            axes=np.array([curve.axis.packed for curve in self.curves], float, ndmin=2),
            stops=stops,
            functions=functions,
            factors=np.array(self.factors, np.uint32),
            owners=np.array(self.owners, np.uint32),
            coefficients=np.array(self.coefficients, float),
            values=np.ones(len(functions)),
        )

    def _stops(self) -> Array:
        return 1 + np.cumsum([len(curve.functions) for curve in self.curves], dtype=np.int64)


def constant_field(values: Array) -> FeatureField:
    factors = np.full((len(values), MAX_FACTORS), ONE)
    return FeatureField((), factors, np.arange(len(values)), np.array(values, float))
