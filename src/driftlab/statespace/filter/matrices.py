"""Small matrices for compiled code. Once inlined, their loops have fixed lengths and unroll.

The last argument receives the result. Entries are numbers, or tiles of derivatives.
"""

import math

from driftlab.models.field_kernels import Array
from driftlab.support.inlining import helper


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
            total = a[i, 0] * b[0, j]
            for k in range(1, a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total


@helper
def symmetric_product(a: Array, b: Array, out: Array) -> None:
    """a b′, where that is known to be symmetric."""
    for i in range(len(out)):
        for j in range(i + 1):
            total = a[j, 0] * b[i, 0]
            for k in range(1, a.shape[1]):
                total += a[j, k] * b[i, k]
            out[i, j] = out[j, i] = total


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
    """The position of entry (i, j) in a lower triangle that is listed row by row."""
    return i * (i + 1) // 2 + j
