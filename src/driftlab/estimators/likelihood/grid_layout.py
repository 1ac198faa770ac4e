"""Where the grid's nodes and bins lie, and which values it filters."""

from dataclasses import replace

import numpy as np

from driftlab.data.blocks import Blocks, timed_means
from driftlab.data.observations import LONG_GAP
from driftlab.data.rounding import Lattice
from driftlab.estimators.likelihood.grid_pilot import Wall
from driftlab.estimators.likelihood.problem import Problem
from driftlab.models.kinds import Fitted
from driftlab.statespace.grid.chain import Grid
from driftlab.support.arrays import Array

NODES_PER_MOVE = 2.5  # in one step's standard deviation: the chain's excess kurtosis is then 0.16
LEAST_NODES, MOST_NODES = 64, 144  # a pass takes a time in the cube of their number
MARGIN = 0.1  # beyond the values, in their sd: in wider margins a trial drift could trap the state
FINE = np.linspace(0, 1, 2001) ** 2 * (3 - 2 * np.linspace(0, 1, 2001))  # dense at both ends
OUTER_BINS = 8  # for the values that noise carries through a wall


def single_values(problem: Problem) -> Problem:
    """The same problem without block means."""
    if problem.size == 1:
        return problem
    data, position = problem.data, problem.position
    blocks = timed_means(data.values, data.stamps, data.dt, data.bounds, 1, LONG_GAP * data.dt)
    blocks = blocks.rescaled(position.shift, position.scale, problem.time)
    return replace(problem, size=1, blocks=blocks)


def extent(problem: Problem, walls: list[Wall], lattice: Lattice | None) -> Array:
    values = problem.blocks.values
    ends = np.array([values.min() - MARGIN, values.max() + MARGIN])
    if lattice:
        ends = lattice.borders_near(ends)
    if circle := problem.circles[0]:
        start = lattice.borders_near(np.zeros(1))[0] if lattice else 0.0
        return np.array([start, start + circle])
    for wall in walls:
        ends[wall.side] = wall.place
    return ends


def lay_out(
    problem: Problem, log_sigma: Fitted, ends: Array, lattice: Lattice | None
) -> tuple[Problem, Grid]:
    """Cells that are equally quick to cross. Values are skipped if their steps are shorter."""
    x = ends[0] + np.ptp(ends) * FINE
    slowness = np.exp(-log_sigma((x[1:, None] + x[:-1, None]) / 2)[:, 0])
    distance = np.r_[0, np.cumsum(slowness * np.diff(x))]  # Lamperti's coordinate, in which σ is 1
    wanted = NODES_PER_MOVE * distance[-1] / np.sqrt(problem.step)
    longest = np.median(np.diff(problem.data.bounds)) / 8  # so that tracks keep some steps
    stride = int(max(min((wanted / MOST_NODES) ** 2 + 0.5, longest), 1))
    count = int(np.clip(wanted / np.sqrt(stride), LEAST_NODES, MOST_NODES))
    edges = np.interp(np.linspace(0, distance[-1], count + 1), distance, x)
    if lattice:
        edges = _aligned(edges, lattice)
    grid = Grid(edges, periodic=bool(problem.circles[0]))
    return replace(problem, blocks=_every(problem.blocks, stride)), grid


def _aligned(edges: Array, lattice: Lattice) -> Array:
    """Nearly the same cells, but those of a coarse lattice each lie within one of its levels."""
    if lattice.step < 2 * np.diff(edges).max():
        return edges
    borders = np.unique(lattice.borders_near(edges))
    borders = borders[(borders > edges[1]) & (borders < edges[-2])]
    stops = np.r_[edges[0], borders, edges[-1]]
    ranks = np.arange(len(edges))
    places = np.interp(stops, edges, ranks)
    return np.interp(np.interp(ranks, np.rint(places), places), ranks, edges)


def _every(blocks: Blocks, stride: int) -> Blocks:
    if stride == 1:
        return blocks
    rows, firsts = np.arange(len(blocks.steps)), np.isinf(blocks.steps)
    kept = np.flatnonzero((rows - np.maximum.accumulate(rows * firsts)) % stride == 0)
    steps = np.add.reduceat(blocks.steps[: kept[-1] + 1], np.r_[0, kept[:-1] + 1])
    return Blocks(blocks.values[kept], steps, blocks.counts[kept], blocks.blurs[kept])


def bin_edges(values: Array, grid: Grid, lattice: Lattice | None) -> Array:
    """The grid's own cells and some beyond, or on a lattice the nearest that hold whole levels."""
    edges = grid.edges
    if not grid.periodic:
        low = min(values.min(), edges[0] - grid.widths[0])
        high = max(values.max(), edges[-1] + grid.widths[-1])
        below = np.linspace(low, edges[0], OUTER_BINS, endpoint=False)
        above = np.linspace(high, edges[-1], OUTER_BINS, endpoint=False)
        edges = np.r_[below, edges, above[::-1]]
    return np.unique(lattice.borders_near(edges)) if lattice else edges
