"""The loop that averages blocks: a template for `compiled.specialise`."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]


@njit(cache=True)
def block_means(
    values: Array,
    stamps: Array,
    dt: float,
    bounds: Array,
    size: int,
    long_gap: float,
    means: Array,
    table: Array,
) -> int:
    n = 0
    for track in range(len(bounds) - 1):
        k, stop, previous = bounds[track], bounds[track + 1], -np.inf
        while k < stop:
            count, start, now, total, ranked = 0, 0.0, 0.0, 0.0, 0.0
            means[n] = 0.0
            while k < stop and count < size:
                if np.isnan(values[k, 0] + values[k, -1]):
                    k += 1
                    continue
                time = stamps[k] if len(stamps) else k * dt
                if count == 0:
                    start = time
                elif time - start > (size + 0.25) * dt or time - now > long_gap * dt:
                    break
                for j in range(values.shape[1]):
                    means[n, j] += values[k, j]
                total, ranked = total + (time - start), ranked + count * (time - start)
                now, count, k = time, count + 1, k + 1
            if count:
                for j in range(values.shape[1]):
                    means[n, j] /= count
                middle = start + total / count
                table[0, n], table[1, n] = middle - previous, count
                table[2, n] = (2 * ranked - (count - 1) * total) / count**2
                previous, n = middle, n + 1
    return n
