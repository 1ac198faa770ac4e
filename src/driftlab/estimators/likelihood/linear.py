"""A linear model for each structure. It is quick, and its states show where the drift is needed.

Of a long record it sees only a part.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from driftlab.estimators.likelihood import sparse, tensor
from driftlab.estimators.likelihood.families import TENSOR_INPUTS, Family
from driftlab.estimators.likelihood.problem import SAMPLE, Problem
from driftlab.models.diffusion import log_sigma_outputs
from driftlab.models.dynamics import fastest_rate
from driftlab.statespace.gaussian import GaussianFilter
from driftlab.statespace.model import Likelihood, Pass, StateSpaceModel
from driftlab.statespace.scoring import Solution, maximise
from driftlab.support.arrays import Array, thin

VAGUE_SLOPE, VAGUE_LOG_SIGMA = 1e3, 10.0  # prior standard deviations
# Faint motion could pass for noise that is fast and strong, so the pilot must hold it.
FAINT_EVIDENCE, FAINT_LOG_SIGMA = 60, 0.3
LEAST_SIGNAL = 0.1  # the share of the data's variance that a typical state is given at least
FIRST_DECAY = 0.5  # of a noise with memory, from one block to the next
POLISHING_PASSES = 10
WIDEST_WELL = 10.0  # times the variance of centred tracks


class Structure(NamedTuple):
    order: Literal[1, 2] = 1
    memory: bool = False  # of the noise


@dataclass(frozen=True, eq=False)
class Solved:
    problem: Problem
    solution: Solution
    typical_law: Array
    rounds: int = 0  # of free fits so far
    likelihood: Likelihood | None = None  # that of the last of them

    def run(self, model: StateSpaceModel) -> Pass:
        """Another model's likelihood, on the same terms."""
        assert self.likelihood is not None
        return self.likelihood(model)

    @property
    def log_cell_sizes(self) -> float:
        """What turns the log-likelihood into that of a density in the blocks' units."""
        return 0.0

    @property
    def structure(self) -> Structure:
        return Structure(self.solution.model.order, bool(self.solution.model.memory.size))

    @property
    def merit(self) -> float:
        """The log-likelihood that new data would have, by Akaike's correction."""
        return float(
            np.nan_to_num(self.solution.log_likelihood - self.solution.freedom, nan=-np.inf)
        )

    @property
    def states(self) -> Array:
        """A sample of the filtered ones."""
        return thin(self.solution.last.states, at_most=SAMPLE).copy()

    @cached_property
    def rate(self) -> float:
        """The fastest of the fitted dynamics, in the data's unit of time."""
        states = thin(self.states, at_most=SAMPLE // 8)
        return fastest_rate(self.solution.model.dynamics, states) / self.problem.time


class Guess(NamedTuple):
    """In the blocks' units, with an entry for each coordinate."""

    slopes: list[Array]  # of the drift in the coordinate's own position, and in its velocity
    variance: Array  # σ²
    noise: Array


def is_faint(problem: Problem) -> bool:
    return problem.dimension == 1 and problem.data.scales.evidence[0] < FAINT_EVIDENCE


def log_sigma_prior(problem: Problem) -> float:
    return FAINT_LOG_SIGMA if is_faint(problem) else VAGUE_LOG_SIGMA


def solve_linear(problem: Problem, structure: Structure) -> Solved:
    if structure.order == 2:
        # In the time that it takes to cross the data, velocities too are of order 1.
        problem = problem.in_time_unit(problem.time / np.sqrt(_inertial(problem)[0].max()))
        problem = replace(problem, rate=max(problem.rate, 1 / problem.time))
    family, model, typical_law = _start(problem, structure)
    priors = problem.priors(model, family.drift_priors, family.diffusion_priors)
    likelihood = problem.filter(typical_law).part
    solution = maximise(likelihood, model, priors, roughly(likelihood))
    if problem.data.centred and structure.order == 1:
        # Centring hides how wide the well is. The fitted σ and rate tell, if there is a well.
        for _ in range(2):
            typical_law = _stationary_law(solution.model, typical_law)
            likelihood = problem.filter(typical_law).part
            solution = maximise(likelihood, solution.model, priors, tolerance=1)
    return Solved(problem, solution, typical_law)


def roughly(likelihood: GaussianFilter) -> float:
    """The tolerance of a fit that is only a start."""
    return 50 + len(likelihood.blocks.values) / 100


def polished(linear: Solved) -> Solved:
    """Converged well enough for its likelihood to be compared with another's."""
    solution, likelihood = linear.solution, linear.problem.filter(linear.typical_law).part
    solution = maximise(likelihood, solution.model, solution.priors, 1.0, POLISHING_PASSES)
    return replace(linear, solution=solution)


def _start(problem: Problem, structure: Structure) -> tuple[Family, StateSpaceModel, Array]:
    d, values = problem.dimension, problem.blocks.values
    if structure.order == 1:
        guess, velocity_variance = _first_order_guess(problem), np.empty(0)
    else:
        velocity_variance, variance, noise = _inertial(problem)
        friction = variance / (2 * velocity_variance)
        guess = Guess([-velocity_variance, -friction], variance, noise * problem.size)
    noise = guess.noise.clip(0) if problem.known_noise is None else problem.known_noise
    spread = values.var(axis=0)
    signal = np.maximum(spread - noise / problem.size, LEAST_SIGNAL * spread)
    variances = np.r_[signal, velocity_variance]
    typical_law = np.array([np.zeros(len(variances)), variances])

    entries = np.zeros(d * (d + 1) // 2)
    entries[log_sigma_outputs(d)] = np.log(guess.variance) / 2
    slopes = np.hstack([np.diag(slope) for slope in guess.slopes])
    slope_sd = problem.rate * problem.time if is_faint(problem) else VAGUE_SLOPE
    linear_family = (
        tensor.linear_family if structure.order * d <= TENSOR_INPUTS else sparse.linear_family
    )
    family = linear_family(problem, slopes, entries, slope_sd, log_sigma_prior(problem))
    model = StateSpaceModel(family.drift, family.diffusion, noise, order=structure.order)
    if structure.memory:
        # Half of what passed for diffusion, and half of the noise, may be noise with memory.
        lasting = (guess.variance * problem.step + noise / problem.size) / 2
        rate = -np.log(FIRST_DECAY) / problem.step
        model = replace(model, memory=np.array([lasting, np.full(d, np.log(rate))]))
    if (firsts := problem.firsts) is not None:
        first_law = typical_law.copy()
        first_law[0, :d] = firsts.mean(axis=0)
        among = firsts.var(axis=0)
        first_law[1, :d] = np.maximum(among - noise / problem.size, LEAST_SIGNAL * among)
        model = replace(model, first_law=first_law)
    return family, model, typical_law


def _first_order_guess(problem: Problem) -> Guess:
    scales = problem.data.scales
    variance = scales.diffusion_variance * problem.time / problem.position.scale**2
    return Guess([-scales.rate * problem.time], variance, problem.pilot_noise)


def _inertial(problem: Problem) -> tuple[Array, Array, Array]:
    """The variances of the velocity, of its noise per unit of time, and of a block's noise.

    Over a lag Δ, a second difference has variance 6τ² + 2σ²Δ³/3, and a first one 2τ² + E[v²]Δ².
    """
    blocks = problem.blocks
    track = np.cumsum(np.isinf(blocks.steps))
    clock = np.cumsum(np.where(np.isinf(blocks.steps), 0, blocks.steps))
    spans, firsts, seconds = [], [], []
    lag = 1
    while lag == 1 or 8 * lag < len(track) / track[-1]:
        start = np.flatnonzero(track[: -2 * lag] == track[2 * lag :])
        start = thin(start, at_most=SAMPLE)
        middle, end = start + lag, start + 2 * lag
        early, late = (clock[b] - clock[a] for a, b in ((start, middle), (middle, end)))
        before, after = (
            blocks.values[b] - blocks.values[a] for a, b in ((start, middle), (middle, end))
        )
        span = np.median(early)
        bend = (after / late[:, None] - before / early[:, None]) * np.minimum(early, late)[:, None]
        spans.append(span)
        firsts.append(np.mean(before**2, axis=0))
        seconds.append(np.mean(bend**2, axis=0))
        lag *= 2
    spans_, firsts_, seconds_ = np.array(spans), np.array(firsts), np.array(seconds)
    # From one lag to the next the motion's part grows eightfold, and the noise's not at all.
    growth = (seconds_[min(1, len(spans) - 1)] - seconds_[0]) / 7
    noise = (seconds_[0] - growth).clip(0.01 * seconds_[0], seconds_[0]) / 6
    clear = seconds_ > 3 * 6 * noise  # the first lag at which the motion stands out
    chosen = np.where(clear.any(axis=0), clear.argmax(axis=0), len(spans) // 2)
    coordinates, span = np.arange(len(noise)), spans_[chosen]
    first, second = firsts_[chosen, coordinates], seconds_[chosen, coordinates]
    velocity = np.maximum(first - 2 * noise, LEAST_SIGNAL * first) / span**2
    variance = np.maximum(second - 6 * noise, LEAST_SIGNAL * second) * 1.5 / span**3
    return velocity, variance, noise


def _stationary_law(model: StateSpaceModel, law: Array) -> Array:
    d = model.dimension
    origin = np.zeros((1, d))
    rates = -(model.drift(np.eye(d)) - model.drift(origin)).diagonal()
    variance = model.dynamics.variance(origin)[0]
    return np.array([law[0], variance / np.maximum(2 * rates, variance / WIDEST_WELL)])
