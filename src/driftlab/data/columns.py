"""How the columns of a written series are named and timed."""

import numpy as np

from driftlab.support.arrays import Array


def coordinate_names(stem: str, dimension: int) -> list[str]:
    """x alone, or x1, x2, …"""
    return [stem] if dimension == 1 else [f"{stem}{j + 1}" for j in range(dimension)]


def by_coordinate(stem: str, values: Array) -> dict[str, Array]:
    return dict(zip(coordinate_names(stem, values.shape[1]), values.T))


def step_times(done: int, count: int, dt: float) -> Array:
    """The times of the `count` points that follow the first `done`."""
    # Dividing by the rate spells 0.003 as that, and not as 0.0030000000000000005.
    return np.arange(done + 1, done + count + 1) / (1 / dt)
