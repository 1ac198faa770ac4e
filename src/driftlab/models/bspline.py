"""B-splines on equally spaced knots."""

from typing import Any

import numpy as np

from driftlab.support.arrays import Array


def locate(u: Array, cells: int) -> tuple[Array, Array]:
    """For u in [0, 1], its cell and its position within that cell."""
    scaled = u * cells
    cell = np.minimum(scaled.astype(np.intp), cells - 1)
    return cell, scaled - cell


def local_values(t: Array, degree: int) -> Array:
    """The degree + 1 B-splines that live on a cell, at positions t: shape (degree + 1, *t)."""
    values: list[Any] = [np.ones_like(t)]
    for r in range(1, degree + 1):
        rising = [0, *((t + r - 1 - j) * value for j, value in enumerate(values))]
        falling = [*((j + 1 - t) * value for j, value in enumerate(values)), 0]
        values = [(up + down) / r for up, down in zip(rising, falling)]
    return np.array(values)


def design(u: Array, cells: int, degree: int) -> Array:
    """The cells + degree B-splines at u in [0, 1]: shape (n, cells + degree)."""
    cell, t = locate(u, cells)
    matrix = np.zeros((len(u), cells + degree))
    matrix[np.arange(len(u)), cell + np.arange(degree + 1)[:, None]] = local_values(t, degree)
    return matrix
