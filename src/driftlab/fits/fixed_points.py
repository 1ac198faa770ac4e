"""Where an estimated drift vanishes, within the range of the data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from driftlab.estimators.results import Estimate, HasDeviations
from driftlab.models.dynamics import DIFFERENCE, jacobians
from driftlab.support.arrays import Array, thin

Z_95 = 1.959964  # the normal quantile of a 95% interval
# At the very edge of the data any estimate points inward, whatever the drift does.
SEARCHED = (0.002, 0.998)  # quantiles of the data
TAIL = 0.02  # in this outer share of the data, an estimate often crosses zero by chance
GRID = 1024  # several points to each cell of the finest spline

# In several dimensions, Newton's method runs from many starts. Lengths are in standard deviations.
STARTS = 128
ITERATIONS = 25  # enough to cross the data in the longest steps, and then to converge
LONGEST_STEP = 0.5  # further than this, the slope says little about the drift
SETTLED = 0.01  # the most that the last step may be, and the drift as a share of its usual size
SAME_POINT = 0.1  # two roots that are closer are one
LEAST_BEYOND = 0.005  # the share of the data that must lie further out than a root
NUDGE = 1e-3  # a share of an error that is small enough for the rate to respond linearly


@dataclass(frozen=True)
class FixedPoint:
    """A state where the drift vanishes.

    Attributes:
        x: Its position; in d > 1 dimensions, a list of coordinates.
        stable: Whether nearby paths are drawn to it.
        rate: −b′(x), so that small departures decay as exp(−rate × time). In several
            dimensions, that of the slowest or least stable direction.
        x_interval: The 95% interval [low, high] of `x`, or one such pair per coordinate. It is
            None if the method gives no errors.
        rate_interval: The same for `rate`.
        frequency: The angular speed at which paths spiral round it.

    Example:
        >>> point = fit.fixed_points[0]
        >>> relaxation_time = 1 / point.rate
        >>> low, high = point.rate_interval
    """

    x: float | list[float]
    stable: bool
    rate: float
    x_interval: list[float] | list[list[float]] | None = None
    rate_interval: list[float] | None = None
    frequency: float = 0.0


def has_every_component(estimate: Estimate, states: Array) -> bool:
    """Components that were not fitted are NaN, and without them no fixed point can be sought."""
    return bool(np.isfinite(estimate.drift(states[:2])).all())


def find_fixed_points(estimate: Estimate, states: Array) -> list[FixedPoint]:
    if not has_every_component(estimate, states):
        return []
    sd = states.std(axis=0)
    roots = _crossings(estimate, states) if len(sd) == 1 else _newton(estimate, states, sd)
    points = [_describe(estimate, root, sd) for root in sorted(roots, key=tuple)]
    return [point for point in points if not _is_stray(point, states)]


def _is_stray(point: FixedPoint, states: Array) -> bool:
    """Whether it lies in a thin tail of the data, with even its stability in doubt."""
    if point.rate_interval is None:
        return False
    lowest_rate, highest_rate = point.rate_interval
    low, high = np.quantile(states, [TAIL, 1 - TAIL], axis=0)
    in_tail = ((low > point.x) | (high < point.x)).any()
    return bool(in_tail and lowest_rate < 0 < highest_rate)


def _crossings(estimate: Estimate, states: Array) -> list[Array]:
    """In one dimension: where the drift changes sign on a grid, by linear interpolation."""
    low, high = np.quantile(states, SEARCHED)
    grid = np.linspace(low, high, GRID)
    values = estimate.drift(grid[:, None])[:, 0]
    nonzero = values != 0  # outside its interval an estimate is zero by definition
    grid, values = grid[nonzero], values[nonzero]
    left = np.flatnonzero((values[:-1] > 0) != (values[1:] > 0))
    right = left + 1
    share = values[left] / (values[left] - values[right])
    roots = grid[left] + share * (grid[right] - grid[left])
    return list(roots[:, None])


def _newton(estimate: Estimate, states: Array, sd: Array) -> list[Array]:
    sample = thin(states, at_most=8 * STARTS)  # with spares for those outside an interval
    starts = thin(sample[estimate.drift(sample).any(axis=1)], at_most=STARTS)
    if not len(starts):
        return []
    usual_size = np.abs(estimate.drift(starts)).mean(axis=0)
    # Means of two states also start inside a cycle, whose centre the data may never visit.
    x = np.concatenate([starts, (starts + starts[::-1]) / 2])
    low, high = np.quantile(states, SEARCHED, axis=0)
    for _ in range(ITERATIONS):
        inverse = np.linalg.pinv(jacobians(estimate.drift, x, sd))
        step = np.einsum("nij,nj->ni", inverse, estimate.drift(x) / sd)
        length = np.abs(step).max(axis=1, keepdims=True)
        damping = np.maximum(1, length / LONGEST_STEP)
        x = (x - sd * step / damping).clip(low, high)

    vanishes = (np.abs(estimate.drift(x)) < SETTLED * usual_size).all(axis=1)
    converged = vanishes & (length[:, 0] < SETTLED)
    found = x[converged & _isolated(estimate, x, sd) & _surrounded(x / sd, states / sd)]
    roots: list[Array] = []
    for point in found:
        if all(np.abs((point - root) / sd).max() > SAME_POINT for root in roots):
            roots.append(point)
    return roots


def _isolated(estimate: Estimate, x: Array, sd: Array) -> Array:
    """Whether the drift is non-zero all round each point, unlike outside an interval."""
    steps = np.diag(DIFFERENCE * sd)
    moving = [estimate.drift(x + step).any(axis=1) for step in [*steps, *-steps]]
    return np.asarray(np.all(moving, axis=0))


def _surrounded(points: Array, states: Array) -> Array:
    """Whether data lies beyond each point, as seen from the centre."""
    centre = states.mean(axis=0)
    points, states = points - centre, states - centre
    beyond = points @ states.T >= (points**2).sum(axis=1, keepdims=True)
    return np.asarray(beyond.mean(axis=1) > LEAST_BEYOND)


def _describe(estimate: Estimate, x: Array, sd: Array) -> FixedPoint:
    jacobian = jacobians(estimate.drift, x[None], sd)[0]
    rate = float(_rate(jacobian))
    frequency = float(np.linalg.eigvals(jacobian).imag.max())
    point = FixedPoint(_per_coordinate(x), rate > 0, rate, frequency=frequency)
    if not isinstance(estimate, HasDeviations):
        return point

    # The delta method: each independent error of the drift moves the point …
    errors = estimate.deviations(x[None])[:, 0]
    moves = -(errors / sd) @ np.linalg.pinv(jacobian).T * sd
    # … and changes the rate, both by that move and by the error's own slope.
    slopes_after_move = jacobians(estimate.drift, x + NUDGE * moves, sd)
    error_slopes = jacobians(estimate.deviations, x[None], sd)[:, 0]
    rate_changes = (_rate(slopes_after_move + NUDGE * error_slopes) - rate) / NUDGE

    sides = Z_95 * np.array([-1, 1])
    x_interval = x[:, None] + np.outer(np.linalg.norm(moves, axis=0), sides)
    rate_interval = rate + np.linalg.norm(rate_changes) * sides
    return replace(
        point, x_interval=_per_coordinate(x_interval), rate_interval=rate_interval.tolist()
    )


def _rate(jacobian: Array) -> Array:
    """How fast departures decay in the least stable direction, for each matrix."""
    return -np.linalg.eigvals(jacobian).real.max(axis=-1)


def _per_coordinate(values: Array) -> Any:
    """A list with an entry for each coordinate; in one dimension, that entry alone."""
    return (values[0] if len(values) == 1 else values).tolist()
