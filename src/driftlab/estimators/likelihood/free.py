"""The free fit of one structure: from its linear model to fields of any shape."""

from dataclasses import replace

import numpy as np

from driftlab.estimators.likelihood import sparse, tensor
from driftlab.estimators.likelihood.diagnostics import is_white
from driftlab.estimators.likelihood.families import TENSOR_INPUTS
from driftlab.estimators.likelihood.hints import goes_on
from driftlab.estimators.likelihood.linear import Solved, log_sigma_prior, roughly
from driftlab.estimators.likelihood.problem import (
    BLOCK_SPAN,
    INERTIAL_BLOCK_SPAN,
    Problem,
)
from driftlab.statespace.gaussian import GaussianFilter
from driftlab.statespace.model import StateSpaceModel
from driftlab.statespace.scoring import MAX_PASSES, LostError, maximise

VARYING_DIFFUSION = 0.1  # the sd of log σ² over the data
TOLERANCE = 0.5  # of the last step's squared length, in one dimension: well within the errors
# A long record's likelihood is so nearly quadratic that a step of this squared length leaves less
# than a hundredth of it. So the fit to a part of the record is seldom more than a step away.
SURE_STEP_PER_BLOCK, LONGEST_SURE_STEP = 1e-4, 100.0
PART_TOLERANCE = 15.0  # about the part's own squared error
ROUNDS = 4
ROUGH_PASSES = 8
# A round that gains less log-likelihood, in all or for each value, was chosen from sound residuals.
SETTLED, SETTLED_PER_VALUE = 20.0, 1e-3
# In relaxation times: how long a block, or a lone step, may prove to be before it is planned anew.
TOLERATED_BLOCK = {1: 3 * BLOCK_SPAN, 2: 2 * INERTIAL_BLOCK_SPAN}
TOLERATED_STEP = {1: 8 * BLOCK_SPAN, 2: 2 * INERTIAL_BLOCK_SPAN}


def solve_free(solved: Solved, max_passes: int = MAX_PASSES, keep_blocks: bool = False) -> Solved:
    """Rounds of fitting, each with fields that are placed, chosen and started by the one before.

    With `keep_blocks`, its likelihood stays comparable with that of the fit that it starts from.
    """
    for _ in range(ROUNDS):
        too_fast = not keep_blocks and is_too_fast(solved)
        if too_fast and solved.solution.model.dynamics.size > TENSOR_INPUTS:
            solved, too_fast = _on_shorter_blocks(solved), False
        try:
            before, solved = solved, _next_round(solved, max_passes, too_fast)
        except LostError:
            if not solved.rounds:
                raise
            # The round before went so wild that no fields can be laid over it.
            return replace(solved, solution=replace(solved.solution, converged=False))
        if _is_settled(before, solved) and (keep_blocks or not is_too_fast(solved)):
            break
    return solved


def finish(solved: Solved) -> Solved:
    """Go on, if it was stopped early or its blocks are too long."""
    return solve_free(solved) if not solved.solution.converged or is_too_fast(solved) else solved


def on_blocks(solved: Solved, problem: Problem) -> Solved:
    """The same fields, fitted to the shorter blocks of `problem`, which show the noise anew."""
    model = replace(solved.solution.model, noise=problem.pilot_noise.clip(0) / 2)
    likelihood = problem.filter(solved.typical_law)
    solution = maximise(likelihood, model, solved.solution.priors, _tolerance(model, likelihood))
    return replace(solved, problem=problem, solution=solution, likelihood=likelihood)


def _on_shorter_blocks(solved: Solved) -> Solved:
    """The same terms, fitted roughly. Otherwise new ones would be chosen for the blocks' bias."""
    solution = solved.solution
    problem = solved.problem.at_rate(solved.rate, solution.model.order)
    likelihood = problem.filter(solved.typical_law)
    tolerance = roughly(likelihood)
    solution = maximise(likelihood, solution.model, solution.priors, tolerance, ROUGH_PASSES)
    return replace(solved, problem=problem, solution=solution)


def _next_round(simpler: Solved, max_passes: int, too_fast: bool) -> Solved:
    problem, earlier, model = simpler.problem, simpler.solution, simpler.solution.model
    if too_fast:
        problem = problem.at_rate(simpler.rate, model.order)
    level, is_first = log_sigma_prior(problem), not simpler.rounds
    if model.dynamics.size <= TENSOR_INPUTS:
        family = tensor.free_family(problem, earlier, level, _drift_may_bend(simpler))
    else:
        if len(earlier.last.states) < len(simpler.problem.blocks.values):
            # It saw a part of the record, and terms are chosen from all its innovations.
            earlier = replace(earlier, last=simpler.problem.filter(simpler.typical_law)(model))
        rate = max(problem.rate, simpler.rate)
        family = sparse.free_family(simpler.problem, earlier, rate, level, is_first)
    model = replace(model, drift=family.drift, diffusion=family.diffusion)
    priors = problem.priors(model, family.drift_priors, family.diffusion_priors)
    likelihood = problem.filter(simpler.typical_law, family.points)
    if is_first and likelihood.is_long:
        model = maximise(likelihood.part, model, priors, PART_TOLERANCE, max_passes).model
    solution = maximise(likelihood, model, priors, _tolerance(model, likelihood), max_passes)
    if solution.stalled and is_white(solution.last.innovations):
        # It gets no better and leaves nothing to explain, as where σ vanishes at an edge.
        solution = replace(solution, converged=True)
    return Solved(problem, solution, simpler.typical_law, simpler.rounds + 1, likelihood)


def _tolerance(model: StateSpaceModel, likelihood: GaussianFilter) -> float:
    """It grows as the parameters do, of which there are several for each pair of entries."""
    tolerance = TOLERANCE * model.dynamics.size**2
    if likelihood.is_long:
        tolerance += min(SURE_STEP_PER_BLOCK * len(likelihood.blocks.values), LONGEST_SURE_STEP)
    return tolerance


def _is_settled(before: Solved, after: Solved) -> bool:
    """Whether a further round would be given the same fields and priors."""
    if after.solution.model.dynamics.size <= TENSOR_INPUTS:
        return _drift_may_bend(before) or not _drift_may_bend(after)
    # Terms are chosen from the residuals of the fit before, which at first are far from white.
    little = max(SETTLED, SETTLED_PER_VALUE * after.problem.blocks.values.size)
    if before.rounds > 0 and after.merit < before.merit + little:
        return True
    return goes_on(after.solution.last.innovations)  # no choice of terms will whiten these


def _drift_may_bend(solved: Solved) -> bool:
    """In one dimension b = σ²(log p)′/2 + (σ²)′/2, for the invariant density p."""
    dynamics = solved.solution.model.dynamics
    if dynamics.size > 1:
        return False
    return bool(np.log(dynamics.variance(solved.states)).std() > VARYING_DIFFUSION)


def is_too_fast(solved: Solved) -> bool:
    """For its blocks and steps. The pilot's rate is that of a linear drift, and can miss much."""
    if not solved.rounds and solved.solution.model.dynamics.size != TENSOR_INPUTS:
        return False  # one input's linear rate is the pilot's, and many take two rounds anyway
    problem, rate, order = solved.problem, solved.rate, solved.structure.order
    if problem.size == 1 and not solved.solution.converged:
        return False  # its rate means nothing, and shorter blocks cannot help
    tolerated = (TOLERATED_BLOCK if problem.size > 1 else TOLERATED_STEP)[order]
    return rate >= 2 * problem.rate and rate * problem.size * problem.data.dt >= tolerated
