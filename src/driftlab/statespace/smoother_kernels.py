"""The smoother's one sequential loop."""

import numpy as np
from numba import njit

from driftlab.support.arrays import Array


@njit(cache=True)
def accumulate_backwards(maps: Array, scores: Array, information: Array) -> None:
    """From the last row to the first: r[k] += M′ r[k + 1] and N[k] += M′ N[k + 1] M."""
    size = scores.shape[1]
    moved = np.empty((size, size))
    for k in range(len(maps) - 1, -1, -1):
        for i in range(size):
            for j in range(size):
                scores[k, i] += maps[k, j, i] * scores[k + 1, j]
                moved[i, j] = 0.0
                for a in range(size):
                    moved[i, j] += information[k + 1, i, a] * maps[k, a, j]
        for i in range(size):
            for j in range(size):
                for a in range(size):
                    information[k, i, j] += maps[k, a, i] * moved[a, j]
