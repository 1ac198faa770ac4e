"""Paths of fitted dynamics, which are known only where the data has been."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from driftlab.models.dynamics import Dynamics
from driftlab.models.walls import Walls, faces_round, last_inside
from driftlab.simulation import accuracy
from driftlab.simulation.paths import MAX_STEPS
from driftlab.simulation.steppers import Steps, numerical_stepper
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError

TRIAL_STATES = 1024  # enough to measure how quickly the coefficients change


def paths_among(
    dynamics: Dynamics, states: Array, starts: Array, dt: float, n: int, rngs: Sequence[Generator]
) -> Array:
    """States at the times dt, …, n·dt, with shape (paths, n, size).

    Paths are reflected at the edge of the visited `states`, which is widened to hold the `starts`.
    A start beyond a fitted wall, as a noisy value may be, is moved to the wall.
    """
    count = accuracy.substeps_for(dynamics, [thin(states, at_most=TRIAL_STATES)], dt)
    if n * len(starts) * count > MAX_STEPS:
        raise InputError(f"n: one call takes at most {MAX_STEPS:g} steps")
    periods = dynamics.periods + (None,) * (dynamics.size - len(dynamics.periods))
    bounded = [axis for axis, period in enumerate(periods) if period is None]
    faces = faces_round(np.vstack([states, starts]), bounded)
    if (own := dynamics.walls.faces) is not None:
        if not dynamics.walls.inside(starts).all():
            starts = last_inside(dynamics.walls, np.median(states, axis=0) + 0 * starts, starts)
        # A fitted wall takes the place of the edge on its side.
        faces = np.vstack([own, faces[(faces[:, :-1] @ own[:, :-1].T <= 0).all(axis=1)]])
    walled = replace(dynamics, walls=Walls(faces=faces))
    out = np.empty((len(starts), n, dynamics.size))
    numerical_stepper(walled, Steps(count), starts, rngs, dt).fill(out, 1)
    return out
