"""The steps of a formula's fit. A free fit first gives the blocks, the noise and starts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators.likelihood.choice import best_fit, simplest_fit
from driftlab.estimators.likelihood.estimate import FormulaFit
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
    if statement.covariates:
        return _fit_with_covariates(data, replace(settings, order=statement.order), statement)
    # With the user's own settings this is the fit that `compare` may be given.
    free = best_fit(data, settings)
    if not statement.drift and statement.order == 1:
        statement = replace(statement, order=free.structure.order)
    if free.structure.order != statement.order:
        free = best_fit(data, replace(settings, order=statement.order))
    return formula_fit(_solve(free, statement, settings.start or {}), statement, free)


def _fit_with_covariates(
    data: Observations, settings: LikelihoodSettings, statement: Statement
) -> FormulaFit:
    """The free fit does not see them, so it cannot judge the noise's memory, or the blocks."""
    free = simplest_fit(data, settings)
    solution = _solve(free, statement, settings.start or {})
    solved = solution.solved
    if solved.problem.size > 1 and (is_too_fast(solved) or _is_forced_abruptly(solved)):
        start = dict(zip(solution.named.names, solution.named.values(solved.solution.model)))
        free = simplest_fit(data, replace(settings, max_block=1))
        solution = _solve(free, statement, start)
    return formula_fit(solution, statement, free)


def _solve(free: Solved, statement: Statement, start: Mapping[str, float]) -> FormulaSolution:
    solution = solve_formulas(free, statement, formula_model(free, statement, start))
    solved = solution.solved
    if statement.covariates and is_too_fast(solved):
        # The filter's own steps were planned for the slower rate of the free fit.
        problem = replace(free.problem, rate=solved.rate)
        free = replace(free, problem=problem, likelihood=problem.filter(free.typical_law))
        solution = solve_formulas(free, statement, solved.solution.model)
    return solution


def _is_forced_abruptly(solved: Solved) -> bool:
    problem, drift = solved.problem, solved.solution.model.drift
    rows = thin(np.flatnonzero(np.isfinite(problem.blocks.steps)), at_most=SAMPLE)
    states = solved.solution.last.states[rows]
    before, after = (drift(np.hstack([states, problem.covariates[k]])) for k in (rows - 1, rows))
    forcing = np.mean((after - drift(states)) ** 2)
    return bool(np.mean((after - before) ** 2) > SMOOTH_FORCING * forcing)
