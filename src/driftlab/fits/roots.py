"""Where a function of the position vanishes, within the range of the data."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from driftlab.fits.region import Region
from driftlab.models.dynamics import DIFFERENCE
from driftlab.support.arrays import Array, thin

Function = Callable[[Array], Array]

# At the very edge of the data any estimate points inward, whatever the drift does.
SEARCHED = (0.002, 0.998)  # quantiles of the data
Z_95 = 1.959964  # the normal quantile of a 95% interval
CLEAR_SIGN = 1.645  # standard errors from zero, at which a sign has a probability of 95%
GRID = 1024  # several points to each cell of the finest spline

# In several dimensions, Newton's method runs from many starts. Lengths are in standard deviations.
STARTS_TIMES_DIMENSION = 256  # a step from each start costs an evaluation for each coordinate
LEAST_STARTS = 2
SPARES = 8  # states for each start, since some lie outside an interval
PATIENCE = 3  # steps that bring a search no nearer to its goal, before it is given up
MEETING = 0.25  # searches that pass so near each other go the same way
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
    count = max(STARTS_TIMES_DIMENSION // len(sd), LEAST_STARTS)
    sample = thin(positions, at_most=SPARES * count)
    values = function(sample)
    usable = thin(np.flatnonzero(values.any(axis=1)), at_most=count)
    if not len(usable):
        return []
    starts, usual_size = sample[usable], np.abs(values[usable]).mean(axis=0)
    # Means of two states also start inside a cycle, whose centre the data may never visit.
    x = _settled(function, np.concatenate([starts, (starts + starts[::-1]) / 2]), region)
    if not len(x):
        return []
    vanishes = (np.abs(function(x)) < SETTLED * usual_size).all(axis=1)
    roots: list[Array] = []
    for point in x[vanishes & surrounded(x, region)]:
        is_new = all(np.abs(region.offsets(point, root) / sd).max() > SAME_POINT for root in roots)
        if is_new and _is_isolated(function, point, sd):
            roots.append(point)
    return roots


def _settled(function: Function, x: Array, region: Region) -> Array:
    """Where the searches from x come to rest. Of those that meet, one goes on."""
    sd, (low, high) = region.positions.std(axis=0), region.limits(SEARCHED)
    ends, visited = [], set[bytes]()
    shortest, idle = np.full(len(x), np.inf), np.zeros(len(x), dtype=int)
    for iteration in range(ITERATIONS):
        step = _newton_steps(function, x, sd)
        length = np.abs(step).max(axis=1)
        moved = x - sd * step / np.maximum(1, length / LONGEST_STEP)[:, None]
        x = np.where(region.circles, moved, moved.clip(low, high))
        done = length < (SETTLED if iteration == ITERATIONS - 1 else SETTLED**2)
        ends.append(x[done])
        # A search that is still far from its goal has nothing new to find where one has been.
        is_near = length < MEETING
        idle = np.where(length < shortest, 0, idle + 1)
        shortest = np.minimum(shortest, length)
        going = ~done & np.isfinite(length) & (idle < PATIENCE)
        cells = np.floor(np.nan_to_num(x / sd) / np.where(is_near, SAME_POINT, MEETING)[:, None])
        near: set[bytes] = set()
        for k in np.flatnonzero(going):
            taken, cell = near if is_near[k] else visited, cells[k].tobytes()
            going[k] = cell not in taken
            taken.add(cell)
        x, shortest, idle = x[going], shortest[going], idle[going]
        if not len(x):
            break
    return np.concatenate(ends)


def _newton_steps(function: Function, x: Array, sd: Array) -> Array:
    """In standard deviations. One-sided slopes are enough to steer by, and take one call."""
    shifts = np.vstack([0 * sd, np.diag(DIFFERENCE * sd)])
    values = function((x[:, None] + shifts).reshape(-1, len(sd))).reshape(len(x), -1, len(sd)) / sd
    slopes = (values[:, 1:] - values[:, :1]).transpose(0, 2, 1) / DIFFERENCE
    return np.einsum("nij,nj->ni", np.linalg.pinv(slopes), values[:, 0])


def _is_isolated(function: Function, x: Array, sd: Array) -> bool:
    """Whether it is non-zero all round the point, unlike outside an interval."""
    steps = np.diag(DIFFERENCE * sd)
    return bool(function(x + np.vstack([steps, -steps])).any(axis=1).all())


def surrounded(x: Array, region: Region) -> Array:
    """Whether data lies beyond each point, as seen from the centre. A circle has no outside."""
    positions = region.positions
    centre, weights = positions.mean(axis=0), (region.circles == 0) / positions.std(axis=0)
    x, positions = (x - centre) * weights, (positions - centre) * weights
    beyond = x @ positions.T >= (x**2).sum(axis=1, keepdims=True)
    return np.asarray(beyond.mean(axis=1) > LEAST_BEYOND)
