"""The invariant law of a one-dimensional diffusion: π ∝ exp(∫ 2b/σ²) / σ²."""

from functools import lru_cache

import numpy as np

from driftlab.models.formula import evaluate_at
from driftlab.models.walls import Walls, find_walls, last_inside
from driftlab.simulation.model import Model, real_line
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

NO_LAW = "the model has no invariant law to start from: give a `start`"


def running_integral(values: Array, grid: Array) -> Array:
    return np.concatenate([[0.0], np.cumsum(np.diff(grid) * (values[1:] + values[:-1]) / 2)])


@lru_cache(maxsize=16)
def walls_of(model: Model) -> Walls:
    """The walls round the place where the model's paths begin."""
    if model.start is not None:
        centre = np.array(model.start)
    elif model.dimension == 1:
        centre = np.array([_attractor(model)])
    else:
        centre = np.zeros(model.dimension)
    return find_walls(model.formulas, centre)


@lru_cache(maxsize=16)
def invariant_cdf(model: Model) -> tuple[Array, Array]:
    """A grid and the invariant distribution function on it."""
    centre = _attractor(model)
    with np.errstate(all="ignore"):
        # Integrate outwards, so that the huge values far away cannot swamp those nearby.
        (left, log_left), (right, log_right) = (
            _log_density_outwards(model, centre, direction) for direction in (-1, 1)
        )
        grid = np.concatenate([left[::-1], right])
        log_density = np.concatenate([log_left[::-1], log_right])
        cdf = running_integral(np.exp(log_density - log_density.max(initial=-np.inf)), grid)
        cdf /= cdf[-1]
    if not np.isfinite(cdf).all() or len(grid) < 2:
        raise InputError(NO_LAW)
    if np.abs(np.interp([1e-4, 1 - 1e-4], cdf, grid) - centre).max() > 1e11:
        raise InputError(NO_LAW)
    return grid, cdf


@lru_cache(maxsize=16)
def _attractor(model: Model) -> float:
    """The point nearest to the origin where the drift turns from positive to negative."""
    grid = real_line(20_000)
    for _ in range(3):
        drift = model.latent_drift(grid)[:, 0]
        usable = np.isfinite(drift) & (drift != 0) & (model.latent_variance(grid) > 0)
        grid, drift = grid[usable], drift[usable]
        turns = np.flatnonzero((drift[:-1] > 0) & (drift[1:] < 0))
        if not len(turns):
            raise InputError(NO_LAW)
        turn = turns[np.abs(grid[turns]).argmin()]
        grid = np.linspace(grid[turn], grid[turn + 1], 100)
    return float(grid.mean())


def _log_density_outwards(model: Model, centre: float, direction: int) -> tuple[Array, Array]:
    grid = _grid_outwards(walls_of(model), centre, direction)
    variance = model.latent_variance(grid)
    slope = 2 * model.latent_drift(grid)[:, 0] / variance
    log_density = running_integral(slope, grid) - np.log(variance)
    # The state space ends where a coefficient is undefined or σ vanishes.
    inside = np.logical_and.accumulate(np.isfinite(log_density))
    if len(model.diffusion[0]) == 1:
        sign = np.sign(evaluate_at(model.diffusion[0][0], grid))
        inside &= np.logical_and.accumulate(sign == sign[0])
    return grid[inside], log_density[inside]


def _grid_outwards(walls: Walls, centre: float, direction: int) -> Array:
    """Fine near the centre, and near a wall too, where the density may be infinite."""
    grid = centre + direction * np.geomspace(1e-12, 1e12, 40_000)
    beyond = np.flatnonzero(~walls.inside(grid))
    if not len(beyond):
        return grid
    wall = last_inside(walls, np.array([[centre]]), grid[beyond[:1], None])[0, 0]
    shares = np.geomspace(1e-12, 0.5, 20_000)
    return centre + (wall - centre) * np.concatenate([shares, 1 - shares[::-1]])
