"""Whether paths simulated from a fit move as the data does, over short times and long ones."""

from dataclasses import replace

import numpy as np

from driftlab.estimators.likelihood.diagnostics import WHITE, is_white
from driftlab.estimators.likelihood.linear import Solved
from driftlab.models.memory import NoiseMemory, measurement_noise
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError

# By order, the correlation of the innovations that gives cause, in standard deviations. A fit of
# order 2 costs far more than its check, so one in ten of the right ones may be checked in vain.
CAUSE = {1: WHITE, 2: 1.3}
REPLICATES = 20
MOST_BLOCKS = 2**13  # that are compared
MOST_AVERAGED = 3  # simulated points in a block, which give nearly all the smoothing of many
LEAST_PAIRS = 8  # at the longest lag, without overlap
CLIPPED = 0.995  # the quantile of the data's moves at which all are cut, since jumps are no misfit
BEYOND_CHANCE = 3.0  # standard deviations among the replicates; the innovations are a first test
MATTERS = 2.0  # the ratio of mean square moves: real data seldom meets a model more closely


def misfit(solved: Solved) -> str | None:
    """White innovations mean that the fit has the data's correlations, and spare the simulation."""
    if is_white(solved.solution.last.innovations, CAUSE[solved.structure.order]):
        return None
    data, starts = _stretches(solved)
    try:
        simulated = _simulated(solved, starts, data.shape[1])
    except InputError:
        return "No model describes this data: the best one changes too abruptly to be simulated."
    lags, observed, expected = _mean_square_moves(data, simulated)
    if len(lags) < 2:
        return None
    # White noise, rounding and blur add the same at every lag, so the first lag sets the level.
    expected += observed[0] - expected[:, 0].mean(axis=0)
    logs = np.log(expected.clip(observed / 100) / observed)
    size = np.abs(logs.mean(axis=0))
    # Replicates that stick spread the logarithms, and those that escape spread the ratios.
    size *= _is_beyond_chance(logs) | _is_beyond_chance(np.expm1(logs))
    if size.max() < np.log(MATTERS):
        return None
    worst = np.unravel_index(size.argmax(), size.shape)
    time = lags[worst[0]] * solved.problem.step * solved.problem.time
    ratio = np.exp(logs.mean(axis=0)[worst] / 2)
    return (
        f"No model describes this data: over a time of {time:.3g}, paths simulated from the best "
        f"one move {ratio:.2g} times as far as the data does. A coordinate may be hidden, or the "
        "process may change over time. Do not rely on the drift or on its bands."
    )


def _is_beyond_chance(differences: Array) -> Array:
    return np.abs(differences.mean(axis=0)) > BEYOND_CHANCE * differences.std(axis=0, ddof=1)


def _stretches(solved: Solved) -> tuple[Array, Array]:
    """Stretches of tracks on an even grid, with NaN in gaps, and the state where each starts."""
    blocks, step = solved.problem.blocks, solved.problem.step
    is_first = np.isinf(blocks.steps)
    track = np.cumsum(is_first) - 1
    clock = np.cumsum(np.where(is_first, 0, blocks.steps)) / step
    ticks = np.rint(clock - clock[is_first][track]).astype(int)
    lasts = ticks[np.r_[is_first[1:], True]]
    length = int(min(np.median(lasts[track]) + 1, MOST_BLOCKS))
    begins = is_first | (np.diff(ticks // length, prepend=0) != 0)
    stretch, firsts = np.cumsum(begins) - 1, np.flatnonzero(begins)
    # The fullest stretches, and of equally full ones the earliest.
    chosen = np.argsort(-np.bincount(stretch), kind="stable")[: MOST_BLOCKS // length]
    rows = np.flatnonzero(np.isin(stretch, chosen))
    chosen.sort()
    data = np.full((len(chosen), length, blocks.values.shape[1]), np.nan)
    places = ticks[rows] - ticks[firsts][stretch[rows]]
    data[np.searchsorted(chosen, stretch[rows]), places] = blocks.values[rows]
    return data, solved.solution.last.states[firsts[chosen]]


def _simulated(solved: Solved, starts: Array, length: int) -> Array:
    """Noisy block means in the filter's units, with shape (replicates, stretches, length, d)."""
    from driftlab.simulation.fitted import paths_among
    from driftlab.simulation.streams import stream

    problem, model = solved.problem, solved.solution.model
    d, rng = model.dimension, stream(0)
    points = min(problem.size * problem.data.averaged, MOST_AVERAGED)
    dynamics = replace(model.dynamics, periods=tuple(problem.circles))
    states = thin(solved.solution.last.states, at_most=MOST_BLOCKS)
    starts = np.tile(starts, (REPLICATES, 1))
    rngs = rng.spawn(len(starts))
    paths = paths_among(dynamics, states, starts, problem.step / points, length * points, rngs)
    means = paths[..., :d].reshape(REPLICATES, -1, length, points, d).mean(axis=3)
    variance, memory = model.noise.clip(0) / problem.size, None
    if model.memory.size:
        variance = variance + model.memory[0]
        memory = NoiseMemory(np.sqrt(model.memory[0]), np.exp(-model.memory[1]))
    return means + measurement_noise(np.sqrt(variance), memory, problem.step, means.shape, rng)


def _mean_square_moves(data: Array, simulated: Array) -> tuple[list[int], Array, Array]:
    """Lags that grow by √2, the data's moves (lags, d), and each replicate's."""
    lags, observed, expected = [], [], []
    for lag in np.unique(np.rint(2 ** np.arange(0, np.log2(data.shape[1] / 2), 0.5)).astype(int)):
        squares = (data[:, lag:] - data[:, :-lag]) ** 2
        present = ~np.isnan(squares[..., 0])
        if present.sum() < LEAST_PAIRS * lag:
            continue
        cap = np.maximum(np.quantile(squares[present], CLIPPED, axis=0), squares[present].mean(0))
        if not cap.all():
            continue
        others = (simulated[:, :, lag:] - simulated[:, :, :-lag])[:, present] ** 2
        lags.append(int(lag))
        observed.append(np.minimum(squares[present], cap).mean(axis=0))
        expected.append(np.minimum(others, cap).mean(axis=1))
    return lags, np.array(observed), np.moveaxis(np.array(expected, ndmin=2), 0, 1)
