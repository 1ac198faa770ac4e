"""The Gaussian filter as a likelihood: it runs the compiled loop, and sums the information."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from types import ModuleType

import numpy as np

from driftlab.data.blocks import Blocks
from driftlab.statespace.filter.packed import (
    CONTINUES,
    FIRST,
    RESTARTS,
    Columns,
    History,
    Memory,
    Output,
    Parameters,
    Rules,
    Series,
)
from driftlab.statespace.first_states import scores_beyond_gaussian
from driftlab.statespace.model import Pass, StateSpaceModel
from driftlab.support.arrays import Array, thin
from driftlab.support.compiled import specialise

FOLDER = Path(__file__).with_name("filter")
# The files that depend on the sizes.
SIZED = ("moments", "derivatives", "prediction", "passage", "score", "update")
MUTUAL_IMPORT = re.compile(rf"^from \S+\.({'|'.join(SIZED)}) import (\([^)]*\)|.*)", re.MULTILINE)
LONGEST_STEP = {1: 0.2, 2: 0.5}  # in relaxation times, by order; at order 2 the state is smooth
MAX_SUBSTEPS = 24  # after a longer gap the state is forgotten, and the track starts afresh
OUTLIER = 5.0  # standard deviations, beyond which an innovation loses weight
# Neighbouring blocks hold much the same information, so it is summed over only some of them.
ALIKE_SPAN = 0.25  # in relaxation times
MOST_SHARING = 12
LEAST_SUMMED = 2**13  # so many cost little, and half as many for a larger state
LEAST_SUMMED_PER_TRACK = 50
BUFFER_VALUES = 2**17  # of the information's rows at a time, to stay in the processor's cache
LEAST_ROWS = 2048  # at a time, below which the matrix product is inefficient
# Of a record of this many blocks, one stretch in so many is a part.
LONG_RECORD, PARTS_OF_A_RECORD = 2**17, 8
STRETCH = 512  # blocks: several relaxation times, so that starting afresh costs little
GAP = 1e30  # between stretches. An infinite one would begin a track, whose first state has a law
SAMPLE = 2**16  # steps: plenty for a median
FEW_PARAMETERS = 40  # so few that their information can be summed in double precision


@dataclass(frozen=True, eq=False)
class GaussianFilter:
    """The likelihood of block means. Everything is in units in which the data is of order 1.

    Attributes:
        blocks: The data.
        rate: Roughly the fastest rate of the dynamics, which sets the number of steps.
        typical_law: The mean and the variance of a state of which nothing is known: (2, size).
        centred: Whether each track has an unknown centre.
        robust: Whether wild innovations lose weight.
        points: Of the cubature rule along an axis, in one dimension: 3 or 5.
        known_noise: Variances that each block has beside the fitted noise, with shape (n, d).
        covariates: Further inputs of the fields at each block, with shape (n, k).
    """

    blocks: Blocks
    rate: float
    typical_law: Array
    centred: bool = False
    robust: bool = True
    points: int = 3
    known_noise: Array = field(default_factory=lambda: np.empty((0, 0)))
    covariates: Array = field(default_factory=lambda: np.empty((0, 0)))

    @property
    def order(self) -> int:
        return self.typical_law.shape[1] // self.blocks.values.shape[1]

    @cached_property
    def substeps(self) -> Array:
        """Before each block, or 0 where the filter starts afresh."""
        needed = np.ceil(self.blocks.steps * self.rate / LONGEST_STEP[self.order])
        within = thin(needed[np.isfinite(needed)], at_most=SAMPLE)
        longest = max(MAX_SUBSTEPS, 3 * np.median(within) if len(within) else 0)
        return np.where(needed <= longest, needed.clip(1, MAX_SUBSTEPS), 0).astype(np.int64)

    @cached_property
    def sharing(self) -> int:
        alike = ALIKE_SPAN / (self.rate * np.median(thin(self.blocks.steps, at_most=SAMPLE)))
        tracks = int(np.count_nonzero(self.substeps == 0))
        least = LEAST_SUMMED if self.typical_law.shape[1] == 1 else LEAST_SUMMED // 2
        enough = len(self.substeps) / max(least, LEAST_SUMMED_PER_TRACK * tracks)
        return int(np.clip(min(alike, enough), 1, MOST_SHARING))

    @property
    def is_long(self) -> bool:
        return len(self.blocks.values) >= LONG_RECORD

    @cached_property
    def part(self) -> "GaussianFilter":
        """On stretches from all over a long record, for a fit's first steps. Otherwise itself."""
        blocks, n = self.blocks, len(self.blocks.values)
        if not self.is_long:
            return self
        firsts = np.arange(0, n - STRETCH, PARTS_OF_A_RECORD * STRETCH)
        rows = (firsts[:, None] + np.arange(STRETCH)).ravel()
        steps = blocks.steps[rows]
        steps[::STRETCH] = steps[::STRETCH].clip(GAP)
        some = Blocks(blocks.values[rows], steps, blocks.counts[rows], blocks.blurs[rows])
        known_noise, covariates = (
            each[rows] if each.size else each for each in (self.known_noise, self.covariates)
        )
        return replace(self, blocks=some, known_noise=known_noise, covariates=covariates)

    @cached_property
    def _series(self) -> Series:
        blocks = self.blocks
        firsts = np.isinf(blocks.steps)
        first_scores: Array = np.empty((0, 0))
        if (
            not self.centred
            and (scores := scores_beyond_gaussian(blocks.values[firsts])) is not None
        ):
            first_scores = np.zeros(blocks.values.shape)
            first_scores[firsts] = scores
        begins = np.where(firsts, FIRST, np.where(self.substeps == 0, RESTARTS, CONTINUES))
        return Series(
            values=np.ascontiguousarray(blocks.values),
            begins=begins.astype(np.int8),
            steps=blocks.steps,
            substeps=self.substeps,
            counts=blocks.counts,
            blurs=blocks.blurs,
            known_noise=np.ascontiguousarray(self.known_noise),
            first_scores=first_scores,
            covariates=np.ascontiguousarray(self.covariates),
        )

    def __call__(self, model: StateSpaceModel) -> Pass:
        return self._run(model, _history(self.layout(model), 0))

    def history(self, model: StateSpaceModel) -> History:
        """What a smoother needs of one pass."""
        history = _history(self.layout(model), len(self.blocks.values))
        self._run(model, history)
        return history

    def layout(self, model: StateSpaceModel) -> ModuleType:
        """The compiled loop, which has the names of `filter/sizes.py` for this model's state."""
        exposed = model.order == 2 and bool(self.blocks.blurs.any())
        memory, covariates = bool(model.memory.size), self.covariates.shape[1]
        return _kernels(model.dimension, model.order, exposed, memory, self.centred, covariates)

    def _run(self, model: StateSpaceModel, history: History) -> Pass:
        n, d = self.blocks.values.shape
        loop = self.layout(model)
        size, parts, tile = len(model.theta), model.slices, loop.TILE
        width = tile * math.ceil(size / tile)
        starts = {name: part.start for name, part in parts.items() if name != "drift"}
        # For a larger state, the covariance's dependence on the drift costs more than it tells.
        carried = 0 if loop.N == 1 else starts["diffusion"] // tile * tile
        columns = Columns(**starts, width=width, carried=carried)
        parameters = Parameters(
            model.drift.packed(),
            model.diffusion.packed(),
            *map(np.array, (model.noise, model.memory, model.first_law, self.typical_law)),
        )
        nodes = cubature(loop.MOVING, self.points, _is_constant(model.diffusion(self._probes)))
        rules = Rules(nodes, OUTLIER if self.robust else math.inf, self.sharing)
        work = _room(loop, width, keeps_history=len(history.means) > 0)

        summed = min(max(BUFFER_VALUES // width, LEAST_ROWS) // d, math.ceil(n / self.sharing))
        mean_rows = np.empty((summed * d, width), np.float32)
        variance_rows = np.empty((summed * loop.D_PAIRS, width - carried), np.float32)
        states, variances = np.empty((2, n, loop.MOVING))
        innovations = np.empty((n, d))
        total, score, information = 0.0, np.zeros(width), np.zeros((width, width))
        stretch = summed * self.sharing
        for first in range(0, n, stretch):
            some = slice(first, first + stretch)
            count = math.ceil(len(states[some]) / self.sharing)
            rows = mean_rows[: count * d], variance_rows[: count * loop.D_PAIRS]
            kept = History(*(part[some] for part in history))
            out = Output(score, *rows, states[some], variances[some], innovations[some], kept)
            total += loop.run_filter(self._series, first, parameters, columns, rules, work, out)
            for each in rows:
                _add_products(each.astype(float) if size <= FEW_PARAMETERS else each, information)
        score, information = score[:size], information[:size, :size]
        information *= n / math.ceil(n / self.sharing)
        if not all(np.isfinite(each).all() for each in (total, score, information)):
            total = -math.inf
        return Pass(total, score, information, states, variances, innovations)

    @cached_property
    def _probes(self) -> Array:
        """A few inputs, which show whether a field is constant."""
        mean, variance = self.typical_law
        draws = np.random.default_rng(0).normal(size=(8, len(mean) + self.covariates.shape[1]))
        draws[:, : len(mean)] = mean + np.sqrt(variance) * draws[:, : len(mean)]
        return draws


def _add_products(rows: Array, information: Array) -> None:
    """Of the last parameters, as many as the rows have columns."""
    first = len(information) - rows.shape[1]
    with np.errstate(all="ignore"):  # a step too far overflows, and is then halved
        information[first:, first:] += rows.T @ rows


def _is_constant(values: Array) -> bool:
    return bool(np.allclose(values, values[0], rtol=1e-9, atol=1e-9))


def _room(loop: ModuleType, width: int, keeps_history: bool) -> Memory:
    def derivatives(rows: int, columns: int) -> Array:
        return np.zeros((width // loop.TILE, rows, columns, loop.TILE), np.float32)

    return Memory(
        mean=np.zeros((1, loop.N)),
        covariance=np.zeros((loop.N, loop.N)),
        diffusion=np.zeros((loop.D, loop.D)),
        mean_derivatives=derivatives(loop.N, 1),
        covariance_derivatives=derivatives(loop.N, loop.N),
        diffusion_derivatives=derivatives(loop.D, loop.D),
        drift_gradient=np.zeros((loop.D, width)),
        diffusion_gradient=np.zeros((loop.D_PAIRS, width)),
        spreading_gradient=np.zeros((1, width)),
        transition=np.eye(loop.N if keeps_history else 0),
    )


def _history(loop: ModuleType, blocks: int) -> History:
    size, d = loop.N, loop.D
    return History(
        means=np.empty((blocks, size)),
        covariances=np.empty((blocks, size, size)),
        transitions=np.empty((blocks, size, size)),
        gains=np.empty((blocks, size, d)),
        precisions=np.empty((blocks, d, d)),
        pulls=np.empty((blocks, d)),
        diffusions=np.empty((blocks, d, d)),
    )


@cache
def _kernels(
    d: int, order: int, exposed: bool, memory: bool, centred: bool, covariates: int
) -> ModuleType:
    size = moving = order * d
    sizes = {"D": d, "MOVING": moving, "DRIVEN": moving - d, "INPUTS": moving + covariates}
    for name, present in (("EXPOSURE", exposed), ("MEMORY", memory), ("CENTRE", centred)):
        sizes[name] = size if present else 0
        size += d * present
    sizes |= {"N": size, "D_PAIRS": d * (d + 1) // 2}
    # Joined into one module, the files share its sizes, and must not import each other.
    texts = [MUTUAL_IMPORT.sub("", (FOLDER / f"{name}.py").read_text("utf-8")) for name in SIZED]
    texts += [f"{name} = {value}" for name, value in sizes.items()]
    return specialise(FOLDER / "loop.py", "\n".join(texts))


@cache
def cubature(size: int, points: int, constant_diffusion: bool) -> Array:
    """Rows of a weight for the drift, one for the diffusion, and a standard normal point.

    The first is the centre. In one dimension this is Gauss–Hermite's rule. In more it has two
    further points on each axis, and is exact for polynomials of degree 3.
    """
    if size == 1:
        along, weights = np.polynomial.hermite_e.hermegauss(points)
        inward_first = np.abs(along).argsort()
        places, weights = along[inward_first, None], weights[inward_first] / weights.sum()
    else:
        square = max(size, 3)  # 3 matches the fourth moment, while no weight is negative
        ends = [sign * math.sqrt(square) * axis for axis, sign in product(np.eye(size), (1, -1))]
        places = np.array([np.zeros(size), *ends])
        weights = np.array([1 - size / square, *[1 / (2 * square)] * (2 * size)])
    # Past two dimensions, σ at every node would cost more than all the rest.
    at_centre = constant_diffusion or size > 2
    return np.column_stack([weights, np.eye(len(weights))[0] if at_centre else weights, places])
