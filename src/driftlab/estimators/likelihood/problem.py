"""The data as the filter takes it: in blocks that suit its rate, and in units of its own size."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from driftlab.data.blocks import Blocks, timed_means
from driftlab.data.observations import LONG_GAP, Observations
from driftlab.data.side import Side
from driftlab.estimators.likelihood.settings import LikelihoodSettings
from driftlab.models.blur import blur
from driftlab.models.fields import Affine
from driftlab.statespace.gaussian import GaussianFilter
from driftlab.statespace.model import StateSpaceModel
from driftlab.statespace.priors import Prior, Priors
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError

# Spans of a block, in relaxation times.
BLOCK_SPAN = 0.04
NOISY_BLOCK_SPAN = 0.1
INERTIAL_BLOCK_SPAN = 0.4  # at order 2 the filter averages exactly, and only detail is lost
LEAST_BLOCKS = 2**14  # so many cost little, and a quarter as many in several dimensions
BLOCKS_PER_TRACK = 16
LARGEST_MOVE = 0.3  # within a block, as a share of the mean square move between unrelated times
SAMPLE = 4096  # states: plenty for their law
LEAST_TRACKS = 20  # for the law of a first state to be fitted
FARTHEST_FIRST = 10.0  # standard deviations
GOES_ROUND = 0.9  # the share of its period that a coordinate must cover to be fitted on a circle
SLOWEST_MEMORY = 2.0  # times the drift's rate: slower noise could not be told from the motion
FASTEST_MEMORY = 4.0  # per block: faster noise is white


@dataclass(frozen=True, eq=False)
class Problem:
    data: Observations
    settings: LikelihoodSettings
    size: int  # stored values per block
    blocks: Blocks
    position: Affine  # from the blocks' units to the data's
    time: float  # the blocks' unit
    rate: float  # roughly the fastest, in the data's unit of time

    @classmethod
    def of(cls, data: Observations, settings: LikelihoodSettings, rate: float, size: int) -> Self:
        blocks = _blocks(data, settings, size)
        centre, spread = blocks.values.mean(axis=0), blocks.values.std(axis=0)
        for j, period in enumerate(data.periods):
            if period and np.ptp(blocks.values[:, j]) > GOES_ROUND * period:
                spread[j] = period / np.sqrt(12)  # that of a uniform law
        if data.dimension > 1 and np.linalg.eigvalsh(np.corrcoef(blocks.values.T))[0] < 1e-9:
            raise InputError("some coordinates are copies or sums of others: leave one of them out")
        time = float((spread**2 / data.scales.diffusion_variance).min())
        scaled = blocks.rescaled(centre, spread, time)
        return cls(data, settings, size, scaled, Affine(centre, spread), time, rate)

    def at_rate(self, rate: float, order: int) -> Self:
        """In the same units, with the blocks that suit dynamics of this rate and order."""
        size = block_size(self.data, rate, order, self.settings.max_block)
        return replace(self._at_most(size), rate=rate)

    def with_plenty_of_blocks(self) -> Self:
        """As many as in one dimension."""
        return self._at_most(block_size(self.data, self.rate, 1, self.settings.max_block, True))

    def _at_most(self, size: int) -> Self:
        size, blocks = min(size, self.size), self.blocks
        if size != self.size:
            blocks = _blocks(self.data, self.settings, size)
            blocks = blocks.rescaled(self.position.shift, self.position.scale, self.time)
        return replace(self, size=size, blocks=blocks)

    def in_time_unit(self, time: float) -> Self:
        blocks = self.blocks.rescaled(np.zeros(1), np.ones(1), time / self.time)
        return replace(self, blocks=blocks, time=time)

    @property
    def dimension(self) -> int:
        return self.data.dimension

    @property
    def step(self) -> float:
        """The usual time from one block to the next, in the blocks' unit."""
        return self.size * self.data.dt / self.time

    @property
    def circles(self) -> list[float | None]:
        """The period of each coordinate that goes round, in the blocks' units."""
        circles: list[float | None] = [None] * self.dimension
        for j, period in enumerate(self.data.periods):
            if (
                period
                and np.ptp(self.blocks.values[:, j]) > GOES_ROUND * period / self.position.scale[j]
            ):
                circles[j] = period / self.position.scale[j]
        return circles

    def state_circles(self, size: int) -> list[float | None]:
        """The same for a state of this size, whose velocities have no period."""
        return self.circles + [None] * (size - self.dimension)

    @property
    def known_noise(self) -> Array | None:
        """The variance of one stored value's noise, in the blocks' units."""
        if self.settings.noise_sd is None:
            return None
        return np.square(self.settings.noise_sd) / self.data.averaged / self.position.scale**2

    @property
    def pilot_noise(self) -> Array:
        """The same from the finest differences, which block means have lost. It may be negative."""
        if self.known_noise is not None:
            return self.known_noise
        scales = self.data.scales
        blurred = scales.diffusion_variance * known_blur(self.data, self.settings)
        return (scales.noise_variance + blurred) / self.position.scale**2

    @property
    def firsts(self) -> Array | None:
        """The first block of each track, if the law of a first state is to be fitted."""
        firsts = self.blocks.values[np.isinf(self.blocks.steps)]
        return firsts if len(firsts) >= LEAST_TRACKS and not self.data.centred else None

    @cached_property
    def side(self) -> Side | None:
        """What is known beside each block, in the data's units."""
        data = self.data
        if data.side is None:
            return None
        # The same rows must be missing, for the blocks to be the same.
        table = data.side.table + 0 * data.values.sum(axis=1, keepdims=True)
        means = _blocks(replace(data, values=table), self.settings, self.size)
        return data.side.with_table(means.values, means.counts)

    @property
    def covariates(self) -> Array:
        """Their mean over each block, in their own units."""
        return np.empty((len(self.blocks.values), 0)) if self.side is None else self.side.covariates

    def state_units(self, order: int) -> Affine:
        """From the filter's state to the data's."""
        if order == 1:
            return self.position
        centre, spread = self.position.shift, self.position.scale
        return Affine(np.r_[centre, 0 * centre], np.r_[spread, spread / self.time])

    def filter(self, typical_law: Array, points: int = 3) -> GaussianFilter:
        centred, robust = self.data.centred, self.settings.robust
        rate = self.rate * self.time
        run = GaussianFilter(self.blocks, rate, typical_law, centred, robust, points)
        if self.side is not None and self.side.noise_variances.size:
            run = replace(run, known_noise=self.side.noise_variances / self.position.scale**2)
        return replace(run, covariates=self.covariates) if self.covariates.size else run

    def priors(self, model: StateSpaceModel, drift: list[Prior], diffusion: list[Prior]) -> Priors:
        """From a mixture for each output of the two fields. The measurement gets only bounds."""
        parts, d = model.slices, self.dimension
        mixtures = []
        for name, priors in (("drift", drift), ("diffusion", diffusion)):
            start = parts[name].start
            for prior in priors:
                mixtures.append((slice(start, start + len(prior.base)), prior))
                start += len(prior.base)
        lowest, highest = np.full((2, len(model.theta)), [[-np.inf], [np.inf]])
        lowest[parts["noise"]] = self._least_noise(model.order)
        if self.known_noise is not None:
            lowest[parts["noise"]] = highest[parts["noise"]] = self.known_noise
        if model.memory.size:
            fastest = FASTEST_MEMORY / self.step
            slowest = min(SLOWEST_MEMORY * self.rate * self.time, fastest / 20)
            lowest[parts["memory"]] = np.repeat([0, np.log(slowest)], d)
            highest[parts["memory"]] = np.repeat([np.inf, np.log(fastest)], d)
        if size := model.first_law.shape[1]:
            lowest[parts["first_law"]] = np.repeat([-np.inf, 0], size)
            highest[parts["first_law"]] = np.repeat([np.inf, FARTHEST_FIRST**2], size)
        return Priors(mixtures, lowest, highest)

    def _least_noise(self, order: int) -> float:
        """Below zero the parameter is blur, which cannot last longer than the step."""
        if order == 2 or self.settings.exposure is not None:
            return 0.0
        return -blur(self.data.dt / self.data.averaged**2) / self.time


def _blocks(data: Observations, settings: LikelihoodSettings, size: int) -> Blocks:
    blocks = timed_means(data.values, data.stamps, data.dt, data.bounds, size, LONG_GAP * data.dt)
    return replace(blocks, blurs=blocks.blurs + known_blur(data, settings) / blocks.counts)


def known_blur(data: Observations, settings: LikelihoodSettings) -> float:
    """Of one stored value: from the points that it averages, and from their exposure."""
    return blur(data.dt, data.averaged) + blur(settings.exposure or 0) / data.averaged


def block_size(
    data: Observations, rate: float, order: int, max_block: int | None, plenty: bool = False
) -> int:
    """Stored values per block: short against the dynamics, the tracks and the whole record."""
    relaxation, increments = 1 / (rate * data.dt), data.scales.increments
    if order == 2:
        span, least_blocks = INERTIAL_BLOCK_SPAN, LEAST_BLOCKS
    elif data.dimension > 1:
        span = 2 * BLOCK_SPAN  # the errors are larger there
        least_blocks = LEAST_BLOCKS if plenty else LEAST_BLOCKS // 4
    else:
        # The bias of a block is of the order of its span, and must stay below the standard error.
        span = np.clip(0.5 * np.sqrt(relaxation / increments), BLOCK_SPAN / 3, BLOCK_SPAN)
        least_blocks = LEAST_BLOCKS
    for_speed = min(span * relaxation, increments / least_blocks)
    # Where noise drowns single steps, means lose nothing and are more nearly Gaussian.
    for_noise = min(NOISY_BLOCK_SPAN * relaxation, data.scales.balanced_block() / 3)
    track = np.median(np.diff(data.bounds))
    longest = min((max_block or np.inf) / data.averaged, track / BLOCKS_PER_TRACK)
    size = max(int(min(max(for_speed, for_noise), longest)), 1)
    # A smooth path has a far higher rate than its short steps suggest.
    while size > 1 and _share_moved(data.values, size) > LARGEST_MOVE:
        size //= 2
    return size


def _share_moved(values: Array, lag: int) -> float:
    """The mean square move over `lag` steps, from 0 for one step to 1 for unrelated values."""
    before, following, later = (thin(values[k : k - lag or None], SAMPLE) for k in (0, 1, lag))
    one, many = (np.nanmean((after - before) ** 2, axis=0) for after in (following, later))
    unrelated = 2 * np.nanvar(before, axis=0)
    # Under heavy noise the difference of two nearly equal sums is mostly chance.
    chance = 4 * one / np.sqrt(len(before))
    return float(((many - one - chance) / np.maximum(unrelated - one, chance)).max())
