"""The table of derivatives in θ, which goes through every linear map that the state does."""

import math

from driftlab.models.field_kernels import Array, add_gradient, helper
from driftlab.statespace.filter.matrices import (
    cholesky,
    combine_rows,
    congruence,
    copy,
    multiply,
    multiply_transposed,
    pair,
    times_vector,
)
from driftlab.statespace.filter.packed import Columns, Memory, Parameters
from driftlab.statespace.filter.sizes import D_PAIRS, DRIVEN, MOVING, STATE_ROWS, D, N
from driftlab.support.stack import matrix, vector
from driftlab.support.tiles import TILE, put_tile


@helper
def derivative_map(flow: Array, out: Array) -> None:
    """∂m ← flow·∂m and ∂P ← flow·∂P·flow′, as weights of the table's rows."""
    copy(flow, out)
    congruence(flow, out[N:, N:])


@helper
def map_derivatives(weights: Array, columns: Columns, table: Array) -> None:
    """Replace ∂m and ∂P by combinations of the rows. Parameters that are not carried have no ∂P."""
    tile = matrix(STATE_ROWS, TILE)
    if N > 1:
        combine_rows(weights[:N, :N], table, 0, columns.carried, tile, table, 0)
    combine_rows(weights, table, columns.carried, table.shape[1], tile, table, 0)


@helper
def extend_transition(flow: Array, work: Memory) -> None:
    if len(work.transition):
        product = matrix(N, N)
        multiply(flow, work.transition, product)
        copy(product, work.transition)


@helper
def transform(flow: Array, columns: Columns, work: Memory, m: Array, p: Array) -> None:
    """Apply a fixed linear map to the state."""
    before, moved = vector(N), matrix(N, N)
    for i in range(N):
        before[i] = m[i]
    times_vector(flow, before, m)
    multiply(flow, p, moved)
    multiply_transposed(moved, flow, p)
    extend_transition(flow, work)
    weights = matrix(STATE_ROWS, STATE_ROWS)
    derivative_map(flow, weights)
    map_derivatives(weights, columns, work.derivatives)


@helper
def differentiate_diffusion(q: Array, columns: Columns, work: Memory) -> None:
    """Put ∂Q in the table's last rows, from the derivatives of the field's outputs."""
    root, by_output = matrix(D, D), matrix(D_PAIRS, D_PAIRS)
    cholesky(q, vector(D), root)
    for i in range(D):
        for j in range(i + 1):
            # This output moves only row i of σ, and so only row and column i of σσ′.
            row_change, change = vector(D), vector(D)
            root_derivative(root, i, j, row_change)
            times_vector(root, row_change, change)
            for k in range(D):
                by_output[pair(i, k), pair(i, j)] = 2 * change[k] if k == i else change[k]
    table, outputs, width = work.derivatives, work.outputs, work.outputs.shape[1]
    tile = matrix(D_PAIRS, TILE)
    combine_rows(by_output, outputs, columns.varying, width, tile, table, STATE_ROWS)
    for i in range(D_PAIRS):
        for column in range(columns.varying, width, TILE):
            put_tile(vector(TILE), outputs[i], column)


@helper
def root_derivative(root: Array, i: int, j: int, out: Array) -> None:
    """Of row i of σ, in the output (i, j): its log length if j = i, or else a correlation."""
    if j == i:
        for k in range(D):
            out[k] = root[i, k]
        return
    square = 0.0
    for k in range(j, D):
        square += root[i, k] ** 2
    remaining = math.sqrt(square)
    correlation = root[i, j] / remaining
    for k in range(j + 1, D):
        out[k] = -correlation * root[i, k]
    out[j] = remaining * (1 - correlation**2)


@helper
def add_drift_gradient(
    model: Parameters, point: Array, centre: Array, weight: float, table: Array
) -> None:
    add_gradient(model.drift, point, weight, table[DRIVEN:MOVING])
    if N == 1:
        # Under heavy noise the variance tells of the drift too: P changes by 2 Cov(∂b, x).
        add_gradient(model.drift, point, 2 * weight * (point[0] - centre[0]), table[1:2])
