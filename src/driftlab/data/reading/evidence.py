"""What the data say about a guess at the order or the grouping of rows.

A diffusion moves little from one time to the next, so the right order makes its values smooth.
"""

import numpy as np

from driftlab.support.arrays import Array

CLEARLY = 1.2  # a ratio of roughness that chance does not give in a few hundred rows
MOST_RESTARTS = 0.26  # of the steps, as in runs of four rows. In shuffled rows half go back
SHORTEST_REGULAR = 0.75  # of the median step: room for jitter and for short months
LEAST_STEPS = 20  # fewer show no pattern
LEAST_TURNS = 0.4  # of the steps: a measurement falls about as often as it rises
SMALL_STEP = 0.7  # in standard deviations; shuffled numbers give about 1.15


def roughness(values: Array, pairs: Array) -> float:
    """The mean size of the chosen increments, or NaN if there are none."""
    sizes = np.abs(np.diff(values, axis=0))[pairs]
    sizes = sizes[np.isfinite(sizes)]
    return float(sizes.mean()) if len(sizes) else np.nan


def roughness_in_order(values: Array, track: Array, key: Array | None = None) -> float:
    """Within tracks, with the rows sorted by `key` or else as they stand."""
    order = track.argsort(kind="stable") if key is None else np.lexsort((key, track))
    return roughness(values[order], np.diff(track[order]) == 0)


def steps_in_order(stamps: Array, track: Array, sort: bool = False) -> Array:
    """The steps within tracks, with the rows sorted by time or else as they stand."""
    order = np.lexsort((stamps, track)) if sort else track.argsort(kind="stable")
    steps = np.diff(stamps[order])[np.diff(track[order]) == 0]
    return steps[np.isfinite(steps)]


def share_against(steps: Array) -> float:
    """The share of steps that go against the direction of the rest."""
    rising, falling = int((steps > 0).sum()), int((steps < 0).sum())
    return min(rising, falling) / max(rising + falling, 1)


def is_regular(steps: Array) -> bool:
    """Whether sorted times are those of one clock: gaps may be longer, but no step much shorter."""
    return bool(len(steps) and steps.min() > SHORTEST_REGULAR * np.median(steps))


def wanders(numbers: Array) -> bool:
    """Whether they rise and fall as a measurement does, in steps that are small beside their sd."""
    numbers = numbers[np.isfinite(numbers)]
    steps = np.diff(numbers)
    steps = steps[steps != 0]
    if len(steps) < LEAST_STEPS or share_against(steps) < LEAST_TURNS:
        return False
    return bool(np.abs(steps).mean() < SMALL_STEP * numbers.std())
