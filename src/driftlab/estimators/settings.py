"""The base class of an estimator's settings, and types of setting that several share."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Ge, Gt, Le, MinLen
from pydantic import BaseModel, ConfigDict, ValidationError

from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, naming, unknown

Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Count = Annotated[int, Ge(1)]
Lag = Annotated[int, Ge(0), Le(10)]
Interval = tuple[float, float] | list[tuple[float, float]]
Components = Annotated[list[Count], MinLen(1)]


class Settings(BaseModel):
    """An estimator's settings: a subclass lists each with its type and its default."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,  # a study imports estimators that it never runs
    )

    @classmethod
    def names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def check(cls, given: Mapping[str, object]) -> Self:
        """The settings in their declared types, or an `InputError` that names the wrong one."""
        values = dict(given)
        for attribute, field in cls.model_fields.items():
            name = field.alias or attribute
            if name not in values:
                if field.is_required():
                    raise InputError(f"{name}: this setting is required")
            elif field.annotation not in (Any, np.ndarray):
                values[name] = _without_numpy(values[name])
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
        name = str(first["loc"][0])
        if name not in cls.names():
            raise InputError(unknown("setting", name, cls.names()))
        raise InputError(f"{name}: {first['msg'].lower()}, not {given[name]!r}")

    def given(self) -> dict[str, object]:
        """The settings that were given, by name, without those left at their defaults."""
        declared = {
            field.alias or attribute: getattr(self, attribute)
            for attribute, field in type(self).model_fields.items()
            if attribute in self.model_fields_set
        }
        return declared | (self.model_extra or {})


def _without_numpy(value: object) -> object:
    """pydantic takes lists and Python's numbers, but not NumPy's."""
    return value.tolist() if hasattr(value, "tolist") else value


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
