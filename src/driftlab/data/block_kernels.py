"""The loop of `blocks.timed_means`: a template for `compiled.specialise`."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]

SLACK = 0.25  # of a step: keeps the limit on a block's span clear of whole steps


@njit(cache=True)
def fill_blocks(
    values: Array,
    stamps: Array,
    dt: float,
    bounds: Array,
    size: int,
    longest_step: float,
    means: Array,
    steps: Array,
    counts: Array,
    blurs: Array,
) -> int:
    """Fill the last four arrays, a row per block, and return the number of blocks."""
    block = 0
    for track in range(len(bounds) - 1):
        row, stop = bounds[track], bounds[track + 1]
        previous_middle = -np.inf
        while row < stop:
            count = 0
            start = latest = 0.0
            elapsed = 0.0  # the sum of the times since the start
            ranked = 0.0  # the same, each multiplied by its rank
            means[block] = 0.0
            while row < stop and count < size:
                total = 0.0
                for j in range(values.shape[1]):
                    total += values[row, j]
                if np.isnan(total):
                    row += 1
                    continue
                time = stamps[row] if len(stamps) else row * dt
                if count == 0:
                    start = time
                elif time - start > (size + SLACK) * dt or time - latest > longest_step:
                    break
                for j in range(values.shape[1]):
                    means[block, j] += values[row, j]
                elapsed += time - start
                ranked += count * (time - start)
                latest = time
                count += 1
                row += 1
            if count:
                for j in range(values.shape[1]):
                    means[block, j] /= count
                middle = start + elapsed / count
                steps[block] = middle - previous_middle
                counts[block] = count
                # For times in order, this is the sum of their distances over all pairs.
                blurs[block] = (2 * ranked - (count - 1) * elapsed) / count**2
                previous_middle = middle
                block += 1
    return block
