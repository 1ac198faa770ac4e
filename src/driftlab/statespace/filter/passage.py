"""From one block to the next: the steps of the dynamics, the exposure and the noise's memory."""

import math

from driftlab.models.field_kernels import Array
from driftlab.statespace.filter.derivatives import (
    derivatives_at,
    differentiate_diffusion,
    transform,
)
from driftlab.statespace.filter.matrices import add_identity, copy
from driftlab.statespace.filter.packed import FIRST, Columns, Memory, Parameters, Rules, Series
from driftlab.statespace.filter.prediction import add_diffusion, predict
from driftlab.statespace.filter.sizes import CENTRE, EXPOSURE, INPUTS, MEMORY, MOVING, D, N
from driftlab.support.inlining import helper
from driftlab.support.stack import matrix, vector
from driftlab.support.tiles import TILE, tile_matrix, unit_tile

EXPOSURE_SUBSTEPS = 2  # with which Simpson's rule has the variance of a mean position to 0.3%
UNKNOWN = 1e6  # the variance of a track's centre, for data of variance 1


@helper
def advance(
    series: Series,
    k: int,
    model: Parameters,
    columns: Columns,
    rules: Rules,
    work: Memory,
    m: Array,
    p: Array,
    q: Array,
) -> None:
    """From the block before to block k. With exposures, the state is that at the end of one."""
    step, substeps = series.steps[k], series.substeps[k]
    window, wait, inside = 0.0, step, 0
    if EXPOSURE:
        window = 6 * series.blurs[k]
        wait = max(step - window / 2 - 3 * series.blurs[k - 1], 0.0)
        inside = max(math.ceil(substeps * window / step), EXPOSURE_SUBSTEPS) if window else 0
        substeps = math.ceil(substeps * wait / step - 1e-9)
    if MEMORY:
        fade(model, columns, work, m, p, step)
    elapsed = 0.0
    for substep in range(substeps + inside):
        exposing = substep >= substeps
        if EXPOSURE and substep == substeps:
            reset_exposure(0.0, columns, work, m, p)
        h = window / inside if exposing else wait / substeps
        covariates = matrix(3, INPUTS)
        for stage in range(3):
            share = (elapsed + stage * h / 2) / (wait + window)
            for j in range(INPUTS - MOVING):
                before, after = series.covariates[k - 1, j], series.covariates[k, j]
                covariates[stage, MOVING + j] = before + share * (after - before)
        predict(model, columns, rules, work, m, p, q, h, window if exposing else 0.0, covariates)
        elapsed += h
    if EXPOSURE and not window:
        reset_exposure(1.0, columns, work, m, p)


@helper
def reset_exposure(share: float, columns: Columns, work: Memory, m: Array, p: Array) -> None:
    """Set the exposure's mean position to a multiple of the present one."""
    reset = matrix(N, N)
    add_identity(reset)
    for i in range(D):
        reset[EXPOSURE + i, EXPOSURE + i] = 0.0
        reset[EXPOSURE + i, i] = share
    transform(reset, columns, work, m, p)


@helper
def fade(
    model: Parameters, columns: Columns, work: Memory, m: Array, p: Array, step: float
) -> None:
    """The exact step of a noise that is an Ornstein–Uhlenbeck process."""
    decay = matrix(N, N)
    add_identity(decay)
    for i in range(D):
        decay[MEMORY + i, MEMORY + i] = math.exp(-math.exp(model.memory[1, i]) * step)
    transform(decay, columns, work, m, p)
    for i in range(D):
        entry = MEMORY + i
        log_slope = -math.exp(model.memory[1, i]) * step  # of the decay, in the log rate
        kept, variance = decay[entry, entry] ** 2, model.memory[0, i]
        for first in range(columns.memory // TILE * TILE, columns.first_law, TILE):
            dm, dp, _ = derivatives_at(work, first)
            dvariance = unit_tile(columns.memory + i - first)
            dlog_decay = log_slope * unit_tile(columns.memory + D + i - first)
            dm[entry, 0] += m[entry] * dlog_decay
            for k in range(N):
                dp[entry, k] += p[entry, k] * dlog_decay
                dp[k, entry] += p[k, entry] * dlog_decay
            dp[entry, entry] += (1 - kept) * dvariance - 2 * kept * variance * dlog_decay
        p[entry, entry] += (1 - kept) * variance


@helper
def has_fitted_law(series: Series, k: int, model: Parameters) -> bool:
    """Otherwise the likelihood is conditional on a block that begins a track."""
    return series.begins[k] == FIRST and model.first_law.size > 0


@helper
def begin(
    series: Series,
    k: int,
    model: Parameters,
    columns: Columns,
    work: Memory,
    m: Array,
    p: Array,
    q: Array,
) -> None:
    """The law of a track's first state, before its first block is seen."""
    copy(matrix(N, N), p)
    copy(matrix(D, D), q)
    for i in range(N):
        m[i] = 0.0
    is_fitted = has_fitted_law(series, k, model)
    law = model.first_law if is_fitted else model.typical_law
    point = vector(INPUTS)
    for i in range(MOVING):
        m[i], p[i, i] = law[0, i], law[1, i]
        point[i] = series.values[k, i] if i < D else m[i]
    for j in range(INPUTS - MOVING):
        point[MOVING + j] = series.covariates[k, j]
    for i in range(D):
        if MEMORY:
            p[MEMORY + i, MEMORY + i] = model.memory[0, i]
        if CENTRE:
            p[CENTRE + i, CENTRE + i] = UNKNOWN
    begin_derivatives(is_fitted, columns, work)
    if EXPOSURE:
        reset_exposure(1.0, columns, work, m, p)
    add_diffusion(model, point, 1.0, columns, work, q)
    differentiate_diffusion(q, columns, work)


@helper
def begin_derivatives(is_fitted: bool, columns: Columns, work: Memory) -> None:
    for first in range(0, columns.width, TILE):
        dm, dp, _ = derivatives_at(work, first)
        copy(tile_matrix(N, 1), dm)
        copy(tile_matrix(N, N), dp)
        if is_fitted:
            for i in range(MOVING):
                dm[i, 0] = unit_tile(columns.first_law + i - first)
                dp[i, i] = unit_tile(columns.first_law + MOVING + i - first)
        if MEMORY:
            for i in range(D):
                dp[MEMORY + i, MEMORY + i] = unit_tile(columns.memory + i - first)
