"""Even times that were written with too few digits."""

import numpy as np

from driftlab.data.inputs import EVEN_TOLERANCE
from driftlab.data.reading import evidence
from driftlab.support.arrays import Array

LEAST_EVIDENCE = 10  # odd steps; fewer are a repeated or a missing row


def unrounded(stamps: Array, within: Array, values: Array) -> Array | None:
    """Evenly spaced runs of times that round to `stamps`, if there are such and they differ.

    `within` tells for each step whether it stays in one track.
    """
    steps = np.diff(stamps)
    inner = steps if within.all() else steps[within]
    if not len(inner) or np.ptp(inner) <= EVEN_TOLERANCE * inner.mean():
        return None
    grain, usual = _grain(stamps, inner), np.median(inner)
    joined = within & (steps <= usual + 1.01 * grain)
    odd = (np.abs(steps[joined] - usual) > grain / 100).sum()
    starts = np.flatnonzero(np.r_[True, ~joined])
    # Short runs fit any step: a week of trading days with a holiday in it is not rounded.
    if odd < (max(LEAST_EVIDENCE, len(starts)) if grain > usual / 3 else 1):
        return None

    # In a burst, the values that share a stamp are closer to each other than to the next burst.
    tied = within & (steps == 0)
    across = evidence.roughness(values, joined & ~tied)
    if tied.any() and across > evidence.CLEARLY * evidence.roughness(values, tied):
        return None

    lengths = np.diff(np.r_[starts, len(stamps)])

    def by_run(operation: np.ufunc, values: Array) -> Array:
        return np.repeat(operation.reduceat(values, starts), lengths)

    position = np.arange(len(stamps)) - np.repeat(starts + (lengths - 1) / 2, lengths)
    elapsed = stamps - np.repeat(stamps[starts], lengths)
    step = position @ elapsed / (position @ position)
    offsets = elapsed - step * position
    low, high = by_run(np.minimum, offsets), by_run(np.maximum, offsets)
    if (high - low).max() > 1.1 * grain:
        return None
    even = stamps - stamps[0] - offsets + (low + high) / 2
    return even if (np.diff(even)[within] > 0).all() else None


def _grain(stamps: Array, steps: Array) -> float:
    """What the stamps are rounded to. The largest tell, as formats count significant digits."""
    largest = np.sort(np.abs(stamps))[-min(len(stamps), 2000) :]
    smallest_step = steps[steps > 0].min(initial=np.inf)
    # Dates are written to the day or to the minute. None is rounded to the hour.
    grains = [86_400.0, 60.0] if smallest_step >= 60 else []
    grains += [10.0**power for power in range(3, -16, -1) if 10.0**power <= 1.01 * steps.max()]
    precision = 4 * np.spacing(largest[-1])
    for grain in grains:
        if (np.abs(largest - np.rint(largest / grain) * grain) <= precision + grain * 1e-6).all():
            break
    else:
        grain = precision
    single = np.float32(largest[-1])
    return max(grain, float(np.spacing(single)) * (largest.astype(np.float32) == largest).all())
