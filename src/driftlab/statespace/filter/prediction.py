"""One step of the dynamics: the mean and the covariance of the state, and their derivatives."""

import math

from driftlab.models.field_kernels import Array, add_gradient, field_value, triangular_root
from driftlab.statespace.filter.derivatives import (
    differentiate_diffusion,
    extend_transition,
    predict_derivatives,
)
from driftlab.statespace.filter.matrices import (
    add,
    add_identity,
    cholesky,
    copy,
    invert_lower,
    multiply,
    symmetric_product,
    times_vector,
)
from driftlab.statespace.filter.moments import diffuse
from driftlab.statespace.filter.packed import Columns, Memory, Parameters, Rules
from driftlab.statespace.filter.sizes import D_PAIRS, DRIVEN, EXPOSURE, INPUTS, MOVING, D, N
from driftlab.support.inlining import helper
from driftlab.support.stack import matrix, vector, with_rows

STIFFEST = 2.0  # h times the fastest rate, beyond which a Runge–Kutta step would be unstable
GENTLE = 0.03  # below which the midpoint rule will do: it errs by span²/6 of the drift
LEAST_SPREAD = 0.05  # of the cubature points, as a share of the variance that one step adds


@helper
def predict(
    model: Parameters,
    columns: Columns,
    rules: Rules,
    work: Memory,
    m: Array,
    p: Array,
    q: Array,
    h: float,
    window: float,
    covariates: Array,
) -> None:
    """Advance m and P by h. A positive `window` is the length of the exposure that h is part of.

    `covariates` has their values at the start, in the middle and at the end of the step.
    """
    z, centre, slopes = covariates[0], covariates[1], matrix(4, MOVING)
    for i in range(MOVING):
        z[i] = m[i]
    flow_at(model, z, slopes[0])
    for i in range(MOVING):
        centre[i] = m[i] + h / 2 * slopes[0, i]
    spread, whiten = matrix(MOVING, MOVING), matrix(MOVING, MOVING)
    spread_at_midpoint(p, q, h, spread)
    invert_lower(spread, whiten)

    # Means over the cubature nodes, of which the first is the centre. Stein's identity gives
    # the mean Jacobian from the covariance of the flow with the standard points.
    copy(matrix(D, D), q)
    point, flow, correction = vector(INPUTS), vector(MOVING), vector(MOVING)
    stein = matrix(MOVING, MOVING)
    for index in range(len(rules.nodes)):
        node = rules.nodes[index]
        place_node(centre, spread, node, point)
        if node[1]:
            add_diffusion(model, point, node[1], columns, work, q)
        flow_at(model, point, flow)
        if node[0]:
            add_drift_gradient(model, point, centre, node[0], work)
        for i in range(MOVING):
            if index == 0:
                slopes[1, i] = flow[i]
            correction[i] += node[0] * (flow[i] - slopes[1, i])
            for j in range(MOVING):
                stein[i, j] += node[0] * flow[i] * node[2 + j]
    jacobian, half = matrix(N, N), matrix(N, N)
    multiply(stein, whiten, jacobian)
    if EXPOSURE and window:
        for i in range(D):
            jacobian[EXPOSURE + i, i] = 1 / window
    span = h * fastest_rate(jacobian)
    slowing = STIFFEST / span if span > STIFFEST else 1.0
    exponential(jacobian, slowing * h / 2, half)
    for _ in range(2):
        extend_transition(half, work)

    diffuse(half, q, h, p)
    differentiate_diffusion(q, columns, work)
    predict_derivatives(half, h, slowing * h, columns, work)
    if span < GENTLE:
        for i in range(MOVING):
            z[i] += h * (slopes[1, i] + correction[i])
    else:
        runge_kutta(model, z, slowing * h, slopes, correction, covariates[1:])
    if EXPOSURE and window:
        for i in range(D):
            mean_position = (m[i] + z[i]) / 2 + h * (m[D + i] - z[D + i]) / 12
            m[EXPOSURE + i] += h / window * mean_position
    for i in range(MOVING):
        m[i] = z[i]


@helper
def flow_at(model: Parameters, z: Array, out: Array) -> None:
    """The mean rate of change of the moving entries."""
    for i in range(DRIVEN):
        out[i] = z[D + i]
    field_value(model.drift, z, out[DRIVEN:MOVING])


@helper
def add_drift_gradient(
    model: Parameters, z: Array, centre: Array, weight: float, work: Memory
) -> None:
    """After `flow_at` the same z."""
    add_gradient(model.drift, z, weight, with_rows(work.drift_gradient, D))
    if N == 1:
        # Under heavy noise the variance tells of the drift too.
        rows = with_rows(work.spreading_gradient, 1)
        add_gradient(model.drift, z, 2 * weight * (z[0] - centre[0]), rows)


@helper
def add_diffusion(
    model: Parameters, z: Array, weight: float, columns: Columns, work: Memory, q: Array
) -> None:
    """Add weight × σσ′ at z to q, and as much of the field's gradient."""
    entries, root, product = vector(D_PAIRS), matrix(D, D), matrix(D, D)
    field_value(model.diffusion, z, entries)
    rows = with_rows(work.diffusion_gradient, D_PAIRS)
    add_gradient(model.diffusion, z, weight, rows[:, columns.diffusion :])
    triangular_root(entries, root)
    symmetric_product(root, root, product)
    add(weight, product, q)


@helper
def step_variance(q: Array, h: float, i: int) -> float:
    """What the diffusion adds to entry i in time h. A position integrates its velocity's noise."""
    return q[i % D, i % D] * (h**3 / 3 if i < DRIVEN else h)


@helper
def spread_at_midpoint(p: Array, q: Array, h: float, out: Array) -> None:
    """A root of the moving entries' covariance after h/2, roughly: it only places the nodes."""
    ahead, floor = matrix(MOVING, MOVING), vector(MOVING)
    for i in range(MOVING):
        for j in range(MOVING):
            ahead[i, j] = p[i, j]
        floor[i] = LEAST_SPREAD * step_variance(q, h, i)
    add(h / 2, q, ahead[DRIVEN:, DRIVEN:])
    for i in range(DRIVEN):
        for j in range(MOVING):
            ahead[i, j] += h / 2 * ahead[D + i, j]
    for i in range(MOVING):
        for j in range(DRIVEN):
            ahead[i, j] += h / 2 * ahead[i, D + j]
    cholesky(ahead, floor, out)


@helper
def place_node(centre: Array, spread: Array, node: Array, out: Array) -> None:
    times_vector(spread, node[2:], out)
    for i in range(INPUTS):
        out[i] = centre[i] + out[i] if i < MOVING else centre[i]


@helper
def fastest_rate(jacobian: Array) -> float:
    """Roughly, from the diagonal of J², which shows rotation as well as decay."""
    largest = 0.0
    for i in range(MOVING):
        total = 0.0
        for k in range(MOVING):
            total += jacobian[i, k] * jacobian[k, i]
        largest = max(largest, abs(total))
    return math.sqrt(largest)


@helper
def exponential(jacobian: Array, t: float, out: Array) -> None:
    """exp(Jt) by its series."""
    square, cube, fourth = matrix(N, N), matrix(N, N), matrix(N, N)
    multiply(jacobian, jacobian, square)
    multiply(square, jacobian, cube)
    multiply(square, square, fourth)
    add_identity(out)
    add(t, jacobian, out)
    add(t**2 / 2, square, out)
    add(t**3 / 6, cube, out)
    add(t**4 / 24, fourth, out)


@helper
def runge_kutta(
    model: Parameters, z: Array, h: float, slopes: Array, correction: Array, later: Array
) -> None:
    """Advance the moving entries of z along the flow plus a constant `correction`.

    `slopes` holds the flow at z and at the midpoint. `later` holds the covariates of the last two
    stages.
    """
    for stage in (2, 3):
        point = later[stage - 2]
        for i in range(MOVING):
            point[i] = z[i] + (stage - 1) * h / 2 * (slopes[stage - 1, i] + correction[i])
        flow_at(model, point, slopes[stage])
    for i in range(MOVING):
        mean_slope = (slopes[0, i] + 2 * (slopes[1, i] + slopes[2, i]) + slopes[3, i]) / 6
        z[i] += h * (mean_slope + correction[i])
