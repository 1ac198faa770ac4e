"""Small matrices for compiled code. Once inlined, their loops have fixed lengths and unroll.

The last argument receives the result. A symmetric matrix may be packed: its lower triangle, row by
row, as one vector.
"""

import math

import numpy as np

from driftlab.models.field_kernels import Array, helper
from driftlab.support.stack import vector
from driftlab.support.tiles import TILE, add_tile, put_tile

# Added to each derivative, so that those which fade away never become slow subnormal numbers.
TINY = 1e-12


@helper
def copy(a: Array, out: Array) -> None:
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = a[i, j]


@helper
def add(factor: float, a: Array, out: Array) -> None:
    """out += factor·a, in the top left corner if `out` is larger."""
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] += factor * a[i, j]


@helper
def add_identity(out: Array) -> None:
    for i in range(len(out)):
        out[i, i] += 1.0


@helper
def multiply(a: Array, b: Array, out: Array) -> None:
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total


@helper
def multiply_transposed(a: Array, b: Array, out: Array) -> None:
    """a b′."""
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[j, k]
            out[i, j] = total


@helper
def times_vector(a: Array, v: Array, out: Array) -> None:
    for i in range(a.shape[0]):
        total = 0.0
        for k in range(a.shape[1]):
            total += a[i, k] * v[k]
        out[i] = total


@helper
def cholesky(a: Array, floor: Array, out: Array) -> None:
    """The lower factor, with each squared pivot at least its `floor`."""
    for i in range(len(out)):
        for j in range(i + 1):
            rest = a[i, j]
            for k in range(j):
                rest -= out[i, k] * out[j, k]
            out[i, j] = math.sqrt(max(rest, floor[i])) if i == j else rest / out[j, j]


@helper
def invert_lower(a: Array, out: Array) -> None:
    for i in range(len(a)):
        out[i, i] = 1 / a[i, i]
        for j in range(i):
            total = 0.0
            for k in range(j, i):
                total += a[i, k] * out[k, j]
            out[i, j] = -total * out[i, i]


@helper
def pair(i: int, j: int) -> int:
    """The position of entry (i, j) in a packed symmetric matrix."""
    return max(i, j) * (max(i, j) + 1) // 2 + min(i, j)


@helper
def congruence(a: Array, out: Array) -> None:
    """The map X ↦ a X a′ between packed matrices, into the top left corner of `out`."""
    for i in range(a.shape[0]):
        for j in range(i + 1):
            for k in range(a.shape[1]):
                for m in range(k + 1):
                    mirrored = a[i, m] * a[j, k] if m != k else 0.0
                    out[pair(i, j), pair(k, m)] = a[i, k] * a[j, m] + mirrored


@helper
def combine_rows(
    weights: Array, table: Array, start: int, stop: int, tile: Array, out: Array, out_row: int
) -> None:
    """Rows of `out` from `out_row` on become weights × the first rows of `table`, even in place.

    Only the columns from `start` to `stop` are touched. Both are multiples of TILE, which is the
    width of the scratch array `tile`.
    """
    tiny = vector(TILE)
    for lane in range(TILE):
        tiny[lane] = TINY
    for column in range(start, stop, TILE):
        for i in range(weights.shape[0]):
            total = vector(TILE)
            put_tile(tiny, total, 0)
            for k in range(weights.shape[1]):
                add_tile(weights[i, k], table[k], column, total)
            put_tile(total, tile[i], 0)
        for i in range(weights.shape[0]):
            put_tile(tile[i], out[np.uint64(out_row + i)], column)
