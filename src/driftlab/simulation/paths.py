"""Stationary paths of a model, in chunks or all at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from driftlab.simulation import exact, pilot, plugins, starts, steppers
from driftlab.simulation.arguments import Diffusion, Drift, Period
from driftlab.simulation.linear_means import MeansStepper, has_direct_means
from driftlab.simulation.model import (
    Model,
    SimulatorName,
    build_model,
    whole_number,
)
from driftlab.simulation.streams import stream
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, naming
from driftlab.support.user_code import UserFunction, load_function

MAX_VALUES = 10**9
MAX_STEPS = 10**12
CHUNK_VALUES = 2**21  # 16 MB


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
    parameters: Mapping[str, float | str] | None = None,
    order: int = 1,
    period: Period = None,
    jumps: Mapping[str, Any] | None = None,
    function: UserFunction | None = None,
) -> Array:
    """Simulate dX = drift(X) dt + diffusion(X) dW at the times dt, 2·dt, …, n·dt.

    Args:
        drift: A formula in `x`, or one for each coordinate, in `x1`, `x2`, … The time is `t`.
        diffusion: σ, as one formula, one for each coordinate, or a list of rows.
        dt: The time between two points.
        n: The number of points in a path.
        paths: The number of independent paths. Path i depends on `seed` and i alone.
        seed: Makes the result repeatable.
        simulator: `euler` takes numerical steps. The other two are exact for the models that they
            accept: a linear drift, or a bounded one, with a constant σ.
        substeps: So many plain Euler steps for each point. If omitted, the model sets a number of
            second-order steps that is accurate.
        start: X(0). If omitted, it is drawn from the invariant law. At order 2 the
            velocities may follow the positions, and are 0 if they do not.
        burn_in: A time to run before the first point.
        transform: In one dimension, a formula to record in place of the state.
        parameters: The values of further names in the formulas, such as `{"theta": 2}`.
        order: At 2, dX = V dt and dV = drift dt + diffusion dW. The formulas may then use `v`, or
            `v1`, `v2`, …, and the positions are returned.
        period: One, or one for each coordinate with None for those on a line. Such a coordinate
            is returned in [−period/2, period/2).
        jumps: Compound Poisson jumps, such as `{"rate": 1, "law": "gaussian", "sd": 0.5}`.
        function: Your own `simulate(times, rng, **parameters)`, itself or as "file.py:name". It
            returns one path, of shape (n,) or (n, d). The drift then only gives d.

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
        parameters=parameters,
        order=order,
        period=period,
        jumps=jumps,
        function=function,
    )
    n, count = check_size(dt, n, paths, model.dimension)
    check_steps(model, dt, n, count)
    run = Paths(model, dt, n, [stream(seed, index) for index in range(count)])
    run.raise_failure()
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
    points = paths * (n + schedule.burn_in / dt)
    if model.jumps and points * dt * model.jumps.rate * model.dimension > MAX_STEPS:
        raise InputError(f"jumps: one call takes at most {MAX_STEPS:g} of them")
    steps = points * schedule.steps.count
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


def recorded(model: Model, states: Array, whole_state: bool) -> Array:
    """The positions among the entries of the last axis, or the velocities too; never the time."""
    kept = states[..., : model.size if whole_state else model.dimension]
    return model.wrapped(np.ascontiguousarray(kept))


class Advancing(Protocol):
    def fill(self, out: Array, averaged: int) -> None:
        """Write the next means of `averaged` states to `out`, of shape (paths, n, entries)."""


class Paths:
    """Paths that continue from call to call. Each depends on its own generator alone."""

    def __init__(
        self,
        model: Model,
        dt: float,
        n: int,
        rngs: Sequence[Generator],
        thin: int = 1,
        whole_state: bool = False,
        block: int = 1,
    ) -> None:
        """Paths of about n points with step `dt`, of which every `thin`-th is kept.

        With `whole_state`, the velocities follow the positions at order 2. A `block` promises
        that only means of so many points are asked for, or only whole blocks of single points.
        """
        check_steps(model, dt, n, 1)
        self.model, self.count, self.whole_state = model, len(rngs), whole_state
        self.dimension = model.size if whole_state else model.dimension
        self.failures: dict[int, str] = {}  # by path, what a user's function did wrong
        self.limit: Array | float = np.inf
        self.stepper: Advancing
        if model.function is not None:
            self.stepper = made = plugins.FunctionStepper(model, dt, n, rngs, thin)
            self.failures, self.entries = made.failures, model.size
            return
        state = starts.initial_states(model, dt, rngs)
        self.entries = state.shape[1]
        self.limit = starts.explosion_limit(model, state)
        schedule = pilot.schedule(model, dt, n * dt)
        steps = replace(schedule.steps, count=schedule.steps.count * thin)
        if has_direct_means(model, block):
            self.stepper = MeansStepper(model, state, rngs, dt * thin, block)
        else:
            self.stepper = _stepper(model, steps, state, rngs, dt * thin)
        if schedule.burn_in:
            self.advance(1, averaged=int(np.ceil(schedule.burn_in / (dt * thin))))

    def raise_failure(self) -> None:
        """For callers to whom one failed path is an error."""
        if self.failures:
            raise InputError(next(iter(self.failures.values())))

    def advance(self, count: int, averaged: int = 1) -> Array:
        """The next `count` means of `averaged` points, with shape (paths, count, d).

        On a circle the mean is taken along the path, and then wrapped.
        """
        out = np.empty((self.count, count, self.entries))
        self.stepper.fill(out, averaged)
        return recorded(self.model, out, self.whole_state)

    def chunks(self, count: int, averaged: int = 1, whole: bool = False) -> Iterator[Array]:
        """The same in bounded memory, unless `whole`, with NaN for a path that has exploded."""
        size = count if whole else max(1, CHUNK_VALUES // (self.count * self.dimension))
        for done in range(0, count, size):
            chunk = self.advance(min(size, count - done), averaged)
            chunk[self.exploded(chunk)] = np.nan
            yield chunk

    def exploded(self, x: Array) -> Array:
        # An undefined state stays so; only a transform can be undefined in passing.
        suspects = x if self.model.transform else x[:, -1:]
        return ~(np.abs(suspects).max(axis=(1, 2)) < self.limit)


def check_simulator(model: Model) -> None:
    """Refuse a model that its simulator cannot handle or start, without compiling anything."""
    if model.simulator == "ornstein_uhlenbeck":
        exact.linear_transition(model, 1e-9)
    if model.simulator == "beskos_roberts":
        exact.beskos_roberts_constants(model)
    if model.function is not None:
        with naming("function"):
            load_function(model.function)
    elif model.timed:
        check_simulator(model.at_time_zero())
    else:
        starts.initial_states(model, 1.0, [stream(0)])


def _stepper(
    model: Model, steps: steppers.Steps, start: Array, rngs: Sequence[Generator], dt: float
) -> Advancing:
    if model.simulator == "beskos_roberts":
        return exact.BeskosRobertsStepper(model, start, rngs, dt)
    if model.simulator == "ornstein_uhlenbeck":
        return exact.linear_stepper(model, start, rngs, dt)
    return steppers.numerical_stepper(model.dynamics, steps, start, rngs, dt, model.transform[:1])
