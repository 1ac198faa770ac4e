"""Draws from the posterior of a drift, for the uncertainty of anything that follows from it."""

from functools import lru_cache

import numpy as np

from driftlab.support.arrays import Array

DRAWS = 1000  # a probability is then right to about 0.015


def draws(value: Array, deviations: Array) -> Array:
    """Of a value whose independent errors lie along the first axis of `deviations`.

    Draw i always mixes the errors in the same way. So draws at different states, or of anything
    linear in the drift, belong to one drift. The shape is (DRAWS, *value.shape).
    """
    drawn = np.tensordot(_shocks(len(deviations)), deviations, axes=1)
    drawn += value
    return drawn


def central(drawn: Array, level: float = 0.95) -> Array:
    """The low and high ends of the interval that holds this share of the draws, on axis 0."""
    return np.quantile(drawn, [(1 - level) / 2, (1 + level) / 2], axis=0, method="nearest")


@lru_cache(maxsize=2)
def _shocks(count: int) -> Array:
    """In opposite pairs, so that their mean is the estimate itself."""
    pairs = DRAWS // 2 if count else 1  # without errors, all draws are alike
    half = np.random.default_rng(0).standard_normal((pairs, count))
    return np.vstack([half, -half])
