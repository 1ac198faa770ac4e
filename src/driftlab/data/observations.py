"""What an estimator sees: tracks of noisy values, their block means and their increments."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from driftlab.data.blocks import bounds_of, fixed_means
from driftlab.data.periods import window_start
from driftlab.data.scales import Scales, estimate
from driftlab.data.side import Side, regrouped
from driftlab.models.circle import Periods, unwrap, wrap
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

# An increment across a longer gap says little about the local drift. The quarter keeps the limit
# clear of whole steps, where rounding would decide.
LONG_GAP = 5.25  # in steps
LEAST_BLOCKS = 3  # a lagged regression takes that many for one increment
LEAST_BLOCKS_PER_RUN = 4  # so that a typical run gives more than one
# A lag this long flattens the drift more than noise biases it.
COARSE_STEP = 0.5  # in relaxation times


@dataclass(frozen=True)
class Regression:
    """target ≈ b(x) + noise, where each target is an increment divided by its duration."""

    x: Array  # (n, d)
    target: Array  # (n, d)
    duration: Array  # (n,)


@dataclass(frozen=True)
class Repeats:
    """How successive measurements differ where they were averaged as being at one time."""

    mean_square: Array  # (d,)
    step: float  # the mean time between them

    def noise_variance(self, diffusion_variance: Array) -> Array:
        return (self.mean_square - diffusion_variance * self.step) / 2


@dataclass(frozen=True)
class Repairs:
    """What `cleaning.clean` did to the data, and what it learnt."""

    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    repeats: Repeats | None = None
    too_brief: bool = False  # bursts that show the drift neither within nor between them


@dataclass(frozen=True, eq=False)
class Observations:
    """Tracks of one process, stored end to end: all that an estimator sees of the data.

    Args:
        values: The measurements, of shape (n, d). A row of NaN is a gap.
        dt: The time between successive values: the median, if it varies.
        bounds: Track i is `values[bounds[i] : bounds[i + 1]]`.
        stamps: The time of each value, or None if they are evenly spaced.
        averaged: How many measured points each value already averages.
        block: Measured points per block mean. None leaves it to the data.
        longest_step: A longer step is a gap that ends a run. None means 5.25 blocks.
        repairs: What cleaning did to the data, or None before it.
        periods: Of each coordinate, with None for one on a line; empty if none has one. Values
            arrive wrapped, and cleaning unwraps them within each track.
        window_starts: Where the turn that the values arrived in begins, once they are unwrapped.
        centred: Whether each track's own mean has been subtracted.
        side: Each value's known noise variance and covariates, if there are any.
        first_times: When each track began, if times were given and proved to be evenly spaced.

    Example:
        Two tracks of six points, and their means in pairs:

        >>> values = np.arange(12.0).reshape(12, 1)
        >>> data = Observations(values, dt=0.1, bounds=np.array([0, 6, 12]))
        >>> data.block_means(2).tracks[1].ravel().tolist()
        [6.5, 8.5, 10.5]
    """

    values: Array
    dt: float
    bounds: Array
    stamps: Array | None = None
    averaged: int = 1
    block: int | None = None
    longest_step: float | None = None
    repairs: Repairs | None = None
    periods: Periods = ()
    window_starts: tuple[float, ...] = ()
    centred: bool = False
    side: Side | None = None
    first_times: Array | None = None

    @property
    def repaired(self) -> Repairs:
        return self.repairs or Repairs()

    @property
    def dimension(self) -> int:
        """The number of coordinates, d."""
        return self.values.shape[1]

    @property
    def tracks(self) -> list[Array]:
        """The values of each track, with shape (n, d)."""
        return [self.values[first:stop] for first, stop in pairwise(self.bounds)]

    @property
    def times(self) -> list[Array]:
        """The times of each track."""
        if self.stamps is None:
            return [np.arange(length) * self.dt for length in np.diff(self.bounds)]
        return [self.stamps[first:stop] for first, stop in pairwise(self.bounds)]

    @cached_property
    def complete(self) -> bool:
        """Whether the values are evenly spaced and without gaps."""
        return self.stamps is None and not np.isnan(self.values.sum())

    def wrapped(self, x: Array) -> Array:
        """States (…, d or more) in the window that the data came in, such as [0, 360)."""
        return wrap(x, self.periods, self._window_starts())

    def unwrapped(self) -> "Observations":
        """The same data without leaps at the edge of the window. Each track begins inside it."""
        if not any(self.periods) or self.window_starts:
            return self
        values = np.concatenate([unwrap(track, self.periods) for track in self.tracks])
        return replace(self, values=values, window_starts=self._window_starts())

    def _window_starts(self) -> tuple[float, ...]:
        return self.window_starts or tuple(map(window_start, self.values.T, self.periods))

    def clock(self) -> Array:
        """The time of every value. Only differences within a track have a meaning."""
        return np.arange(len(self.values)) * self.dt if self.stamps is None else self.stamps

    def given_times(self) -> Array:
        """The time of every value on the user's clock. It is lost once tracks are cut."""
        if self.stamps is not None:
            return self.stamps
        firsts = (
            0.0 if self.first_times is None else np.repeat(self.first_times, np.diff(self.bounds))
        )
        return firsts + np.concatenate(self.times)

    def steps(self) -> Array:
        """The time from each value to the next: infinite from one track to another."""
        steps = np.diff(self.clock()).astype(float)
        steps[self.bounds[1:-1] - 1] = np.inf
        return steps

    def median_step(self) -> float:
        steps = self.steps()
        steps = steps[(steps > 0) & np.isfinite(steps)]
        return float(np.median(steps)) if len(steps) else self.dt

    def _mean_step(self) -> float:
        if self.stamps is None:
            return self.dt
        steps = self.steps()
        steps = steps[np.isfinite(steps)]
        return float(steps.mean()) if len(steps) else self.dt

    def present(self) -> "Observations":
        """The same data with the missing rows left out, which makes its times uneven."""
        if self.complete or (kept := ~np.isnan(self.values).any(axis=1)).all():
            return self
        bounds = np.unique(np.concatenate([[0], np.cumsum(kept)])[self.bounds])
        data = replace(self, values=self.values[kept], bounds=bounds, stamps=self.clock()[kept])
        side = regrouped(self.side, lambda table: table[kept])
        return replace(data, dt=data.median_step(), side=side)

    def without_gaps(self, block: int = 1) -> "Observations":
        """The rows that are present, with a new track after each gap that is long for `block`."""
        data = self.present()
        if data.stamps is None:
            return data
        longest = data.longest_step or LONG_GAP * data.dt * block
        starts = 1 + np.flatnonzero(data.steps() > longest)
        return replace(data, bounds=np.union1d(data.bounds, starts))

    @cached_property
    def scales(self) -> Scales:
        """Rough noise level, diffusion and relaxation rate, from the data alone."""
        data = self.unwrapped().without_gaps()
        block = (data.block or 1) / data.averaged
        return estimate(data.values, data.bounds, data._mean_step(), block)

    def block_size(self) -> int:
        """Measured points per block mean: `block`, or else a multiple of `averaged` that suits."""
        if self.block is not None:
            return self.block
        # Half the values lie in runs of this length or more, and those must hold a few blocks.
        lengths = np.sort(np.diff(self.without_gaps().bounds))
        balanced = self.scales.balanced_block()
        typical = lengths[np.cumsum(lengths).searchsorted(lengths.sum() / 2)]
        return self.averaged * max(min(balanced, int(typical) // LEAST_BLOCKS_PER_RUN), 1)

    def block_means(self, block: int | None = None) -> "Observations":
        """Means of `block` measured points. An incomplete last block of a track is left out."""
        block = self.block_size() if block is None else block
        size, remainder = divmod(block, self.averaged)
        if remainder or size < 1:
            raise InputError(f"block: must be a positive multiple of {self.averaged}, not {block}")
        if size == 1:
            return replace(self, block=block)
        data = self.unwrapped().without_gaps(block=size)
        lengths = np.diff(data.bounds) // size
        if lengths.max() < LEAST_BLOCKS:
            raise InputError(f"block: the series is shorter than three blocks of {block} points")
        return replace(
            data,
            values=fixed_means(data.values, data.bounds, size),
            dt=data.dt * size,
            bounds=bounds_of(lengths),
            stamps=None if data.stamps is None else fixed_means(data.stamps, data.bounds, size),
            side=regrouped(data.side, lambda table: fixed_means(table, data.bounds, size), size),
            first_times=None,
            averaged=block,
            block=block,
            longest_step=np.inf,  # the long gaps have ended tracks already
        )

    def regression(self, lag: int = 0) -> Regression:
        """Each increment against the value `lag` steps before its start, within tracks."""
        if self.repaired.too_brief:
            raise InputError(
                "the values come in bursts that are too brief to show the drift, and too few or "
                "too far apart to show it from one burst to the next"
            )
        data = self.unwrapped().without_gaps()
        n = max(len(data.values) - 1 - lag, 0)
        steps = np.broadcast_to(data.dt, n + lag) if data.stamps is None else np.diff(data.stamps)
        # A row needs lag + 1 successive steps that take time, and stay within one track.
        broken = steps == 0
        track_ends = data.bounds[1:-1] - 1
        broken[track_ends[track_ends < len(broken)]] = True
        usable = ~np.logical_or.reduce([broken[k : k + n] for k in range(lag + 1)])
        if usable.sum() < 2:
            raise InputError("the data has fewer than two usable increments")
        rows = slice(None) if usable.all() else usable
        duration = steps[lag:][rows]
        target = np.diff(data.values[lag:], axis=0).astype(float, copy=False)[rows]
        target /= duration[:, None]
        states = data.wrapped(data.values[:n][rows])
        return Regression(states, target, duration)

    def long_increments(self, span: int) -> Regression:
        """Increments over `span` steps against the value at their start, without overlap."""
        data = self.unwrapped().without_gaps()
        lengths = np.diff(data.bounds)
        position = np.arange(len(data.values)) - np.repeat(data.bounds[:-1], lengths)
        kept = position % span == 0
        kept[data.bounds[1:] - 1] = True
        bounds = np.concatenate([[0], np.cumsum(kept)])[data.bounds]
        sparse = Observations(data.values[kept], data.dt * span, bounds, data.clock()[kept])
        return replace(sparse, periods=data.periods, window_starts=data.window_starts).regression()

    def suitable_lag(self) -> int:
        """1 if neighbouring values share noise or averaging, as in Schmisser (2011); else 0."""
        coarse = self.scales.rate.min() * self.scales.dt > COARSE_STEP
        return int(self.block_size() > 1 or not (self.scales.clean or coarse))
