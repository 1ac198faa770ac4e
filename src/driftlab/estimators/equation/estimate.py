"""The result of the equation method."""

from dataclasses import dataclass, replace

from driftlab.estimators.likelihood.formulas.estimate import FormulaFit
from driftlab.estimators.results import ParameterEstimate, TermEstimate
from driftlab.support.arrays import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class EquationFit(FormulaFit):
    """The fit of the selected terms, and the verdict on every term of the library."""

    terms: list[TermEstimate]
    # The drift's field holds well conditioned sums of the terms. This takes its parameters to
    # their coefficients, which come first among `parameters`.
    to_coefficients: Array

    def drawn(self, shocks: Array) -> "EquationFit":
        """Of the selected terms' coefficients. The selection itself is kept."""
        from driftlab.estimators.likelihood.formulas.statement import with_values

        draw, count = super().drawn(shocks), len(self.to_coefficients)
        assert isinstance(draw, EquationFit)
        own, others = draw.parameters[:count], draw.parameters[count:]
        values = (self.to_coefficients @ [each.estimate for each in own]).tolist()
        own = [ParameterEstimate(each.name, x, 0.0, x, x) for each, x in zip(own, values)]
        numbers, in_order = {each.name: repr(each.estimate) for each in own}, iter(values)
        return replace(
            draw,
            parameters=own + others,
            equation=[with_values(text, numbers) for text in self.formulas],
            terms=[
                replace(each, estimate=next(in_order), se=0.0) if each.selected else each
                for each in self.terms
            ],
        )
