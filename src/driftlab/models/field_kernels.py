"""Fitted fields at one state, for the compiled loops of the simulator and the filter.

Each kind of field has its own version of two functions, chosen by its packed type:

- `field_value(field, z, out)` writes the outputs to `out`;
- `add_gradient(field, z, weight, rows)` adds weight × ∂(output j)/∂θ to rows[j].
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.extending import overload
from numpy.typing import NDArray

from driftlab.support.stack import vector

Array = NDArray[np.float64]
Packed = Any  # a named tuple of numbers and arrays, from a field's `packed`
# None of these functions allocates, and counting references would take longer than their work.
PLAIN = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}, "_nrt": False}
helper = njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **PLAIN)

LINEAR, LEVEL, PERIODIC = range(3)  # the ends of a spline
LARGEST_CORRELATION = 0.99999  # keeps σσ′ invertible


@helper
def b_splines(axis: Packed, x: float) -> tuple[Any, Any]:
    """The indices and the values of the four cubic B-splines that live at x."""
    position = (x - axis.low) * axis.density
    if axis.ends == PERIODIC:
        position -= axis.intervals * math.floor(position / axis.intervals)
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
    if axis.ends == PERIODIC:
        n = axis.terms
        return (first, (first + 1) % n, (first + 2) % n, (first + 3) % n), values
    return (first, first + 1, first + 2, first + 3), values


@helper
def tensor_product(axes: Packed, z: Any, indices: Array, values: Array) -> int:
    """List the products of B-splines that live at z, and count them."""
    rows, along = b_splines(axes[0], z[0])
    if len(axes) == 1:
        for a in range(4):
            indices[a], values[a] = rows[a], along[a]
        return 4
    columns, across = b_splines(axes[-1], z[len(axes) - 1])
    for a in range(4):
        for b in range(4):
            indices[4 * a + b] = rows[a] * axes[-1].terms + columns[b]
            values[4 * a + b] = along[a] * across[b]
    return 16


def spline_value(field: Packed, z: Any, out: Array) -> None:
    indices, values = vector(16), vector(16)
    count = tensor_product(field.axes, z, indices, values)
    for j in range(len(out)):
        total = 0.0
        for k in range(count):
            total += values[k] * field.coefficients[j, np.uint64(indices[k])]
        out[j] = total


def spline_gradient(field: Packed, z: Any, weight: float, rows: Array) -> None:
    indices, values = vector(16), vector(16)
    count = tensor_product(field.axes, z, indices, values)
    terms = field.coefficients.shape[1]
    for j in range(len(rows)):
        for k in range(count):
            rows[j, np.uint64(j * terms + indices[k])] += weight * values[k]


KINDS = {"PackedSpline": (spline_value, spline_gradient)}


def field_value(field: Packed, z: Any, out: Array) -> None:
    raise NotImplementedError("only compiled code can call this")


def add_gradient(field: Packed, z: Any, weight: float, rows: Array) -> None:
    raise NotImplementedError("only compiled code can call this")


@overload(field_value, jit_options=PLAIN | {"forceinline": True}, strict=False)
def _value_by_kind(field: Packed, z: Any, out: Any) -> Any:
    return KINDS[field.instance_class.__name__][0]


@overload(add_gradient, jit_options=PLAIN | {"forceinline": True}, strict=False)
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
