"""Where paths begin."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from driftlab.simulation import exact, pilot
from driftlab.simulation.model import Model
from driftlab.simulation.steppers import EventStepper
from driftlab.support.arrays import Array

EXPLODED = 1e12  # times the size of the first state


def initial_states(model: Model, dt: float, rngs: Sequence[Generator]) -> Array:
    """A state of `model.dynamics` for each generator, before the schedule's burn-in."""
    if model.timed:
        settled = _settled(model.at_time_zero(), dt, rngs)
        return np.column_stack([settled, np.zeros(len(rngs))])
    if model.start is None and model.simulator == "ornstein_uhlenbeck":
        return exact.stationary_linear_states(model, rngs)
    if model.starts_from_known_law:
        return model.invariant_quantiles(np.array([[rng.random()] for rng in rngs]))
    return np.tile(model.centre, (len(rngs), 1))


def explosion_limit(model: Model, start: Array) -> Array | float:
    """A stationary path that strays this far has exploded, even if it is still finite."""
    stationary = model.start is None and not model.transform and not model.timed
    return EXPLODED * (1 + np.abs(start).max(axis=1)) if stationary else np.inf


def _settled(model: Model, dt: float, rngs: Sequence[Generator]) -> Array:
    """The states after the burn-in."""
    states = initial_states(model, dt, rngs)
    schedule = pilot.schedule(model, dt, dt)
    if not schedule.burn_in:
        return states
    stepper = EventStepper(model.dynamics, schedule.steps, states, rngs, dt)
    return stepper.through(np.full((len(rngs), 1), schedule.burn_in))[:, 0]
