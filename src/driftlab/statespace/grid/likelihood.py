"""The grid filter as a likelihood: of the bin in which each value falls."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from driftlab.data.blocks import Blocks
from driftlab.models.fields import Affine
from driftlab.statespace.grid.chain import Grid, generator, moves_over
from driftlab.statespace.model import Pass, StateSpaceModel
from driftlab.support.arrays import Array
from driftlab.support.compiled import specialise

KERNELS = Path(__file__).with_name("loop.py")
# The lengths that a step is rounded to, in eighths of the median. After a longer one the filter
# starts afresh.
LADDER = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 40, 48, 64, 96, 128, 192, 256])
MEDIAN_RUNG = 8
LEAP = {True: 1e-8, False: 1e-12}  # the chance of a leap to each node, by whether it is robust
FAINT = 1e-6  # of its likeliest node: a node that gives a bin more seldom is not considered
STRETCH = 4096  # values whose scores are held at a time


@dataclass(frozen=True, eq=False)
class WalledModel(StateSpaceModel):
    """θ ends with how far each wall lies above its end of the grid, which it takes along."""

    sides: tuple[int, ...] = ()  # 0 for a wall below the data, 1 for one above
    shifts: Array = field(default_factory=lambda: np.empty(0))

    @property
    def theta(self) -> Array:
        return np.r_[super().theta, self.shifts]

    def with_theta(self, theta: Array) -> Self:
        return replace(super().with_theta(theta), shifts=theta[len(theta) - len(self.sides) :])

    def displacements(self, grid: Grid, x: Array) -> Array:
        """How far x moves with each wall: one wall shifts the grid, and two stretch it."""
        if len(self.sides) < 2:
            return np.ones((len(x), len(self.sides)))
        share = (x - grid.edges[0]) / np.ptp(grid.edges)
        return np.column_stack([1 - share, share])

    def placement(self, grid: Grid) -> Affine:
        """From the grid's coordinate to that of the values."""
        at_zero, at_one = self.displacements(grid, np.array([0.0, 1.0])) @ self.shifts
        return Affine(np.array([at_zero]), np.array([1 + at_one - at_zero]))


class Transitions(NamedTuple):
    chances: Array  # (kinds of step, from, to). Kind 0 starts afresh
    derivatives: Array  # the same, by each parameter


class Table(NamedTuple):
    """The law of the measurement. A new kind of noise needs only other chances."""

    chances: Array  # (bins, nodes)
    derivatives: Array  # the same, by the noise's variance and by each wall's shift
    nodes: Array  # for each bin, first those that could give it
    widths: Array  # how many those are
    offsets: Array  # from each bin's centre to each node
    below: Array  # (kinds of step, bins, nodes): the chance of a lower bin, one step later


class Law(NamedTuple):
    """Of the state, on the first `held[0]` of `nodes`."""

    held: Array
    nodes: Array
    chances: Array
    sensitivities: Array


class Output(NamedTuple):
    scores: Array
    evidence: Array  # the chance of the value's bin, given the past
    below: Array  # that of a lower bin
    offsets: Array  # from the bin's centre to the state's mean
    variances: Array


@dataclass(frozen=True, eq=False)
class GridFilter:
    """For one coordinate at order 1, whose values are single measurements with white noise.

    Attributes:
        blocks: The data.
        grid: The states.
        bin_edges: They hold all the values, or on a circle span one turn.
        first_law: The mean and the variance of the state where the filter starts.
        robust: Whether a wild value may pass for a leap.
    """

    blocks: Blocks
    grid: Grid
    bin_edges: Array
    first_law: Array
    robust: bool = True

    @cached_property
    def _bins(self) -> Array:
        values, edges = self.blocks.values[:, 0], self.bin_edges
        if self.grid.periodic:
            values = edges[0] + (values - edges[0]) % np.ptp(edges)
        return edges[1:-1].searchsorted(values)

    @property
    def bin_widths(self) -> Array:
        """Of each value's bin."""
        return np.diff(self.bin_edges)[self._bins]

    @cached_property
    def _centres(self) -> Array:
        return (self.bin_edges[1:] + self.bin_edges[:-1]) / 2

    @cached_property
    def _steps(self) -> tuple[Array, float, list[int]]:
        """The kind of each step, a unit of time, and the multiple of it that each kind lasts."""
        steps = self.blocks.steps
        lengths = MEDIAN_RUNG * steps / np.median(steps[np.isfinite(steps)])
        followed = lengths <= LADDER[-1]
        rungs = LADDER[((LADDER[1:] + LADDER[:-1]) / 2).searchsorted(lengths[followed])]
        rungs //= np.gcd.reduce(rungs)
        multiples = np.flatnonzero(np.bincount(rungs))
        kinds = np.zeros(len(steps), np.int64)
        kinds[followed] = 1 + multiples.searchsorted(rungs)
        return kinds, float(steps[followed].sum() / rungs.sum()), multiples.tolist()

    @cached_property
    def _dither(self) -> Array:
        """A place for each value within its bin, so that innovations have a continuous law."""
        return np.random.default_rng(0).random(len(self._bins))

    def __call__(self, model: StateSpaceModel) -> Pass:
        from scipy.special import ndtri

        assert isinstance(model, WalledModel)
        n, size, parameters = len(self._bins), len(self.grid.nodes), len(model.theta)
        score, information = np.zeros(parameters), np.zeros((parameters, parameters))
        columns = np.zeros((4, n))
        evidence, below, offsets, variances = columns
        if (transitions := self._transitions(model)) is None:
            return Pass(-math.inf, score, information, *columns[:3, :, None])
        table = self._table(model, transitions)

        sensitivities = np.zeros((size, parameters), np.float32)
        law = Law(np.ones(1, np.int64), np.zeros(size, np.int64), np.ones(size), sensitivities)
        total, run_filter, kinds = 0.0, specialise(KERNELS).run_filter, self._steps[0]
        for first in range(0, n, STRETCH):
            some = slice(first, first + STRETCH)
            scores = np.empty((len(kinds[some]), parameters), np.float32)
            out = Output(scores, *columns[:, some])
            total += run_filter(kinds[some], self._bins[some], transitions, table, law, out)
            # Each value's score has mean zero given the past, so its square estimates information.
            rows = scores.astype(float)
            score += rows.sum(axis=0)
            information += rows.T @ rows
        if not np.isfinite(total + information.sum()):
            total = -math.inf

        ranks = (below + self._dither * evidence).clip(LEAP[False], 1 - LEAP[False])
        innovations = np.where(kinds == 0, np.nan, ndtri(ranks))
        states = self._centres[self._bins] + offsets
        return Pass(
            total, score, information, states[:, None], variances[:, None], innovations[:, None]
        )

    def _transitions(self, model: WalledModel) -> Transitions | None:
        _, unit, multiples = self._steps
        with np.errstate(all="ignore"):  # a step too far overflows, and is then halved
            moves = moves_over(generator(self.grid, model), unit, multiples)
        if moves is None:
            return None
        size = len(self.grid.nodes)
        chances = np.empty((1 + len(moves), size, size))
        derivatives = np.zeros((*chances.shape, len(model.theta)), np.float32)
        mean, variance = self.first_law.ravel()
        distances = self.grid.nearest_turn(self.grid.nodes - mean)
        chances[0] = self.grid.widths * np.exp(-(distances**2) / (2 * variance))
        for kind, move in enumerate(moves, start=1):
            chances[kind] = move.matrix
            derivatives[kind, :, :, : move.derivatives.shape[1]] = move.derivatives.swapaxes(1, 2)
        chances += LEAP[self.robust]
        return Transitions(chances / chances.sum(axis=2, keepdims=True), derivatives)

    def _table(self, model: WalledModel, transitions: Transitions) -> Table:
        """Gaussian noise, and then rounding to a bin."""
        from scipy.special import ndtr

        grid, halves = self.grid, np.diff(self.bin_edges)[:, None] / 2
        offsets = grid.nearest_turn(model.placement(grid)(grid.nodes) - self._centres[:, None])
        # The state may be anywhere in its cell, so even exact values have some noise.
        sd = np.sqrt(model.noise + grid.widths**2 / 12)
        ends = np.array([-halves - offsets, halves - offsets]) / sd
        if not grid.periodic:
            ends[0, 0], ends[1, -1] = -1e9, 1e9  # the outer bins take all that lies beyond
        densities = np.exp(-(ends**2) / 2) / math.sqrt(2 * math.pi)
        chances = np.maximum(ndtr(ends[1]) - ndtr(ends[0]), LEAP[False])
        by_variance = (ends[0] * densities[0] - ends[1] * densities[1]) / (2 * sd**2)
        by_place = (densities[0] - densities[1]) / sd
        by_shifts = by_place[:, :, None] * model.displacements(grid, grid.nodes)
        derivatives = np.dstack([by_variance, by_shifts])

        likely = chances >= FAINT * chances.max(axis=1, keepdims=True)
        nodes = np.argsort(~likely, axis=1, kind="stable")
        below = (chances.cumsum(axis=0) - chances) @ transitions.chances.swapaxes(1, 2)
        return Table(chances, derivatives, nodes, likely.sum(axis=1), offsets, below)
