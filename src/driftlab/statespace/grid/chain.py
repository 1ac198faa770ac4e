"""A diffusion as a chain that hops between neighbouring nodes, and its moves over a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from driftlab.statespace.model import StateSpaceModel
from driftlab.support.arrays import Array

LONGEST_START = 0.5  # expected hops in the time over which a Taylor series gives the exponential
MOST_DOUBLINGS = 24  # a chain that needs more is far from any that fits the data
FLOOR = 1e-13  # under every chance: smaller numbers would be slow in single precision


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells with a node in the middle of each. The ends reflect, or else they are joined."""

    edges: Array
    periodic: bool = False

    @cached_property
    def nodes(self) -> Array:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @cached_property
    def widths(self) -> Array:
        return np.diff(self.edges)

    def nearest_turn(self, offsets: Array) -> Array:
        period = self.edges[-1] - self.edges[0]
        return offsets - period * np.rint(offsets / period) if self.periodic else offsets


class Moves(NamedTuple):
    """A matrix from node to node, and its derivative by each of the fields' parameters."""

    matrix: Array  # (from, to)
    derivatives: Array  # (from, parameters, to), so that each product below is a single one

    def then(self, other: "Moves") -> "Moves":
        size, shape = len(self.matrix), self.derivatives.shape
        first = self.derivatives.reshape(-1, size) @ other.matrix.astype(np.float32)
        second = self.matrix.astype(np.float32) @ other.derivatives.reshape(size, -1)
        first += second.reshape(first.shape)
        return Moves(np.maximum(self.matrix @ other.matrix, FLOOR), first.reshape(shape))


def generator(grid: Grid, model: StateSpaceModel) -> Moves:
    """Rates of hopping that give the mean b and the variance σ² per unit of time."""
    x, size = grid.nodes[:, None], len(grid.nodes)
    gaps = np.diff(grid.nodes)
    across = (grid.widths[0] + grid.widths[-1]) / 2
    down = np.r_[across if grid.periodic else gaps[0], gaps]
    up = np.r_[gaps, across if grid.periodic else gaps[-1]]
    width = (down + up) / 2

    # Where the drift outruns the diffusion, a smooth maximum keeps both rates positive.
    advection = model.drift(x)[:, 0] / 2
    diffusion = np.exp(2 * model.diffusion(x)[:, 0]) / (2 * width)
    spread = (diffusion**4 + advection**4) ** 0.25
    by_drift, by_log_sigma = model.drift.gradient(x)[:, 0], model.diffusion.gradient(x)[:, 0]
    d_advection = np.hstack([by_drift / 2, 0 * by_log_sigma])
    d_diffusion = np.hstack([0 * by_drift, 2 * diffusion[:, None] * by_log_sigma])
    d_spread = ((diffusion / spread) ** 3)[:, None] * d_diffusion
    d_spread += ((advection / spread) ** 3)[:, None] * d_advection

    rates = np.zeros((size, size))
    derivatives = np.zeros((size, d_spread.shape[1], size), np.float32)
    here = np.arange(size)
    for sign, distance in ((1, up), (-1, down)):
        # A hop through a reflecting end goes nowhere.
        there = (here + sign) % size if grid.periodic else (here + sign).clip(0, size - 1)
        rate = (spread + sign * advection) / distance
        change = (d_spread + sign * d_advection) / distance[:, None]
        rates[here, there] += rate
        rates[here, here] -= rate
        derivatives[here, :, there] += change
        derivatives[here, :, here] -= change
    return Moves(rates, derivatives)


def moves_over(rates: Moves, unit: float, multiples: list[int]) -> list[Moves] | None:
    """exp(time·rates) for these multiples of `unit`, by squaring. None if the rates are wild."""
    fastest = -rates.matrix.diagonal().min()
    if not 0 < fastest * unit / LONGEST_START < 2**MOST_DOUBLINGS:
        return None
    doublings = max(int(np.ceil(np.log2(fastest * unit / LONGEST_START))), 0)
    time, stay = float(unit / 2**doublings), np.eye(len(rates.matrix))
    # I + A + A²/2 is the mean of I and (I + A)², so it has no negative entry.
    euler = Moves(np.maximum(stay + time * rates.matrix, FLOOR), time * rates.derivatives)
    twice = euler.then(euler)
    power = Moves((stay + twice.matrix) / 2, twice.derivatives / 2)
    for _ in range(doublings):
        power = power.then(power)

    products: dict[int, Moves] = {}
    for bit in range(max(multiples).bit_length()):
        power = power.then(power) if bit else power
        for multiple in multiples:
            if multiple >> bit & 1:
                products[multiple] = (
                    products[multiple].then(power) if multiple in products else power
                )
    return [products[multiple] for multiple in multiples]
