"""Tensor-product and additive splines, chosen for each drift component by the same penalty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg

from driftlab.data.observations import Regression
from driftlab.estimators.settings import inside
from driftlab.models import bspline
from driftlab.support.arrays import Array
from driftlab.support.compiled import specialise
from driftlab.support.errors import InputError

KERNELS = Path(__file__).with_name("kernels.py")
MAX_COEFFICIENTS = 1400
ROWS_AT_A_TIME = 2**13


@dataclass(frozen=True)
class Space:
    additive: bool
    dimension: int
    level: int
    degree: int

    @property
    def per_axis(self) -> int:
        return 2**self.level + self.degree

    @property
    def size(self) -> int:
        return self.dimension * self.per_axis if self.additive else self.per_axis**self.dimension

    @property
    def freedom(self) -> int:
        """The additive terms share one constant."""
        return self.size - (self.dimension - 1) * self.additive

    def rows(self, u: Array) -> Iterator[tuple[slice, Array, Array]]:
        """In chunks: the basis functions that live at each point of [0, 1]^d, and their values."""
        for first in range(0, len(u), ROWS_AT_A_TIME):
            chunk = slice(first, first + ROWS_AT_A_TIME)
            cell, t = bspline.locate(u[chunk], 2**self.level)
            indices = cell[..., None] + np.arange(self.degree + 1)
            values = np.moveaxis(bspline.local_values(t, self.degree), 0, -1)
            if self.additive:
                index, value = indices + self.per_axis * np.arange(self.dimension)[:, None], values
            else:
                index, value = indices[:, :1], values[:, :1]
                for axis in range(1, self.dimension):
                    index = index.reshape(len(t), -1, 1) * self.per_axis + indices[:, axis, None]
                    value = value.reshape(len(t), -1, 1) * values[:, axis, None]
            yield chunk, index.reshape(len(t), -1), np.ascontiguousarray(value).reshape(len(t), -1)

    def embedding(self, finer: "Space") -> Array:
        """The matrix that writes this space's splines in the basis of a finer one."""
        u = np.linspace(0, 1, 4 * finer.per_axis)
        fine, coarse = (bspline.design(u, 2**space.level, self.degree) for space in (finer, self))
        axes: list[Any] = [np.linalg.lstsq(fine, coarse)[0]] * self.dimension
        return linalg.block_diag(*axes) if self.additive else reduce(np.kron, axes)


@dataclass
class MultivariateSpline:
    box: Array
    components: list[int]
    spaces: list[Space]
    coefficients: list[Array]
    info: dict[str, Any]
    zero_outside: bool = True  # or else constant beyond the faces

    def drift(self, x: Array) -> Array:
        u = np.nan_to_num(_to_unit_cube(x, self.box)).clip(0, 1)
        values = np.full(x.shape, np.nan)
        for j, space, coefficients in zip(self.components, self.spaces, self.coefficients):
            for chunk, index, value in space.rows(u):
                values[chunk, j] = (coefficients[index] * value).sum(axis=1)
            if self.zero_outside:
                values[~inside(self.box, x), j] = 0
        values[np.isnan(x).any(axis=1)] = np.nan
        return values


def select(
    data: Regression,
    box: Array,
    levels: Sequence[int],
    degrees: Sequence[int],
    prices: Array,
    components: list[int],
    additive: bool,
) -> MultivariateSpline:
    kept = inside(box, data.x)
    u, target = _to_unit_cube(data.x[kept], box), data.target[kept][:, components]
    weight, accumulate = data.duration[kept], specialise(KERNELS).accumulate
    best: list[Any] = [(np.inf, None, None)] * len(components)
    for degree in degrees:
        spaces = [Space(additive, len(box), level, degree) for level in levels]
        if not (spaces := [space for space in spaces if space.size <= MAX_COEFFICIENTS]):
            continue
        finest = spaces[-1]
        gram, moments = np.zeros((finest.size,) * 2), np.zeros((finest.size, len(components)))
        for chunk, index, value in finest.rows(u):
            accumulate(index, value, weight[chunk], target[chunk].copy(), gram, moments)
        gram += np.triu(gram, 1).T
        for space in spaces:
            embed = space.embedding(finest)
            right = embed.T @ moments
            fitted = _solve(embed.T @ gram @ embed, right)
            criteria = prices[components] * space.freedom - (fitted * right).sum(axis=0)
            for k, criterion in enumerate(criteria):
                if criterion < best[k][0]:
                    best[k] = (criterion, space, fitted[:, k])
    _, chosen, coefficients = map(list, zip(*best))
    if chosen[0] is None:
        raise InputError(f"level: a spline may have at most {MAX_COEFFICIENTS} coefficients")
    info = {"m": chosen[0].level, "r": chosen[0].degree}
    return MultivariateSpline(box, components, chosen, coefficients, info)


def _to_unit_cube(x: Array, box: Array) -> Array:
    return (x - box[:, 0]) / (box[:, 1] - box[:, 0])


def _solve(gram: Array, right: Array) -> Array:
    """A trace of ridge stands in for the minimum-norm solution where cells are empty."""
    ridge = 1e-11 * np.trace(gram) / len(gram) * np.eye(len(gram))
    return np.linalg.solve(gram + ridge, right)
