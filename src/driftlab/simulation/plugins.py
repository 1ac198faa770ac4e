"""A user's own simulator or noise, held to its contract."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from driftlab.models.circle import unwrap
from driftlab.models.formula import Parameters
from driftlab.simulation.model import Model
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError
from driftlab.support.user_code import UserFunction, load_function


def call(
    function: UserFunction,
    arguments: Sequence[object],
    parameters: Parameters,
    shape: tuple[int, int],
) -> Array:
    """Its result, which must have the shape (n, d), or (n,) if d is 1."""
    name = getattr(function, "__name__", function)
    loaded = load_function(function)
    try:
        result = np.asarray(loaded(*arguments, **dict(parameters)), dtype=float)
    except (Exception, SystemExit) as error:
        raise InputError(f"function: {name} raised {type(error).__name__}: {error}") from error
    if result.shape != shape and (*result.shape, 1) != shape:
        raise InputError(f"function: {name} must return the shape {shape}, not {result.shape}")
    return result.reshape(shape)


def user_path(model: Model, times: Array, rng: Generator) -> Array:
    """The states that `function(times, rng, **parameters)` returns."""
    assert model.function is not None
    path = call(model.function, [times.copy(), rng], model.parameters, (len(times), model.size))
    if not np.isfinite(path).all():
        raise InputError("function: it returned values that are not finite")
    return path


class FunctionStepper:
    """Hands out paths that the user's function made whole. A path that failed is NaN."""

    def __init__(
        self, model: Model, dt: float, n: int, rngs: Sequence[Generator], thin: int
    ) -> None:
        times = dt * np.arange(1, n + 1)
        self.states = np.full((len(rngs), n // thin, model.size), np.nan)
        self.failures: dict[int, str] = {}
        for index, rng in enumerate(rngs):
            try:
                path = unwrap(user_path(model, times, rng), model.periods)
                self.states[index] = path[thin - 1 :: thin]
            except InputError as error:
                self.failures[index] = str(error)

    def fill(self, out: Array, averaged: int) -> None:
        paths, count, size = out.shape
        taken, self.states = np.split(self.states, [count * averaged], axis=1)
        out[:] = taken.reshape(paths, count, averaged, size).mean(axis=2)
