"""The inner loops of the likelihood: a template that `compiled.specialise` completes with D.

Vectors are pairs and matrices are 4-tuples, row by row, so that they stay in registers. In one
dimension the second coordinate is idle. docs/likelihood.md states the formulas.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]
Small = Any  # a tuple of floats
FAST = {"contract", "reassoc", "nsz", "arcp"}
inlined = njit(forceinline=True, error_model="numpy", fastmath=FAST)
kernel = njit(cache=True, error_model="numpy", fastmath=FAST)

D, ENTRIES = 1, 1  # the dimension, and the distinct entries of a covariance: 00, 01, 11
OUTLIER = 5.0  # standard deviations, beyond which an innovation loses weight
TINY = 1e-12  # keeps fading derivatives clear of slow subnormal numbers
IDENTITY, ZERO = (1.0, 0.0, 0.0, 1.0), (0.0, 0.0, 0.0, 0.0)


@inlined
def times(a: Small, b: Small) -> Small:
    if D == 1:
        return a[0] * b[0], 0.0, 0.0, 0.0
    top = a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3]
    return top[0], top[1], a[2] * b[0] + a[3] * b[2], a[2] * b[1] + a[3] * b[3]


@inlined
def applied(a: Small, v: Small) -> Small:
    return (a[0] * v[0], 0.0) if D == 1 else (a[0] * v[0] + a[1] * v[1], a[2] * v[0] + a[3] * v[1])


@inlined
def plus(a: Small, c: float, b: Small) -> Small:
    return a[0] + c * b[0], a[1] + c * b[1], a[2] + c * b[2], a[3] + c * b[3]


@inlined
def moved(u: Small, c: float, v: Small) -> Small:
    return u[0] + c * v[0], u[1] + c * v[1]


@inlined
def transposed(a: Small) -> Small:
    return a[0], a[2], a[1], a[3]


@inlined
def sandwich(a: Small, b: Small) -> Small:
    return times(times(a, b), transposed(a))


@inlined
def outer(u: Small, v: Small) -> Small:
    return u[0] * v[0], u[0] * v[1], u[1] * v[0], u[1] * v[1]


@inlined
def determinant(a: Small) -> float:
    return a[0] if D == 1 else a[0] * a[3] - a[1] * a[2]


@inlined
def inverse(a: Small) -> Small:
    return plus(ZERO, 1 / determinant(a), IDENTITY if D == 1 else (a[3], -a[1], -a[2], a[0]))


@inlined
def root(a: Small, floor: Small) -> Small:
    """The Cholesky factor, with pivots no smaller than those of `floor`."""
    first = math.sqrt(max(a[0], floor[0]))
    if D == 1:
        return first, 0.0, 0.0, 0.0
    below = a[1] / first
    return first, 0.0, below, math.sqrt(max(a[3] - below**2, determinant(floor) / floor[0]))


@inlined
def row(a: Small, i: int) -> Small:
    return (a[2], a[3]) if i else (a[0], a[1])


@inlined
def entry(a: Small, e: int) -> float:
    return a[3] if e == 2 else a[1] if e else a[0]


@inlined
def bilinear(u: Small, v: Small) -> Small:
    """The weights of a symmetric X's distinct entries in u′Xv."""
    return u[0] * v[0], u[0] * v[1] + u[1] * v[0], 0.0, u[1] * v[1]


@inlined
def cubic(x: float, low: float, high: float, cells: int, tails: bool) -> tuple[int, Small]:
    """The cell of x and its four B-splines. Past the ends they go on as lines, or else level."""
    u = (x - low) * (cells / (high - low))
    within = min(u, float(cells)) if u > 0 else 0.0
    cell = min(int(within), cells - 1)
    t = within - cell
    s = 1 - t
    values = s**3 / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t**3 / 6
    if tails and u != within:
        values = plus(values, (u - within) / 2, (-s, -t, s, t))
    return cell, values


@inlined
def basis(x: Small, box: Array, cells: int, tails: bool) -> Small:
    """The first of the tensor-product B-splines that live at x, their stride and their factors."""
    first, along = cubic(x[0], box[0, 0], box[0, 1], cells, tails)
    if D == 1:
        return first, 0, IDENTITY, along
    second, across = cubic(x[1], box[D - 1, 0], box[D - 1, 1], cells, tails)
    return first * (cells + 3) + second, cells + 3, along, across


@inlined
def gather(theta: Array, offset: int, at: Small) -> float:
    total = 0.0
    for a in range(4 ** (D - 1)):
        for b in range(4):
            total += at[2][a] * at[3][b] * theta[np.uint64(offset + at[0] + a * at[1] + b)]
    return total


@inlined
def scatter(out: Array, i: int, offset: int, at: Small, amount: float) -> None:
    for a in range(4 ** (D - 1)):
        for b in range(4):
            out[i, np.uint64(offset + at[0] + a * at[1] + b)] += amount * at[2][a] * at[3][b]


@inlined
def coefficients(x: Small, theta: Array, box: Array, cells: Small) -> Small:
    """b(x), Q(x) = σσ′, and their bases. θ holds b, then log σ₁, atanh ρ and log σ₂."""
    fine, coarse = basis(x, box, cells[0], True), basis(x, box, cells[1], False)
    size, span = (cells[0] + 3) ** D, (cells[1] + 3) ** D
    b, first = gather(theta, 0, fine), math.exp(gather(theta, D * size, coarse))
    if D == 1:
        return (b, 0.0), (first**2, 0.0, 0.0, 0.0), fine, coarse
    second = math.exp(gather(theta, D * size + 2 * span, coarse))
    both = first * second * 0.99999 * math.tanh(gather(theta, D * size + span, coarse))
    return (b, gather(theta, size, fine)), (first**2, both, both, second**2), fine, coarse


@inlined
def combine(out: Array, i: int, slopes: Array, mean: Small, state: Small, noise: Small) -> None:
    """Row i of `out` becomes a combination of the derivatives of m, of P and of R."""
    for k in range(slopes.shape[1]):
        total = TINY
        for a in range(D):
            total += mean[a] * slopes[a, k]
        for e in range(ENTRIES):
            total += entry(state, e) * slopes[D + e, k]
            total += entry(noise, e) * slopes[D + ENTRIES + e, k]
        out[i, k] = total


@inlined
def predict(
    m: Small, p: Small, h: float, blur: float, model: Small, before: Array, after: Array
) -> Small:
    """Advance the mean and covariance by h, and their derivatives from `before` to `after`."""
    theta, box, cells, nodes, visited = model
    b, q, _, _ = coefficients(m, theta, box, cells)
    centre, spread = moved(m, h / 2, b), root(plus(p, h / 2, q), plus(ZERO, h / 20, q))
    whiten = inverse(spread)
    mean_b, mean_q, stein = (0.0, 0.0), ZERO, ZERO
    for n in range(len(nodes)):
        weight, z = nodes[n, 0], (nodes[n, 1], nodes[n, D])
        b, q, _, _ = coefficients(moved(centre, 1.0, applied(spread, z)), theta, box, cells)
        visited[n, 0], visited[n, 1], visited[n, 2] = q[0], q[1], q[3]
        mean_b, mean_q = moved(mean_b, weight, b), plus(mean_q, weight, q)
        stein = plus(stein, weight, outer(b, z))
    jacobian = times(stein, whiten)
    implicit = plus(IDENTITY, -h / 2, jacobian)
    half = (
        inverse(implicit) if determinant(implicit) > 0.25 else plus(ZERO, 4.0 ** (1 / D), IDENTITY)
    )
    flow = plus(plus(half, 1.0, half), -1.0, IDENTITY)

    for i in range(D):
        combine(after, i, before, row(flow, i), ZERO, ZERO)
    for e in range(ENTRIES):
        pair = bilinear(row(flow, e // 2), row(flow, (e + 1) // 2))
        combine(after, D + e, before, (0.0, 0.0), pair, ZERO)
        for k in range(after.shape[1]):
            after[D + ENTRIES + e, k] = 0.0
    size, span = (cells[0] + 3) ** D, (cells[1] + 3) ** D
    lever = plus(times(p, transposed(flow)), h / 2, times(mean_q, transposed(half)))
    lever = transposed(times(times(whiten, half), lever))
    for n in range(len(nodes)):
        weight, z = nodes[n, 0], (nodes[n, 1], nodes[n, D])
        x = moved(centre, 1.0, applied(spread, z))
        fine, coarse = basis(x, box, cells[0], True), basis(x, box, cells[1], False)
        for j in range(D):
            push = row(transposed(half), j)
            stretch = outer(push, applied(lever, z))
            stretch = plus(stretch, 1.0, transposed(stretch))
            for i in range(D):
                scatter(after, i, j * size, fine, h * weight * push[i])
            for e in range(ENTRIES):
                scatter(after, D + e, j * size, fine, h * weight * entry(stretch, e))
        q = visited[n, 0], visited[n, 1], visited[n, 1], visited[n, 2]
        for field in range(ENTRIES):
            change, offset = diffusion_slope(q, field), D * size + field * span
            added = sandwich(half, change)
            for e in range(ENTRIES):
                scatter(after, D + e, offset, coarse, h * weight * entry(added, e))
                scatter(after, D + ENTRIES + e, offset, coarse, -blur * weight * entry(change, e))

    velocity = moved(mean_b, 1.0, applied(jacobian, moved(m, -1.0, centre)))
    p = plus(sandwich(flow, p), h, sandwich(half, mean_q))
    return moved(m, h, applied(half, velocity)), p, mean_q


@inlined
def diffusion_slope(q: Small, field: int) -> Small:
    if field == 1:
        across = determinant(q) / math.sqrt(q[0] * q[3])
        return 0.0, across, across, 0.0
    return (0.0, q[1], q[1], 2 * q[3]) if field else (2 * q[0], q[1], q[1], 0.0)


@inlined
def error_covariance(noise: Small, q: Small, blur: float, count: float, slopes: Array) -> Small:
    """R of a block mean. A negative noise parameter is further blur, which scales with Q."""
    first, second = 1.0 if noise[0] >= 0 else q[0], 1.0 if noise[1] >= 0 else q[3]
    for i in range(D):
        slopes[D + ENTRIES + 2 * i, slopes.shape[1] - D + i] = (second if i else first) / count
    across = min(max(noise[0], noise[1]), 0.0) * q[1]
    return plus(
        plus(ZERO, -blur, q), 1 / count, (noise[0] * first, across, across, noise[1] * second)
    )


@kernel
def run_filter(
    blocks: Small, model: Small, carry: Array, slopes: Array, ahead: Array, rows: Array, out: Array
) -> float:
    """The log-likelihood of a stretch of blocks. `carry` and `slopes` link it to the next.

    The Gram matrix of `rows` holds the Fisher information and, in its last column, the score.
    Each row of `out` gets the filtered mean, its variances and the whitened innovation.
    """
    values, steps, substeps, counts, blurs, scores, information = blocks
    theta, box, cells, _, _ = model
    m, p = (carry[0], carry[1]), (carry[2], carry[3], carry[3], carry[4])
    noise, total, last = (theta[-D], theta[-1]), 0.0, len(theta)
    for k in range(len(values)):
        y, first = (values[k, 0], values[k, D - 1]), k * (D + ENTRIES)
        if substeps[k] == 0:
            # A track starts: Tweedie's formula takes the noise out of its first value.
            ahead[:], rows[first : first + D + ENTRIES] = 0.0, 0.0
            q = coefficients(y, theta, box, cells)[1]
            r = error_covariance(noise, q, blurs[k], counts[k], ahead)
            score, z = (scores[k, 0], scores[k, D - 1]), (np.nan, np.nan)
            kept = max(1 - max(r[0] * information[0], r[3] * information[D - 1]), 0.1)
            m, p = moved(y, 1.0, applied(r, score)), plus(ZERO, kept, r)
            for i in range(D):
                combine(slopes, i, ahead, (0.0, 0.0), ZERO, bilinear(row(IDENTITY, i), score))
            for e in range(ENTRIES):
                unit = row(IDENTITY, e // 2), row(IDENTITY, (e + 1) // 2)
                pair = plus(ZERO, 2 * kept - 1, bilinear(unit[0], unit[1]))
                combine(slopes, D + e, ahead, (0.0, 0.0), ZERO, pair)
        else:
            q = ZERO
            blur = blurs[k] - min(max(noise[0], noise[1]), 0.0) / counts[k]
            for substep in range(substeps[k]):
                if substep:
                    for i in range(D + ENTRIES):
                        for j in range(last):
                            slopes[i, j] = ahead[i, j]
                m, p, q = predict(m, p, steps[k] / substeps[k], blur, model, slopes, ahead)
            r = error_covariance(noise, q, blurs[k], counts[k], ahead)
            floor = plus(ZERO, steps[k] / substeps[k] / 4, q)
            whiten, miss = inverse(root(plus(p, 1.0, r), floor)), moved(y, -1.0, m)
            z = applied(whiten, miss)
            square, weight = z[0] ** 2 + z[1] ** 2, 1.0
            if square > OUTLIER**2:
                weight = OUTLIER**2 / square
                square = OUTLIER**2 * (1 - math.log(weight))
            total += math.log(determinant(whiten)) - square / 2

            precision = times(transposed(whiten), whiten)
            gain = plus(ZERO, weight, times(p, precision))
            rest, pull = plus(IDENTITY, -1.0, gain), applied(plus(ZERO, weight, precision), miss)
            for i in range(D):
                combine(rows, first + i, ahead, row(whiten, i), ZERO, ZERO)
                rows[first + i, last] = weight * z[i]
                by_noise = plus(ZERO, -1.0, bilinear(row(gain, i), pull))
                combine(slopes, i, ahead, row(rest, i), bilinear(row(rest, i), pull), by_noise)
            for e in range(ENTRIES):
                i, j = e // 2, (e + 1) // 2
                scale = math.sqrt(0.5) if i == j else 1.0
                pair = plus(ZERO, scale, bilinear(row(whiten, i), row(whiten, j)))
                combine(rows, first + D + e, ahead, (0.0, 0.0), pair, pair)
                rows[first + D + e, last] = scale * (weight * z[i] * z[j] - (i == j))
                by_state = bilinear(row(rest, i), row(rest, j))
                by_noise = bilinear(row(gain, i), row(gain, j))
                combine(slopes, D + e, ahead, (0.0, 0.0), by_state, by_noise)
            # After a wild value the state is in doubt, until the next tells jump from outlier.
            p = plus(times(rest, p), (1 - weight) ** 2, outer(miss, miss))
            m, p = moved(m, 1.0, applied(gain, miss)), (p[0], p[1], p[1], p[3])
        for i in range(D):
            out[k, 0, i], out[k, 1, i], out[k, 2, i] = m[i], entry(p, 2 * i), z[i]
    carry[0], carry[1], carry[2], carry[3], carry[4] = m[0], m[1], p[0], p[1], p[3]
    return total


@kernel
def evaluate(x: Array, theta: Array, box: Array, cells: Small, drift: Array, q: Array) -> None:
    for k in range(len(x)):
        b, covariance, _, _ = coefficients((x[k, 0], x[k, D - 1]), theta, box, cells)
        for i in range(D):
            drift[k, i] = b[i]
            for j in range(D):
                q[k, i, j] = covariance[2 * i + j]


@kernel
def design(x: Array, box: Array, cells: int, out: Array) -> None:
    for k in range(len(x)):
        scatter(out, k, 0, basis((x[k, 0], x[k, D - 1]), box, cells, True), 1.0)
