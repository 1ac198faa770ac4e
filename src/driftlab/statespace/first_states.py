"""What a Gaussian law misses about the states at which many tracks begin.

A first value is partly noise, so its state lies nearer to where first values crowd: by Tweedie's
formula, at y + R ∇ log p(y). Without this, the way back would pass for drift in every short track.
The filter fits the Gaussian part of p. The rest comes from score matching.
"""

from itertools import product

import numpy as np

from driftlab.support.arrays import Array

TRACKS_FOR_CUBIC, TRACKS_FOR_QUINTIC = 300, 3000  # higher moments need more tracks
MAX_DIMENSION = 2  # beyond which there are too many monomials


def scores_beyond_gaussian(firsts: Array) -> Array | None:
    """∇ log p at each first value, less its linear part. None if there are too few to tell."""
    tracks, d = firsts.shape
    if tracks < TRACKS_FOR_CUBIC or d > MAX_DIMENSION or not firsts.std(axis=0).all():
        return None
    degree = 3 if tracks < TRACKS_FOR_QUINTIC else 5
    return _matched_scores(firsts, degree) - _matched_scores(firsts, 1)


def _matched_scores(sample: Array, degree: int) -> Array:
    d, spread = sample.shape[1], sample.std(axis=0)
    standard = (sample - sample.mean(axis=0)) / spread
    powers = np.array([p for p in product(range(degree + 1), repeat=d) if sum(p) <= degree])

    def monomials(exponents: Array) -> Array:
        return (standard[:, None] ** exponents.clip(0)).prod(axis=2)

    # Integration by parts gives E[φ ∇ log p] = −E[∇φ] for each monomial φ.
    basis = monomials(powers)
    gradients = [powers[:, j] * monomials(powers - np.eye(d)[j]).mean(axis=0) for j in range(d)]
    gram = basis.T @ basis / len(sample)
    return -basis @ np.linalg.lstsq(gram, np.transpose(gradients) / spread)[0]
