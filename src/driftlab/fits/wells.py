"""Which stable points of a drawn drift are wells of their own."""

import numpy as np

from driftlab.support.arrays import Array

LEAST_BARRIER = 0.5  # in kT: behind a lower one the process is hardly held up
# Of the data. Less is an excursion or two, which lingers here or there by chance.
LEAST_SHARE = 0.02


def one_in_each_basin(is_stable: Array, energy: Array, shares: Array) -> Array:
    """The first stable point between each two barriers, if enough of the data lies between them.

    Each row is a draw on a grid. `shares` says how much of the data is at each point of the grid.
    """
    rows, places = np.nonzero(is_stable)
    begins = _tops(energy)
    begins[:, 0] = True
    basins = np.cumsum(begins).reshape(begins.shape)  # numbered on through all the draws
    held = np.bincount(basins.ravel(), np.tile(shares, len(basins)))
    own = basins[rows, places]
    kept = np.zeros_like(is_stable)
    kept[rows, places] = (np.diff(own, prepend=0) > 0) & (held[own] >= LEAST_SHARE)
    return kept


def _tops(energy: Array) -> Array:
    """Marks each maximum that lies `LEAST_BARRIER` above the minima on both its sides."""
    is_top = np.zeros(energy.shape, dtype=bool)
    # Walk from the left. Seek a floor (+1) until it is well below, then a top (−1) likewise.
    seeking, extreme = np.ones(len(energy)), np.full(len(energy), np.inf)
    place = np.zeros(len(energy), dtype=int)
    for here, height in enumerate(np.ascontiguousarray(energy.T)):
        retreat = seeking * (height - extreme)
        turned = retreat >= LEAST_BARRIER
        if turned.any():
            passed = np.flatnonzero(turned & (seeking < 0))
            is_top[passed, place[passed]] = True
            seeking[turned] *= -1
        further = turned | (retreat < 0)
        extreme, place = np.where(further, height, extreme), np.where(further, here, place)
    return is_top
