"""The result of a fit with formulas."""

from dataclasses import dataclass, replace

import numpy as np

from driftlab.estimators.likelihood.estimate import StateSpaceFit
from driftlab.estimators.results import ParameterEstimate
from driftlab.models.parametric import ParametricField
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class FormulaFit(StateSpaceFit):
    """A list of formulas is empty if its field was fitted freely."""

    parameters: list[ParameterEstimate]
    parameter_covariance: Array
    formulas: list[str]  # of the drift, as they were given
    diffusion_formulas: list[list[str]]
    equation: list[str]  # the same, with the estimates in place of the parameters
    diffusion_equation: list[list[str]]
    covariates: list[str]

    @property
    def usual_covariates(self) -> Array:
        both = (self.dynamics.drift, getattr(self.dynamics.diffusion, "field", None))
        return next(field.covariates for field in both if isinstance(field, ParametricField))

    def drawn(self, shocks: Array) -> "FormulaFit":
        """With the parameters and the equation of the draw."""
        from driftlab.estimators.likelihood.formulas.statement import Statement, with_values

        if unknown := [each.name for each in self.parameters if np.isinf(each.se)]:
            raise InputError(f"the data does not determine {', '.join(unknown)}: fix one to draw")
        plain = super().drawn(shocks)
        dynamics, rows = plain.dynamics, self.diffusion_formulas
        statement = Statement(dynamics.dimension, dynamics.order, tuple(self.covariates), (), ())
        values: dict[str, float] = {}
        for field, texts in [
            (dynamics.drift, self.formulas),
            (getattr(dynamics.diffusion, "field", None), [text for row in rows for text in row]),
        ]:
            if isinstance(field, ParametricField):
                values |= zip(statement.parameters_of(texts), field.parameters.tolist())
        numbers = {name: repr(value) for name, value in values.items()}
        return replace(
            self,
            **plain._plain_fields(),
            parameters=[ParameterEstimate(name, x, 0.0, x, x) for name, x in values.items()],
            parameter_covariance=0 * self.parameter_covariance,
            equation=[with_values(text, numbers) for text in self.formulas],
            diffusion_equation=[[with_values(text, numbers) for text in row] for row in rows],
        )
