"""The steps of a formula's fit. A free fit first gives the blocks, the noise and starts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators.likelihood.choice import best_fit, simplest_fit
from driftlab.estimators.likelihood.formulas.estimate import FormulaFit
from driftlab.estimators.likelihood.formulas.fields import formula_model
from driftlab.estimators.likelihood.formulas.result import formula_fit
from driftlab.estimators.likelihood.formulas.solve import FormulaSolution, solve_formulas
from driftlab.estimators.likelihood.formulas.statement import Statement
from driftlab.estimators.likelihood.free import is_too_fast
from driftlab.estimators.likelihood.linear import Solved
from driftlab.estimators.likelihood.problem import SAMPLE
from driftlab.estimators.likelihood.settings import LikelihoodSettings
from driftlab.support.arrays import thin

# The mean square change that covariates make in the drift from one block to the next, as a share
# of its whole mean square. Joining block means by lines then costs about 1%.
SMOOTH_FORCING = 0.04


def fit_formulas(data: Observations, settings: LikelihoodSettings) -> FormulaFit:
    available = data.side.names if data.side else ()
    statement = Statement.of(settings, data.dimension, available)
    free, statement = free_fit(data, settings, statement)
    solution = _solve(free, statement, settings.start or {})
    solved = solution.solved
    if statement.covariates and needs_single_values(solved):
        start = dict(zip(solution.named.names, solution.named.values(solved.solution.model)))
        free = simplest_fit(data, replace(settings, order=statement.order, max_block=1))
        solution = _solve(free, statement, start)
    return formula_fit(solution, statement, free)


def free_fit(
    data: Observations, settings: LikelihoodSettings, statement: Statement
) -> tuple[Solved, Statement]:
    """Both of one order. The data chooses it where the statement does not."""
    if statement.covariates:
        # The free fit does not see them, so it cannot judge the noise's memory, or the blocks.
        return simplest_fit(data, replace(settings, order=statement.order)), statement
    # With the user's own settings this is the fit that `compare` may be given.
    free = best_fit(data, settings)
    if not statement.drift and statement.order == 1:
        statement = replace(statement, order=free.structure.order)
    if free.structure.order != statement.order:
        free = best_fit(data, replace(settings, order=statement.order))
    return free, statement


def needs_single_values(solved: Solved) -> bool:
    """Whether the blocks are too long for a fit with covariates."""
    return solved.problem.size > 1 and (is_too_fast(solved) or _is_forced_abruptly(solved))


def at_rate(free: Solved, rate: float) -> Solved:
    """With the filter's own steps planned for this rate, and not for that of the free fit."""
    problem = replace(free.problem, rate=rate)
    return replace(free, problem=problem, likelihood=problem.filter(free.typical_law))


def _solve(free: Solved, statement: Statement, start: Mapping[str, float]) -> FormulaSolution:
    solution = solve_formulas(free, statement, formula_model(free, statement, start))
    solved = solution.solved
    if statement.covariates and is_too_fast(solved):
        solution = solve_formulas(at_rate(free, solved.rate), statement, solved.solution.model)
    return solution


def _is_forced_abruptly(solved: Solved) -> bool:
    problem, drift = solved.problem, solved.solution.model.drift
    rows = thin(np.flatnonzero(np.isfinite(problem.blocks.steps)), at_most=SAMPLE)
    states = solved.solution.last.states[rows]
    before, after = (drift(np.hstack([states, problem.covariates[k]])) for k in (rows - 1, rows))
    forcing = np.mean((after - drift(states)) ** 2)
    return bool(np.mean((after - before) ** 2) > SMOOTH_FORCING * forcing)
