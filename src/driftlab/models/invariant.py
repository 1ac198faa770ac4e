"""The invariant law of first-order dynamics in one dimension: π ∝ exp(∫ 2b/σ²) / σ²."""

import numpy as np

from driftlab.models.dynamics import Dynamics
from driftlab.models.walls import Walls, last_inside
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

NO_LAW = "the model has no invariant law to start from: give a `start`"
NEAREST, FARTHEST = 1e-12, 1e12  # the scales on which a model may live
GRID_POINTS = 40_000  # on each side of the centre: a relative spacing of 0.14%
CIRCLE_POINTS = 20_000
ESCAPED = 1e-4  # a law with this much mass near the ends of the grid is none


def real_line(points: int) -> Array:
    """A grid that is equally fine, in relative terms, at every scale."""
    half = np.geomspace(NEAREST, FARTHEST, points // 2)
    return np.concatenate([-half[::-1], [0.0], half])


def running_integral(values: Array, grid: Array) -> Array:
    """Along the last axis, by the trapezoidal rule.

    SciPy's would add a third of a second of imports to every job.
    """
    areas = np.diff(grid) / 2 * (values[..., 1:] + values[..., :-1])
    integral = np.zeros((*areas.shape[:-1], areas.shape[-1] + 1))
    np.cumsum(areas, axis=-1, out=integral[..., 1:])
    return integral


def log_density(drift: Array, variance: Array, grid: Array) -> Array:
    """Up to a constant, from b and σ² on a grid."""
    return running_integral(2 * drift / variance, grid) - np.log(variance)


def invariant_cdf(dynamics: Dynamics, centre: float) -> tuple[Array, Array]:
    """A grid over the region that holds `centre`, and the distribution function on it."""
    with np.errstate(all="ignore"):
        # Integrate outwards, so that the huge values far away cannot swamp those nearby.
        left, log_left = _log_density_outwards(dynamics, centre, -1)
        right, log_right = _log_density_outwards(dynamics, centre, 1)
        grid = np.concatenate([left[::-1], right])
        logs = np.concatenate([log_left[::-1], log_right])
        cdf = running_integral(np.exp(logs - logs.max(initial=-np.inf)), grid)
        cdf /= cdf[-1]
    if not np.isfinite(cdf).all() or len(grid) < 2:
        raise InputError(NO_LAW)
    if np.abs(np.interp([ESCAPED, 1 - ESCAPED], cdf, grid) - centre).max() > FARTHEST / 10:
        raise InputError(NO_LAW)
    return grid, cdf


def circle_cdf(dynamics: Dynamics, period: float) -> tuple[Array, Array]:
    """The same on [−period/2, period/2]."""
    grid = np.linspace(-period / 2, period / 2, CIRCLE_POINTS + 1)
    drift, variance = dynamics.drift(grid[:, None])[:, 0], dynamics.variance(grid[:, None])[:, 0]
    if not (np.isfinite(drift).all() and (variance > 0).all()):
        raise InputError(NO_LAW)
    logs = circle_log_density(drift, variance, grid)
    cdf = running_integral(np.exp(logs - logs.max()), grid)
    return grid, cdf / cdf[-1]


def circle_log_density(drift: Array, variance: Array, grid: Array) -> Array:
    """Up to a constant, on a grid over one turn. The flux round the circle need not vanish.

    With Φ = ∫ 2b/σ², the density at x is exp(Φ(x))/σ² times the integral of exp(−Φ) over the turn
    that begins at x.
    """
    phi = running_integral(2 * drift / variance, grid)
    behind, ahead = log_integrals(-phi, grid)
    return phi - np.log(variance) + np.logaddexp(ahead, behind - phi[..., -1:])


def log_integrals(logs: Array, grid: Array) -> tuple[Array, Array]:
    """The logarithms of ∫ exp(logs) up to each point of the grid, and on from it to the end."""
    pieces = np.logaddexp(logs[..., 1:], logs[..., :-1]) + np.log(np.diff(grid) / 2)
    behind, ahead = np.full((2, *logs.shape), -np.inf)
    behind[..., 1:] = np.logaddexp.accumulate(pieces, axis=-1)
    ahead[..., :-1] = np.logaddexp.accumulate(pieces[..., ::-1], axis=-1)[..., ::-1]
    return behind, ahead


def attractor(dynamics: Dynamics) -> float:
    """The point nearest to the origin where the drift turns from positive to negative."""
    grid = real_line(GRID_POINTS // 2)
    for _ in range(3):  # each round is a hundred times finer
        drift = dynamics.drift(grid[:, None])[:, 0]
        usable = np.isfinite(drift) & (drift != 0) & (dynamics.variance(grid[:, None])[:, 0] > 0)
        grid, drift = grid[usable], drift[usable]
        turns = np.flatnonzero((drift[:-1] > 0) & (drift[1:] < 0))
        if not len(turns):
            raise InputError(NO_LAW)
        turn = turns[np.abs(grid[turns]).argmin()]
        grid = np.linspace(grid[turn], grid[turn + 1], 100)
    return float(grid.mean())


def _log_density_outwards(dynamics: Dynamics, centre: float, direction: int) -> tuple[Array, Array]:
    grid = _grid_outwards(dynamics.walls, centre, direction)
    z = grid[:, None]
    logs = log_density(dynamics.drift(z)[:, 0], dynamics.variance(z)[:, 0], grid)
    # The state space also ends where σ passes through zero.
    inside = np.isfinite(logs)
    if dynamics.diffusion.noises == 1:
        sign = np.sign(dynamics.diffusion(z)[:, 0, 0])
        inside &= sign == sign[0]
    inside = np.logical_and.accumulate(inside)
    return grid[inside], logs[inside]


def _grid_outwards(walls: Walls, centre: float, direction: int) -> Array:
    """Fine near the centre, and near a wall too, where the density may be infinite."""
    grid = centre + direction * np.geomspace(NEAREST, FARTHEST, GRID_POINTS)
    beyond = np.flatnonzero(~walls.inside(grid[:, None]))
    if not len(beyond):
        return grid
    wall = last_inside(walls, np.array([[centre]]), grid[beyond[:1], None])[0, 0]
    shares = np.geomspace(NEAREST, 0.5, GRID_POINTS // 2)
    return centre + (wall - centre) * np.concatenate([shares, 1 - shares[::-1]])
