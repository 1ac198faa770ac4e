"""Types of settings that several estimators share."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Le, MinLen

from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, naming

Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Count = Annotated[int, Ge(1)]
Lag = Annotated[int, Ge(0), Le(10)]
Interval = tuple[float, float] | list[tuple[float, float]]
Components = Annotated[list[Count], MinLen(1)]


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
