"""Every candidate spline in one dimension, from one pass over the data.

On a finest cell each candidate is one polynomial. A triangular factor per cell therefore reduces
the data to a few rows, on which every least-squares problem has its original singular values.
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

RANK_TOLERANCE = 1e-12
SMALLEST_PIVOT = 1e-3


@dataclass
class PiecewisePolynomial:
    box: Array  # (1, 2)
    pieces: Array  # (candidates, cells, powers), in a variable that spans [−1, 1] on each cell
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
        for cell, rows, powers in _by_cell(clipped, self.box, *pieces.shape[1:]):
            values[rows] = powers.T @ pieces[:, cell].T
        if self.zero_outside:
            values[clipped != x[:, 0]] = 0
        values[np.isnan(x[:, 0])] = np.nan
        return values.T[..., None]


def select(
    data: Regression, box: Array, levels: Sequence[int], degrees: Sequence[int], price: float
) -> PiecewisePolynomial:
    """Fit every (level, degree), and choose by residual sum of squares + price × dimension."""
    cells, powers = 2 ** max(levels), max(degrees) + 1
    triangles = np.zeros((cells, powers + 1, powers + 1))
    even = data.duration.min() == data.duration.max()
    for cell, rows, columns in _by_cell(data.x[:, 0], box, cells, powers, spare=1):
        columns[-1] = data.target[:, 0][rows]
        if not even:
            columns *= np.sqrt(data.duration[rows])
        triangle = _triangular_factor(columns)
        triangles[cell, : len(triangle)] = triangle * (np.sqrt(data.duration[0]) if even else 1)

    choices = [(level, degree) for level in levels for degree in degrees]
    pieces = np.zeros((len(choices), cells, powers))
    criteria = []
    for piece, (level, degree) in zip(pieces, choices):
        basis = _basis_pieces(cells, level, degree)
        design = (triangles[:, : degree + 1, : degree + 1] @ basis).reshape(-1, basis.shape[-1])
        target = triangles[:, : degree + 1, -1].ravel()
        coefficients = np.linalg.lstsq(design, target, rcond=RANK_TOLERANCE)[0]
        piece[:, : degree + 1] = basis @ coefficients
        fitted = design @ coefficients
        criteria.append(fitted @ (fitted - 2 * target) + price * len(coefficients))
    chosen = int(np.argmin(criteria))
    return PiecewisePolynomial(box, pieces, chosen, dict(zip("mr", choices[chosen])))


def _triangular_factor(columns: Array) -> Array:
    """R of a QR factorisation; more quickly from the moments, where the cell is well filled."""
    moments = columns @ columns.T
    with suppress(np.linalg.LinAlgError):
        triangle = np.linalg.cholesky(moments, upper=True)
        if triangle.diagonal()[:-1].min() > SMALLEST_PIVOT * triangle[0, 0]:
            return triangle
    return np.asarray(np.linalg.qr(columns.T, mode="r"))


def _by_cell(
    x: Array, box: Array, cells: int, powers: int, spare: int = 0
) -> Iterator[tuple[int, Array, Array]]:
    """For each cell that holds points: their indices and the powers of their local variable."""
    low, high = box[0]
    scaled = x - low
    scaled *= cells / (high - low)
    cell_of = scaled.clip(0, cells - 1).astype(np.min_scalar_type(cells))
    cell_of[(x < low) | (x > high)] = cells
    order = cell_of.argsort(kind="stable")
    edges = cell_of[order].searchsorted(np.arange(cells + 1, dtype=cell_of.dtype))
    for cell in np.flatnonzero(np.diff(edges)).tolist():
        rows = order[edges[cell] : edges[cell + 1]]
        local = 2 * scaled[rows] - (2 * cell + 1)
        columns = np.empty((powers + spare, len(rows)))
        columns[0] = 1
        for power in range(1, powers):
            np.multiply(columns[power - 1], local, out=columns[power])
        yield cell, rows, columns


@lru_cache(maxsize=128)
def _basis_pieces(cells: int, level: int, degree: int) -> Array:
    """The paper's basis as polynomials on each finest cell: (cells, degree + 1, 2^m + r)."""
    nodes = np.polynomial.chebyshev.chebpts1(degree + 1)
    u = (np.arange(cells)[:, None] + (nodes + 1) / 2) / cells
    values = bspline.design(u.ravel(), 2**level, degree).reshape(cells, degree + 1, -1)
    return np.linalg.solve(np.vander(nodes, increasing=True), values)
