"""The series as means of short blocks, which is all that the filter sees."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from driftlab.data.observations import LONG_GAP, Observations
from driftlab.support.arrays import Array
from driftlab.support.compiled import specialise

KERNELS = Path(__file__).with_name("block_kernels.py")


@dataclass(frozen=True)
class Blocks:
    """A block's mean acts like one point with noise variance τ²/count − σ²·blur."""

    values: Array  # (n, d)
    steps: Array  # the time since the block before; infinite where a track starts
    counts: Array
    blurs: Array  # half the mean distance between two instants that the block averages

    def rescaled(self, centre: Array, spread: Array, unit: float) -> "Blocks":
        values = (self.values - centre) / spread
        return Blocks(values, self.steps / unit, self.counts, self.blurs / unit)


def reduce(observations: Observations, size: int, blur: float) -> Blocks:
    """Means of up to `size` successive values, each of which has its own `blur`."""
    data = observations
    stamps = np.empty(0) if data.stamps is None else np.ascontiguousarray(data.stamps)
    # Untouched pages cost nothing, so there is room for a block per value.
    values, table = np.empty(data.values.shape), np.empty((3, len(data.values)))
    source = data.values if data.values.flags.writeable else data.values.copy()
    block_means = specialise(KERNELS).block_means
    n = block_means(source, stamps, data.dt, data.bounds, size, LONG_GAP, values, table)
    steps, counts, blurs = table[:, :n].copy()
    return Blocks(values[:n].copy(), steps, counts, blurs + blur / counts)


def starting_scores(values: Array, starts: Array) -> tuple[Array, Array]:
    """∇ log p at the values where tracks start, by score matching, and its mean square.

    A first value is partly noise, so its state lies nearer the crowd. Without this, the way back
    would pass for drift in every short track.
    """
    crowd = values[starts] if starts.sum() >= 30 else values[:: 1 + len(values) // 4096]
    degree = 1 if starts.sum() < 300 else 3 if starts.sum() < 3000 else 5
    d = values.shape[1]
    powers = np.array([p for p in product(range(degree + 1), repeat=d) if sum(p) <= degree])
    centre, spread = crowd.mean(axis=0), crowd.std(axis=0) + 1e-9

    def monomials(x: Array, exponents: Array) -> Array:
        return (((x - centre) / spread)[:, None] ** exponents.clip(0)).prod(axis=2)

    basis = monomials(crowd, powers)
    slopes = [powers[:, j] * monomials(crowd, powers - np.eye(d)[j]).mean(axis=0) for j in range(d)]
    weights = -np.linalg.lstsq(basis.T @ basis / len(crowd), np.transpose(slopes) / spread)[0]
    scores = np.zeros(values.shape)
    scores[starts] = monomials(values[starts], powers) @ weights
    return scores, ((basis @ weights) ** 2).mean(axis=0)
