"""Arithmetic on TILE neighbouring entries of a row at once, for compiled code.

numba does not turn a short loop of fixed length into vector instructions, so these say it outright.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TILE = 8  # two AVX registers of doubles, or one of AVX-512


@intrinsic
def add_tile(typing_context: Any, factor: Any, source: Any, start: Any, total: Any) -> Any:
    """total[:TILE] += factor × source[start : start + TILE]."""
    signature = types.void(types.float64, source, types.intp, total)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        entries = builder.load(_tile(context, builder, source, *arguments[1:3]), align=1)
        target = _tile(context, builder, total, arguments[3], context.get_constant(types.intp, 0))
        factors = ir.Constant(entries.type, None)
        for lane in range(TILE):
            factors = builder.insert_element(factors, arguments[0], ir.IntType(32)(lane))
        product = builder.fmul(factors, entries, flags=["contract"])
        result = builder.fadd(builder.load(target, align=1), product, flags=["contract"])
        builder.store(result, target, align=1)

    return signature, generate


@intrinsic
def put_tile(typing_context: Any, source: Any, target: Any, start: Any) -> Any:
    """target[start : start + TILE] = source[:TILE], in single precision if the target is."""
    signature = types.void(source, target, types.intp)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        first = context.get_constant(types.intp, 0)
        entries = builder.load(_tile(context, builder, source, arguments[0], first), align=1)
        place = _tile(context, builder, target, *arguments[1:])
        if target.dtype == types.float32:
            entries = builder.fptrunc(entries, ir.VectorType(ir.FloatType(), TILE))
        builder.store(entries, place, align=1)

    return signature, generate


def _tile(context: Any, builder: Any, row_type: Any, row: Any, start: Any) -> Any:
    """A pointer to the tile at `start` in a contiguous row."""
    assert row_type.layout == "C" and row_type.ndim == 1
    first = cgutils.gep(builder, context.make_array(row_type)(context, builder, row).data, start)
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(row_type.dtype), TILE).as_pointer()
    )
