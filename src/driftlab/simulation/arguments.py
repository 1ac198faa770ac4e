"""The forms in which a user may give each part of a model, and their checks."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from driftlab.models import formula
from driftlab.models.circle import Periods, as_periods
from driftlab.models.formula import as_number
from driftlab.models.jumps import Jumps
from driftlab.support.errors import InputError, naming, unknown

Formula = str | float
Drift = Formula | Sequence[Formula]
Diffusion = Formula | Sequence[Formula] | Sequence[Sequence[Formula]]
Period = Formula | Sequence[Formula | None] | None
JUMP_KEYS = ("rate", "sd", "law", "df")


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | np.ndarray) else [value]


def as_matrix(diffusion: Diffusion, dimension: int) -> list[list[Formula]]:
    rows: list[Any] = [diffusion] * dimension if np.isscalar(diffusion) else listed(diffusion)
    if len(rows) != dimension:
        raise InputError(f"give one formula, {dimension} of them, or {dimension} rows")
    if all(np.isscalar(row) for row in rows):
        return [[row if i == j else 0 for j in range(dimension)] for i, row in enumerate(rows)]
    rows = [listed(row) for row in rows]
    if len({len(row) for row in rows}) > 1 or not rows[0]:
        raise InputError("its rows must be equally long")
    return rows


def as_point(start: float | Sequence[float], dimension: int, size: int) -> tuple[float, ...]:
    """Velocities that are left out are 0."""
    if np.shape(start) not in [(), (dimension,), (size,)] or not np.isfinite(start).all():
        velocities = f", or {size} with the velocities" if size > dimension else ""
        raise InputError(f"start: give one finite number or {dimension} of them{velocities}")
    point = np.zeros(size)
    point[: max(np.size(start), dimension)] = start
    return tuple(point.tolist())


def as_parameters(
    parameters: Mapping[str, float | str], reserved: Mapping[str, str]
) -> formula.Parameters:
    for name, value in parameters.items():
        if name in reserved or not str(name).isidentifier():
            raise InputError(f"parameters: {name!r} cannot be the name of a parameter")
        if not isinstance(value, str) and not (isinstance(value, Real) and np.isfinite(value)):
            raise InputError(f"parameters: {name} must be a finite number, not {value!r}")
    return tuple(sorted(parameters.items()))


def periods_of(period: Period, dimension: int, parameters: formula.Parameters) -> Periods:
    one_for_all = period is None or np.isscalar(period)
    entries = listed(period) * dimension if one_for_all else listed(period)
    with naming("period"):
        numbers = [None if entry is None else as_number(entry, parameters) for entry in entries]
    return as_periods(numbers, dimension)


def as_jumps(
    jumps: Jumps | Mapping[str, Any] | None, parameters: formula.Parameters
) -> Jumps | None:
    if isinstance(jumps, Mapping):
        if strangers := [key for key in jumps if key not in JUMP_KEYS]:
            raise InputError(unknown("key", strangers[0], JUMP_KEYS))
        if "rate" not in jumps or "sd" not in jumps:
            raise InputError("give their `rate` and their `sd`")
        rate, sd = (float(as_number(jumps[key], parameters)) for key in ("rate", "sd"))
        jumps = Jumps(rate, sd, jumps.get("law", "gaussian"), jumps.get("df"))
    return jumps if jumps and jumps.rate and jumps.sd else None


def check_combination(features: Mapping[str, object], keys: Mapping[str, object]) -> None:
    """Refuse any of the `keys` that is in use together with any of the `features`."""
    for feature, present in features.items():
        for key, used in keys.items():
            if present and used:
                raise InputError(f"{key}: cannot be combined with {feature}")
