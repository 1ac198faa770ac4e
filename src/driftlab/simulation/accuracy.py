"""How many steps of the trapezoidal scheme one interval needs.

The scheme errs in so far as the coefficients change during a step. A trial step from typical
states measures that change at the step's own scale, so kinks and rough drifts need no derivative.
"""

import math
from collections.abc import Sequence

import numpy as np

from driftlab.models.dynamics import Dynamics
from driftlab.support.arrays import Array

# In relaxation times. The error is of second order in it: 0.1% of the variance of a linear model.
LONGEST_STEP = 0.05
# The mean square change of σ in a step, over σ². The variance errs by up to a third of it.
LARGEST_DIFFUSION_CHANGE = 0.008
# A coordinate that only integrates a noisy one has second differences that are too small by a
# quarter at one step, and by 0.4% at eight.
SUBSTEPS_OF_AN_INTEGRAL = 8
LARGEST_REFINEMENT = 4  # at a time, since a trial step that is far too long exaggerates
LEAST_REFINEMENT = 1.05  # so that the search ends soon
MAX_SUBSTEPS = 10**9
POLE_PUSH = 2.0  # next to a pole, the drift moves a path by at most this many typical steps


def substeps_needed(
    dynamics: Dynamics, states: Array, spread: Array, dt: float, in_passing: bool = False
) -> int:
    """For paths that visit `states`. `spread` is the unit of each coordinate.

    Where paths are only `in_passing`, the drift must still be followed. The error from σ has no
    time to build up there, and would ask for endless steps from a start at which σ nearly vanishes.
    """
    substeps = 1
    while substeps < MAX_SUBSTEPS:
        by_drift, by_diffusion = _excess(dynamics, states, spread, dt / substeps)
        excess = by_drift if in_passing else max(by_drift, by_diffusion)
        if excess <= 1:
            break
        substeps = math.ceil(substeps * min(LARGEST_REFINEMENT, max(excess, LEAST_REFINEMENT)))
    return substeps


def spread_of(states: Array) -> Array:
    """The unit of each coordinate: its range, or 1 if it has not moved."""
    spread = np.ptp(states, axis=0)
    return np.where(spread > 0, spread, 1.0)


def substeps_for(dynamics: Dynamics, samples: Sequence[Array], dt: float) -> int:
    """For paths that pass through each sample of states, and stay among the last."""
    spread = spread_of(samples[-1])
    needed = [least_substeps(dynamics)]
    for states in samples:
        in_passing = states is not samples[-1] or not np.ptp(states, axis=0).any()
        needed.append(substeps_needed(dynamics, states, spread, dt, in_passing))
    return max(needed)


def least_substeps(dynamics: Dynamics) -> int:
    noisy = dynamics.noisy
    return SUBSTEPS_OF_AN_INTEGRAL if any(noisy) and not all(noisy) else 1


def drift_limit(dynamics: Dynamics, states: Array, h: float) -> float:
    """The size at which a step cuts off the drift: a pole would throw a path any distance."""
    if not dynamics.walls.has_pole:
        return math.inf
    noise = dynamics.noise(states, _shocks(dynamics, states)) / math.sqrt(h)
    speed = np.abs(dynamics.flow(states)) + np.abs(noise)
    return POLE_PUSH * float(np.nanmedian(speed, axis=0).max())


def _shocks(dynamics: Dynamics, states: Array) -> Array:
    return np.random.default_rng(0).standard_normal((len(states), dynamics.diffusion.noises))


def _excess(dynamics: Dynamics, states: Array, spread: Array, h: float) -> Array:
    """Roughly how many times too long a step of h is for the drift, and for the diffusion."""
    shocks = _shocks(dynamics, states)
    limit = drift_limit(dynamics, states, h)
    with np.errstate(all="ignore"):
        drift = dynamics.flow(states).clip(-limit, limit)
        noise = dynamics.noise(states, shocks)
        move = h * drift + math.sqrt(h) * noise
        # A step through a wall stops there. Half of it, the other way, shows as much change.
        ends = states + move
        ends = np.where(dynamics.walls.inside(ends)[:, None], ends, states - move / 2)
        kept = dynamics.walls.inside(ends)
        if not kept.any():
            return np.full(2, math.inf)

        def mean_square(values: Array) -> Array:
            return np.mean(values[kept] ** 2, axis=0)

        drift_change = dynamics.flow(ends).clip(-limit, limit) - drift
        # Other shocks than those that made the step, which would weigh the long steps more.
        others = np.roll(shocks, 1, axis=0)
        noise_change = dynamics.noise(ends, others) - dynamics.noise(states, others)
        rate = math.sqrt(_ratio(mean_square(drift_change / spread), mean_square(move / spread)))
        diffusion_change = _ratio(mean_square(noise_change / spread), mean_square(noise / spread))
    excess = [rate * h / LONGEST_STEP, diffusion_change / LARGEST_DIFFUSION_CHANGE]
    return np.nan_to_num(excess, nan=math.inf)


def _ratio(changes: Array, sizes: Array) -> float:
    """Of the coordinate that changes most. Where nothing moves, nothing errs."""
    return float(changes.max() / sizes.max()) if sizes.any() else 0.0
