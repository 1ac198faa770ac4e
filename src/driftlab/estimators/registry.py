"""The built-in estimators, and the one way to find any estimator."""

from collections.abc import Callable
from importlib import import_module

from driftlab.estimators import plugins
from driftlab.estimators.contract import Estimator
from driftlab.estimators.results import Estimate
from driftlab.support.errors import InputError, unknown

# Each module defines `ESTIMATOR`. It imports numba or torch only when it fits, because a study
# imports it to plan its jobs.
METHODS = {
    "likelihood": "driftlab.estimators.likelihood.method",
    "equation": "driftlab.estimators.equation.method",
    "spline": "driftlab.estimators.spline.method",
    "kernel": "driftlab.estimators.kernel",
    "network": "driftlab.estimators.network.method",
}

Method = str | Callable[..., Estimate] | Estimator


def resolve(method: Method) -> Estimator:
    """The estimator for a built-in name, a function, "file.py:fit" or "package.module:fit"."""
    if isinstance(method, Estimator):
        return method
    if not isinstance(method, str):
        return plugins.from_function(method)
    if ":" in method or method.endswith(".py"):
        return plugins.from_reference(method)
    estimator = built_in(method)
    estimator.check_installation()
    return estimator


def built_in(name: str) -> Estimator:
    """A built-in's record. Its saved fits open even where it lacks a dependency to fit with."""
    if name not in METHODS:
        raise InputError(unknown("method", name, METHODS))
    return import_module(METHODS[name]).ESTIMATOR
