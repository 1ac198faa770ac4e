"""Stationary paths of a model, in chunks or all at once."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from driftlab.simulation import pilot, steppers
from driftlab.simulation.invariant import NO_LAW, invariant_cdf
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
CHUNK_VALUES = 2**21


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

    X(0) is drawn from the invariant law unless `start` is given. The result has shape
    (paths, n, d), without the first axis if `paths` is omitted and without the last if `drift`
    is one formula. Path i depends on `seed` and i alone. The model sets the number of steps
    between two points; `substeps` asks for that many plain Euler steps instead.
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
    steps = paths * (n + schedule.burn_in / dt) * schedule.substeps
    if steps > MAX_STEPS:
        raise InputError(
            f"n: with {schedule.substeps} steps for each point and a burn-in of "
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
        self.limit = 1e12 * (1 + np.abs(state).max(axis=1)) if stationary else np.inf
        schedule = pilot.schedule(model, dt, n * dt)
        self.stepper: steppers.LaneStepper | steppers.BeskosRobertsStepper
        if model.simulator == "beskos_roberts":
            self.stepper = steppers.BeskosRobertsStepper(model, state, rngs, dt * thin)
        else:
            self.stepper = steppers.LaneStepper(
                model, state, rngs, dt * thin, schedule.substeps * thin, schedule.drift_limit
            )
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
        steppers.linear_transition(model, 1e-9)
    if model.simulator == "beskos_roberts":
        steppers.beskos_roberts_constants(model)
    _initial_state(model, [stream(0)])


def _initial_state(model: Model, rngs: Sequence[Generator]) -> Array:
    if model.start is not None:
        return np.tile(model.start, (len(rngs), 1))
    if model.simulator == "ornstein_uhlenbeck":
        slowest = -np.linalg.eigvals(steppers.affine_drift(model)[1]).real.max()
        if slowest <= 0:
            raise InputError(NO_LAW)
        mean, _, spread = steppers.linear_transition(model, 50 / slowest)
        return np.array([mean + spread @ rng.standard_normal(model.dimension) for rng in rngs])
    if model.dimension == 1:
        grid, cdf = invariant_cdf(model)
        return np.interp([[rng.random()] for rng in rngs], cdf, grid)
    return np.zeros((len(rngs), model.dimension))
