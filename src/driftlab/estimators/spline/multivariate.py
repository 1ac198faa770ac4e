"""Tensor-product and additive splines, chosen for each drift component by the same penalty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from driftlab.data.observations import Regression
from driftlab.estimators.settings import inside
from driftlab.models import bspline
from driftlab.support.arrays import Array
from driftlab.support.compiled import specialise
from driftlab.support.errors import InputError

KERNELS = Path(__file__).with_name("kernels.py")
MAX_COEFFICIENTS = 1400  # the normal equations are dense, and cost the cube of this
ROWS_AT_A_TIME = 2**13  # so that their basis values stay in the processor's cache
RIDGE = 1e-11  # of the mean diagonal entry: above rounding error, and far below any data


@dataclass(frozen=True)
class Space:
    """Splines with 2^level intervals an axis: sums over the axes, or tensor products."""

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
        return self.size - (self.dimension - 1) if self.additive else self.size

    def rows(self, u: Array) -> Iterator[tuple[slice, Array, Array]]:
        """In chunks: which basis functions are not zero at each u in [0, 1]^d, and their values."""
        for first in range(0, len(u), ROWS_AT_A_TIME):
            chunk = slice(first, first + ROWS_AT_A_TIME)
            interval, t = bspline.locate(u[chunk], 2**self.level)
            indices = interval[..., None] + np.arange(self.degree + 1)
            values = np.moveaxis(bspline.local_values(t, self.degree), 0, -1)
            if self.additive:
                index = indices + self.per_axis * np.arange(self.dimension)[:, None]
                value = values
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
        axes: list[Array] = [np.linalg.lstsq(fine, coarse)[0]] * self.dimension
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
        for space in set(self.spaces):
            # Components in one space share its basis, which is most of the work.
            members = [k for k, own in enumerate(self.spaces) if own == space]
            coefficients = np.column_stack([self.coefficients[k] for k in members])
            columns = [self.components[k] for k in members]
            for chunk, index, value in space.rows(u):
                firsts = np.arange(len(index) + 1) * index.shape[1]
                entries = (value.ravel(), index.ravel(), firsts)
                basis = sparse.csr_array(entries, shape=(len(index), space.size))
                values[chunk, columns] = basis @ coefficients
        if self.zero_outside:
            values[np.ix_(~inside(self.box, x), np.array(self.components))] = 0
        values[np.isnan(x).any(axis=1)] = np.nan
        return values


class _Candidate(NamedTuple):
    criterion: float
    space: Space
    coefficients: Array


def select(
    data: Regression,
    box: Array,
    levels: Sequence[int],
    degrees: Sequence[int],
    prices: Array,
    components: list[int],
    additive: bool,
) -> MultivariateSpline:
    """For each component, the space with the least residual sum of squares + price × freedom."""
    kept = inside(box, data.x)
    u = _to_unit_cube(data.x[kept], box)
    target = data.target[kept][:, components]
    weight = data.duration[kept]
    candidates: list[list[_Candidate]] = [[] for _ in components]
    for degree in degrees:
        spaces = [Space(additive, len(box), level, degree) for level in levels]
        spaces = [space for space in spaces if space.size <= MAX_COEFFICIENTS]
        if not spaces:
            continue
        # The spaces are nested, so one pass over the data serves them all.
        finest = spaces[-1]
        gram, moments = _normal_equations(finest, u, target, weight)
        for space in spaces:
            embedding = space.embedding(finest)
            projected = embedding.T @ moments
            coefficients = _solve(embedding.T @ gram @ embedding, projected)
            explained = (coefficients * projected).sum(axis=0)
            criteria = prices[components] * space.freedom - explained
            for k, criterion in enumerate(criteria):
                candidates[k].append(_Candidate(criterion, space, coefficients[:, k]))
    if not candidates[0]:
        raise InputError(f"level: a spline may have at most {MAX_COEFFICIENTS} coefficients")
    best = [min(tried, key=lambda candidate: candidate.criterion) for tried in candidates]
    return MultivariateSpline(
        box,
        components,
        spaces=[candidate.space for candidate in best],
        coefficients=[candidate.coefficients for candidate in best],
        info={"m": best[0].space.level, "r": best[0].space.degree},
    )


def _normal_equations(space: Space, u: Array, target: Array, weight: Array) -> tuple[Array, Array]:
    """B′WB and B′W·target, for the basis B at the points u."""
    gram = np.zeros((space.size, space.size))
    moments = np.zeros((space.size, target.shape[1]))
    accumulate = specialise(KERNELS).accumulate
    for chunk, index, value in space.rows(u):
        accumulate(index, value, weight[chunk], target[chunk].copy(), gram, moments)
    gram += np.triu(gram, 1).T
    return gram, moments


def _to_unit_cube(x: Array, box: Array) -> Array:
    return (x - box[:, 0]) / (box[:, 1] - box[:, 0])


def _solve(gram: Array, projected: Array) -> Array:
    """A trace of ridge stands in for the minimum-norm solution where a region has no data."""
    ridge = RIDGE * np.trace(gram) / len(gram) * np.eye(len(gram))
    return np.linalg.solve(gram + ridge, projected)
