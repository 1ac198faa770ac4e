"""The barriers of the free energy, and the waiting times between wells."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from driftlab.fits.draws import central
from driftlab.fits.landscape import Landscape
from driftlab.fits.roots import SEARCHED
from driftlab.support.arrays import Array

LISTED = 0.8  # any ripple of the estimate has a probability of about a half


@dataclass(frozen=True)
class Barrier:
    """The way from one minimum of the free energy over a maximum to the next.

    Attributes:
        start: The minimum that is left.
        end: The one that is reached.
        x: The maximum between them.
        height: The free energy at `x` less that at `start`, in units of kT.
        height_interval: Its 95% interval [low, high].
        probability: That the free energy is higher at `x` than at both minima, given the data.
    """

    start: float
    end: float
    x: float
    height: float
    height_interval: list[float]
    probability: float


@dataclass(frozen=True)
class WaitingTime:
    """The mean time that it takes to first reach one well from another.

    Attributes:
        start: The well that is left.
        end: The one that is reached.
        time: In the data's unit.
        time_interval: Its 95% interval [low, high].
    """

    start: float
    end: float
    time: float
    time_interval: list[float]


def find_barriers(landscape: Landscape) -> list[Barrier]:
    if landscape.period:
        # Cut the circle at its deepest well, which then lies at both ends of the grid.
        landscape = landscape.turned_to(landscape.grid[landscape.free_energy[0].argmin()])
    energy, last = landscape.free_energy, len(landscape.grid) - 1
    minima = _clear_minima(landscape)
    tops = [_top(energy, *pair) for pair in pairwise(minima)]
    # Each draw has its own extremes, near those of the estimate.
    floors = [energy[:, a : b + 1].min(axis=1) for a, b in pairwise([0, *tops, last])]
    places = [landscape.in_window(landscape.grid[well]) for well in minima]
    if landscape.period and tops:
        floors[0] = floors[-1] = np.minimum(floors[0], floors[-1])
        places[-1] = places[0]

    found = []
    for k, (left, right) in enumerate(pairwise(minima)):
        peak, x = energy[:, left : right + 1].max(axis=1), landscape.grid[tops[k]]
        x, probability = landscape.in_window(x), _probability(energy, left, right)
        for start, end in [(k, k + 1), (k + 1, k)]:
            heights = peak - floors[start]
            height, interval = float(heights[0]), central(heights[1:]).tolist()
            found.append(Barrier(places[start], places[end], x, height, interval, probability))
    return list({(barrier.start, barrier.x): barrier for barrier in found}.values())


def waiting_times(landscape: Landscape, wells: list[float]) -> list[WaitingTime]:
    wells = sorted(wells, key=lambda x: float(landscape.placed(np.array(x))))
    if landscape.period and len(wells) > 2:
        wells.append(wells[0])
    found = []
    for pair in pairwise(wells):
        for start, end in (pair, pair[::-1]):
            times = landscape.passage_times(start, end)
            found.append(WaitingTime(start, end, float(times[0]), central(times[1:]).tolist()))
    return found


def _clear_minima(landscape: Landscape) -> list[int]:
    """Places on the grid. Two that no clear barrier parts are one, the deeper."""
    energy, grid = landscape.free_energy, landscape.grid
    padded = np.r_[np.inf, energy[0], np.inf]
    is_minimum = (energy[0] < padded[:-2]) & (energy[0] <= padded[2:])
    if landscape.period:
        is_minimum[[0, -1]] = True
    else:
        (low,), (high,) = landscape.region.limits(SEARCHED)
        walls = landscape.estimate.info.keys()  # a well may lie against one
        is_minimum &= (low <= grid) | ("wall_below" in walls)
        is_minimum &= (grid <= high) | ("wall_above" in walls)
    minima = np.flatnonzero(is_minimum).tolist()
    while len(minima) > 1:
        probabilities = [_probability(energy, *pair) for pair in pairwise(minima)]
        weakest = int(np.argmin(probabilities))
        if probabilities[weakest] >= LISTED:
            break
        minima.remove(max(minima[weakest : weakest + 2], key=lambda well: energy[0, well]))
    return minima


def _top(energy: Array, left: int, right: int) -> int:
    return left + int(energy[0, left:right].argmax())


def _probability(energy: Array, left: int, right: int) -> float:
    peak = energy[1:, _top(energy, left, right)]
    return float(np.mean(peak > np.maximum(energy[1:, left], energy[1:, right])))
