"""Whether the Gaussian filter is biased on this data: by rounding, long steps, or a wall.

A free Gaussian fit is lost on just such data, so these tests use only the values and a linear fit.
"""

from typing import NamedTuple

import numpy as np

from driftlab.data.rounding import Lattice, find_lattice
from driftlab.estimators.likelihood.diagnostics import autocorrelation, is_white
from driftlab.estimators.likelihood.hints import goes_on
from driftlab.estimators.likelihood.linear import Solved
from driftlab.estimators.likelihood.problem import Problem
from driftlab.models.blur import blur
from driftlab.support.arrays import Array, thin

SAMPLE = 2**14  # values
# Successive rounding errors correlate at about exp(−2π²v/q²), for a lattice of step q and moves of
# variance v. That begins to show when this share of the values repeat the one before.
MOSTLY_STILL = 0.58
BENT = 0.2  # the sd over the data of the slope of a step's mean: it is 0 for a linear drift
BEYOND_CHANCE = 25.0  # χ² of that bend, which has 2 to 6 degrees of freedom
HARMONICS = 3  # of that mean, on a circle
BLURRED = 0.3  # of the most blur that a step can hold
SLIGHT_MEMORY = 0.15  # the correlation of innovations that a linear fit's bias may explain

# Counted from one end: the tail lies between the first two, and the edge before the third.
QUANTILES = np.array([0.002, 0.02, 0.1, 0.25, 0.5])
# The tail's length over the way from it to the quartile. A Gaussian law has 0.6, a quartic well
# about 0.26, and a law that is cut off 0.08.
CUT_OFF = 0.11
NOISE_TAIL = 0.85  # what noise adds to the length of that tail, in its standard deviations
NOISE_HIDES = 0.2  # a cut, if its sd is this share of the way to the quartile
SHORT_TAIL = 0.17  # over the way to the median: a gamma law of shape 3.5 has that
VANISHING = 0.35  # σ² at the edge, over σ² from the quartile to the median
LEAST_RETURNS = 8  # from the median to the tail: a path that came less often may have gone on


class Wall(NamedTuple):
    side: int  # 0 below the data, 1 above
    place: float  # in the blocks' units
    vanishing: bool  # whether σ shrinks towards it
    pinned: bool = False  # to the farthest value


def suits_grid(problem: Problem) -> bool:
    """The grid holds one coordinate at one instant, with one law of noise and no other input."""
    data, settings = problem.data, problem.settings
    plain = not (data.centred or data.averaged > 1 or settings.exposure or data.repaired.repeats)
    return problem.dimension == 1 and settings.order != 2 and plain and data.side is None


def lattice_of(problem: Problem) -> Lattice | None:
    """In the blocks' units."""
    values = thin(problem.data.values[:, 0], at_most=SAMPLE)
    return find_lattice(problem.position.inverse(values))


def is_coarsely_rounded(problem: Problem, lattice: Lattice) -> bool:
    values = problem.data.values[:, 0]
    moves = np.abs(thin(values[1:], SAMPLE) - thin(values[:-1], SAMPLE))
    moves = np.rint(moves[np.isfinite(moves)] / problem.position.scale / lattice.step)
    # Values that are merely stale repeat too, but then they move by many levels.
    return bool(np.mean(moves == 0) > MOSTLY_STILL and np.mean(moves == 1) > np.mean(moves > 1))


def before_rounding(problem: Problem) -> tuple[float, float]:
    """σ² and the noise's variance, from single values.

    Rounding inflates the mean square of a move, but keeps its mean size: √(2v/π) at a variance v.
    """
    values, steps = problem.blocks.values[:, 0], problem.blocks.steps
    track, clock = np.cumsum(np.isinf(steps)), np.cumsum(np.where(np.isinf(steps), 0, steps))
    spans: list[float] = []
    variances: list[float] = []
    lag = 1
    while lag <= 2 or (variances[-1] < 4 * variances[0] and 4 * lag < len(values) / track[-1]):
        rows = thin(np.flatnonzero(track[lag:] == track[:-lag]), at_most=4 * SAMPLE)
        if not len(rows):
            break
        spans.append(np.mean(np.sqrt(clock[rows + lag] - clock[rows])) ** 2)
        variances.append(np.pi / 2 * np.mean(abs(values[rows + lag] - values[rows])) ** 2)
        lag *= 2
    # The variance is σ²·span + 2τ². If it hardly grows, all of it is taken for motion.
    grows = variances[-1] > 1.5 * variances[0]
    first_span, first_variance = (spans[0], variances[0]) if grows else (0.0, 0.0)
    diffusion = (variances[-1] - first_variance) / (spans[-1] - first_span)
    return diffusion, max(variances[0] - diffusion * spans[0], 0) / 2


def has_long_steps(linear: Solved) -> bool:
    """Whether the mean step bends with its start. A linear drift keeps any step Gaussian."""
    problem = linear.problem
    if problem.size > 1:
        return False
    motion = linear.solution.model.dynamics.variance(np.zeros((1, 1)))[0, 0] * problem.step
    if motion < linear.solution.model.noise[0]:
        return False  # noise bends it too
    rows = _rows_before_steps(problem, 1)
    values = problem.blocks.values[:, 0]
    x, moves = values[rows, None], values[rows + 1] - values[rows]
    if circle := problem.circles[0]:
        waves = 2 * np.pi / circle * np.arange(1, HARMONICS + 1)
        straight = np.ones_like(x)
        bends = np.hstack([np.sin(waves * x), np.cos(waves * x)])
        slopes = np.hstack([waves * np.cos(waves * x), -waves * np.sin(waves * x)])
    else:
        x = x.clip(*np.quantile(x, [0.005, 0.995]))  # a few far values would decide a cubic
        straight = np.hstack([np.ones_like(x), x])
        bends, slopes = np.hstack([x * x, x * x * x]), np.hstack([2 * x, 3 * x * x])
    design = np.hstack([bends, straight])
    fitted = np.linalg.lstsq(design, moves)[0]
    if (slopes @ fitted[: bends.shape[1]]).std() < BENT:
        return False
    line = straight @ np.linalg.lstsq(straight, moves)[0]
    curve = design @ fitted
    return bool(np.sum((curve - line) ** 2) > BEYOND_CHANCE * np.var(moves - curve))


def _rows_before_steps(problem: Problem, steps: int) -> Array:
    """A sample of the blocks that this many more follow within their track."""
    rows = thin(np.arange(len(problem.blocks.steps) - steps), at_most=SAMPLE)
    for ahead in range(1, steps + 1):
        rows = rows[np.isfinite(problem.blocks.steps[rows + ahead])]
    return rows


def is_plain_otherwise(linear: Solved) -> bool:
    """Whether it shows no blur, inertia or memory, which the grid would not mend."""
    problem = linear.problem
    blurs = -linear.solution.model.noise[0] * problem.time
    if blurs >= BLURRED * blur(problem.data.dt) or goes_on(linear.solution.last.innovations):
        return False
    return has_little_memory(linear, SLIGHT_MEMORY)


def has_little_memory(solved: Solved, correlation: float) -> bool:
    innovations = solved.solution.last.innovations
    return np.abs(autocorrelation(innovations, 3)).max() < correlation or is_white(innovations)


def find_walls(linear: Solved, lattice: Lattice | None, long_steps: bool) -> list[Wall]:
    """Ends at which the values stop abruptly, time after time."""
    problem, walls = linear.problem, []
    if problem.circles[0]:
        return []
    values = thin(problem.blocks.values[:, 0], at_most=SAMPLE)
    if lattice and problem.size == 1:
        values = lattice.dithered(values)  # or the quantiles of a tail would all be one level
    values = np.sort(values)
    # Over long steps, what a linear fit takes for noise is mostly the bend of the drift.
    variance = 0.0 if long_steps else max(linear.solution.model.noise[0], 0) / problem.size
    noise = float(np.sqrt(variance))
    fuzz = max(noise, lattice.step / 2 if lattice else 0)
    for side, inward in enumerate((1, -1)):
        depths = inward * values[::inward]  # rising from this end
        end, start, edge, quartile, median = depths[(QUANTILES * len(depths)).astype(int)]
        tail, near, far = start - end, quartile - start, median - start
        cut_off = tail < CUT_OFF * near + NOISE_TAIL * noise and fuzz < NOISE_HIDES * near
        # Long steps vary little at the edge of any steep well, whatever σ does there.
        short_tail = tail < SHORT_TAIL * far and noise < NOISE_HIDES * far and not long_steps
        if not (cut_off or short_tail):
            continue
        # Choosing steps by the value before their start keeps its noise out of them.
        lag = 0 if long_steps else 1
        at_edge = _step_variance(problem, inward, -np.inf, edge, lag) - 2 * variance
        within = _step_variance(problem, inward, quartile, median, lag) - 2 * variance
        vanishing = bool(at_edge < VANISHING * within)
        if (vanishing or cut_off) and _returns(problem, inward, start, median) >= LEAST_RETURNS:
            # Noise alone carries values a few standard deviations through the wall.
            depth = min(depths[0] + 3 * noise, start + noise)
            walls.append(Wall(side, float(inward * depth), vanishing))
    return walls


def _step_variance(problem: Problem, inward: int, low: float, high: float, lag: int) -> float:
    """Of the steps that begin `lag` values after one between these depths."""
    values, rows = problem.blocks.values[:, 0], _rows_before_steps(problem, 1 + lag)
    rows = lag + rows[(inward * values[rows] > low) & (inward * values[rows] <= high)]
    return float(np.var(values[rows + 1] - values[rows])) if len(rows) else np.nan


def _returns(problem: Problem, inward: int, start: float, median: float) -> int:
    """How often a track goes from the median to the tail, whose depths are given."""
    values: Array = inward * problem.blocks.values[:, 0]
    at_edge, at_median = values <= start, values >= median
    marked = np.flatnonzero(at_edge | at_median | np.isinf(problem.blocks.steps))
    within = np.isfinite(problem.blocks.steps[marked[1:]])
    return int(np.count_nonzero(at_median[marked[:-1]] & at_edge[marked[1:]] & within))
