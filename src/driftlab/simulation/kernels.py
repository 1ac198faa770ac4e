"""The inner loops of simulation: a template that `compiled.specialise` completes per model.

The model's own `step`, `observed`, `drift` and `drift_slope` replace the Brownian ones below.
"""

import math

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]
inlined = njit(inline="always", error_model="numpy")
kernel = njit(cache=True, error_model="numpy", fastmath={"contract"})

LANES = DIMENSION = NOISES = 1


@inlined
def step(state: Array, shocks: Array, row: int, lane: int, constants: Array) -> None:
    state[0, lane] += constants[1] * shocks[row, lane]


@inlined
def observed(x1: float) -> float:
    return x1


@inlined
def drift(x1: float) -> float:
    return 0.0


@inlined
def drift_slope(x1: float) -> float:
    return 0.0


@inlined
def shifted_sine(x: float, shift: float) -> float:
    """sin(x + shift·π), without the library call that would stop the lanes from vectorising."""
    turns = np.rint(x * (1 / math.pi) + shift)
    # π in two parts keeps the reduction accurate for large arguments.
    r = (x - (turns - shift) * 3.1415926218032837) - (turns - shift) * 3.178650954705639e-08
    signed = r * (1.0 - 2.0 * abs(turns - 2.0 * np.rint(0.5 * turns)))
    r2 = r * r
    r4 = r2 * r2
    r8 = r4 * r4
    low = (1.0 - r2 * (1 / 6)) + r4 * (1 / 120 - r2 * (1 / 5040))
    middle = (1 / 362880 - r2 * (1 / 39916800)) + r4 * (1 / 6227020800 - r2 * (1 / 1307674368e3))
    high = 1 / 355687428096e3 - r2 * (1 / 121645100408832e3)
    return signed * (low + r8 * (middle + r8 * high))


@inlined
def sin(x: float) -> float:
    return shifted_sine(x, 0.0)


@inlined
def cos(x: float) -> float:
    return shifted_sine(x, 0.5)


@kernel
def advance_lanes(
    rngs: tuple[Generator, ...],
    state: Array,
    constants: Array,
    substeps: int,
    averaged: int,
    out: Array,
) -> None:
    """Step the paths in the columns of `state` side by side, and fill `out` with their means."""
    # A lone path waits on its own last step, and drawing as it goes fills that wait.
    lanes, capacity = (1, 1) if LANES == 1 else (state.shape[1], 128)
    shocks = np.zeros((capacity * NOISES, lanes))
    sums = np.zeros((DIMENSION, lanes))
    remaining = out.shape[1] * averaged * substeps
    steps = points = row = 0
    while remaining:
        buffered = np.minimum(remaining, capacity)
        remaining -= buffered
        for lane in range(out.shape[0]):
            rng = rngs[lane]
            for k in range(buffered * NOISES):
                shocks[k, lane] = rng.standard_normal()
        for k in range(buffered):
            for lane in range(lanes):
                step(state, shocks, k * NOISES, lane, constants)
            steps += 1
            if steps < substeps:
                continue
            steps = 0
            for j in range(DIMENSION):
                for lane in range(lanes):
                    sums[j, lane] += observed(state[j, lane])
            points += 1
            if points == averaged:
                for lane in range(out.shape[0]):
                    for j in range(DIMENSION):
                        out[lane, row, j] = sums[j, lane] * (1 / averaged)
                        sums[j, lane] = 0.0
                points = 0
                row += 1


@inlined
def bridge(rng: Generator, x: float, end: float, elapsed: float, left: float) -> float:
    """A Brownian bridge from `x` to `end` in time `left`, after time `elapsed`."""
    share = elapsed / left
    return x + share * (end - x) + math.sqrt(elapsed * (1 - share)) * rng.standard_normal()


@kernel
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
            gap = bound - side * drift(sigma * (x + side * along)) / sigma
            if 2 * bound * rng.random() < gap:
                break
            along += rng.standard_exponential() / (2 * bound)
        else:
            return x + side * distance


@kernel
def draw_skeleton(rng: Generator, x: float, constants: Array, skeleton: Array) -> int:
    """Beskos and Roberts' algorithm. Fills rows of (time since the last point, value)."""
    sigma, bound, lowest, spread, span = constants
    while True:
        end = draw_endpoint(rng, x, span, sigma, bound)
        value, left, size = x, span, 0
        wait = rng.standard_exponential() / spread
        while wait < left and size < len(skeleton) - 1:
            value = bridge(rng, value, end, wait, left)
            phi = ((drift(sigma * value) / sigma) ** 2 + drift_slope(sigma * value)) / 2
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
            total += observed(constants[0] * x)
        out[row] = total / averaged
    cursor[0], cursor[1], cursor[2], cursor[3] = x, left, target, size
