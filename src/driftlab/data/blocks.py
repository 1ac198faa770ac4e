"""Means of successive values. The three functions differ in what ends a block.

A fixed count needs only a reshape, and given groups only a weighted count. A limit in time needs a
compiled loop, so that function alone imports numba.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from driftlab.support.arrays import Array
from driftlab.support.compiled import specialise

KERNELS = Path(__file__).with_name("block_kernels.py")


@dataclass(frozen=True)
class Blocks:
    """Block means, with what `models.blur` needs to treat each as one point."""

    values: Array  # (n, d)
    steps: Array  # the time since the block before; infinite where a track starts
    counts: Array
    blurs: Array

    def rescaled(self, centre: Array, spread: Array, unit: float) -> "Blocks":
        values = (self.values - centre) / spread
        return Blocks(values, self.steps / unit, self.counts, self.blurs / unit)


def bounds_of(lengths: Array) -> Array:
    """Where tracks of these lengths start and end, without the empty ones."""
    return np.unique(np.concatenate([[0], np.cumsum(lengths)]))


def fixed_means(rows: Array, bounds: Array, size: int) -> Array:
    """Means of exactly `size` rows. An incomplete last block of a track is left out."""
    lengths = np.diff(bounds) // size * size
    tracks = [rows[first : first + length] for first, length in zip(bounds, lengths)]
    kept = tracks[0] if len(tracks) == 1 else np.concatenate(tracks)
    # einsum sums along a short axis several times faster than `mean` does.
    return np.einsum("ij...->i...", kept.reshape(-1, size, *rows.shape[1:])) / size


def group_means(groups: Array, values: Array) -> Array:
    """The mean of the rows of each group, where `groups` numbers them from 0."""
    counts = np.bincount(groups)
    return np.column_stack([np.bincount(groups, column) / counts for column in values.T])


def timed_means(
    values: Array, stamps: Array | None, dt: float, bounds: Array, size: int, longest_step: float
) -> Blocks:
    """Means of up to `size` values that span at most `size` steps, and cross no longer gap."""
    # numba compiles anew for each kind of array, so it always gets the same kinds.
    stamps = np.empty(0) if stamps is None else np.ascontiguousarray(stamps)
    values = values if values.flags.writeable else values.copy()
    # Untouched pages cost nothing, so there is room for a block per value.
    means = np.empty(values.shape)
    steps, counts, blurs = np.empty((3, len(values)))
    n = specialise(KERNELS).fill_blocks(
        values, stamps, dt, bounds, size, longest_step, means, steps, counts, blurs
    )
    return Blocks(means[:n].copy(), steps[:n].copy(), counts[:n].copy(), blurs[:n].copy())
