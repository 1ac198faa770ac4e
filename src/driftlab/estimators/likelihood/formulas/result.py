"""A formula's fit in the data's units: its parameters, its equation, and what is doubtful."""

import math
from dataclasses import fields, replace
from itertools import combinations

import numpy as np

from driftlab.estimators.likelihood.assembly import assemble
from driftlab.estimators.likelihood.estimate import StateSpaceFit
from driftlab.estimators.likelihood.families import TENSOR_INPUTS
from driftlab.estimators.likelihood.formulas.estimate import FormulaFit
from driftlab.estimators.likelihood.formulas.fields import limits
from driftlab.estimators.likelihood.formulas.solve import FormulaSolution
from driftlab.estimators.likelihood.formulas.statement import Statement, with_values
from driftlab.estimators.likelihood.grid_fit import with_grid_findings
from driftlab.estimators.likelihood.linear import Solved
from driftlab.estimators.results import ParameterEstimate
from driftlab.support.arrays import Array

Z_95 = 1.959964
LEAST_DIGITS, MOST_DIGITS = 4, 17
ROUNDING = 0.1  # the most by which an equation's rounding may move a parameter, in its own errors
ENTANGLED = 0.995  # a correlation at which two estimates stand or fall together
CLEARLY_BETTER = 6.0  # in log-likelihood beyond the added parameters


def formula_fit(solution: FormulaSolution, statement: Statement, free: Solved) -> FormulaFit:
    solved, named = solution.solved, solution.named
    plain = with_grid_findings(assemble(solved), solved)
    if statement.drift and not statement.is_selected:
        # Away from the data the formula is the user's claim, and its errors follow from it.
        plain = replace(plain, reach=replace(plain.reach, doubt=0 * plain.reach.doubt))
    entries = np.ix_(named.entries, named.entries)
    covariance = solved.solution.covariance[entries] * np.outer(named.sizes, named.sizes)
    parameters = _parameters(solution, covariance)
    numbers = _numbers(solution)
    warnings = [
        *_worse_than_free(solved, free, statement),
        *_doubts(solution, parameters, covariance),
        *plain.warnings,
    ]
    plain = replace(plain, warnings=warnings)
    return FormulaFit(
        **{field.name: getattr(plain, field.name) for field in fields(StateSpaceFit)},
        parameters=parameters,
        parameter_covariance=covariance,
        formulas=list(statement.drift),
        diffusion_formulas=[list(row) for row in statement.diffusion],
        equation=[with_values(text, numbers) for text in statement.drift],
        diffusion_equation=[[with_values(t, numbers) for t in row] for row in statement.diffusion],
        covariates=list(statement.covariates),
    )


def _parameters(solution: FormulaSolution, covariance: Array) -> list[ParameterEstimate]:
    named, solved = solution.named, solution.solved
    values, errors = named.values(solved.solution.model), np.sqrt(covariance.diagonal().clip(0))
    lowest, highest = limits(solved.problem, named.names)
    unknown = {name for group in solution.confounded for name in group}
    found = []
    for name, value, se, least, most in zip(named.names, values, errors, lowest, highest):
        value = float(np.clip(value, least, most))
        se = np.inf if name in unknown else float(se)
        low, high = max(value - Z_95 * se, least), min(value + Z_95 * se, most)
        found.append(ParameterEstimate(name, value, se, float(low), float(high)))
    return found


def _numbers(solution: FormulaSolution) -> dict[str, str]:
    """Each with enough digits that large terms which nearly cancel still do so."""
    named, fitted = solution.named, solution.solved.solution
    information = (named.ties.T @ fitted.last.information @ named.ties).diagonal()[named.entries]
    precisions = np.sqrt(information) / named.sizes
    return dict(zip(named.names, map(rounded, named.values(fitted.model), precisions)))


def rounded(value: float, precision: float) -> str:
    """`precision` is 1 over the standard error that the value would have, were the rest known."""
    digits = 1 + np.log10(max(abs(value) * precision / ROUNDING, 1))
    return f"{value:.{int(np.clip(digits, LEAST_DIGITS, MOST_DIGITS))}g}"


def _worse_than_free(solved: Solved, free: Solved, statement: Statement) -> list[str]:
    gain = free.merit - solved.merit
    if gain < CLEARLY_BETTER + _gain_by_searching(solved, free):
        return []
    stated = " and the ".join(name for name in ("drift", "diffusion") if getattr(statement, name))
    verdict = f"what was given does not hold the {stated}"
    if statement.is_selected:
        verdict = "the terms do not hold the drift"
        verdict += ", or else the diffusion's formula is wrong" if statement.diffusion else ""
    return [
        f"The free fit is clearly better, by {2 * gain:.0f} in AIC: {verdict}. The standard errors "
        "and bands assume that the equation is right."
    ]


def _gain_by_searching(solved: Solved, free: Solved) -> float:
    """With many inputs the free fit picks its terms, and the best of m gains log m by chance."""
    dynamics = free.solution.model.dynamics
    if dynamics.size <= TENSOR_INPUTS:
        return 0.0
    added = max(free.solution.freedom - solved.solution.freedom, 0)
    return added * (math.log(dynamics.size * dynamics.dimension) - 1)


def _doubts(
    solution: FormulaSolution, parameters: list[ParameterEstimate], covariance: Array
) -> list[str]:
    doubts = []
    for *others, last in solution.confounded:
        doubts.append(
            f"The data cannot tell {', '.join(others)} and {last} apart: only a combination of "
            "them is estimated. Fix one of them, or take it out."
            if others
            else f"{last} has no effect on the fit, so the data says nothing of it."
        )
    vague = [k for k, each in enumerate(parameters) if abs(each.estimate) < Z_95 * each.se < np.inf]
    for j, k in combinations(vague, 2):
        first, second = parameters[j], parameters[k]
        if abs(covariance[j, k]) > ENTANGLED * first.se * second.se:
            doubts.append(
                f"The data can hardly tell {first.name} and {second.name} apart, so each alone "
                "is far less certain than the fit is."
            )
    lowest, highest = limits(solution.solved.problem, solution.named.names)
    for each, low, high in zip(parameters, lowest, highest):
        if low < high and np.isclose(each.estimate, [low, high], rtol=1e-9, atol=0).any():
            doubts.append(f"{each.name} rests on its bound, so its interval is only a guide.")
    return doubts
