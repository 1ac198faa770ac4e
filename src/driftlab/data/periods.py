"""Values that wrap round: the window that they came in, and their period if nobody states it."""

import math

import numpy as np

from driftlab.support.arrays import Array

PRINTED = 1e-3  # of a period: how far rounding to a few digits may carry a value past the edge
LEAST_CROSSINGS = 4  # one or two leaps there and back may be spikes
LEAST_LEVELS = 30  # fewer distinct values are states or counts
LONG_STEP = 1 / 3  # of the range: such a step might have gone either way round
DOUBTFUL_SHARE = 0.1  # of the crossings: the most long steps that plainly wrapped data has
EDGE = 0.1  # of the range: the steps that start this near an end show how a crossing should look
# Long steps cross more often, which makes the crossings √2 times as long if steps are Gaussian.
LONGEST_CROSSINGS = 2.0
COUNT_FACTOR = 2.0  # between the crossings seen and expected
EDGE_LEVELS = 5  # the outermost values at each end, whose spacing says how far the edge can be
EDGE_SPACINGS = 8  # the two edges lie further out than this with a chance of about 1%
WIDEST_HOLE = 0.1  # of the range: with a wider one, the data may be two separate levels
ANGLES = (2 * math.pi, 360.0)


def window_start(values: Array, period: float | None) -> float:
    """The start of the turn that holds the values: −period/2 or 0, if either does."""
    values = values[~np.isnan(values)]
    if period is None or not len(values):
        return 0.0
    reach = period * (0.5 + PRINTED)
    outside = {mid: np.count_nonzero(np.abs(values - mid) > reach) for mid in (0.0, period / 2)}
    middle = min(outside, key=outside.__getitem__)
    if outside[middle] and np.ptp(values) <= 2 * reach:
        middle = (values.min() + values.max()) / 2
    return float(middle - period / 2)


def recognise(values: Array, bounds: Array) -> float | None:
    """The period of one coordinate, if it plainly wraps.

    It does if joining the two ends of its range turns its leaps into ordinary steps: as long as
    the others near the ends, and as frequent as those imply. A switch between two levels, a spike
    or a jump lands at some distance from the end, and is far rarer than such steps would be.
    """
    steps = np.diff(values)
    steps[bounds[1:-1] - 1] = np.nan
    extent = np.fmax.reduce(values) - np.fmin.reduce(values)
    long = np.abs(steps[(steps > LONG_STEP * extent) | (steps < -LONG_STEP * extent)])
    crossings = np.count_nonzero(long > (1 - LONG_STEP) * extent)
    if crossings < LEAST_CROSSINGS:
        return None
    if len(long) - crossings > DOUBTFUL_SHARE * crossings:
        return None
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) < LEAST_LEVELS:
        return None
    period = _round_period(levels)
    if period not in ANGLES and np.diff(levels).max() > WIDEST_HOLE * extent:
        return None
    present = ~np.isnan(steps)
    positions = values[:-1][present] - levels[0] + (period - extent) / 2
    return period if _crossings_are_ordinary(positions, steps[present], period) else None


def _round_period(levels: Array) -> float:
    """The roundest length that is at least the range of the sorted values, and not much more."""
    extent = levels[-1] - levels[0]
    ends = levels[EDGE_LEVELS] - levels[0] + levels[-1] - levels[-1 - EDGE_LEVELS]
    spacing = ends / (2 * EDGE_LEVELS)
    least, most = extent * (1 - PRINTED), extent * (1 + PRINTED) + EDGE_SPACINGS * spacing
    estimate = float(extent + 2 * spacing)
    rounded = [float(f"{estimate:.{digits}g}") for digits in (1, 2)]
    return next((length for length in (*ANGLES, *rounded) if least <= length <= most), estimate)


def _crossings_are_ordinary(positions: Array, steps: Array, period: float) -> bool:
    """`positions`, in [0, period], are where the steps start."""
    crosses = np.abs(steps) > period / 2
    short_way = steps - period * np.sign(steps) * crosses
    near = np.minimum(positions, period - positions) < EDGE * period
    if not (others := short_way[near & ~crosses]).any():
        return False
    if np.mean(short_way[crosses] ** 2) > LONGEST_CROSSINGS**2 * np.mean(others**2):
        return False
    law = np.sort(short_way[near])
    over_the_top = len(law) - law.searchsorted(period - positions, side="right")
    under_the_bottom = law.searchsorted(-positions)
    expected = (over_the_top + under_the_bottom).sum() / len(law)
    return bool(expected / COUNT_FACTOR <= crosses.sum() <= expected * COUNT_FACTOR)
