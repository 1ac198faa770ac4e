"""Spikes and dropouts: values that leave a series in one huge step, and come back in another.

A jump that persists is motion, and so is any step that the series' own tails make likely.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from driftlab.support.arrays import Array

SAMPLE = 4096  # steps that set the limits
LEAST_STEPS = 20  # fewer say nothing of what is usual
CHUNK = 2**15  # rows whose steps fit the processor's cache
FALSE_ALARMS = 1e-4  # the chance that a clean series with exponential tails loses a value
LEAST_LIMIT = 8  # median steps, or 5.4 standard deviations of a Gaussian one
LAPLACE_STEP = 1.146  # the median step of Laplace noise with scale 1
LONGEST_SPIKE = 3  # values; a longer excursion may be a pair of real jumps
NEIGHBOURS = 16  # on each side, for the local level and the local size of a step
FAR = 12  # times the range of the central 96% of the values


@dataclass(frozen=True)
class Limits:
    """What is usual for one coordinate."""

    median_step: float
    spike: float  # the largest step out and back
    lone_step: float  # the largest step at the end of a track, where no return can be seen
    lowest: float
    highest: float


def find(values: Array, bounds: Array, widths: Array | None) -> Array:
    """The rows that hold a spike. `widths` is how many times wider than usual each step may be."""
    rows = [_in_coordinate(column, bounds, widths) for column in values.T]
    return np.unique(np.concatenate(rows))


def _in_coordinate(y: Array, bounds: Array, widths: Array | None) -> Array:
    found: list[int] = []
    limits = _limits(y, bounds, widths)
    if limits is None:
        return np.array(found, dtype=int)
    huge = _after_huge_steps(y, widths, limits.spike)
    huge = huge[~_is_bound(huge, bounds)]
    for track in np.unique(bounds.searchsorted(huge) - 1):
        first, stop = bounds[track : track + 2]
        cuts = huge[huge.searchsorted(first) : huge.searchsorted(stop)] - first
        values = y[first:stop]
        for start, end in pairwise([0, *cuts.tolist(), len(values)]):
            if _is_spike(values, start, end, limits):
                found.extend(range(first + start, first + end))
    return np.array(found, dtype=int)


def _limits(y: Array, bounds: Array, widths: Array | None) -> Limits | None:
    # An odd stride does not fall in step with the length of a track or of a burst so easily.
    middle = np.arange(1, len(y) - 1, len(y) // SAMPLE | 1)
    middle = middle[~(_is_bound(middle, bounds) | _is_bound(middle + 1, bounds))]
    out, back = y[middle] - y[middle - 1], y[middle] - y[middle + 1]
    if widths is not None:
        out, back = out / widths[middle - 1], back / widths[middle]
    if np.count_nonzero(out) < LEAST_STEPS:
        return None
    median = _median_step(out)

    # Follow the tail of the peaks' heights as an exponential, to where no clean value should lie.
    rarity = np.log(len(y) / FALSE_ALARMS)
    peaks = np.where(np.sign(out) == np.sign(back), np.minimum(abs(out), abs(back)), 0)
    one_in_5, one_in_20 = _quantiles(peaks, 0.8, 0.95)
    by_tail = one_in_20 + (one_in_20 - one_in_5) / np.log(4) * (rarity - np.log(20))
    # Many spikes would make that tail their own, so it may be no heavier than Laplace noise has.
    by_laplace = rarity * median / LAPLACE_STEP
    spike = np.clip(by_tail, LEAST_LIMIT * median, by_laplace)

    rising = np.sort(y[middle])
    low, high = (rising[round(level * (len(rising) - 1))] for level in (0.02, 0.98))
    margin = FAR * (high - low) if high > low else np.inf
    return Limits(median, spike, by_laplace, low - margin, high + margin)


def _is_bound(rows: Array, bounds: Array) -> Array:
    return bounds[bounds.searchsorted(rows)] == rows


def _quantiles(values: Array, *levels: float) -> list[float]:
    """As `np.quantile`, which on so few values takes several times as long as sorting them."""
    places = np.multiply(levels, len(values) - 1)
    return list(np.interp(places, np.arange(len(values)), np.sort(values)))


def _median_step(steps: Array) -> float:
    """Of those that move, since most steps of a rounded series may be zero."""
    moving = abs(steps[steps != 0])
    return _quantiles(moving, 0.5)[0] if len(moving) else 0.0


def _after_huge_steps(y: Array, widths: Array | None, limit: float) -> Array:
    rows = []
    for first in range(0, len(y) - 1, CHUNK):
        sizes = np.diff(y[first : first + CHUNK + 1])
        np.abs(sizes, out=sizes)
        if widths is not None:
            sizes /= widths[first : first + CHUNK]
        rows.append(first + 1 + np.flatnonzero(sizes > limit))
    return np.concatenate(rows)


def _is_spike(track: Array, start: int, end: int, limits: Limits) -> bool:
    """Whether track[start:end], which huge steps part from the rest, is no part of the motion."""
    run = track[start:end]
    if run[0] < limits.lowest or run[0] > limits.highest:
        return bool(run.max() < limits.lowest or run.min() > limits.highest)
    stuck = len(run) > 1 and run[0] == run[-1] and np.ptp(run) == 0
    at_an_end = start == 0 or end == len(track)
    if not stuck and len(run) > (1 if at_an_end else LONGEST_SPIKE):
        return False

    before, after = track[max(start - NEIGHBOURS, 0) : start], track[end : end + NEIGHBOURS]
    steps = np.r_[np.diff(before), np.diff(after)]
    if not steps.any():
        return False
    # Where the diffusion is larger than elsewhere, so are the limits.
    local = max(_median_step(steps) / limits.median_step, 1)
    departures = np.r_[run[0] - before[-1:], run[-1] - after[:1]]
    limit = local * (limits.lone_step if at_an_end else limits.spike)
    # A sound value between two spikes departs from its neighbours too, but not from the level.
    from_level = abs(run - np.median(np.r_[before[-LONGEST_SPIKE:], after[:LONGEST_SPIKE]])).min()
    leaves = abs(departures).min() > limit and from_level > limit / 2
    returns = np.ptp(np.sign(departures)) == 0
    return bool(leaves and (returns or stuck))
