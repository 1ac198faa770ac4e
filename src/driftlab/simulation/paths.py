"""Stationary paths of a model, in chunks or all at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from driftlab.simulation import exact, pilot, steppers
from driftlab.simulation.model import (
    Diffusion,
    Drift,
    Model,
    SimulatorName,
    build_model,
    whole_number,
)
from driftlab.simulation.streams import stream
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

MAX_VALUES = 10**9
MAX_STEPS = 10**12
CHUNK_VALUES = 2**21  # 16 MB
EXPLODED = 1e12  # times the size of the first state


def simulate(
    drift: Drift,
    diffusion: Diffusion = "1",
    *,
    dt: float,
    n: int,
    paths: int | None = None,
    seed: int | None = None,
    simulator: SimulatorName = "euler",
    substeps: int | None = None,
    start: float | Sequence[float] | None = None,
    burn_in: float | None = None,
    transform: str | None = None,
) -> Array:
    """Simulate dX = drift(X) dt + diffusion(X) dW at the times dt, 2·dt, …, n·dt.

    Args:
        drift: A formula in `x`, or one for each coordinate, in `x1`, `x2`, …
        diffusion: σ, as one formula, one for each coordinate, or a list of rows.
        dt: The time between two points.
        n: The number of points in a path.
        paths: The number of independent paths. Path i depends on `seed` and i alone.
        seed: Makes the result repeatable.
        simulator: `euler` takes numerical steps. The other two are exact for the models that they
            accept: a linear drift, or a bounded one, with a constant σ.
        substeps: So many plain Euler steps for each point. If omitted, the model sets a number of
            second-order steps that is accurate.
        start: X(0). If omitted, it is drawn from the invariant law.
        burn_in: A time to run before the first point.
        transform: In one dimension, a formula to record in place of the state.

    Returns:
        An array of shape (paths, n, d), without the first axis if `paths` is omitted, and without
        the last if `drift` is one formula.

    Examples:
        >>> simulate("2*x - x**3", dt=0.01, n=1000, paths=5, seed=0).shape
        (5, 1000)
    """
    model = build_model(
        drift,
        diffusion,
        simulator=simulator,
        substeps=substeps,
        start=start,
        burn_in=burn_in,
        transform=transform,
    )
    n, count = check_size(dt, n, paths, model.dimension)
    check_steps(model, dt, n, count)
    run = Paths(model, dt, n, [stream(seed, index) for index in range(count)])
    x = run.advance(n)
    if run.exploded(x).any():
        raise InputError(explosion_message(f"with drift {drift!r}", model, dt))
    return x[0 if paths is None else slice(None), :, 0 if np.isscalar(drift) else slice(None)]


def check_size(dt: float, n: float, paths: int | None, dimension: int) -> tuple[int, int]:
    """The length and number of paths, if so many values are allowed."""
    if not 0 < dt < np.inf:
        raise InputError(f"dt: must be a positive number, not {dt!r}")
    n, count = whole_number("n", n), whole_number("paths", 1 if paths is None else paths)
    if n * count * dimension > MAX_VALUES:
        raise InputError(f"n: one call makes at most {MAX_VALUES:g} values")
    return n, count


def check_steps(model: Model, dt: float, n: int, paths: int) -> None:
    schedule = pilot.schedule(model, dt, n * dt)
    steps = paths * (n + schedule.burn_in / dt) * schedule.steps.count
    if steps > MAX_STEPS:
        raise InputError(
            f"n: with {schedule.steps.count} steps for each point and a burn-in of "
            f"{schedule.burn_in:g}, this takes {steps:.2g} steps, and the limit is {MAX_STEPS:g}"
        )


def explosion_message(name: str, model: Model, dt: float) -> str:
    if model.substeps is None:
        return f"a path of the model {name} exploded or became undefined: check the formulas"
    return (
        f"a path of the model {name} exploded or became undefined at step size "
        f"{dt / model.substeps:g}: omit `substeps` or raise it, and check the formulas"
    )


class Paths:
    """Paths that continue from call to call. Each depends on its own generator alone."""

    def __init__(
        self, model: Model, dt: float, n: int, rngs: Sequence[Generator], thin: int = 1
    ) -> None:
        """Paths of about n points with step `dt`, of which every `thin`-th is kept."""
        check_steps(model, dt, n, 1)
        self.count, self.dimension = len(rngs), model.dimension
        self.transformed = bool(model.transform)
        state = _initial_state(model, rngs)
        # A stationary path that strays this far has exploded, even if it is still finite.
        stationary = model.start is None and not model.transform
        self.limit = EXPLODED * (1 + np.abs(state).max(axis=1)) if stationary else np.inf
        schedule = pilot.schedule(model, dt, n * dt)
        steps = replace(schedule.steps, count=schedule.steps.count * thin)
        self.stepper = _stepper(model, steps, state, rngs, dt * thin)
        if schedule.burn_in:
            self.advance(1, averaged=int(np.ceil(schedule.burn_in / (dt * thin))))

    def advance(self, count: int, averaged: int = 1) -> Array:
        """The next `count` means of `averaged` points, with shape (paths, count, d)."""
        out = np.empty((self.count, count, self.dimension))
        self.stepper.fill(out, averaged)
        return out

    def chunks(self, count: int, averaged: int = 1) -> Iterator[Array]:
        """The same in bounded memory, with NaN for a path that has exploded."""
        size = max(1, CHUNK_VALUES // (self.count * self.dimension))
        for done in range(0, count, size):
            chunk = self.advance(min(size, count - done), averaged)
            chunk[self.exploded(chunk)] = np.nan
            yield chunk

    def exploded(self, x: Array) -> Array:
        # An undefined state stays so; only a transform can be undefined in passing.
        suspects = x if self.transformed else x[:, -1:]
        return ~(np.abs(suspects).max(axis=(1, 2)) < self.limit)


def check_simulator(model: Model) -> None:
    """Refuse a model that its simulator cannot handle or start, without compiling anything."""
    if model.simulator == "ornstein_uhlenbeck":
        exact.linear_transition(model, 1e-9)
    if model.simulator == "beskos_roberts":
        exact.beskos_roberts_constants(model)
    _initial_state(model, [stream(0)])


def _stepper(
    model: Model, steps: steppers.Steps, start: Array, rngs: Sequence[Generator], dt: float
) -> steppers.Stepper | exact.BeskosRobertsStepper:
    if model.simulator == "beskos_roberts":
        return exact.BeskosRobertsStepper(model, start, rngs, dt)
    if model.simulator == "ornstein_uhlenbeck":
        return exact.linear_stepper(model, start, rngs, dt)
    return steppers.numerical_stepper(model.dynamics, steps, start, rngs, dt, model.transform[:1])


def _initial_state(model: Model, rngs: Sequence[Generator]) -> Array:
    if model.start is None and model.simulator == "ornstein_uhlenbeck":
        return exact.stationary_linear_states(model, rngs)
    if model.start is None and model.dimension == 1:
        return model.invariant_quantiles(np.array([[rng.random()] for rng in rngs]))
    return np.tile(model.centre, (len(rngs), 1))
