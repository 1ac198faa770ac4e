"""The inner loops of simulation: a template that `compiled.specialise` completes per model.

A point is a tuple, which stays in registers. The definitions down to `drift_slope` are those of a
Brownian motion; `source.py` writes the model's own, which replace them, and which use
the imports that seem unused.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

from driftlab.models.field_kernels import field_value, triangular_root  # noqa: F401
from driftlab.simulation.normals import load_words, next_normal, store_words
from driftlab.simulation.sines import cos, sin  # noqa: F401
from driftlab.support.inlining import inlined
from driftlab.support.stack import matrix, vector  # noqa: F401

Array = NDArray[np.float64]
Point = Any  # a tuple of DIMENSION floats
Fitted = Any  # the packed drift, diffusion and faces, each None where formulas take its place
# The position; the anchor, where the coefficients were last evaluated; and the drift there.
State = tuple[Point, Point, Point]
kernel = njit(cache=True, error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True)

DIMENSION = NOISES = 1
ORIGIN = (0.0,)
LANES = 16  # two of the widest vector registers
BUFFERED_STEPS = 128  # of shocks for each lane, which then fit the processor's cache
WALL_BISECTIONS = 30  # to a billionth of a step
STEP_SLACK = 1e-6  # so that rounding in a gap adds no step
REFLECTING = False


@inlined
def load(table: Array, row: int, lane: int) -> Point:
    return (table[row, lane],)


@inlined
def load_shocks(table: Array, row: int, lane: int) -> Point:
    return (table[row, lane],)


@inlined
def plus(x: Point, factor: float, y: Point) -> Point:
    return (x[0] + factor * y[0],)


@inlined
def replaced(x: Point, axis: int, value: float) -> Point:
    return (value,)


@inlined
def drift_at(x: Point, fitted: Fitted) -> Point:
    return (0.0,)


@inlined
def limited(drift: Point, limit: float) -> Point:
    """A model with a pole cuts its drift off at ±limit."""
    return drift


@inlined
def shaken(x: Point, anchor: Point, dw: Point, fitted: Fitted) -> Point:
    """x + σ(anchor) ΔW."""
    return (x[0] + dw[0],)


@inlined
def outside(x: Point, fitted: Fitted) -> bool:
    return False


@inlined
def beyond_a_face(x: Point, faces: Array) -> bool:
    for face in range(len(faces)):
        along = 0.0
        for j in range(DIMENSION):
            along += faces[face, j] * x[j]
        if along > faces[face, DIMENSION]:
            return True
    return False


@inlined
def observed(x: Point) -> Point:
    return x


@inlined
def scalar_drift(x1: float) -> float:
    return 0.0


@inlined
def drift_slope(x1: float) -> float:
    return 0.0


@njit(error_model="numpy", _nrt=False)
def towards(inner: Point, target: Point, fitted: Fitted) -> Point:
    """Move each coordinate of `inner` to that of `target`, or as far as the walls allow."""
    for axis in range(DIMENSION):
        reached, blocked = inner[axis], target[axis]
        if not outside(replaced(inner, axis, blocked), fitted):
            reached = blocked
        else:
            for _ in range(WALL_BISECTIONS):
                middle = (reached + blocked) / 2
                if outside(replaced(inner, axis, middle), fitted):
                    blocked = middle
                else:
                    reached = middle
        inner = replaced(inner, axis, reached)
    return inner


@inlined
def confined(x: Point, inner: Point, fitted: Fitted) -> Point:
    """A model with walls has `kept_inside` in its place."""
    return x


@inlined
def kept_inside(x: Point, inner: Point, fitted: Fitted) -> Point:
    return towards(inner, x, fitted) if outside(x, fitted) else x


@inlined
def euler_step(
    x: Point, anchor: Point, drift: Point, dw: Point, constants: Array, fitted: Fitted
) -> State:
    h = constants[0]
    # The position may stray past a wall, while the coefficients and the output stop at it. Unlike
    # reflection, this "full truncation" adds no drift (Lord, Koekkoek and van Dijk, 2010).
    anchor = confined(x, anchor, fitted)
    return shaken(plus(x, h, drift_at(anchor, fitted)), anchor, dw, fitted), anchor, drift


@inlined
def trapezoidal_step(
    x: Point, anchor: Point, drift: Point, dw: Point, constants: Array, fitted: Fitted
) -> State:
    """Heun's rule, where the drift at the predictor also serves the next step.

    So weak order 2, for a constant σ, costs no more evaluations than Euler's scheme.
    """
    h, drift_limit = constants[0], constants[1]
    predicted = plus(shaken(x, anchor, dw, fitted), h, drift)
    anchor = confined(predicted, anchor, fitted)
    if REFLECTING:
        predicted = anchor
    drift_ahead = limited(drift_at(anchor, fitted), drift_limit)
    return plus(plus(predicted, -h / 2, drift), h / 2, drift_ahead), anchor, drift_ahead


step = euler_step


@inlined
def load_state(state: Array, lane: int) -> State:
    return load(state, 0, lane), load(state, DIMENSION, lane), load(state, 2 * DIMENSION, lane)


@inlined
def store(state: Array, lane: int, parts: State) -> None:
    x, anchor, drift = parts
    for j in range(DIMENSION):
        state[j, lane] = x[j]
        state[DIMENSION + j, lane] = anchor[j]
        state[2 * DIMENSION + j, lane] = drift[j]


@kernel
def advance_path(
    stream: Array,
    state: Array,
    constants: Array,
    fitted: Fitted,
    root_h: float,
    substeps: int,
    averaged: int,
    out: Array,
) -> None:
    """Fill `out` with means of one path, whose state is a column of `state`."""
    x, anchor, drift = load_state(state, 0)
    words, shocks = load_words(stream), matrix(NOISES, 1)
    for row in range(len(out)):
        total = ORIGIN
        for _ in range(averaged):
            for _ in range(substeps):
                for k in range(NOISES):
                    draw, words = next_normal(words)
                    shocks[k, 0] = root_h * draw
                x, anchor, drift = step(
                    x, anchor, drift, load_shocks(shocks, 0, 0), constants, fitted
                )
            total = plus(total, 1.0, observed(confined(x, anchor, fitted)))
        for j in range(DIMENSION):
            out[row, j] = total[j] * (1 / averaged)
    store(state, 0, (x, anchor, drift))
    store_words(words, stream)


@kernel
def advance_lanes(
    streams: Array,
    stream_of: Array,
    saved: Array,
    constants: Array,
    fitted: Fitted,
    root_h: float,
    substeps: int,
    averaged: int,
    out: Array,
) -> None:
    """The same for several paths without walls, side by side, so that their steps vectorise."""
    lanes = saved.shape[1]
    # With a constant width, the compiler can see that the rows do not overlap.
    state = np.empty((3 * DIMENSION, LANES))
    shocks = np.zeros((BUFFERED_STEPS * NOISES, LANES))
    sums = np.zeros((DIMENSION, LANES))
    for lane in range(lanes):
        store(state, lane, load_state(saved, lane))
    remaining = out.shape[1] * averaged * substeps
    steps = points = row = 0
    while remaining:
        buffered = np.minimum(remaining, BUFFERED_STEPS)
        remaining -= buffered
        for lane in range(out.shape[0]):
            words = load_words(streams[stream_of[lane]])
            for k in range(buffered * NOISES):
                draw, words = next_normal(words)
                shocks[k, lane] = root_h * draw
            store_words(words, streams[stream_of[lane]])
        for k in range(buffered):
            for lane in range(lanes):
                x, anchor, drift = load_state(state, lane)
                dw = load_shocks(shocks, k * NOISES, lane)
                store(state, lane, step(x, anchor, drift, dw, constants, fitted))
            steps += 1
            if steps < substeps:
                continue
            steps = 0
            for lane in range(lanes):
                seen = observed(load(state, 0, lane))
                for j in range(DIMENSION):
                    sums[j, lane] += seen[j]
            points += 1
            if points == averaged:
                for lane in range(out.shape[0]):
                    for j in range(DIMENSION):
                        out[lane, row, j] = sums[j, lane] * (1 / averaged)
                        sums[j, lane] = 0.0
                points = 0
                row += 1
    for lane in range(lanes):
        store(saved, lane, load_state(state, lane))


@inlined
def jump_size(rng: Generator, law: int, df: float) -> float:
    """With variance 1. The laws are numbered in the order of `JumpLaw`."""
    if law == 0:
        return rng.standard_normal()
    if law == 1:
        return (rng.random() - 0.5) * math.sqrt(12)
    if law == 2:
        return (rng.standard_exponential() - rng.standard_exponential()) / math.sqrt(2)
    return rng.standard_t(df) * math.sqrt((df - 2) / df)


@kernel
def advance_through(
    rng: Generator,
    state: Array,
    limits: Array,
    fitted: Fitted,
    jumps: Any,
    gaps: Array,
    averaged: int,
    out: Array,
) -> None:
    """Step several paths from event to event, where an event is a record or a jump.

    Row i of a path is the mean of `averaged` points that lie gaps[path, i] apart. `limits` holds
    the longest step and the drift's limit, and `jumps` is a `PackedJumps`.
    """
    constants = limits.copy()
    shocks = np.zeros((NOISES, 1))
    for path in range(len(out)):
        x, anchor, drift = load_state(state, path)
        for row in range(out.shape[1]):
            total = ORIGIN
            for _ in range(averaged):
                left = gaps[path, row]
                while left > 0:
                    # The wait has no memory, so it may be drawn afresh after every event.
                    wait = rng.standard_exponential() / jumps.rate if jumps.rate else math.inf
                    span = min(wait, left)
                    steps = max(1, math.ceil(span / limits[0] - STEP_SLACK))
                    constants[0] = span / steps
                    root_h = math.sqrt(span / steps)
                    for _ in range(steps):
                        for k in range(NOISES):
                            shocks[k, 0] = root_h * rng.standard_normal()
                        dw = load_shocks(shocks, 0, 0)
                        x, anchor, drift = step(x, anchor, drift, dw, constants, fitted)
                    if wait < left:
                        axis = jumps.axes[int(rng.random() * len(jumps.axes))]
                        size = jumps.sd * jump_size(rng, jumps.law, jumps.df)
                        x = replaced(x, axis, x[axis] + size)
                        anchor = confined(x, anchor, fitted)
                        drift = limited(drift_at(anchor, fitted), limits[1])
                    left -= span
                total = plus(total, 1.0, observed(confined(x, anchor, fitted)))
            for j in range(DIMENSION):
                out[path, row, j] = total[j] * (1 / averaged)
        store(state, path, (x, anchor, drift))


@inlined
def bridge(rng: Generator, x: float, end: float, elapsed: float, left: float) -> float:
    """A Brownian bridge from `x` to `end` in time `left`, after time `elapsed`."""
    share = elapsed / left
    return x + share * (end - x) + math.sqrt(elapsed * (1 - share)) * rng.standard_normal()


@inlined
def draw_endpoint(rng: Generator, x: float, span: float, sigma: float, bound: float) -> float:
    """Draw from the density ∝ exp(∫ b − (y − x)²/2·span), given |b| ≤ bound."""
    while True:
        distance = bound * span + math.sqrt(span) * rng.standard_normal()
        if distance < 0:
            continue
        side = 1.0 if rng.random() < 0.5 else -1.0
        # No Poisson point lies under the graph of bound − side·b with probability exp(−∫ of it),
        # which is the ratio to the envelope. So the drift needs no antiderivative.
        along = rng.standard_exponential() / (2 * bound)
        while along < distance:
            gap = bound - side * scalar_drift(sigma * (x + side * along)) / sigma
            if 2 * bound * rng.random() < gap:
                break
            along += rng.standard_exponential() / (2 * bound)
        else:
            return x + side * distance


@inlined
def draw_skeleton(rng: Generator, x: float, constants: Array, skeleton: Array) -> int:
    """Beskos and Roberts' algorithm. Fills rows of (time since the last point, value)."""
    sigma, bound, lowest, spread, span = constants
    while True:
        end = draw_endpoint(rng, x, span, sigma, bound)
        value, left, size = x, span, 0
        wait = rng.standard_exponential() / spread
        while wait < left and size < len(skeleton) - 1:
            value = bridge(rng, value, end, wait, left)
            phi = ((scalar_drift(sigma * value) / sigma) ** 2 + drift_slope(sigma * value)) / 2
            if spread * rng.random() < phi - lowest:
                break
            skeleton[size, 0], skeleton[size, 1] = wait, value
            left, size = left - wait, size + 1
            wait = rng.standard_exponential() / spread
        else:
            skeleton[size, 0], skeleton[size, 1] = left, end
            return size + 1


@kernel
def advance_exactly(
    rng: Generator,
    cursor: Array,
    skeleton: Array,
    constants: Array,
    dt: float,
    averaged: int,
    out: Array,
) -> None:
    """Fill accepted skeletons with bridges. `cursor` carries the position between calls."""
    x, left, target, size = cursor[0], cursor[1], int(cursor[2]), int(cursor[3])
    for row in range(len(out)):
        total = 0.0
        for _ in range(averaged):
            wait = dt
            while wait >= left:
                x, wait, target = skeleton[target, 1], wait - left, target + 1
                if target == size:
                    target, size = 0, draw_skeleton(rng, x, constants, skeleton)
                left = skeleton[target, 0]
            x = bridge(rng, x, skeleton[target, 1], wait, left)
            left -= wait
            total += observed((constants[0] * x,))[0]
        out[row] = total / averaged
    cursor[0], cursor[1], cursor[2], cursor[3] = x, left, target, size
