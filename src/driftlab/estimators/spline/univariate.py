"""Every candidate spline in one dimension, from one pass over the data.

Between the finest knots each candidate is one polynomial. A triangular factor per interval
therefore reduces the data to a few rows, on which every least-squares problem has its original
singular values.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from driftlab.data.observations import Regression
from driftlab.models import bspline
from driftlab.support.arrays import Array

RANK_TOLERANCE = 1e-12  # a smaller singular value, relative to the largest, is rounding error
SMALLEST_PIVOT = 1e-3  # moments square the condition number: this loses six digits at most


@dataclass
class PiecewisePolynomial:
    box: Array  # (1, 2)
    pieces: Array  # (candidates, intervals, powers) of a variable that spans [−1, 1] on each
    chosen: int
    info: dict[str, Any]
    zero_outside: bool = True  # or else constant beyond the ends

    def drift(self, x: Array) -> Array:
        return self._evaluate(self.pieces[self.chosen][None], x)[0]

    def candidates(self, x: Array) -> Array:
        return self._evaluate(self.pieces, x)

    def squared_errors(self, x: Array, truth: Array) -> Array:
        """Of each candidate, summed over the points. It spares the table of all their values."""
        clipped, truth = self._clipped(x), truth[:, 0]
        is_zero = self.zero_outside & (clipped != x[:, 0])
        sums = np.full(len(self.pieces), truth[is_zero] @ truth[is_zero])
        places = np.where(is_zero, np.inf, clipped)
        less_truth = np.pad(self.pieces, [(0, 0), (0, 0), (0, 1)], constant_values=-1)
        _, intervals, powers = self.pieces.shape
        for interval, rows, columns in _by_interval(places, self.box, intervals, powers, spare=1):
            columns[-1] = truth[rows]
            errors = less_truth[:, interval] @ columns
            sums += np.vecdot(errors, errors)
        return sums

    def _clipped(self, x: Array) -> Array:
        return np.fmin(np.fmax(x[:, 0], self.box[0, 0]), self.box[0, 1])

    def _evaluate(self, pieces: Array, x: Array) -> Array:
        clipped = self._clipped(x)
        interval, local = _located(clipped, self.box, pieces.shape[1])
        values = np.zeros((len(pieces), len(x)))
        for coefficients in pieces.transpose(2, 0, 1)[::-1]:  # Horner's rule
            values *= local
            values += coefficients.take(interval, axis=1)
        if self.zero_outside:
            values[:, clipped != x[:, 0]] = 0
        values[:, np.isnan(x[:, 0])] = np.nan
        return values[..., None]


def select(
    data: Regression, box: Array, levels: Sequence[int], degrees: Sequence[int], price: float
) -> PiecewisePolynomial:
    """Fit every (level, degree), and choose by residual sum of squares + price × dimension."""
    intervals, powers = 2 ** max(levels), max(degrees) + 1
    triangles = _reduced(data, box, intervals, powers)
    choices = [(level, degree) for level in levels for degree in degrees]
    pieces = np.zeros((len(choices), intervals, powers))
    for piece, (level, degree) in zip(pieces, choices):
        basis, own = _basis_pieces(intervals, level, degree), triangles[:, : degree + 1]
        design = (own[..., : degree + 1] @ basis).reshape(-1, basis.shape[-1])
        coefficients = np.linalg.lstsq(design, own[..., -1].ravel(), rcond=RANK_TOLERANCE)[0]
        piece[:, : degree + 1] = basis @ coefficients
    fitted, target = np.einsum("ijk,cik->cij", triangles[..., :-1], pieces), triangles[..., -1]
    residual_squares = np.sum(fitted * (fitted - 2 * target), axis=(1, 2))  # less Σ target²
    dimensions = np.array([2**level + degree for level, degree in choices])
    chosen = int(np.argmin(residual_squares + price * dimensions))
    level, degree = choices[chosen]
    return PiecewisePolynomial(box, pieces, chosen, {"m": level, "r": degree})


def _reduced(data: Regression, box: Array, intervals: int, powers: int) -> Array:
    """For each interval, the triangular factor of [powers, target], weighted by duration."""
    triangles = np.zeros((intervals, powers + 1, powers + 1))
    even = data.duration.min() == data.duration.max()
    for interval, rows, columns in _by_interval(data.x[:, 0], box, intervals, powers, spare=1):
        columns[-1] = data.target[:, 0][rows]
        if not even:
            columns *= np.sqrt(data.duration[rows])
        triangle = _triangular_factor(columns)
        triangles[interval, : len(triangle)] = triangle
    # Equal weights can wait until the data is small.
    return triangles * np.sqrt(data.duration[0]) if even else triangles


def _triangular_factor(columns: Array) -> Array:
    """R of a QR factorisation; from the moments, which is quicker, if that is accurate."""
    with suppress(np.linalg.LinAlgError):
        triangle = np.linalg.cholesky(columns @ columns.T, upper=True)
        if min(triangle.diagonal()[:-1].tolist()) > SMALLEST_PIVOT * triangle[0, 0]:
            return triangle
    return np.asarray(np.linalg.qr(columns.T, mode="r"))


def _located(x: Array, box: Array, intervals: int) -> tuple[Array, Array]:
    """The nearest interval to each point, and the variable that spans [−1, 1] on it."""
    low, high = box[0]
    local = x - low
    local *= intervals / (high - low)
    interval = local.clip(0, intervals - 1).astype(np.intp)
    local -= interval
    local *= 2
    local -= 1
    return interval, local


def _by_interval(
    x: Array, box: Array, intervals: int, powers: int, spare: int = 0
) -> Iterator[tuple[int, Array, Array]]:
    """For each interval with points: their indices and the powers of their local variable.

    The powers are followed by `spare` rows for the caller to fill.
    """
    nearest, local_of = _located(x, box, intervals)
    interval_of = nearest.astype(np.min_scalar_type(intervals))  # small keys sort quickest
    interval_of[(x < box[0, 0]) | (x > box[0, 1])] = intervals  # sorted last, and never visited
    order = interval_of.argsort(kind="stable")
    edges = interval_of[order].searchsorted(np.arange(intervals + 1, dtype=interval_of.dtype))
    for interval, (first, stop) in enumerate(pairwise(edges.tolist())):
        if first == stop:
            continue
        rows = order[first:stop]
        local = local_of[rows]
        columns = np.empty((powers + spare, len(rows)))
        columns[0] = 1
        for power in range(1, powers):
            np.multiply(columns[power - 1], local, out=columns[power])
        yield interval, rows, columns


@lru_cache(maxsize=128)
def _basis_pieces(intervals: int, level: int, degree: int) -> Array:
    """The basis as polynomials on each finest interval: (intervals, degree + 1, 2^m + r)."""
    nodes = np.polynomial.chebyshev.chebpts1(degree + 1)
    u = (np.arange(intervals)[:, None] + (nodes + 1) / 2) / intervals
    values = bspline.design(u.ravel(), 2**level, degree).reshape(intervals, degree + 1, -1)
    return np.linalg.solve(np.vander(nodes, increasing=True), values)
