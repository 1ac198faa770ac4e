"""B-splines on equally spaced knots."""

import numpy as np

from driftlab.support.arrays import Array


def locate(u: Array, intervals: int) -> tuple[Array, Array]:
    """For u in [0, 1], its interval and its position within that interval."""
    scaled = u * intervals
    interval = np.minimum(scaled.astype(np.intp), intervals - 1)
    return interval, scaled - interval


def local_values(t: Array, degree: int) -> Array:
    """The degree + 1 B-splines that are not zero on an interval, at t: (degree + 1, *t)."""
    # The recursion of Cox and de Boor, from degree 0 up.
    values: list[Array] = [np.ones_like(t)]
    for r in range(1, degree + 1):
        rising: list[Array | int] = [
            0,
            *((t + r - 1 - j) * value for j, value in enumerate(values)),
        ]
        falling: list[Array | int] = [*((j + 1 - t) * value for j, value in enumerate(values)), 0]
        values = [np.add(up, down) / r for up, down in zip(rising, falling)]
    return np.array(values)


def design(u: Array, intervals: int, degree: int) -> Array:
    """The intervals + degree B-splines at u in [0, 1]: shape (n, intervals + degree)."""
    interval, t = locate(u, intervals)
    matrix = np.zeros((len(u), intervals + degree))
    columns = interval + np.arange(degree + 1)[:, None]
    matrix[np.arange(len(u)), columns] = local_values(t, degree)
    return matrix
