"""The selected terms' fit, with its coefficients back in the terms that the user reads."""

from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np

from driftlab.estimators.equation.estimate import EquationFit
from driftlab.estimators.equation.library import Library, Span
from driftlab.estimators.equation.search import Choice
from driftlab.estimators.likelihood.formulas.result import Z_95, formula_fit, rounded
from driftlab.estimators.likelihood.formulas.solve import FormulaSolution
from driftlab.estimators.likelihood.formulas.statement import Statement, with_values
from driftlab.estimators.likelihood.linear import Solved
from driftlab.estimators.results import ParameterEstimate, TermEstimate


class Found(NamedTuple):
    library: Library
    choices: list[Choice]  # one for each component, and so are the spans
    spans: list[Span]
    statement: Statement  # with the chosen terms as its drift
    solution: FormulaSolution  # whose drift has a parameter for each axis of the spans


def equation_fit(found: Found, free: Solved) -> EquationFit:
    fit = formula_fit(found.solution, found.statement, free)
    along_axes = np.array([each.estimate for each in fit.parameters])
    to_terms, precisions, count = np.eye(len(along_axes)), [], 0
    for span in found.spans:
        own = slice(count, count := count + len(span.triangle))
        to_terms[own, own] = np.linalg.inv(span.triangle)
        information = np.linalg.pinv(fit.parameter_covariance[own, own])
        precisions += np.sqrt(np.sum(span.triangle * (information @ span.triangle), 0)).tolist()
    values, covariance = to_terms @ along_axes, to_terms @ fit.parameter_covariance @ to_terms.T
    errors = np.sqrt(covariance.diagonal().clip(0))
    coefficients = [
        ParameterEstimate(each.name, value, se, value - Z_95 * se, value + Z_95 * se)
        for each, value, se in zip(fit.parameters[:count], values.tolist(), errors.tolist())
    ]
    numbers = {each.name: rounded(each.estimate, p) for each, p in zip(coefficients, precisions)}
    fit = replace(
        fit,
        parameters=coefficients + fit.parameters[count:],
        parameter_covariance=covariance,
        equation=[with_values(text, numbers) for text in found.statement.drift],
        warnings=[*map(_collinear, found.library.collinear), *fit.warnings],
    )
    parts = {field.name: getattr(fit, field.name) for field in fields(fit)}
    terms = _verdicts(found, coefficients)
    return EquationFit(**parts, terms=terms, to_coefficients=to_terms[:count, :count])


def _verdicts(found: Found, coefficients: list[ParameterEstimate]) -> list[TermEstimate]:
    library, in_order, verdicts = found.library, iter(coefficients), []
    for component, choice in enumerate(found.choices, 1):
        probabilities = dict(zip(library.kept, choice.probabilities.tolist()))
        fitted = {library.kept[position]: next(in_order) for position in choice.chosen}
        for k, text in enumerate(library.terms.texts):
            estimate, se = (fitted[k].estimate, fitted[k].se) if k in fitted else (0.0, 0.0)
            probability = probabilities.get(k, 0.0)
            verdicts.append(TermEstimate(component, text, probability, k in fitted, estimate, se))
    return verdicts


def _collinear(group: list[str]) -> str:
    *others, last = group
    if not others:
        return f"The term {last} is zero on the data, so it was left out."
    return (
        f"The data cannot tell the term {last} from a combination of {', '.join(others)}, so it "
        "was left out. An equation with it in their place may hold as well."
    )
