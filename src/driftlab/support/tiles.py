"""A tile is TILE numbers in single precision, which compiled code treats as one.

Tiles add and subtract, and a number scales them, each in one vector instruction. So a routine for
small matrices serves matrices of tiles too. numba would not vectorise such short loops by itself.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from driftlab.support.stack import array_at, zeros

TILE = 8  # one AVX register
SINGLES, DOUBLES = ir.VectorType(ir.FloatType(), TILE), ir.VectorType(ir.DoubleType(), TILE)
INSTRUCTIONS = {
    operator.add: "fadd",
    operator.iadd: "fadd",
    operator.sub: "fsub",
    operator.isub: "fsub",
    operator.mul: "fmul",
}


class TileType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="tile")


@register_model(TileType)
class TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: TileType) -> None:
        super().__init__(manager, kind, SINGLES)


tile = TileType()


def _define(operation: Callable[..., Any], instruction: str) -> None:
    operands = [(tile, tile), (types.float64, tile), (tile, types.float64)]

    @type_callable(operation)
    def result_type(context: Any) -> Any:
        return lambda a, b: tile if (a, b) in operands else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (_as_tile(builder, each) for each in arguments)
        return getattr(builder, instruction)(a, b, flags=["contract"])

    for kinds in operands:
        lower_builtin(operation, *kinds)(generate)


for each in INSTRUCTIONS.items():
    _define(*each)


@intrinsic(prefer_literal=True)
def tile_matrix(typing_context: Any, rows: Any, columns: Any) -> Any:
    """As `stack.matrix`."""
    return zeros(tile, (rows, columns), (rows, columns))


@intrinsic(prefer_literal=True)
def tiles_in(typing_context: Any, numbers: Any, first: Any, rows: Any, columns: Any) -> Any:
    """A view of numbers[first // TILE], which has the shape (rows, columns, TILE), as a matrix."""
    if not isinstance(rows, types.IntegerLiteral) or not isinstance(columns, types.IntegerLiteral):
        return None
    assert numbers.layout == "C" and numbers.dtype == types.float32
    kind = types.Array(tile, 2, "C", aligned=False)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(numbers)(context, builder, arguments[0]).data
        shape = [rows.literal_value, columns.literal_value]
        offset = builder.mul(arguments[1], context.get_constant(types.intp, math.prod(shape)))
        start = builder.bitcast(cgutils.gep(builder, data, offset), SINGLES.as_pointer())
        return array_at(context, builder, kind, start, shape)

    return kind(numbers, types.intp, rows, columns), generate


@intrinsic
def unit_tile(typing_context: Any, position: Any) -> Any:
    """1 at this position, and 0 elsewhere. It may lie outside the tile."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        here = _as_tile(builder, builder.sitofp(arguments[0], ir.DoubleType()))
        is_here = builder.fcmp_ordered("==", here, SINGLES([float(k) for k in range(TILE)]))
        return builder.uitofp(is_here, SINGLES)

    return tile(types.intp), generate


@intrinsic
def take_tile(typing_context: Any, row: Any, start: Any) -> Any:
    """The doubles row[start : start + TILE], which are then set to zero."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        place = _place(context, builder, row, DOUBLES, *arguments)
        entries = builder.load(place, align=1)
        builder.store(DOUBLES(None), place, align=1)
        return builder.fptrunc(entries, SINGLES)

    return tile(row, types.intp), generate


@intrinsic
def add_tile(typing_context: Any, entries: Any, row: Any, start: Any) -> Any:
    """Add to the doubles row[start : start + TILE]."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        place = _place(context, builder, row, DOUBLES, *arguments[1:])
        total = builder.fadd(builder.load(place, align=1), builder.fpext(arguments[0], DOUBLES))
        builder.store(total, place, align=1)

    return types.void(tile, row, types.intp), generate


@intrinsic
def put_tile(typing_context: Any, entries: Any, row: Any, start: Any) -> Any:
    """Set the singles row[start : start + TILE]."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[0], _place(context, builder, row, SINGLES, *arguments[1:]), align=1)

    return types.void(tile, row, types.intp), generate


def _as_tile(builder: Any, value: Any) -> Any:
    """A number stands for a tile that has it everywhere."""
    if value.type == SINGLES:
        return value
    index = ir.IntType(32)
    first = builder.insert_element(SINGLES(None), builder.fptrunc(value, ir.FloatType()), index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, TILE)(None))


def _place(context: Any, builder: Any, kind: Any, vector: Any, row: Any, start: Any) -> Any:
    assert kind.layout == "C" and context.get_data_type(kind.dtype) == vector.element
    first = cgutils.gep(builder, context.make_array(kind)(context, builder, row).data, start)
    return builder.bitcast(first, vector.as_pointer())
