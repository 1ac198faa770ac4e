"""Starting values: the parameters with which a formula comes nearest to a free fit of the data.

Those that enter linearly are solved for. The others are drawn at the data's own scales.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from driftlab.models.parametric import ParametricField
from driftlab.statespace.averaging import bounded_step
from driftlab.support.arrays import Array

DRAWS = 60  # for each parameter that is not linear
MAX_DRAWS = 400
MOST_TUNED = 8  # parameters that are each tried at every exact scale
REFINED = 5  # of the best draws
STEPS = 30  # of Levenberg and Marquardt's method
SETTLED = 1e-4  # the relative gain of a step at which they end
SPREAD = 1.0  # of a draw round a scale, as the sd of its logarithm
NEGATIVE = 0.25  # the share of draws; most parameters are written so as to be positive
MOSTLY = 0.95  # of the states, at which a formula must be defined: the rest may be noise


class Scales(NamedTuple):
    """Numbers that a parameter may well be near."""

    sizes: Array
    places: Array  # values of the state and of the covariates
    exact: Array  # such as a frequency, which must be nearly right from the start


@dataclass(frozen=True, eq=False)
class Target:
    """What a field should give at some inputs, and the square root of each value's weight."""

    z: Array
    values: Array
    root_weights: Array

    def residuals(self, field: ParametricField) -> Array:
        with np.errstate(all="ignore"):
            return (self.root_weights * (self.values - field(self.z))).ravel()

    def jacobian(self, field: ParametricField) -> Array:
        with np.errstate(all="ignore"):
            gradient = self.root_weights[..., None] * field.gradient(self.z)
        return gradient.reshape(self.values.size, -1)

    def misfit(self, field: ParametricField) -> float:
        with np.errstate(all="ignore"):
            total = float(np.sum(self.residuals(field) ** 2))
        return total if np.isfinite(total) else np.inf


def find_start(
    field: ParametricField, target: Target, given: Array, low: Array, high: Array, scales: Scales
) -> ParametricField | None:
    """`given` is NaN where there is no starting value. None if the formula is never defined."""
    rng = np.random.default_rng(0)
    first = np.where(np.isnan(given), 1.0, given).clip(low, high)
    unknown = np.isnan(given) & (low < high)
    linear = _linear_parameters(field.with_theta(first), target, unknown, rng)
    drawn = np.flatnonzero(unknown & ~linear)
    candidates = [first]
    for _ in range(min(DRAWS * len(drawn), MAX_DRAWS)):
        candidates.append(first.copy())
        candidates[-1][drawn] = [_draw(scales, low[k], high[k], rng) for k in drawn]
    for k, value in product(drawn[:MOST_TUNED], scales.exact):
        if low[k] <= value <= high[k]:
            candidates.append(np.where(np.arange(len(first)) == k, value, first))

    fields = (field.with_theta(theta) for theta in candidates)
    solved = sorted(
        (_step(each, target, linear, low, high, 0.0) for each in fields), key=target.misfit
    )
    defined = (each for each in solved if each.is_defined(target.z).mean() >= MOSTLY)
    # A value that the user gave is where the likelihood's own search starts.
    refined = [
        _refine(each, target, unknown, low, high) for each, _ in zip(defined, range(REFINED))
    ]
    return min(
        (each for each in refined if target.misfit(each) < np.inf), key=target.misfit, default=None
    )


def _linear_parameters(
    field: ParametricField, target: Target, unknown: Array, rng: np.random.Generator
) -> Array:
    """A set in which the field is linear jointly: a·(m − x) is so in a or in m, not both."""
    field = field.with_theta(field.theta * rng.uniform(0.6, 0.9, len(field.theta)))
    some, linear = target.z[:: 1 + len(target.z) // 16], np.zeros(len(unknown), dtype=bool)
    before = field.gradient(some)
    for k in np.flatnonzero(unknown):
        linear[k] = True
        after = field.with_theta(field.theta + 0.37 * (np.arange(len(linear)) == k)).gradient(some)
        linear[k] = np.allclose(before[..., linear], after[..., linear], rtol=1e-9, atol=0)
    return linear


def _draw(scales: Scales, low: float, high: float, rng: np.random.Generator) -> float:
    kind = rng.random()
    if kind < 0.25:
        value = rng.choice(scales.places)
    elif kind < 0.45 and len(scales.exact):
        value = rng.choice(scales.exact)
    else:
        sign = -1 if rng.random() < NEGATIVE else 1
        value = sign * rng.choice(scales.sizes) * np.exp(SPREAD * rng.normal())
    if low <= value <= high:
        return float(value)
    if np.isfinite(high - low):
        return rng.uniform(low, high)
    return float(low + abs(value) if value < low else high - abs(value))


def _step(
    field: ParametricField, target: Target, moving: Array, low: Array, high: Array, damping: float
) -> ParametricField:
    """A damped Gauss–Newton step in the `moving` parameters. It is exact for linear ones."""
    if not moving.any():
        return field
    jacobian, residuals, theta = (
        target.jacobian(field)[:, moving],
        target.residuals(field),
        field.theta,
    )
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(jacobian, axis=0)
    if not np.isfinite(lengths.sum() + residuals.sum()):
        return field
    lengths[lengths == 0] = 1.0
    jacobian = jacobian / lengths
    curvature = jacobian.T @ jacobian + (damping + 1e-12) * np.eye(len(lengths))
    room = [(bound - theta)[moving] * lengths for bound in (low, high)]
    theta[moving] += bounded_step(curvature, residuals @ jacobian, *room)[0] / lengths
    return field.with_theta(theta)


def _refine(
    field: ParametricField, target: Target, moving: Array, low: Array, high: Array
) -> ParametricField:
    misfit, damping = target.misfit(field), 1e-6
    for _ in range(STEPS):
        trial = _step(field, target, moving, low, high, damping)
        if (
            not (gain := misfit - target.misfit(trial)) >= 0
            or trial.is_defined(target.z).mean() < MOSTLY
        ):
            damping = max(10 * damping, 1e-4)
            continue
        field, misfit, damping = trial, misfit - gain, damping / 10
        if gain <= SETTLED * misfit:
            break
    return field
