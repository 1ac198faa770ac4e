"""A last, wide layer of ReLU units along a few directions, fitted in closed form.

Gradient descent finds the directions in which a drift varies long before it finds the fine detail
along them. That detail is a linear problem: octaves of frequency, each shrunk by its evidence.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from driftlab.models import bspline
from driftlab.support.arrays import Array

CELLS = 512  # over five to a period of the fastest cosine
REACH = 4.0  # in standard deviations; beyond it there is hardly any data
# The edges of the bands of frequency. The cosines of one band share a prior variance.
OCTAVES = np.array([0, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192])
LEAST_FREQUENCIES = 16
UPDATES = 12  # of the prior variances, which need only be roughly right
MIN_EVIDENCE = 4.0  # a log Bayes factor: odds of about 50 to 1


@dataclass
class Ridge:
    """The piecewise linear function of x·direction through `heights`."""

    direction: Array
    heights: Array

    def __call__(self, x: Array) -> Array:
        cell, t = _locate(np.nan_to_num(x @ self.direction.astype(x.dtype)))
        return self.heights[cell] + t * np.diff(self.heights)[cell]


def _locate(u: Array) -> tuple[Array, Array]:
    return bspline.locate((u.clip(-REACH, REACH) + REACH) / (2 * REACH), CELLS)


@cache
def _cosines() -> Array:
    return np.cos(np.pi * np.linspace(0, 1, CELLS + 1)[:, None] * np.arange(OCTAVES[-1]))


def fit_ridge(
    x: Array, residual: Array, information: Array, direction: Array
) -> tuple[Ridge, float]:
    """The posterior mean along `direction`, and its log evidence against none."""
    cell, t = _locate(x @ direction.astype(x.dtype))

    def to_knots(values: Array) -> Array:
        """Sums of the values, each shared between the two ends of its cell."""
        right = np.bincount(cell, values * t, CELLS)
        left = np.bincount(cell, values, CELLS) - right
        return np.append(left, 0) + np.append(0, right)

    # More data can resolve finer detail.
    highest = max(2 * np.sqrt(information.sum()), LEAST_FREQUENCIES)
    edges = OCTAVES[highest >= OCTAVES]
    bands = len(edges) - 1
    band = np.repeat(np.arange(bands), np.diff(edges))  # of each cosine
    basis = _cosines()[:, : len(band)]
    gram = basis.T * to_knots(information) @ basis
    moments = to_knots(information * residual) @ basis

    # MacKay's updates, from a prior that is a few standard errors wide.
    variances = np.full(bands, 10 / information.sum())
    for _ in range(UPDATES):
        sd = np.sqrt(variances[band])
        precision = sd[:, None] * gram * sd + np.eye(len(sd))
        covariance = np.linalg.inv(precision)
        mean = sd * (covariance @ (sd * moments))
        # How many of a band's coefficients the data determines. The half drives idle bands to 0.
        determined = np.bincount(band, 1 - covariance.diagonal())
        variances = np.bincount(band, mean**2) / (determined + 0.5) + 1e-30
    evidence = (mean @ moments - np.linalg.slogdet(precision)[1]) / 2
    return Ridge(direction, basis @ mean), float(evidence)
