"""A block's share of the score and of the information, and its effect on ∂m and ∂P."""

import math

from driftlab.models.field_kernels import Array
from driftlab.statespace.filter.derivatives import derivatives_at
from driftlab.statespace.filter.matrices import multiply, pair, symmetric_product
from driftlab.statespace.filter.moments import measured, measured_covariances
from driftlab.statespace.filter.packed import Columns, Conditioning, Memory, Output
from driftlab.statespace.filter.sizes import D_PAIRS, D, N
from driftlab.support.inlining import helper
from driftlab.support.tiles import TILE, add_tile, put_tile, tile_matrix, unit_tile

# Added to each derivative, so that those which fade away never become slow subnormal numbers.
TINY = 1e-12


@helper
def update_derivatives(
    block: Conditioning, summed: int, columns: Columns, work: Memory, out: Output
) -> None:
    """`summed` is the block's place among those whose information is summed, or else negative."""
    for first in range(0, columns.width, TILE):
        dm, dp, dq = derivatives_at(work, first)
        dy = tile_matrix(D, 1)  # of the predicted measurement
        for i in range(D):
            dy[i, 0] = measured(dm[:, 0], i)
        score = tile_matrix(1, 1)
        multiply(block.by_mean, dy, score)
        if summed >= 0:
            put_mean_rows(block.whiten, dy, out.mean_rows, summed * D, first)

        if first >= columns.carried:
            dr, dcross, dtotal = tile_matrix(D, D), tile_matrix(N, D), tile_matrix(D, D)
            differentiate_error(block, dq, columns.noise - first, dr)
            measured_covariances(dp, dr, dcross, dtotal)
            for i in range(D):
                for j in range(D):
                    score[0, 0] += block.by_variance[i, j] * dtotal[i, j]
            if summed >= 0:
                column = first - columns.carried
                put_variance_rows(block.whiten, dtotal, out.variance_rows, summed * D_PAIRS, column)
            add_change_of_gain(block.pull, dcross, dtotal, dm, dy)
            condition_covariance(block.gain, dcross, dtotal, dp)

        for a in range(N):
            total = dm[a, 0] + TINY
            for i in range(D):
                total -= block.gain[a, i] * dy[i, 0]
            dm[a, 0] = total
        add_tile(score[0, 0], out.score, first)


@helper
def differentiate_error(block: Conditioning, dq: Array, noise: int, dr: Array) -> None:
    """∂R. `noise` is the position of the first noise parameter, counted from this tile's start."""
    for i in range(D):
        for j in range(D):
            dr[i, j] = -block.blurs[i, j] * dq[i, j]
        dr[i, i] += block.by_noise[i] * unit_tile(noise + i)


@helper
def put_mean_rows(whiten: Array, dy: Array, rows: Array, row: int, column: int) -> None:
    whitened = tile_matrix(D, 1)
    multiply(whiten, dy, whitened)
    for i in range(D):
        put_tile(whitened[i, 0], rows[row + i], column)


@helper
def put_variance_rows(whiten: Array, dtotal: Array, rows: Array, row: int, column: int) -> None:
    one_sided, whitened = tile_matrix(D, D), tile_matrix(D, D)
    multiply(whiten, dtotal, one_sided)
    symmetric_product(one_sided, whiten, whitened)
    for i in range(D):
        for j in range(i + 1):
            # A square has variance 2, and a product of two independent entries 1.
            scale = math.sqrt(0.5) if i == j else 1.0
            put_tile(scale * whitened[i, j], rows[row + pair(i, j)], column)


@helper
def add_change_of_gain(pull: Array, dcross: Array, dtotal: Array, dm: Array, dy: Array) -> None:
    """∂K·innovation = (∂P·H′ − K·∂Σ)·pull. Its second term joins ∂y, which K multiplies."""
    for i in range(D):
        for a in range(N):
            dm[a, 0] += pull[i] * dcross[a, i]
        for j in range(D):
            dy[j, 0] += pull[i] * dtotal[j, i]


@helper
def condition_covariance(gain: Array, dcross: Array, dtotal: Array, dp: Array) -> None:
    """∂P ← ∂P − GK′ − KG′, with G = ∂P·H′ − K·∂Σ/2."""
    g = tile_matrix(N, D)
    multiply(gain, dtotal, g)
    for a in range(N):
        for i in range(D):
            g[a, i] = dcross[a, i] - 0.5 * g[a, i]
    for a in range(N):
        for b in range(a + 1):
            one, other = gain[a, 0] * g[b, 0], gain[b, 0] * g[a, 0]
            for i in range(1, D):
                one += gain[a, i] * g[b, i]
                other += gain[b, i] * g[a, i]
            dp[a, b] = dp[b, a] = dp[a, b] - (one + other) + TINY
