"""The result of the equation method."""

from dataclasses import dataclass

from driftlab.estimators.likelihood.estimate import FormulaFit
from driftlab.estimators.results import TermEstimate


@dataclass(frozen=True, eq=False, kw_only=True)
class EquationFit(FormulaFit):
    """The fit of the selected terms, and the verdict on every term of the library."""

    terms: list[TermEstimate]
