"""The loop that fills the normal equations: a template for `compiled.specialise`."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]


@njit(cache=True)
def accumulate(
    index: Array, value: Array, weight: Array, target: Array, gram: Array, moments: Array
) -> None:
    """Add rows to the upper triangle of the normal equations. Each row's indices increase."""
    for row in range(len(index)):
        for a in range(index.shape[1]):
            weighted = weight[row] * value[row, a]
            i = np.uint64(index[row, a])  # unsigned, to spare numba's check for a negative index
            for b in range(a, index.shape[1]):
                gram[i, np.uint64(index[row, b])] += weighted * value[row, b]
            for k in range(target.shape[1]):
                moments[i, k] += weighted * target[row, k]
