"""A user's own function `fit(observations, rng, **settings)` as an `Estimator`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from numpy.random import Generator

from driftlab.data.observations import Observations
from driftlab.estimators.contract import Cost, Estimator
from driftlab.estimators.results import Estimate
from driftlab.estimators.settings import Settings
from driftlab.support.errors import InputError
from driftlab.support.user_code import import_source, split_reference

# Nothing is known of a user's function, so this is generous: its memory allows for torch.
UNKNOWN_COST = Cost(seconds=1.0, seconds_per_value=1e-6, megabytes=1000, bytes_per_value=160)

Fitter = Callable[..., Estimate]
BatchFitter = Callable[..., Sequence[Estimate]]


def from_reference(reference: str) -> Estimator:
    """The function that "file.py:name" or "package.module:name" refers to."""
    source, name = split_reference(reference)
    try:
        module = import_source(source)
        function = getattr(module, name)
        estimator = from_function(function, getattr(module, f"{name}_many", None))
    except (Exception, SystemExit) as error:  # importing it runs the user's code
        raise InputError(
            f"cannot use {reference} as fit(observations, rng): {type(error).__name__}: {error}"
        ) from None
    return replace(estimator, name=reference)


def from_function(function: Fitter, many: BatchFitter | None = None) -> Estimator:
    """Its settings are its parameters after the observations and the generator."""
    batch = many or _many_beside(function)

    # Only the settings that were given are passed on, so the function's own defaults hold.
    def fit(observations: Observations, rng: Generator, settings: Settings) -> Estimate:
        return function(observations, rng, **settings.given())

    def fit_many(
        series: Sequence[Observations], rngs: Sequence[Generator], settings: Settings
    ) -> Sequence[Estimate]:
        assert batch is not None
        return batch(series, rngs, **settings.given())

    return Estimator(
        name=getattr(function, "__name__", type(function).__name__),
        version=None,
        settings=_settings_class(function),
        cost=UNKNOWN_COST,
        function=fit,
        function_many=fit_many if batch else None,
        orders=(1, 2),
    )


def _many_beside(function: Fitter) -> BatchFitter | None:
    """The `name_many` of the module where the function was defined."""
    home = inspect.getmodule(function)
    name = getattr(function, "__name__", "")
    if getattr(home, name, None) is not function:
        return None
    return getattr(home, f"{name}_many", None)


def _settings_class(function: Fitter) -> type[Settings]:
    parameters = _parameters(function)
    named = {
        parameter.name: parameter
        for parameter in parameters[2:]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }

    class FunctionSettings(Settings):
        """It has no fields: the function gets what `given` returns."""

        @classmethod
        def parameters(cls) -> Mapping[str, inspect.Parameter]:
            return named

        @classmethod
        def takes_any_name(cls) -> bool:
            return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)

    return FunctionSettings


def _parameters(function: Fitter) -> list[inspect.Parameter]:
    try:
        signature = inspect.signature(function)
        signature.bind_partial(None, None)
    except (TypeError, ValueError) as error:
        raise InputError(f"a method must take (observations, rng): {error}") from None
    try:
        return list(inspect.signature(function, eval_str=True).parameters.values())
    except NameError:  # its annotations name types that only a type checker imports
        return [each.replace(annotation=each.empty) for each in signature.parameters.values()]
