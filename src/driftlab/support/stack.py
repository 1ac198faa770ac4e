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
    return _zeros(length)


@intrinsic(prefer_literal=True)
def matrix(typing_context: Any, rows: Any, columns: Any) -> Any:
    return _zeros(rows, columns)


def _zeros(*sizes: Any) -> Any:
    if not all(isinstance(size, types.IntegerLiteral) for size in sizes):
        return None  # numba then tries again with the constants' values
    shape = [size.literal_value for size in sizes]
    strides = [8 * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    array_type = types.Array(types.float64, len(shape), "C")

    def allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def constants(values: list[int]) -> list[Any]:
            return [context.get_constant(types.intp, value) for value in values]

        count = max(math.prod(shape), 1)
        with builder.goto_entry_block():
            data = builder.alloca(context.get_data_type(types.float64), count)
        cgutils.memset(builder, data, *constants([8 * count]), 0)
        array = context.make_array(array_type)(context, builder)
        populate_array(array, data, constants(shape), constants(strides), 8, meminfo=None)
        return array._getvalue()

    return array_type(*sizes), allocate
