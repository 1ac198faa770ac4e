"""Which structure the data needs: first order with white noise, noise with memory, or inertia.

The simplest is kept unless its innovations are correlated, and a richer one is clearly more likely.
"""

from contextlib import suppress

from driftlab.data.observations import Observations
from driftlab.estimators.likelihood.diagnostics import is_white
from driftlab.estimators.likelihood.free import finish, on_blocks, solve_free
from driftlab.estimators.likelihood.grid_fit import grid_fit
from driftlab.estimators.likelihood.hints import comes_back, goes_on
from driftlab.estimators.likelihood.linear import Solved, Structure, polished, solve_linear
from driftlab.estimators.likelihood.problem import Problem, block_size
from driftlab.estimators.likelihood.settings import LikelihoodSettings
from driftlab.statespace.scoring import LostError
from driftlab.support.arrays import Array

TRIAL_PASSES = 8  # enough for a model that suits the data to show that it does
LEAST_GAIN = 6.0  # in log-likelihood beyond the added parameters: chance gives that about 1 in 1000
MAX_INERTIAL_DIMENSION = 3  # for the order to be chosen from the data
MAX_MEMORY_DIMENSION = 4  # beyond which the filter is too slow to try it


def best_fit(data: Observations, settings: LikelihoodSettings) -> Solved:
    order = settings.order or 1
    problem = _first_problem(data, settings)
    linear = solve_linear(problem, Structure(order))
    exact = grid_fit(linear)
    if exact and exact.explains_the_data:
        return exact
    simplest = solve_free(linear, TRIAL_PASSES)
    innovations = simplest.solution.last.innovations
    if is_white(innovations):
        return exact or finish(simplest)
    if not (richer := _richer(problem, innovations)):
        return exact or _finish_in_doubt(simplest)

    # The linear versions are quick, and tell which richer structure is worth a free fit.
    if simplest.problem.size != problem.size:
        problem = simplest.problem
        linear = solve_linear(problem, Structure(order))
    linear, rivals = polished(linear), []
    for structure in richer:
        with suppress(LostError):
            rivals.append(polished(solve_linear(problem, structure)))
    rival = max(rivals, key=lambda solved: solved.merit, default=linear)
    if rival.merit > linear.merit + LEAST_GAIN:
        with suppress(LostError):
            rival = solve_free(rival, keep_blocks=True)
            if rival.merit > simplest.merit + LEAST_GAIN:
                return finish(rival)
    return exact or _finish_in_doubt(simplest)


def _finish_in_doubt(solved: Solved) -> Solved:
    """Under a model that leaves something out, blocks change the answer and not just the speed."""
    problem = solved.problem.with_plenty_of_blocks()
    if problem.size == solved.problem.size or solved.structure.order == 2:
        return finish(solved)
    return on_blocks(solved, problem)


def simplest_fit(data: Observations, settings: LikelihoodSettings) -> Solved:
    """With white noise and the Gaussian filter, whatever its innovations show."""
    problem = _first_problem(data, settings)
    return solve_free(solve_linear(problem, Structure(settings.order or 1)), TRIAL_PASSES)


def _first_problem(data: Observations, settings: LikelihoodSettings) -> Problem:
    rate = float(data.scales.rate.max())
    return Problem.of(data, settings, rate, block_size(data, rate, 1, settings.max_block))


def _richer(problem: Problem, innovations: Array) -> list[Structure]:
    """Those that the innovations point to. In one dimension a trial is cheap, and needs no sign."""
    settings, d, structures = problem.settings, problem.dimension, []
    inertial = goes_on(innovations)
    if settings.order is None and d <= MAX_INERTIAL_DIMENSION and (d == 1 or inertial):
        structures.append(Structure(order=2))
    may_have_memory = settings.order != 2 and settings.noise_sd is None and not inertial
    if may_have_memory and d <= MAX_MEMORY_DIMENSION and (d == 1 or comes_back(innovations)):
        structures.append(Structure(memory=True))
    return structures
