"""Where a function of the position vanishes, within the range of the data."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from driftlab.fits.region import Region
from driftlab.models.dynamics import DIFFERENCE, jacobians
from driftlab.support.arrays import Array, thin

Function = Callable[[Array], Array]

# At the very edge of the data any estimate points inward, whatever the drift does.
SEARCHED = (0.002, 0.998)  # quantiles of the data
Z_95 = 1.959964  # the normal quantile of a 95% interval
CLEAR_SIGN = 1.645  # standard errors from zero, at which a sign has a probability of 95%
GRID = 1024  # several points to each cell of the finest spline

# In several dimensions, Newton's method runs from many starts. Lengths are in standard deviations.
STARTS = 128
ITERATIONS = 25  # enough to cross the data in the longest steps, and then to converge
LONGEST_STEP = 0.5  # further than this, the slope says little about the drift
SETTLED = 0.01  # the most that the last step may be, and the drift as a share of its usual size
SAME_POINT = 0.1  # two roots that are closer are one
LEAST_BEYOND = 0.005  # the share of the data that must lie further out than a root


class Crossing(NamedTuple):
    """A change from one clear sign to the other, however often zero is crossed on the way."""

    x: float
    falling: bool
    interval: list[float]  # where the 95% band holds zero
    span: slice  # of the grid: the interval, with the stretch of clear sign on either side


def line(region: Region) -> Array:
    """The grid of a search in one dimension. It goes three times round a circle."""
    (low,), (high,) = region.limits(SEARCHED)
    if period := region.circles[0]:
        return np.linspace(low - period, high + period, 3 * GRID // 2, endpoint=False)
    return np.linspace(low, high, GRID)


def crossings(grid: Array, values: Array, sd: Array) -> list[Crossing]:
    """Of values with these standard errors."""
    # No sign is clear outside an interval, where an estimate is zero.
    clear = np.flatnonzero(np.abs(values) > CLEAR_SIGN * sd)
    changes = np.flatnonzero(np.diff(np.sign(values[clear])))
    firsts, lasts = np.r_[clear[:1], clear[changes + 1]], np.r_[clear[changes], clear[-1:]]
    found = []
    for k, (left, right) in enumerate(zip(lasts[:-1], firsts[1:])):
        between, sign = slice(left, right + 1), np.sign(values[left])
        roots = _falls(grid[between], sign * values[between])
        root, span = roots[len(roots) // 2], slice(firsts[k], lasts[k + 1] + 1)
        x, falling, margin = grid[span], sign * values[span], Z_95 * sd[span]
        low = max((edge for edge in _falls(x, falling - margin) if edge <= root), default=x[0])
        high = min((edge for edge in _falls(x, falling + margin) if edge >= root), default=x[-1])
        found.append(Crossing(root, bool(sign > 0), [low, high], span))
    return found


def _falls(x: Array, values: Array) -> list[float]:
    """Where positive values end, by linear interpolation."""
    left = np.flatnonzero((values[:-1] > 0) & (values[1:] <= 0))
    share = values[left] / (values[left] - values[left + 1])
    return list(map(float, x[left] + share * (x[left + 1] - x[left])))


def newton(function: Function, region: Region) -> list[Array]:
    positions, sd = region.positions, region.positions.std(axis=0)
    sample = thin(positions, at_most=8 * STARTS)  # with spares for those outside an interval
    starts = thin(sample[function(sample).any(axis=1)], at_most=STARTS)
    if not len(starts):
        return []
    usual_size = np.abs(function(starts)).mean(axis=0)
    # Means of two states also start inside a cycle, whose centre the data may never visit.
    x = np.concatenate([starts, (starts + starts[::-1]) / 2])
    low, high = region.limits(SEARCHED)
    moving = np.ones(len(x), dtype=bool)
    for _ in range(ITERATIONS):
        inverse = np.linalg.pinv(jacobians(function, x[moving], sd))
        step = np.einsum("nij,nj->ni", inverse, function(x[moving]) / sd)
        length = np.abs(step).max(axis=1, keepdims=True)
        moved = x[moving] - sd * step / np.maximum(1, length / LONGEST_STEP)
        x[moving] = np.where(region.circles, moved, moved.clip(low, high))
        moving[moving] = length[:, 0] >= SETTLED**2
        if not moving.any():
            break
    else:
        moving[moving] = length[length >= SETTLED**2] >= SETTLED

    vanishes = (np.abs(function(x)) < SETTLED * usual_size).all(axis=1)
    roots: list[Array] = []
    for point in x[vanishes & ~moving & _isolated(function, x, sd) & surrounded(x, region)]:
        if all(np.abs(region.offsets(point, root) / sd).max() > SAME_POINT for root in roots):
            roots.append(point)
    return roots


def _isolated(function: Function, x: Array, sd: Array) -> Array:
    """Whether it is non-zero all round each point, unlike outside an interval."""
    steps = np.diag(DIFFERENCE * sd)
    moving = [function(x + step).any(axis=1) for step in [*steps, *-steps]]
    return np.asarray(np.all(moving, axis=0))


def surrounded(x: Array, region: Region) -> Array:
    """Whether data lies beyond each point, as seen from the centre. A circle has no outside."""
    positions = region.positions
    centre, weights = positions.mean(axis=0), (region.circles == 0) / positions.std(axis=0)
    x, positions = (x - centre) * weights, (positions - centre) * weights
    beyond = x @ positions.T >= (x**2).sum(axis=1, keepdims=True)
    return np.asarray(beyond.mean(axis=1) > LEAST_BEYOND)
