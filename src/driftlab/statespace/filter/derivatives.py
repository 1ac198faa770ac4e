"""The derivatives ∂m and ∂P in θ, between two blocks. A tile holds those of several parameters.

The loops run over `first`, the position in θ of a tile's first parameter.
"""

import math

from driftlab.models.field_kernels import Array
from driftlab.statespace.filter.matrices import cholesky, copy, multiply, pair, times_vector
from driftlab.statespace.filter.moments import diffuse, map_covariance
from driftlab.statespace.filter.packed import Columns, Memory
from driftlab.statespace.filter.sizes import D_PAIRS, DRIVEN, D, N
from driftlab.support.inlining import helper
from driftlab.support.stack import matrix, vector
from driftlab.support.tiles import TILE, take_tile, tile_matrix, tiles_in


@helper
def derivatives_at(work: Memory, first: int) -> tuple[Array, Array, Array]:
    """∂m as a column, ∂P and ∂Q."""
    return (
        tiles_in(work.mean_derivatives, first, N, 1),
        tiles_in(work.covariance_derivatives, first, N, N),
        tiles_in(work.diffusion_derivatives, first, D, D),
    )


@helper
def predict_derivatives(
    half: Array, h: float, drive: float, columns: Columns, work: Memory
) -> None:
    """They move for half a step, gain `drive` times the drift's own, and move for the rest."""
    for first in range(0, columns.width, TILE):
        dm, dp, dq = derivatives_at(work, first)
        midway = tile_matrix(N, 1)
        multiply(half, dm, midway)
        if first < columns.diffusion:
            for i in range(D):
                midway[DRIVEN + i, 0] += drive * take_tile(work.drift_gradient[i], first)
        multiply(half, midway, dm)
        if first >= columns.carried:
            diffuse(half, dq, h, dp)
        if N == 1:
            dp[0, 0] += drive * half[0, 0] ** 2 * take_tile(work.spreading_gradient[0], first)


@helper
def extend_transition(flow: Array, work: Memory) -> None:
    if len(work.transition):
        product = matrix(N, N)
        multiply(flow, work.transition, product)
        copy(product, work.transition)


@helper
def transform(flow: Array, columns: Columns, work: Memory, m: Array, p: Array) -> None:
    """Apply a fixed linear map to the state."""
    before = vector(N)
    for i in range(N):
        before[i] = m[i]
    times_vector(flow, before, m)
    map_covariance(flow, p)
    extend_transition(flow, work)
    for first in range(0, columns.width, TILE):
        dm, dp, _ = derivatives_at(work, first)
        moved = tile_matrix(N, 1)
        multiply(flow, dm, moved)
        copy(moved, dm)
        if first >= columns.carried:
            map_covariance(flow, dp)


@helper
def differentiate_diffusion(q: Array, columns: Columns, work: Memory) -> None:
    """∂Q = ∂σ·σ′ + σ·∂σ′, from the derivatives of the field's outputs. Each moves one row of σ."""
    root, changes = matrix(D, D), matrix(D_PAIRS, D)
    cholesky(q, vector(D), root)
    for i in range(D):
        for j in range(i + 1):
            row_change = vector(D)
            root_derivative(root, i, j, row_change)
            times_vector(root, row_change, changes[pair(i, j)])
    for first in range(columns.diffusion // TILE * TILE, columns.noise, TILE):
        one_sided = tile_matrix(D, D)
        for i in range(D):
            for j in range(i + 1):
                output = take_tile(work.diffusion_gradient[pair(i, j)], first)
                for k in range(D):
                    one_sided[i, k] += changes[pair(i, j), k] * output
        dq = derivatives_at(work, first)[2]
        for i in range(D):
            for k in range(D):
                dq[i, k] = one_sided[i, k] + one_sided[k, i]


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
