"""Fitted fields at many states: a template for `compiled.specialise`."""

from numba import njit

from driftlab.models.field_kernels import Array, Packed, add_gradient, field_value, triangular_root
from driftlab.support.inlining import PLAIN

entry_point = njit(cache=True, **PLAIN)


@entry_point
def values_at(field: Packed, states: Array, out: Array) -> None:
    for k in range(len(states)):
        field_value(field, states[k], out[k])


@entry_point
def gradients_at(field: Packed, states: Array, values: Array, out: Array) -> None:
    for k in range(len(states)):
        field_value(field, states[k], values)
        add_gradient(field, states[k], 1.0, out[k])


@entry_point
def roots_at(entries: Array, out: Array) -> None:
    for k in range(len(entries)):
        triangular_root(entries[k], out[k])
