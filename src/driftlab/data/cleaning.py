"""The one treatment of repeated times, spikes, gaps and bursts, which every method starts with.

An even series without spikes comes back as it is. docs/methods.md states the rules.
"""

from dataclasses import dataclass, replace

import numpy as np

from driftlab.data import spikes
from driftlab.data.blocks import group_means
from driftlab.data.observations import LONG_GAP, Observations, Repairs, Repeats
from driftlab.data.side import regrouped
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

SAME_TIME = 0.02  # of the median step: so short an increment would be nearly all noise
BURST_SPAN = 0.1  # the time within bursts, as a share of the time between them
LEAST_BURSTS = 20  # fewer are runs of a series with a few long gaps
LEAST_MEANS = 50  # the shortest series that averaging bursts may leave
LEAST_CORRELATION = 0.15  # of successive bursts, for their means to show a drift
# The rate within bursts, in standard errors.
VISIBLE_RATE = 2  # below this, they do not show it
PRECISE_RATE = 5  # above this, averaging them would lose more than it gains
MOSTLY_MOTION = 0.75  # the share of a burst's change that is not noise
REPEATED_SHARE = 0.1  # of the values, for their repeats to give the noise level
SPIKES_LISTED = 3  # keeps the warning to a line


def clean(observations: Observations, keep_spikes: bool = False) -> Observations:
    """The data to fit, with what was done to it in `repairs`. A second call does nothing."""
    if observations.repairs is not None:
        return observations
    data = replace(observations.unwrapped(), repairs=Repairs())
    if data.complete:
        data = data if keep_spikes else _without_spikes(data)
        return data if data.complete else _with_gaps_marked(data)
    if len(data.present().values) < 2:
        return data
    data = _with_repeats_averaged(data)
    data = data if keep_spikes else _without_spikes(data)
    return _with_gaps_marked(_with_bursts_averaged(data))


def _noting(data: Observations, note: str) -> Observations:
    return replace(data, repairs=replace(data.repaired, notes=(*data.repaired.notes, note)))


def _with_repeats_averaged(data: Observations) -> Observations:
    present = data.present()
    joined = present.steps() <= SAME_TIME * present.dt
    if not joined.any():
        return data
    merged = _averaged(present, joined)
    groups = np.count_nonzero(np.bincount(_labels(joined)) > 1)
    note = f"{joined.sum() + groups:,} values at equal or nearly equal times were averaged"
    return _noting(merged, f"{note} into {groups:,}.")


def _labels(joined: Array) -> Array:
    """The group of each value, where `joined` says which steps lie within a group."""
    return np.r_[0, np.cumsum(~joined)]


def _averaged(data: Observations, joined: Array) -> Observations:
    labels, clock = _labels(joined), data.clock()
    starts = clock[np.r_[True, ~joined]]
    stamps = starts + group_means(labels, (clock - starts[labels])[:, None])[:, 0]
    bounds = np.r_[labels[data.bounds[:-1]], len(stamps)]
    # A row that was written twice is no second measurement, and says nothing of the noise.
    changes = np.diff(data.values, axis=0)
    repeated = joined & changes.any(axis=1)
    repairs = data.repaired
    if repeated.sum() >= max(REPEATED_SHARE * len(stamps), LEAST_BURSTS):
        squares = (changes[repeated] ** 2).mean(axis=0)
        repairs = replace(repairs, repeats=Repeats(squares, data.steps()[repeated].mean()))
    values = group_means(labels, data.values)
    merged = replace(data, values=values, stamps=stamps, bounds=bounds, repairs=repairs)
    side = regrouped(data.side, lambda table: group_means(labels, table), np.bincount(labels))
    return replace(merged, dt=merged.median_step(), side=side)


def _without_spikes(data: Observations) -> Observations:
    runs = data.without_gaps()
    widths = None if runs.stamps is None else np.sqrt(np.maximum(runs.steps() / runs.dt, 1))
    rows = spikes.find(runs.values, runs.bounds, widths)
    if not len(rows):
        return data
    rows = np.flatnonzero(~np.isnan(data.values).any(axis=1))[rows]
    shown = data.wrapped(data.values[rows[:SPIKES_LISTED]])
    listed = [", ".join(f"{x:.6g}" for x in point) for point in shown]
    if len(rows) > SPIKES_LISTED:
        listed.append("…")
    warning = f"{len(rows):,} outlier(s) were left out as spikes or dropouts: {'; '.join(listed)}."
    values = data.values.copy()
    values[rows] = np.nan
    return replace(data, values=values, repairs=replace(data.repaired, warnings=(warning,)))


@dataclass(frozen=True)
class Bursts:
    """Where the drift shows: within short runs of values, or from one run to the next."""

    count: int
    correlation: float  # of successive means
    precision: float  # the rate over its standard error, from within the runs; 0 if noise rules

    @classmethod
    def of(cls, data: Observations, joined: Array) -> "Bursts":
        means = group_means(_labels(joined), data.values)
        variance = np.maximum(data.values.var(axis=0), np.finfo(float).tiny)
        moves = np.diff(means, axis=0)[np.isfinite(data.steps()[~joined])]
        correlation = float(np.mean(1 - (moves**2).mean(axis=0) / (2 * variance)))

        precision = _precision_within_bursts(data.values, joined, means, variance)
        return cls(len(means), correlation, precision)


def _precision_within_bursts(values: Array, joined: Array, means: Array, variance: Array) -> float:
    """The rate over its standard error, or 0 if the change within a burst is largely noise."""
    # Noise gives successive steps the covariance −τ². Bursts of two cannot tell it from motion.
    triples = joined[1:] & joined[:-1]
    if not triples.any():
        return 0.0
    changes = np.diff(values, axis=0)
    noise = -(changes[1:] * changes[:-1])[triples].mean(axis=0).clip(max=0)

    labels = _labels(joined)
    sizes = np.bincount(labels)
    firsts = np.cumsum(sizes) - sizes
    position = np.arange(len(labels)) - firsts[labels]
    half = np.sign(2 * position + 1 - sizes[labels])  # −1 in the first half, 1 in the second
    differences = 2 * group_means(labels, half[:, None] * (values - means[labels]))[sizes > 1]

    # The halves of a burst differ by σ²·span/3 + 4τ²/size in the mean square.
    total = np.maximum(3 * (differences**2).mean(axis=0), np.finfo(float).tiny)
    motion_share = 1 - 12 * noise * np.mean(1 / sizes[sizes > 1]) / total
    # Over a time T, a rate σ²/2 var X is √(rate·T/2) times its standard error.
    precision = np.sqrt(len(differences) * total / (4 * variance)) * motion_share
    return float(np.where(motion_share > MOSTLY_MOTION, precision, 0).mean())


def _with_bursts_averaged(data: Observations) -> Observations:
    """Runs that are too brief to show the drift are each one measurement, made several times."""
    present = data.present()
    steps = present.steps()
    pauses = steps[np.isfinite(steps) & (steps > LONG_GAP * present.dt)]
    if len(pauses) < LEAST_BURSTS:
        return data
    pause = np.median(pauses)
    joined = steps < max(BURST_SPAN * pause, LONG_GAP * present.dt)
    between = np.count_nonzero(~joined)
    if not between or steps[joined].sum() > BURST_SPAN * pause * between:
        return data

    bursts = Bursts.of(present, joined)
    linked = bursts.count >= LEAST_MEANS and bursts.correlation > LEAST_CORRELATION
    if linked and bursts.precision < PRECISE_RATE:
        note = f"The values come in {bursts.count:,} brief bursts, and each burst was averaged."
        return _noting(_averaged(present, joined), note)
    if bursts.precision < VISIBLE_RATE:
        return replace(data, repairs=replace(data.repaired, too_brief=True))
    return data


def _with_gaps_marked(data: Observations) -> Observations:
    present = data.present()
    steps = present.steps()
    steps = steps[np.isfinite(steps)]
    if not (steps > LONG_GAP * present.dt).any():
        return data
    # Under heavy noise the methods work on block means, and a gap is long only against a block.
    try:
        block = replace(present, longest_step=np.inf).block_size() / data.averaged
    except InputError:
        block = 1  # the gaps hide the motion; if there is none, the method will say so
    longest = LONG_GAP * present.dt * block
    data = replace(data, longest_step=longest)
    if not (count := np.count_nonzero(steps > longest)):
        return data
    note = f"{count:,} gap(s) longer than {longest:.6g} split the series into runs."
    return _noting(data, note)
