"""What the summary says of a fit with formulas: its equation, parameters and terms."""

import math
from typing import NamedTuple

from driftlab.estimators.results import ParameterEstimate, TermEstimate
from driftlab.fits.model import FittedModel
from driftlab.fits.report.typeset import Notation, equations, is_zero
from driftlab.support.wording import format_number

WORTH_LISTING = 0.05  # the probability of a term that was not selected
LEAST_DIGITS, MOST_DIGITS = 3, 12


class Table(NamedTuple):
    title: str
    rows: list[list[str]]  # the first holds the headings
    note: str = ""


def formulas_of(fit: FittedModel) -> tuple[list[str], list[list[str]]]:
    """Of the drift and of σ, with numbers. Each is empty if it was fitted freely."""
    if fit.method_version is None:  # a user's own method may mean anything by these names
        return [], []
    return getattr(fit.estimate, "equation", []), getattr(fit.estimate, "diffusion_equation", [])


def typeset_lines(fit: FittedModel, notation: Notation) -> list[str]:
    return equations(*formulas_of(fit), fit.order, notation)


def equation_rows(fit: FittedModel) -> list[tuple[str, str]]:
    drift, diffusion = formulas_of(fit)
    if not (drift or diffusion):
        return []
    marks = [str(j + 1) for j in range(fit.data.dimension)] if fit.data.dimension > 1 else [""]
    lines = [f"b{j} = {text}" for j, text in zip(marks, drift)]
    for j, row in zip(marks, diffusion):
        lines += [f"σ{j}{k} = {text}" for k, text in zip(marks, row) if not is_zero(text)]
    names = ", ".join(
        f"x{j} is {name}" for j, name in zip(marks, fit.data.names) if name != f"x{j}"
    )
    lines += [f"where {names}"] if names else []
    rows = [("" if index else "Equation", line) for index, line in enumerate(lines)]
    if fit.covariates:
        means = zip(fit.covariates, getattr(fit.estimate, "usual_covariates", []))
        held = ", ".join(f"{name} = {format_number(mean)}" for name, mean in means)
        rows.append(("Covariates", f"curves, σ and fixed points are at their means: {held}"))
    height = fit.likelihood
    criteria = f"AIC {height.aic:.2f}, BIC {height.bic:.2f}"
    return [*rows, ("Log-likelihood", f"{height.value:.2f} of {height.basis}; {criteria}")]


def tables(fit: FittedModel) -> list[Table]:
    if not any(formulas_of(fit)) and not (fit.method_version and fit.gives("terms")):
        return []
    if terms := getattr(fit.estimate, "terms", []):
        return [_terms(terms, fit.data.dimension)]  # its parameters are their coefficients
    parameters = getattr(fit.estimate, "parameters", [])
    headings = ["name", "estimate", "se", "95% interval"]
    return [Table("Parameters", [headings, *map(_parameter, parameters)])] if parameters else []


def _parameter(each: ParameterEstimate) -> list[str]:
    if math.isinf(each.se):
        return [each.name, "–", "–", "not determined by the data"]
    if each.se == 0:
        return [each.name, f"{each.estimate:.{MOST_DIGITS}g}", "–", "fixed"]
    digits = _digits(each.estimate, each.se)
    estimate, low, high = (format_number(x, digits) for x in (each.estimate, each.low, each.high))
    return [each.name, estimate, format_number(each.se, 2), f"{low} to {high}"]


def _terms(terms: list[TermEstimate], dimension: int) -> Table:
    listed = [each for each in terms if each.selected or each.probability >= WORTH_LISTING]
    rows = [["component", "term", "probability", "coefficient", "se"]]
    for each in listed:
        estimate = format_number(each.estimate, _digits(each.estimate, each.se))
        size = [estimate, format_number(each.se, 2)] if each.selected else ["not selected", ""]
        rows.append([str(each.component), each.term, f"{each.probability:.2f}", *size])
    others = len(terms) - len(listed)
    note = f"Terms with a probability below {WORTH_LISTING} are not listed: {others}."
    return Table("Terms", [row[dimension == 1 :] for row in rows], note if others else "")


def _digits(estimate: float, se: float) -> int:
    """As many as reach the second digit of the standard error."""
    if not (0 < se < math.inf and estimate):
        return LEAST_DIGITS
    wanted = 2 + math.floor(math.log10(abs(estimate))) - math.floor(math.log10(se))
    return min(max(wanted, LEAST_DIGITS), MOST_DIGITS)


def table_lines(table: Table) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table.rows)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table.rows]
    return [*lines, table.note] if table.note else lines
