"""The built-in estimators by name, and the check of any estimator's settings."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any

from driftlab.estimators.contract import Estimate
from driftlab.support.errors import InputError, unknown

METHODS = {
    "likelihood": "driftlab.estimators.likelihood.method",
    "spline": "driftlab.estimators.spline.method",
    "kernel": "driftlab.estimators.kernel",
    "network": "driftlab.estimators.network.method",
}


def find(method: str) -> Callable[..., Estimate]:
    if method not in METHODS:
        raise InputError(unknown("method", method, METHODS))
    module = import_module(METHODS[method])
    if hasattr(module, "check_installation"):
        module.check_installation()
    return module.fit


@cache
def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """An estimator's settings: its parameters after the observations and the generator."""
    return dict(list(inspect.signature(function, eval_str=True).parameters.items())[2:])


def check_settings(function: Callable[..., Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, checked against the function's signature and converted to its types."""
    declared = parameters(function)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in declared.values())
    for name, parameter in declared.items():
        variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if parameter.default is parameter.empty and not variadic and name not in settings:
            raise InputError(f"{name}: this setting is required")
    checked = dict(settings)
    for name, value in settings.items():
        if name not in declared and not takes_any:
            raise InputError(unknown("setting", name, declared))
        if name in declared and declared[name].annotation is not inspect.Parameter.empty:
            checked[name] = _convert(function, name, value)
    return checked


def _convert(function: Callable[..., Any], name: str, value: Any) -> Any:
    from pydantic import ValidationError

    try:
        plain = value.tolist() if hasattr(value, "tolist") else value
        return _validator(function, name)(plain)
    except ValidationError as error:
        raise InputError(f"{name}: {error.errors()[0]['msg'].lower()}, not {value!r}") from None


@cache
def _validator(function: Callable[..., Any], name: str) -> Callable[[Any], Any]:
    from pydantic import ConfigDict, TypeAdapter

    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    return TypeAdapter(parameters(function)[name].annotation, config=config).validate_python
