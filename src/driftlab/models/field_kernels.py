"""Fitted fields at one state, for the compiled loops of the simulator and the filter.

Each kind of field has its own version of two functions, chosen by its packed type:

- `field_value(field, z, out)` writes the outputs to `out`;
- `add_gradient(field, z, weight, rows)` adds weight × ∂(output j)/∂θ to rows[j]. It must
  follow `field_value` at the same z, whose work it uses.
"""

import math
from typing import Any

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from driftlab.models.packed import NEAREST, PackedAxis
from driftlab.models.tape_kernels import backwards, forwards
from driftlab.support.inlining import INLINED, helper

Array = NDArray[np.float64]
Packed = Any  # a named tuple of numbers and arrays, from a field's `packed`

LINEAR, LEVEL, PERIODIC = range(3)  # the ends of a spline
LARGEST_CORRELATION = 0.99999  # keeps σσ′ invertible


@helper
def warp(axis: Packed, x: float) -> float:
    """As `Axis.warp`."""
    from_below = x - axis.below if axis.below > -np.inf else 1.0
    from_above = axis.above - x if axis.above < np.inf else 1.0
    return math.log(max(from_below, NEAREST) / max(from_above, NEAREST))


@helper
def b_splines(axis: Packed, x: float) -> tuple[int, Any]:
    """The first of the four cubic B-splines that live at x, and their values."""
    if axis.below > -np.inf or axis.above < np.inf:
        x = warp(axis, x)
    position = (x - axis.low) * axis.density
    if axis.ends == PERIODIC:
        position -= axis.intervals * np.floor(position / axis.intervals)
    within = min(position, float(axis.intervals)) if position > 0 else 0.0
    first = min(int(within), axis.intervals - 1)
    t = within - first
    s = 1 - t
    values = s**3 / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t**3 / 6
    if position != within and axis.ends == LINEAR:
        half = (position - within) / 2
        values = (
            values[0] - half * s,
            values[1] - half * t,
            values[2] + half * s,
            values[3] + half * t,
        )
    return first, values


@helper
def term(axis: Packed, index: int) -> int:
    """On a circle, the B-splines past the last are the first ones again."""
    return index if index < axis.terms else index - axis.terms


@helper
def live_count(field: Packed) -> int:
    return 4 if len(field.axes) == 1 else 16


@helper
def live_products(field: Packed, z: Any) -> None:
    """Fill `field.values` with the products of B-splines that live at z, and `field.terms`."""
    rows, columns = field.axes[0], field.axes[-1]
    first_row, along = b_splines(rows, z[0])
    if len(field.axes) == 1:
        for a in range(4):
            field.terms[a], field.values[a] = term(rows, first_row + a), along[a]
        return
    first_column, across = b_splines(columns, z[len(field.axes) - 1])
    for a in range(4):
        row = term(rows, first_row + a) * columns.terms
        for b in range(4):
            field.terms[4 * a + b] = row + term(columns, first_column + b)
            field.values[4 * a + b] = along[a] * across[b]


def spline_value(field: Packed, z: Any, out: Array) -> None:
    live_products(field, z)
    for j in range(len(out)):
        total = 0.0
        for k in range(live_count(field)):
            total += field.values[k] * field.coefficients[j, field.terms[k]]
        out[j] = total


def spline_gradient(field: Packed, z: Any, weight: float, out: Array) -> None:
    for k in range(live_count(field)):
        index, value = field.terms[k], weight * field.values[k]
        for j in range(len(out)):
            out[j, np.uint64(j * field.coefficients.shape[1]) + index] += value


@helper
def evaluate_curves(field: Packed, z: Any) -> None:
    """Fill `field.values` with the functions at z, after the constant."""
    start = 1
    for curve in range(len(field.stops)):
        index = 0.0
        for j in range(field.directions.shape[1]):
            index += field.directions[curve, j] * z[j]
        row = field.axes[curve]
        axis = PackedAxis(row[0], row[1], int(row[2]), int(row[3]), int(row[4]), -np.inf, np.inf)
        first, weights = b_splines(axis, index)
        for function in range(start, field.stops[curve]):
            total = 0.0
            for a in range(4):
                total += weights[a] * field.functions[function, np.uint64(term(axis, first + a))]
            field.values[np.uint64(function)] = total
        start = field.stops[curve]


@helper
def feature(field: Packed, k: int) -> float:
    a, b, c, d = field.factors[k, 0], field.factors[k, 1], field.factors[k, 2], field.factors[k, 3]
    return (field.values[a] * field.values[b]) * (field.values[c] * field.values[d])


def features_value(field: Packed, z: Any, out: Array) -> None:
    evaluate_curves(field, z)
    k = 0
    for j in range(len(out)):
        total = 0.0
        while k < len(field.owners) and field.owners[k] == j:
            total += field.coefficients[k] * feature(field, k)
            k += 1
        out[j] = total


def features_gradient(field: Packed, z: Any, weight: float, out: Array) -> None:
    for k in range(len(field.owners)):
        out[field.owners[k], k] += weight * feature(field, k)


@helper
def run_formulas(field: Packed, z: Any) -> None:
    values, size = field.work[0], field.argument_map.shape[1]
    for j in range(min(len(z), field.inputs)):
        values[j] = field.argument_map[0, j] + field.argument_map[1, j] * z[j] if j < size else z[j]
    forwards(field.operations, values, field.work[1])


def formulas_value(field: Packed, z: Any, out: Array) -> None:
    run_formulas(field, z)
    for j in range(len(out)):
        out[j] = field.result_map[0, j] + field.result_map[1, j] * field.work[0, field.results[j]]


def formulas_gradient(field: Packed, z: Any, weight: float, out: Array) -> None:
    values, slopes, adjoints = field.work[0], field.work[1], field.work[2]
    for j in range(len(out)):
        adjoints[field.results[j]] = weight * field.result_map[1, j]
        sweep = field.sweeps[field.sweep_bounds[j] : field.sweep_bounds[j + 1]]
        backwards(field.operations, sweep, values, slopes, adjoints)
        for k in range(len(field.sizes)):
            register = np.uint64(field.inputs + k)
            out[j, k] += field.sizes[k] * adjoints[register]
            adjoints[register] = 0.0


KINDS = {
    "PackedFormulas": (formulas_value, formulas_gradient),
    "PackedSpline": (spline_value, spline_gradient),
    "PackedFeatures": (features_value, features_gradient),
}


def field_value(field: Packed, z: Any, out: Array) -> None:
    raise NotImplementedError("only compiled code can call this")


def add_gradient(field: Packed, z: Any, weight: float, rows: Array) -> None:
    raise NotImplementedError("only compiled code can call this")


@overload(field_value, jit_options=INLINED, strict=False)
def _value_by_kind(field: Packed, z: Any, out: Any) -> Any:
    return KINDS[field.instance_class.__name__][0]


@overload(add_gradient, jit_options=INLINED, strict=False)
def _gradient_by_kind(field: Packed, z: Any, weight: Any, rows: Any) -> Any:
    return KINDS[field.instance_class.__name__][1]


@helper
def triangular_root(entries: Array, root: Array) -> None:
    """The lower triangular σ that the outputs of a `ScaleDiffusion`'s field describe."""
    entry = 0
    for i in range(len(root)):
        remaining = math.exp(entries[entry + i])  # the length of what is left of the row
        for j in range(len(root)):
            if j < i:
                correlation = LARGEST_CORRELATION * math.tanh(entries[entry + j])
                root[i, j] = remaining * correlation
                remaining *= math.sqrt(1 - correlation**2)
            else:
                root[i, j] = remaining if j == i else 0.0
        entry += i + 1
