"""Many independent tracks from one generator, at even or uneven times."""

import numpy as np
from numpy.random import Generator

from driftlab.simulation import pilot, plugins, starts
from driftlab.simulation.model import Model
from driftlab.simulation.paths import Paths, check_steps, recorded
from driftlab.simulation.steppers import EventStepper
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError


def even_times(dt: float, tracks: int, n: int) -> Array:
    """dt, 2·dt, …, n·dt for each track."""
    return np.tile(dt * np.arange(1, n + 1), (tracks, 1))


def poisson_times(dt: float, tracks: int, n: int, rng: Generator) -> Array:
    """For each track, the first n times of a Poisson process whose mean gap is dt."""
    return rng.exponential(dt, (tracks, n)).cumsum(axis=1)


def check_uneven_times(model: Model) -> None:
    if model.simulator != "euler":
        raise InputError(f"simulator: {model.simulator} needs even times: omit it")


def simulate_tracks(
    model: Model, dt: float, times: Array, rng: Generator, whole_state: bool = False
) -> Array:
    """Positions at `times` of shape (tracks, n), with shape (tracks, n, d).

    Each track starts afresh at time 0. `dt` is the typical gap: no step of the scheme is longer
    than it would be for even times. A track that explodes is NaN.
    """
    tracks, n = times.shape
    if model.function is not None:
        states = np.array([plugins.user_path(model, row, rng) for row in times])
        return recorded(model, states, whole_state)
    check_steps(model, dt, n, tracks)
    gaps = np.diff(times, axis=1, prepend=0.0)
    if model.simulator != "euler" and np.allclose(gaps, dt, rtol=1e-6, atol=0):
        return Paths(model, dt, n, [rng] * tracks, whole_state=whole_state).advance(n)
    check_uneven_times(model)

    schedule = pilot.schedule(model, dt, n * dt)
    start = starts.initial_states(model, dt, [rng] * tracks)
    gaps[:, 0] += schedule.burn_in
    stepper = EventStepper(model.dynamics, schedule.steps, start, [rng], dt, model.transform[:1])
    states = stepper.through(gaps)
    states[~(np.abs(states).max(axis=(1, 2)) < starts.explosion_limit(model, start))] = np.nan
    return recorded(model, states, whole_state)
