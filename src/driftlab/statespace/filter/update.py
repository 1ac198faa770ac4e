"""Conditioning the state on a block."""

import math

import numpy as np

from driftlab.models.field_kernels import Array
from driftlab.statespace.filter.matrices import (
    add,
    cholesky,
    copy,
    invert_lower,
    multiply,
    times_vector,
)
from driftlab.statespace.filter.moments import measured, measured_covariances
from driftlab.statespace.filter.packed import (
    Columns,
    Conditioning,
    History,
    Memory,
    Output,
    Parameters,
    Rules,
    Series,
)
from driftlab.statespace.filter.passage import EXPOSURE_SUBSTEPS, UNKNOWN, has_fitted_law
from driftlab.statespace.filter.prediction import step_variance
from driftlab.statespace.filter.score import update_derivatives
from driftlab.statespace.filter.sizes import DRIVEN, MOVING, D, N
from driftlab.support.inlining import helper
from driftlab.support.stack import matrix, vector

LEAST_INNOVATION = 0.25  # of the variance that one step adds; a full exposure leaves 0.6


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
    r, blurs, by_noise = matrix(D, D), matrix(D, D), vector(D)  # y = Hz + an error of covariance R
    measurement_error(series, k, model, q, blurs, by_noise, r)
    cross, total = matrix(N, D), matrix(D, D)
    measured_covariances(p, r, cross, total)

    innovation, z, floor = vector(D), vector(D), vector(D)
    h = series.steps[k] / max(series.substeps[k], EXPOSURE_SUBSTEPS * DRIVEN / D)
    for i in range(D):
        innovation[i] = series.values[k, i] - measured(m, i)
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

    precision, gain, pull = matrix(D, D), matrix(N, D), vector(D)
    for i in range(D):
        for j in range(D):
            for a in range(D):
                precision[i, j] += weight * whiten[a, i] * whiten[a, j]
    multiply(cross, precision, gain)
    times_vector(precision, innovation, pull)

    block = Conditioning(gain, pull, matrix(D, D), matrix(1, D), matrix(D, D), blurs, by_noise)
    add(counted, whiten, block.whiten)
    for i in range(D):
        block.by_mean[0, i] = counted * pull[i]
        for j in range(D):
            block.by_variance[i, j] = counted * (pull[i] * pull[j] - precision[i, j]) / (2 * weight)
    summed = -1 if row % rules.sharing else row // rules.sharing
    update_derivatives(block, summed, columns, work, out)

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
    series: Series, k: int, model: Parameters, q: Array, blurs: Array, by_noise: Array, r: Array
) -> None:
    """R of block k, and what its derivatives need.

    At order 1, blur acts like a noise of variance −blur·Q. A negative noise is further blur.
    """
    count = series.counts[k]
    for i in range(D):
        for j in range(D):
            unexplained = math.sqrt(min(model.noise[i], 0.0) * min(model.noise[j], 0.0))
            blurs[i, j] = 0.0 if DRIVEN else series.blurs[k] + unexplained / count
            r[i, j] = -blurs[i, j] * q[i, j]
        r[i, i] += max(model.noise[i], 0.0) / count
        by_noise[i] = (1.0 if model.noise[i] >= 0 else q[i, i]) / count
        if len(series.known_noise):
            r[i, i] += series.known_noise[k, i]
