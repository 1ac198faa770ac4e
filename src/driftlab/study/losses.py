"""A loss is a function from one replicate's test points to a number."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from driftlab.study.records.sample import Packed, Sample
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, unknown
from driftlab.support.user_code import load_function


class NotGivenError(Exception):
    """There is no band, or no σ. The loss that asked for it has no value, and has not failed."""


class ScoredPoints:
    """The m test points in the domain, with the estimate and the truth at each.

    `x` has a column for each entry of the state, and the others for each scored component.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    @property
    def weight(self) -> float:
        """Of each point in a mean. As in the risks, the points outside the domain count as 0."""
        return 1 / self._sample.points

    @cached_property
    def x(self) -> Array:
        return self._sample.x.unpack()

    @cached_property
    def drift(self) -> Array:
        return self._sample.drift.unpack()

    @cached_property
    def true_drift(self) -> Array:
        return self._sample.true_drift.unpack()

    @cached_property
    def lower(self) -> Array:
        return _if_given(self._sample.lower)

    @cached_property
    def upper(self) -> Array:
        return _if_given(self._sample.upper)

    @cached_property
    def sigma(self) -> Array:
        if self._sample.sigma_error:
            raise ValueError(f"the estimate's diffusion failed: {self._sample.sigma_error}")
        return _if_given(self._sample.sigma)

    @cached_property
    def true_sigma(self) -> Array:
        return _if_given(self._sample.true_sigma)


def _if_given(values: Packed | None) -> Array:
    if values is None:
        raise NotGivenError
    return values.unpack()


def sup(points: ScoredPoints) -> float:
    return float(np.abs(points.drift - points.true_drift).max(initial=0))


def l1(points: ScoredPoints) -> float:
    return points.weight * float(np.abs(points.drift - points.true_drift).sum())


def diffusion(points: ScoredPoints) -> float:
    return points.weight * float(np.square(points.sigma - points.true_sigma).sum())


Loss = Callable[[ScoredPoints], object]  # a user's may return anything
BUILT_IN: dict[str, Loss] = {"sup": sup, "l1": l1, "diffusion": diffusion}


def load(reference: str) -> Loss:
    """The loss for a built-in's name, "file.py:name" or "package.module:name"."""
    if reference in BUILT_IN:
        return BUILT_IN[reference]
    if ":" not in reference and not reference.endswith(".py"):
        raise InputError(unknown("loss", reference, [*BUILT_IN, "file.py:name"]))
    return load_function(reference)
