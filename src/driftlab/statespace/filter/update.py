"""Conditioning the state on a block, and that block's share of the score."""

import math

import numpy as np

from driftlab.models.field_kernels import Array, helper
from driftlab.statespace.filter.derivatives import derivative_map, map_derivatives
from driftlab.statespace.filter.matrices import (
    add,
    add_identity,
    cholesky,
    combine_rows,
    congruence,
    copy,
    invert_lower,
    multiply,
    multiply_transposed,
    pair,
    times_vector,
)
from driftlab.statespace.filter.packed import (
    Columns,
    History,
    Memory,
    Output,
    Parameters,
    Rules,
    Series,
)
from driftlab.statespace.filter.passage import EXPOSURE_SUBSTEPS, UNKNOWN, has_fitted_law
from driftlab.statespace.filter.prediction import step_variance
from driftlab.statespace.filter.sizes import (
    CENTRE,
    COVARIANCE_ROWS,
    D_PAIRS,
    DRIVEN,
    EXPOSURE,
    MEMORY,
    MOVING,
    PAIRS,
    ROWS,
    STATE_ROWS,
    D,
    N,
)
from driftlab.support.stack import matrix, vector
from driftlab.support.tiles import TILE

LEAST_INNOVATION = 0.25  # likewise for an innovation: a full exposure leaves 0.6


@helper
def update(
    series: Series,
    k: int,
    continues: bool,
    model: Parameters,
    columns: Columns,
    rules: Rules,
    work: Memory,
    m: Array,
    p: Array,
    q: Array,
    out: Output,
    row: int,
) -> float:
    """Condition on block k, fill `row` of the output, and return the block's log-likelihood."""
    table = work.derivatives
    seen, r = matrix(D, N), matrix(D, D)  # y = seen·z + an error of covariance R
    for i in range(D):
        seen[i, EXPOSURE + i] = 1.0
        for start in (MEMORY, CENTRE):
            if start:
                seen[i, start + i] = 1.0
    measurement_error(series, k, model, columns, table, q, r)

    cross, total, floor = matrix(N, D), matrix(D, D), vector(D)
    multiply_transposed(p, seen, cross)
    multiply(seen, cross, total)
    add(1.0, r, total)
    innovation, z = vector(D), vector(D)
    times_vector(seen, m, innovation)
    h = series.steps[k] / max(series.substeps[k], EXPOSURE_SUBSTEPS * DRIVEN / D)
    for i in range(D):
        innovation[i] = series.values[k, i] - innovation[i]
        floor[i] = LEAST_INNOVATION * step_variance(q, h, i) if continues else 1 / UNKNOWN
    root, whiten = matrix(D, D), matrix(D, D)
    cholesky(total, floor, root)
    invert_lower(root, whiten)
    times_vector(whiten, innovation, z)

    square, determinant = 0.0, 1.0
    for i in range(D):
        square += z[i] ** 2
        determinant *= whiten[i, i]
    weight, limit = 1.0, rules.outlier**2 + 2 * (D - 1)
    if square > limit and continues:
        weight = limit / square
        square = limit * (1 - math.log(weight))
    counted = 1.0 if continues or has_fitted_law(series, k, model) else 0.0
    regress(seen, whiten, z, weight, counted, columns, table, out, row)

    precision, gain, rest, pull = matrix(D, D), matrix(N, D), matrix(N, N), vector(D)
    for i in range(D):
        for j in range(D):
            for a in range(D):
                precision[i, j] += weight * whiten[a, i] * whiten[a, j]
    multiply(cross, precision, gain)
    times_vector(precision, innovation, pull)
    taken = matrix(N, N)
    multiply(gain, seen, taken)
    add_identity(rest)
    add(-1.0, taken, rest)
    condition_derivatives(seen, gain, rest, pull, columns, work)

    for i in range(N):
        for a in range(D):
            m[i] += cross[i, a] * pull[a]
        for j in range(i + 1):
            for a in range(D):
                p[i, j] -= gain[i, a] * cross[j, a]
            p[j, i] = p[i, j]
    for i in range(D):
        for j in range(D):
            # After a wild value the state is in doubt, until the next tells jump from outlier.
            p[i, j] += (1 - weight) ** 2 * innovation[i] * innovation[j]
            if not continues and len(series.first_scores):
                m[i] += r[i, j] * series.first_scores[k, j]
        out.innovations[row, i] = z[i] if continues else np.nan
    for i in range(MOVING):
        out.states[row, i], out.variances[row, i] = m[i], p[i, i]
    if len(work.transition):
        keep_state(continues, work, m, p, out.history, row)
        copy(gain, out.history.gains[row])
        copy(precision, out.history.precisions[row])
        copy(q, out.history.diffusions[row])
        for i in range(D):
            out.history.pulls[row, i] = pull[i]
    return counted * (math.log(determinant) - square / 2 - D * math.log(2 * math.pi) / 2)


@helper
def keep_state(
    continues: bool, work: Memory, m: Array, p: Array, history: History, row: int
) -> None:
    """Store the state and its transition, and begin the next transition."""
    for i in range(N):
        history.means[row, i] = m[i]
        for j in range(N):
            history.covariances[row, i, j] = p[i, j]
            history.transitions[row, i, j] = work.transition[i, j] if continues else 0.0
            work.transition[i, j] = 1.0 if i == j else 0.0


@helper
def measurement_error(
    series: Series, k: int, model: Parameters, columns: Columns, table: Array, q: Array, r: Array
) -> None:
    """R of block k. The table's last rows go from ∂Q to ∂R.

    At order 1, blur acts like a noise of variance −blur·Q. A negative noise is further blur.
    """
    count, by_blur = series.counts[k], matrix(D_PAIRS, D_PAIRS)
    for i in range(D):
        for j in range(i + 1):
            unexplained = math.sqrt(min(model.noise[i], 0.0) * min(model.noise[j], 0.0))
            blur = 0.0 if DRIVEN else series.blurs[k] + unexplained / count
            r[i, j] = r[j, i] = -blur * q[i, j]
            by_blur[pair(i, j), pair(i, j)] = -blur
    tile, width = matrix(D_PAIRS, TILE), table.shape[1]
    combine_rows(by_blur, table[STATE_ROWS:], columns.varying, width, tile, table, STATE_ROWS)
    for i in range(D):
        r[i, i] += max(model.noise[i], 0.0) / count
        slope = 1.0 if model.noise[i] >= 0 else q[i, i]
        table[STATE_ROWS + pair(i, i), columns.noise + i] = slope / count
        if len(series.known_noise):
            r[i, i] += series.known_noise[k, i]


@helper
def regress(
    seen: Array,
    whiten: Array,
    z: Array,
    weight: float,
    counted: float,
    columns: Columns,
    table: Array,
    out: Output,
    row: int,
) -> None:
    """The whitened innovation z against its mean's derivatives, and zz′ against its variance's."""
    scaled, by_state, weights = matrix(D, D), matrix(D, N), matrix(D_PAIRS, COVARIANCE_ROWS)
    add(counted, whiten, scaled)
    multiply(scaled, seen, by_state)
    congruence(by_state, weights)
    congruence(scaled, weights[:, PAIRS:])
    for i in range(D):
        out.mean_targets[row * D + i] = counted * weight * z[i]
        for j in range(i + 1):
            # A square has variance 2, and a product of two independent entries 1.
            scale, expected = (math.sqrt(0.5), 1.0) if i == j else (1.0, 0.0)
            for k in range(COVARIANCE_ROWS):
                weights[pair(i, j), k] *= scale
            target = scale * (weight * z[i] * z[j] - expected)
            out.variance_targets[row * D_PAIRS + pair(i, j)] = counted * target
    tile, width = matrix(D_PAIRS, TILE), table.shape[1]
    combine_rows(by_state, table, 0, width, tile, out.mean_rows, row * D)
    combine_rows(weights, table[N:], columns.carried, width, tile, out.variance_rows, row * D_PAIRS)


@helper
def condition_derivatives(
    seen: Array, gain: Array, rest: Array, pull: Array, columns: Columns, work: Memory
) -> None:
    """With K the gain, rest = I − KH, and pull the innovation over its covariance:

    ∂m ← rest·(∂m + ∂P·H′·pull) − K·∂R·pull, and ∂P ← rest·∂P·rest′ + K·∂R·K′.
    """
    state_pull, weights = vector(N), matrix(STATE_ROWS, ROWS)
    for a in range(N):
        for i in range(D):
            state_pull[a] += seen[i, a] * pull[i]
    derivative_map(rest, weights)
    congruence(gain, weights[N:, STATE_ROWS:])
    for i in range(N):
        for a in range(N):
            for b in range(N):
                weights[i, N + pair(a, b)] += rest[i, a] * state_pull[b]
        for a in range(D):
            for b in range(D):
                weights[i, STATE_ROWS + pair(a, b)] -= gain[i, a] * pull[b]
    map_derivatives(weights, columns, work.derivatives)
