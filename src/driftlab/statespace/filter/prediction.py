"""One step of the dynamics: the mean and the covariance of the state, and their derivatives."""

import math

from driftlab.models.field_kernels import Array, add_gradient, field_value, helper, triangular_root
from driftlab.statespace.filter.derivatives import (
    add_drift_gradient,
    derivative_map,
    differentiate_diffusion,
    extend_transition,
    map_derivatives,
)
from driftlab.statespace.filter.matrices import (
    add,
    add_identity,
    cholesky,
    congruence,
    copy,
    invert_lower,
    multiply,
    multiply_transposed,
    pair,
    times_vector,
)
from driftlab.statespace.filter.packed import Columns, Memory, Parameters, Rules
from driftlab.statespace.filter.sizes import (
    D_PAIRS,
    DRIVEN,
    EXPOSURE,
    INPUTS,
    MOVING,
    PAIRS,
    ROWS,
    STATE_ROWS,
    D,
    N,
)
from driftlab.support.stack import matrix, vector

STIFFEST = 2.0  # h times the fastest rate, beyond which a Runge–Kutta step would be unstable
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
    flow_at(model, centre, slopes[1])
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
            add_diffusion(model, point, node[1], q)
        if index:
            flow_at(model, point, flow)
            for i in range(MOVING):
                correction[i] += node[0] * (flow[i] - slopes[1, i])
                for j in range(MOVING):
                    stein[i, j] += node[0] * flow[i] * node[2 + j]
    jacobian, half, full = matrix(N, N), matrix(N, N), matrix(N, N)
    multiply(stein, whiten, jacobian)
    if EXPOSURE and window:
        for i in range(D):
            jacobian[EXPOSURE + i, i] = 1 / window
    slowing = half_flow(jacobian, h, half)
    multiply(half, half, full)
    extend_transition(full, work)

    # The derivatives move for half a step, gain the drift's own, and move for the other half.
    # The diffusion adds h(Q + 4AQA′ + FQF′)/6, by Simpson's rule.
    table, weights = work.derivatives, matrix(STATE_ROWS, ROWS)
    derivative_map(half, weights)
    map_derivatives(weights[:, :STATE_ROWS], columns, table)
    for index in range(len(rules.nodes)):
        node = rules.nodes[index]
        place_node(centre, spread, node, point)
        if node[0]:
            add_drift_gradient(model, point, centre, slowing * h * node[0], table)
        if node[1]:
            add_gradient(model.diffusion, point, node[1], work.outputs[:, columns.diffusion :])
    differentiate_diffusion(q, columns, work)
    noise_map = weights[N:, STATE_ROWS:]
    simpson(half, full, h, noise_map)
    map_derivatives(weights, columns, table)

    moved = matrix(N, N)
    multiply(full, p, moved)
    multiply_transposed(moved, full, p)
    add_packed(noise_map, q, p)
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
def add_diffusion(model: Parameters, z: Array, weight: float, q: Array) -> None:
    """Add weight × σσ′ at z to q."""
    entries, root, product = vector(D_PAIRS), matrix(D, D), matrix(D, D)
    field_value(model.diffusion, z, entries)
    triangular_root(entries, root)
    multiply_transposed(root, root, product)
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
def half_flow(jacobian: Array, h: float, out: Array) -> float:
    """exp(Jh/2) by its series. Returns the factor by which a stiff drift had to be slowed."""
    square, cube, fourth = matrix(N, N), matrix(N, N), matrix(N, N)
    multiply(jacobian, jacobian, square)
    multiply(square, jacobian, cube)
    multiply(square, square, fourth)
    fastest = 0.0
    for i in range(MOVING):
        fastest = max(fastest, abs(square[i, i]))
    slowing = 1.0 if fastest * h**2 <= STIFFEST**2 else STIFFEST / (h * math.sqrt(fastest))
    t = slowing * h / 2
    add_identity(out)
    add(t, jacobian, out)
    add(t**2 / 2, square, out)
    add(t**3 / 6, cube, out)
    add(t**4 / 24, fourth, out)
    return slowing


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


@helper
def simpson(half: Array, full: Array, h: float, out: Array) -> None:
    """The map from Q to the covariance that it adds during a step."""
    early, midway = matrix(PAIRS, D_PAIRS), matrix(PAIRS, D_PAIRS)
    congruence(full[:, DRIVEN:MOVING], early)
    congruence(half[:, DRIVEN:MOVING], midway)
    add(h / 6, early, out)
    add(4 * h / 6, midway, out)
    for i in range(D):
        for j in range(i + 1):
            out[pair(DRIVEN + i, DRIVEN + j), pair(i, j)] += h / 6


@helper
def add_packed(weights: Array, q: Array, out: Array) -> None:
    """Add the symmetric matrix that `weights` makes of q."""
    packed, added = vector(D_PAIRS), vector(PAIRS)
    for i in range(D):
        for j in range(i + 1):
            packed[pair(i, j)] = q[i, j]
    times_vector(weights, packed, added)
    for i in range(N):
        for j in range(N):
            out[i, j] += added[pair(i, j)]
