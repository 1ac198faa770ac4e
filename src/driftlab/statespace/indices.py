"""Projection pursuit: the direction w in which a function is nearly linear + g(w·z)."""

import numpy as np

from driftlab.models.splines import Axis, SplineField
from driftlab.support.arrays import Array

INTERVALS = (6, 6, 12, 12, 24, 24)  # of g at each step: coarse at first, to be drawn from afar
SIGNIFICANT = 2.5  # standard errors, below which an input is taken out of the index
RIDGE = 1e-4  # of the mean information, for intervals that hold no data
NUDGE = 0.01  # the half-step of g's derivative, in standard deviations


def refine_index(z: Array, target: Array, precision: Array, direction: Array) -> Array:
    """Gauss–Newton steps from `direction`, for z of unit variances. The index has variance 1."""
    free = np.ones(len(direction), dtype=bool)
    for step, intervals in enumerate(INTERVALS):
        direction = direction / np.std(z @ direction)
        index = (z @ direction)[:, None]
        spline = SplineField.zero((Axis(index.min(), index.max(), intervals, "linear"),), 1)
        design = np.hstack([spline.design(index), z])
        curve = spline.with_theta(_solve(design, target, precision)[0][: len(spline.theta)])
        slope = (curve(index + NUDGE) - curve(index - NUDGE)) / (2 * NUDGE)
        # The largest weight stays, since the length of w is no unknown.
        moving = free & (np.arange(len(free)) != np.abs(direction).argmax())
        turns = (slope - slope.mean()) * z[:, moving]
        coefficients, errors = _solve(np.hstack([design, turns]), target, precision)
        direction[moving] += coefficients[design.shape[1] :]
        if step >= len(INTERVALS) // 2:
            free[moving] = np.abs(direction[moving]) > SIGNIFICANT * errors[design.shape[1] :]
            direction[~free] = 0
    return direction / np.std(z @ direction)


def _solve(design: Array, target: Array, precision: Array) -> tuple[Array, Array]:
    """Weighted least squares: the coefficients and their standard errors."""
    weighted = design.T * precision
    gram = weighted @ design
    covariance = np.linalg.inv(gram + RIDGE * np.median(gram.diagonal()) * np.eye(len(gram)))
    return covariance @ (weighted @ target), np.sqrt(covariance.diagonal())
