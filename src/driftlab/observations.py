"""What an estimator sees: tracks of noisy values, their block means and their increments."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from driftlab import scales
from driftlab.arrays import Array
from driftlab.errors import InputError

LONG_GAP = 5  # in steps: an increment across a longer gap says little about the local drift


@dataclass(frozen=True)
class Regression:
    """target ≈ b(x) + noise, where each target is an increment divided by its duration."""

    x: Array  # (n, d)
    target: Array  # (n, d)
    duration: Array  # (n,)


@dataclass(frozen=True, eq=False)
class Observations:
    """Tracks of one process, stored end to end. A row of NaN is a gap."""

    values: Array  # (n, d)
    dt: float  # the time between successive values: the median, if it varies
    bounds: Array  # track i is values[bounds[i] : bounds[i + 1]]
    stamps: Array | None = None  # the time of each value, unless they are evenly spaced
    averaged: int = 1  # how many measured points each value already averages
    block: int | None = None  # measured points per block mean; None leaves it to the data

    @property
    def dimension(self) -> int:
        return self.values.shape[1]

    @property
    def tracks(self) -> list[Array]:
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

    def clock(self) -> Array:
        """The time of every value. Only differences within a track have a meaning."""
        return np.arange(len(self.values)) * self.dt if self.stamps is None else self.stamps

    def without_gaps(self) -> "Observations":
        """The same data with the missing rows left out, which makes its times uneven."""
        if self.complete or (present := ~np.isnan(self.values).any(axis=1)).all():
            return self
        bounds = np.unique(np.concatenate([[0], np.cumsum(present)])[self.bounds])
        stamps = self.clock()[present]
        steps = np.delete(np.diff(stamps), bounds[1:-1] - 1)
        dt = float(np.median(steps)) if len(steps) else self.dt
        return replace(self, values=self.values[present], dt=dt, bounds=bounds, stamps=stamps)

    @cached_property
    def scales(self) -> scales.Scales:
        """Rough noise level, diffusion and relaxation rate, from the data alone."""
        return scales.estimate(self)

    def block_size(self) -> int:
        """Measured points per block mean: `block`, or else a multiple of `averaged` that suits."""
        if self.block is not None:
            return self.block
        return self.averaged * self.scales.balanced_block()

    def block_means(self, block: int | None = None) -> "Observations":
        """Means of `block` measured points. An incomplete last block of a track is left out."""
        block = self.block_size() if block is None else block
        size, remainder = divmod(block, self.averaged)
        if remainder or size < 1:
            raise InputError(f"block: must be a positive multiple of {self.averaged}, not {block}")
        if size == 1:
            return replace(self, block=block)
        data = self.without_gaps()
        lengths = np.diff(data.bounds) // size
        if lengths.max() < 3:
            raise InputError(f"block: the series is shorter than three blocks of {block} points")

        def means(array: Array) -> Array:
            tracks = [array[first : first + n * size] for first, n in zip(data.bounds, lengths)]
            kept = tracks[0] if len(tracks) == 1 else np.concatenate(tracks)
            return np.einsum("ij...->i...", kept.reshape(-1, size, *array.shape[1:])) / size

        bounds = np.unique(np.concatenate([[0], np.cumsum(lengths)]))
        stamps = None if data.stamps is None else means(data.stamps)
        return Observations(means(data.values), data.dt * size, bounds, stamps, block, block)

    def regression(self, lag: int = 0) -> Regression:
        """Each increment against the value `lag` steps before its start, within tracks."""
        data = self.without_gaps()
        n = max(len(data.values) - 1 - lag, 0)
        steps = np.broadcast_to(data.dt, n + lag) if data.stamps is None else np.diff(data.stamps)
        broken = steps > LONG_GAP * data.dt
        broken[data.bounds[1:-1][data.bounds[1:-1] <= len(broken)] - 1] = True
        usable = ~np.logical_or.reduce([broken[k : k + n] for k in range(lag + 1)])
        if usable.sum() < 2:
            raise InputError("the data has fewer than two usable increments")
        rows = slice(None) if usable.all() else usable
        duration = steps[lag:][rows]
        increments = np.diff(data.values[lag:], axis=0)[rows]
        return Regression(data.values[:n][rows], increments / duration[:, None], duration)

    def long_increments(self, span: int) -> Regression:
        """Increments over `span` steps against the value at their start, without overlap."""
        data = self.without_gaps()
        lengths = np.diff(data.bounds)
        position = np.arange(len(data.values)) - np.repeat(data.bounds[:-1], lengths)
        kept = position % span == 0
        kept[data.bounds[1:] - 1] = True
        bounds = np.concatenate([[0], np.cumsum(kept)])[data.bounds]
        return Observations(
            data.values[kept], data.dt * span, bounds, data.clock()[kept]
        ).regression()

    def suitable_lag(self) -> int:
        """1 if neighbouring values share noise or averaging, as in Schmisser (2011); else 0."""
        return int(self.block_size() > 1 or not self.scales.clean)
