"""Every candidate spline in one dimension, from one pass over the data.

Between the finest knots each candidate is one polynomial. A triangular factor per interval
therefore reduces the data to a few rows, on which every least-squares problem has its original
singular values.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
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

    def _evaluate(self, pieces: Array, x: Array) -> Array:
        clipped = np.fmin(np.fmax(x[:, 0], self.box[0, 0]), self.box[0, 1])
        values = np.empty((len(x), len(pieces)))
        for interval, rows, powers in _by_interval(clipped, self.box, *pieces.shape[1:]):
            values[rows] = powers.T @ pieces[:, interval].T
        if self.zero_outside:
            values[clipped != x[:, 0]] = 0
        values[np.isnan(x[:, 0])] = np.nan
        return values.T[..., None]


def select(
    data: Regression, box: Array, levels: Sequence[int], degrees: Sequence[int], price: float
) -> PiecewisePolynomial:
    """Fit every (level, degree), and choose by residual sum of squares + price × dimension."""
    intervals, powers = 2 ** max(levels), max(degrees) + 1
    triangles = _reduced(data, box, intervals, powers)
    choices = [(level, degree) for level in levels for degree in degrees]
    pieces = np.zeros((len(choices), intervals, powers))
    criteria = []
    for piece, (level, degree) in zip(pieces, choices):
        basis = _basis_pieces(intervals, level, degree)
        design = (triangles[:, : degree + 1, : degree + 1] @ basis).reshape(-1, basis.shape[-1])
        target = triangles[:, : degree + 1, -1].ravel()
        coefficients = np.linalg.lstsq(design, target, rcond=RANK_TOLERANCE)[0]
        piece[:, : degree + 1] = basis @ coefficients
        fitted = design @ coefficients
        residual_squares = fitted @ (fitted - 2 * target)  # less a constant, Σ target²
        criteria.append(residual_squares + price * len(coefficients))
    chosen = int(np.argmin(criteria))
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
    moments = columns @ columns.T
    with suppress(np.linalg.LinAlgError):
        triangle = np.linalg.cholesky(moments, upper=True)
        if triangle.diagonal()[:-1].min() > SMALLEST_PIVOT * triangle[0, 0]:
            return triangle
    return np.asarray(np.linalg.qr(columns.T, mode="r"))


def _by_interval(
    x: Array, box: Array, intervals: int, powers: int, spare: int = 0
) -> Iterator[tuple[int, Array, Array]]:
    """For each interval with points: their indices and the powers of their local variable.

    The powers are followed by `spare` rows for the caller to fill.
    """
    low, high = box[0]
    scaled = x - low
    scaled *= intervals / (high - low)
    interval_of = scaled.clip(0, intervals - 1).astype(np.min_scalar_type(intervals))
    interval_of[(x < low) | (x > high)] = intervals  # sorted last, and never visited
    order = interval_of.argsort(kind="stable")
    edges = interval_of[order].searchsorted(np.arange(intervals + 1, dtype=interval_of.dtype))
    for interval in np.flatnonzero(np.diff(edges)).tolist():
        rows = order[edges[interval] : edges[interval + 1]]
        local = 2 * scaled[rows] - (2 * interval + 1)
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
