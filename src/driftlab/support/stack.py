"""Small arrays for compiled code, which need no allocation and can live in registers.

They start as zeros, have sizes that are known when compiling, and last until the function that
made them returns. So they may be passed down, but never returned.
"""

import math
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


@intrinsic(prefer_literal=True)
def vector(typing_context: Any, length: Any) -> Any:
    return zeros(types.float64, (length,), (length,))


@intrinsic(prefer_literal=True)
def matrix(typing_context: Any, rows: Any, columns: Any) -> Any:
    return zeros(types.float64, (rows, columns), (rows, columns))


@intrinsic(prefer_literal=True)
def matrix_like(typing_context: Any, other: Any, rows: Any, columns: Any) -> Any:
    """With the kind of entry that the `other` array has."""
    return zeros(other.dtype, (rows, columns), (other, rows, columns))


@intrinsic(prefer_literal=True)
def with_rows(typing_context: Any, array: Any, rows: Any) -> Any:
    """The same array, with the number of its rows told to the compiler."""
    if not isinstance(rows, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        same = context.make_array(array)(context, builder, arguments[0])
        count = context.get_constant(types.intp, rows.literal_value)
        same.shape = builder.insert_value(same.shape, count, 0)
        return same._getvalue()

    return array(array, rows), generate


def zeros(entry: Any, sizes: tuple[Any, ...], parameters: tuple[Any, ...]) -> Any:
    """The signature and the code of an intrinsic that has these `parameters`."""
    if not all(isinstance(size, types.IntegerLiteral) for size in sizes):
        return None  # numba then tries again with the constants' values
    shape = [size.literal_value for size in sizes]
    kind = types.Array(entry, len(shape), "C")

    def allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored, count = context.get_data_type(entry), max(math.prod(shape), 1)
        with builder.goto_entry_block():
            data = builder.alloca(stored, count)
        size = context.get_constant(types.intp, count * context.get_abi_sizeof(stored))
        cgutils.memset(builder, data, size, 0)
        return array_at(context, builder, kind, data, shape)

    return kind(*parameters), allocate


def array_at(context: Any, builder: Any, kind: Any, data: Any, shape: list[int]) -> Any:
    """An array whose shape the compiler knows, so that loops over it unroll."""

    def constants(values: list[int]) -> list[Any]:
        return [context.get_constant(types.intp, value) for value in values]

    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    strides = [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    array = context.make_array(kind)(context, builder)
    populate_array(array, data, constants(shape), constants(strides), size, meminfo=None)
    return array._getvalue()
