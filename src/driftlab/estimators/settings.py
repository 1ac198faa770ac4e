"""The base class of an estimator's settings, and types of setting that several share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from inspect import Parameter, signature
from typing import Annotated, Self, cast, dataclass_transform

import numpy as np
from annotated_types import Ge, Gt, Le, MinLen

from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, naming, unknown

Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Count = Annotated[int, Ge(1)]
Lag = Annotated[int, Ge(0), Le(10)]
Interval = tuple[float, float] | list[tuple[float, float]]
Components = Annotated[list[Count], MinLen(1)]


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Settings:
    """An estimator's settings: a subclass lists each with its type and its default.

    Each subclass is a frozen dataclass, and pydantic checks the values that are given. A fit with
    default settings thus never imports pydantic, which takes longer than the quickest fits.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def parameters(cls) -> Mapping[str, Parameter]:
        """The settings that have a name."""
        return _parameters(cast(type, cls))

    @classmethod
    def takes_any_name(cls) -> bool:
        return False

    @classmethod
    def names(cls) -> list[str]:
        return list(cls.parameters())

    @classmethod
    def check(cls, given: Mapping[str, object]) -> Self:
        """The settings in their declared types, or an `InputError` that names the wrong one."""
        parameters = cls.parameters()
        for name, parameter in parameters.items():
            if parameter.default is Parameter.empty and name not in given:
                raise InputError(f"{name}: this setting is required")
        values = dict(given)
        for name, value in given.items():
            if name not in parameters:
                if not cls.takes_any_name():
                    raise InputError(unknown("setting", name, parameters))
            elif parameters[name].annotation is not Parameter.empty:
                values[name] = _converted(cls, name, value)

        attributes = {field.name for field in fields(cls)}  # type: ignore[arg-type]
        settings = cls(**{name: values[name] for name in attributes & values.keys()})
        vars(settings)["_given"] = values
        return settings

    def given(self) -> dict[str, object]:
        """The settings that `check` was given, without those left at their defaults."""
        return dict(vars(self)["_given"])


@cache
def _parameters(settings: type) -> Mapping[str, Parameter]:
    return signature(settings, eval_str=True).parameters


def _converted(settings: type[Settings], name: str, value: object) -> object:
    from pydantic import ValidationError

    # pydantic takes lists and Python's numbers in place of NumPy's.
    wants_array = settings.parameters()[name].annotation is np.ndarray
    plain = value.tolist() if hasattr(value, "tolist") and not wants_array else value
    try:
        return _validator(cast(type, settings), name)(plain)
    except ValidationError as error:
        raise InputError(f"{name}: {error.errors()[0]['msg'].lower()}, not {value!r}") from None


@cache
def _validator(settings: type[Settings], name: str) -> Callable[[object], object]:
    from pydantic import ConfigDict, TypeAdapter

    # Inside a tuple the config also serves a dataclass, for which pydantic would refuse it.
    annotation = settings.parameters()[name].annotation
    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    adapter = TypeAdapter(tuple[annotation], config=config)  # type: ignore[valid-type]
    return lambda value: adapter.validate_python((value,))[0]


def as_box(interval: Interval, dimension: int) -> Array:
    """Rows of (low, high), one per coordinate. A single interval serves them all."""
    box = np.asarray(interval, dtype=float)
    if box.shape not in [(2,), (dimension, 2)] or not (box[..., 0] < box[..., 1]).all():
        each = f", or {dimension} such pairs" if dimension > 1 else ""
        raise InputError(f"give [low, high] with low < high{each}, not {interval!r}")
    return np.broadcast_to(box, (dimension, 2)).copy()


def box_for(interval: Interval | None, x: Array) -> Array:
    """The given interval as a box, or else the range of the data."""
    if interval is None:
        box = np.column_stack([x.min(axis=0), x.max(axis=0)])
        if not (box[:, 0] < box[:, 1]).all():
            raise InputError("the values are constant, so they say nothing about a drift")
        return box
    with naming("interval"):
        return as_box(interval, x.shape[1])


def inside(box: Array, x: Array) -> Array:
    return np.asarray(((x >= box[:, 0]) & (x <= box[:, 1])).all(axis=1))


def component_indices(components: list[int] | None, dimension: int) -> list[int]:
    """Zero-based indices of drift components that are numbered from 1."""
    if components is not None and max(components) > dimension:
        raise InputError(f"components: the data has only {dimension}")
    return [j - 1 for j in sorted(set(components or range(1, dimension + 1)))]
