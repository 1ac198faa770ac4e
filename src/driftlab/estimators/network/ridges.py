"""A last, wide layer of ReLU units along a few directions, fitted in closed form.

Gradient descent finds the directions in which a drift varies long before it finds the fine detail
along them. That detail is a linear problem: octaves of frequency, each shrunk by its evidence.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from driftlab.models import bspline
from driftlab.support.arrays import Array

CELLS = 512
REACH = 4.0  # in standard deviations
OCTAVES = np.array([0, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192])
MIN_EVIDENCE = 4.0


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
        right = np.bincount(cell, values * t, CELLS)
        return np.r_[np.bincount(cell, values, CELLS) - right, 0] + np.r_[0, right]

    octaves = int(np.searchsorted(OCTAVES, max(2 * np.sqrt(information.sum()), 16), "right"))
    octave = np.repeat(np.arange(octaves - 1), np.diff(OCTAVES[:octaves]))
    basis = _cosines()[:, : len(octave)]
    gram = basis.T * to_knots(information) @ basis
    moments = to_knots(information * residual) @ basis
    variances = np.full(octaves - 1, 10 / information.sum())
    for _ in range(12):  # MacKay's updates
        sd = np.sqrt(variances[octave])
        precision = sd[:, None] * gram * sd + np.eye(len(sd))
        covariance = np.linalg.inv(precision)
        mean = sd * (covariance @ (sd * moments))
        determined = np.bincount(octave, 1 - covariance.diagonal())
        variances = np.bincount(octave, mean**2) / (determined + 0.5) + 1e-30
    evidence = (mean @ moments - np.linalg.slogdet(precision)[1]) / 2
    return Ridge(direction, basis @ mean), float(evidence)
