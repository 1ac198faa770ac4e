"""Where an estimated drift vanishes, within the range of the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from driftlab.support.arrays import Array

Z_95 = 1.959964
STARTS = 128
GRID = 1024
TAIL = 0.02
DIFFERENCE = 0.02  # the half-step of a derivative, in standard deviations


@dataclass(frozen=True)
class FixedPoint:
    """`rate` is −b′(x); in several dimensions, that of the slowest or least stable direction."""

    x: float | list[float]
    stable: bool
    rate: float
    x_interval: list[Any] | None = None  # 95%: [low, high], or one such pair per coordinate
    rate_interval: list[float] | None = None
    frequency: float = 0.0  # the angular speed at which paths spiral round it


def has_every_component(estimate: Any, states: Array) -> bool:
    """Components that were not fitted are NaN, and without them no fixed point can be sought."""
    return bool(np.isfinite(estimate.drift(states[:2])).all())


def find_fixed_points(estimate: Any, states: Array) -> list[FixedPoint]:
    sd = states.std(axis=0)
    if not has_every_component(estimate, states):
        return []
    roots = _crossings(estimate, states) if len(sd) == 1 else _newton(estimate, states, sd)
    points = [_describe(estimate, root, sd) for root in sorted(roots, key=tuple)]
    return [point for point in points if not _is_stray(point, states)]


def _is_stray(point: FixedPoint, states: Array) -> bool:
    """In the thin tails of the data, an estimate crosses zero by chance."""
    low, high = np.quantile(states, [TAIL, 1 - TAIL], axis=0)
    doubtful = point.rate_interval is not None and np.prod(point.rate_interval) < 0
    return bool(doubtful and ((low > point.x) | (high < point.x)).any())


def _crossings(estimate: Any, states: Array) -> list[Array]:
    # At the very edge of the data any estimate points inward, whatever the drift does.
    low, high = np.quantile(states, [0.002, 0.998])
    grid = np.linspace(low, high, GRID)
    values = estimate.drift(grid[:, None])[:, 0]
    grid, values = grid[values != 0], values[values != 0]
    left = np.flatnonzero((values[:-1] > 0) != (values[1:] > 0))
    share = values[left] / (values[left] - values[left + 1])
    return list((grid[left] + share * (grid[left + 1] - grid[left]))[:, None])


def _newton(estimate: Any, states: Array, sd: Array) -> list[Array]:
    # Means of two states also start inside a cycle, whose centre the data may never visit.
    sample = states[:: 1 + len(states) // (8 * STARTS)]
    moving = sample[estimate.drift(sample).any(axis=1)]
    if not len(moving):
        return []
    x = moving[:: 1 + len(moving) // STARTS]
    typical = np.abs(estimate.drift(x)).mean(axis=0)
    x = np.concatenate([x, (x + x[::-1]) / 2])
    low, high = np.quantile(states, [0.002, 0.998], axis=0)
    for _ in range(25):
        inverse = np.linalg.pinv(jacobians(estimate.drift, x, sd))
        step = np.einsum("nij,nj->ni", inverse, estimate.drift(x) / sd)
        size = np.abs(step).max(axis=1, keepdims=True)
        x = (x - sd * step / np.maximum(1, 2 * size)).clip(low, high)
    still = (np.abs(estimate.drift(x)) < 0.01 * typical).all(axis=1) & (size[:, 0] < 0.01)
    # Outside its interval an estimate is zero by definition. A fixed point is an isolated zero.
    for step in np.r_[np.diag(DIFFERENCE * sd), -np.diag(DIFFERENCE * sd)]:
        still &= estimate.drift(x + step).any(axis=1)
    roots: list[Array] = []
    for point in x[still & _surrounded(x / sd, states / sd)]:
        if all(np.abs((point - root) / sd).max() > 0.1 for root in roots):
            roots.append(point)
    return roots


def _surrounded(points: Array, states: Array) -> Array:
    """Whether data lies beyond each point, as seen from the centre."""
    points, states = points - states.mean(axis=0), states - states.mean(axis=0)
    return np.asarray((points @ states.T >= (points**2).sum(axis=1)[:, None]).mean(axis=1) > 0.005)


def jacobians(function: Any, x: Array, sd: Array) -> Array:
    """∇function at each row of x, in units of `sd`: shape (…, n, d, d)."""
    columns = [function(x + step) - function(x - step) for step in np.diag(DIFFERENCE * sd)]
    return np.stack(columns, axis=-1) / (2 * DIFFERENCE * sd[:, None])


def _describe(estimate: Any, x: Array, sd: Array) -> FixedPoint:
    def rate_of(matrices: Array) -> Array:
        return -np.linalg.eigvals(matrices).real.max(axis=-1)

    def plain(values: Array) -> Any:
        return (values[0] if len(x) == 1 else values).tolist()

    jacobian = jacobians(estimate.drift, x[None], sd)[0]
    rate, frequency = float(rate_of(jacobian)), float(np.linalg.eigvals(jacobian).imag.max())
    if not hasattr(estimate, "deviations"):
        return FixedPoint(plain(x), rate > 0, rate, frequency=frequency)
    # The delta method: each independent error moves the point, and changes the slope there.
    moves = -(estimate.deviations(x[None])[:, 0] / sd) @ np.linalg.pinv(jacobian).T * sd
    small = 1e-3
    tilts = small * jacobians(estimate.deviations, x[None], sd)[:, 0]
    changes = (rate_of(jacobians(estimate.drift, x + small * moves, sd) + tilts) - rate) / small
    sides = Z_95 * np.array([-1, 1])
    x_interval = plain(x[:, None] + np.outer(np.linalg.norm(moves, axis=0), sides))
    rate_interval = (rate + np.linalg.norm(changes) * sides).tolist()
    return FixedPoint(plain(x), rate > 0, rate, x_interval, rate_interval, frequency)
