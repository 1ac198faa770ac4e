"""Which inputs plainly act on a drift component, alone or in pairs.

Among many inputs, gradient descent is slow to notice two that matter only together. A χ² test on
products of cosines finds them at once, and training then starts from them.
"""

import numpy as np

from driftlab.support.arrays import Array

WAVES = 5
MAX_VALUES = 2**21


def nonlinear_inputs(x: Array, target: Array, information: Array) -> Array:
    """A mask of shape (components, d). `information` is 1/variance of each target."""
    thin = slice(None, None, 1 + x.size // MAX_VALUES)
    x, target, information = x[thin], target[thin], information[thin]
    n, d = x.shape
    # Nearly orthonormal for a standard normal input.
    uniform = (1 + np.tanh(0.85 * x)) / 2
    waves = np.cos(uniform[:, :, None] * (np.pi * np.arange(1, WAVES + 1, dtype=x.dtype)))
    waves = waves.reshape(n, -1)
    design = np.column_stack([np.ones(n, x.dtype), x, waves])
    masks = []
    for y, weight in zip(target.T, information.T):
        weighted = design.T * weight
        gram, moments = (weighted @ design).astype(float), (weighted @ y).astype(float)
        covariance = np.linalg.inv(gram + np.eye(len(gram)))
        fitted = covariance @ moments
        groups = 1 + d + np.arange(d * WAVES).reshape(d, WAVES)
        alone = [fitted[g] @ np.linalg.solve(covariance[np.ix_(g, g)], fitted[g]) for g in groups]
        residual = y - design @ fitted.astype(x.dtype)
        scores = (weighted[1 + d :] * residual @ waves) ** 2
        scores /= weighted[1 + d :] * waves.T @ waves**2 + 1e-9
        paired = scores.reshape(d, WAVES, d, WAVES).sum(axis=(1, 3)) * (1 - np.eye(d))
        masks.append(
            (np.array(alone) > _threshold(WAVES, d))
            | (paired.max(axis=1) > _threshold(WAVES**2, d * d))
        )
    return np.array(masks)


def _threshold(freedom: int, tests: int) -> float:
    """Laurent and Massart's bound: the largest χ² statistic rarely passes it by chance."""
    level = np.log(tests + 1) + 0.5
    return freedom + 2 * np.sqrt(freedom * level) + 2 * level
