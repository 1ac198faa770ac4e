"""The noise of one measurement, in the data's units, from a fit to blocks of them."""

import numpy as np

from driftlab.estimators.likelihood.linear import Solved
from driftlab.estimators.likelihood.problem import Problem
from driftlab.models.memory import NoiseMemory
from driftlab.statespace.model import StateSpaceModel
from driftlab.support.arrays import Array

# The variance of an estimate from Allan variances over that of the best. It is 5/4 for a free walk
# without noise, from blocks of one and two values.
PILOT_INEFFICIENCY = 1.25


def noise_sd(solved: Solved) -> Array:
    """Of one measurement, with the part that has memory."""
    return np.sqrt(noise_variance(solved, solved.solution.model).clip(0))


def is_from_pilot(solved: Solved) -> bool:
    """Block means say little about the noise of one value; the finest differences do."""
    return solved.problem.size > 1 and solved.structure == (1, False)


def noise_variance(solved: Solved, model: StateSpaceModel) -> Array:
    """As this model has it. It is negative where blur outweighs the noise."""
    problem, data = solved.problem, solved.problem.data
    variance = problem.pilot_noise if is_from_pilot(solved) else model.noise
    variance = variance * data.averaged
    if model.memory.size:
        # A mean of p values that decay by exp(−a) has a part that decays so, and a white part.
        p = problem.size * data.averaged
        a, lasting = _memory_of_one_value(problem, model)
        of_mean = (p * np.sinh(a) + np.expm1(-p * a)) / (2 * (p * np.sinh(a / 2)) ** 2)
        variance = variance - p * (lasting * of_mean - model.memory[0]) + lasting
    variance = variance * problem.position.scale**2
    if data.side is not None and data.side.noise_variances.size:
        variance = variance + np.nanmean(data.side.noise_variances, axis=0) * data.averaged
    if (repeats := data.repaired.repeats) and problem.known_noise is None:
        # The filter saw only means, but the noise of one measurement shows among its repeats.
        variance = np.maximum(variance, repeats.noise_variance(data.scales.diffusion_variance))
    return variance


def pilot_error(solved: Solved) -> Array:
    """The standard error of a noise variance that comes from the finest differences.

    With q = σ²dt and noise variance r, increments are a moving average of innovations of variance
    s = (q + 2r + √(q² + 4qr))/2. From n of them, the best estimate of r has variance (s² + r²)/n.
    """
    problem, data = solved.problem, solved.problem.data
    if not is_from_pilot(solved) or problem.known_noise is not None:
        return np.zeros(problem.dimension)
    q = solved.solution.model.dynamics.variance(solved.states) * data.dt / problem.time
    r = problem.pilot_noise.clip(0)
    s = (q + 2 * r + np.sqrt(q**2 + 4 * q * r)) / 2
    variance = PILOT_INEFFICIENCY * np.mean(s**2 + r**2, axis=0) / data.scales.increments
    return np.sqrt(variance) * data.averaged * problem.position.scale**2


def _memory_of_one_value(problem: Problem, model: StateSpaceModel) -> tuple[Array, Array]:
    """The decay from one measurement to the next, and the variance, of the noise with memory."""
    variance, log_rate = model.memory
    p = problem.size * problem.data.averaged
    a = np.exp(log_rate) * problem.step / p
    return a, variance * (p * np.sinh(a / 2) / np.sinh(p * a / 2)) ** 2


def noise_memory(solved: Solved) -> NoiseMemory | None:
    problem, memory = solved.problem, solved.solution.model.memory
    if not memory.size:
        return None
    sd = np.sqrt(_memory_of_one_value(problem, solved.solution.model)[1]) * problem.position.scale
    return NoiseMemory(np.minimum(sd, noise_sd(solved)), problem.time / np.exp(memory[1]))
