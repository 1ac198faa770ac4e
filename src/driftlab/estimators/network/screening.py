"""Which inputs plainly act on a drift component, alone or in pairs.

Among many inputs, gradient descent is slow to notice two that matter only together. A χ² test on
products of cosines finds them at once, and training then starts from them.
"""

import numpy as np

from driftlab.support.arrays import Array

WAVES = 5  # cosines of each input: enough for a few turns, and so 25 products for a pair
MAX_VALUES = 2**21  # bounds the time and the memory; a plain effect shows in far fewer


def nonlinear_inputs(x: Array, target: Array, information: Array) -> Array:
    """A mask of shape (components, d). `information` is 1/variance of each target."""
    rows = slice(None, None, 1 + x.size // MAX_VALUES)
    x, target, information = x[rows], target[rows], information[rows]
    # This is close to the normal distribution function, so the cosines are nearly orthogonal.
    uniform = (1 + np.tanh(0.85 * x)) / 2
    frequencies = np.pi * np.arange(1, WAVES + 1, dtype=x.dtype)
    waves = np.cos(uniform[:, :, None] * frequencies).reshape(len(x), -1)
    design = np.column_stack([np.ones(len(x), x.dtype), x, waves])
    return np.array([_acting(design, waves, *pair) for pair in zip(target.T, information.T)])


def _acting(design: Array, waves: Array, target: Array, information: Array) -> Array:
    """The mask for one component. The design is a constant, the inputs, and then their waves."""
    d = waves.shape[1] // WAVES
    weighted = design.T * information
    gram = (weighted @ design).astype(float)
    moments = (weighted @ target).astype(float)
    covariance = np.linalg.inv(gram + np.eye(len(gram)))
    fitted = covariance @ moments

    # Wald's statistic for the waves of each input.
    groups = 1 + d + np.arange(d * WAVES).reshape(d, WAVES)
    alone = [fitted[g] @ np.linalg.solve(covariance[np.ix_(g, g)], fitted[g]) for g in groups]

    # The score statistic for the products of two inputs' waves, in what is left.
    residual = target - design @ fitted.astype(design.dtype)
    weighted_waves = weighted[1 + d :]
    scores = (weighted_waves * residual @ waves) ** 2
    scores /= weighted_waves * waves.T @ waves**2 + 1e-9
    paired = scores.reshape(d, WAVES, d, WAVES).sum(axis=(1, 3))
    np.fill_diagonal(paired, 0)

    acts_alone = np.array(alone) > _threshold(WAVES, tests=d)
    acts_in_a_pair = paired.max(axis=1) > _threshold(WAVES**2, tests=d * d)
    return np.asarray(acts_alone | acts_in_a_pair)


def _threshold(freedom: int, tests: int) -> float:
    """Laurent and Massart's bound: the largest χ² statistic rarely passes it by chance."""
    level = np.log(tests + 1) + 0.5
    return freedom + 2 * np.sqrt(freedom * level) + 2 * level
