"""The series as means of short blocks, which is all that the filter sees."""

from dataclasses import replace
from itertools import product

import numpy as np

from driftlab.data.blocks import Blocks, timed_means
from driftlab.data.observations import LONG_GAP, Observations
from driftlab.support.arrays import Array, thin

LEAST_STARTS = 30  # fewer do not show the law of a first value, so all values stand in for them
SAMPLE = 4096  # values: plenty for a mean and a variance
STARTS_FOR_CUBIC, STARTS_FOR_QUINTIC = 300, 3000  # higher moments need more tracks


def reduce(data: Observations, size: int, blur: float) -> Blocks:
    """Means of up to `size` successive values, each of which has its own `blur`."""
    blocks = timed_means(data.values, data.stamps, data.dt, data.bounds, size, LONG_GAP * data.dt)
    return replace(blocks, blurs=blocks.blurs + blur / blocks.counts)


def starting_scores(values: Array, starts: Array) -> tuple[Array, Array]:
    """∇ log p at the values where tracks start, by score matching, and its mean square.

    A first value is partly noise, so its state lies nearer the bulk of the law p. Without this,
    the way back would pass for drift in every short track.
    """
    tracks, d = starts.sum(), values.shape[1]
    sample = values[starts] if tracks >= LEAST_STARTS else thin(values, SAMPLE)
    degree = 1 if tracks < STARTS_FOR_CUBIC else 3 if tracks < STARTS_FOR_QUINTIC else 5
    powers = np.array([p for p in product(range(degree + 1), repeat=d) if sum(p) <= degree])
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-9

    def monomials(x: Array, exponents: Array) -> Array:
        return (((x - centre) / spread)[:, None] ** exponents.clip(0)).prod(axis=2)

    # Integration by parts gives E[φ ∇ log p] = −E[∇φ] for each monomial φ.
    basis = monomials(sample, powers)
    gradients = [
        powers[:, j] * monomials(sample, powers - np.eye(d)[j]).mean(axis=0) for j in range(d)
    ]
    gram = basis.T @ basis / len(sample)
    weights = -np.linalg.lstsq(gram, np.transpose(gradients) / spread)[0]
    scores = np.zeros(values.shape)
    scores[starts] = monomials(values[starts], powers) @ weights
    return scores, ((basis @ weights) ** 2).mean(axis=0)
