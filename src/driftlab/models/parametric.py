"""Fields that are formulas with unknown parameters."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from driftlab.models.fields import Affine, FittedField
from driftlab.models.formula import evaluate, state_scope
from driftlab.models.packed import PackedFormulas
from driftlab.models.tape import record
from driftlab.support.arrays import Array


@dataclass(frozen=True, eq=False)
class ParametricField(FittedField):
    """z ↦ results(formulas(arguments(z), covariates; parameters)).

    The normalised formulas name the state and then the covariates x1, x2, …, and the parameters
    p1, p2, … A state may be followed by values of the covariates, in place of the usual ones.
    """

    formulas: tuple[str, ...]
    parameters: Array
    sizes: Array  # θ is the parameters over these, so that each of its entries matters alike
    covariates: Array  # their usual values
    arguments: Affine
    results: Affine
    kind: Literal["parametric"] = "parametric"

    @classmethod
    def of(cls, formulas: tuple[str, ...], size: int, covariates: Array, parameters: Array) -> Self:
        """In the formulas' own units, for a state of `size` entries."""
        arguments, results = Affine.identity(size), Affine.identity(len(formulas))
        return cls(formulas, parameters, np.ones(len(parameters)), covariates, arguments, results)

    @property
    def outputs(self) -> int:
        return len(self.formulas)

    @property
    def theta(self) -> Array:
        return self.parameters / self.sizes

    def with_theta(self, theta: Array) -> Self:
        return replace(self, parameters=theta * self.sizes)

    def in_units(self, inputs: Affine, outputs: Affine) -> Self:
        arguments = self.arguments.after(inputs.inverted())
        return replace(self, arguments=arguments, results=outputs.after(self.results))

    def is_defined(self, z: Array) -> Array:
        """At each state. The compiled field is more lenient than the formulas are."""
        size = len(self.arguments.shift)
        covariates = z[:, size:] if z.shape[1] > size else np.tile(self.covariates, (len(z), 1))
        scope = state_scope(np.hstack([self.arguments(z[:, :size]), covariates]))
        scope |= {f"p{k + 1}": value for k, value in enumerate(self.parameters)}
        return np.isfinite(
            sum((evaluate(text, **scope) for text in self.formulas), np.zeros(len(z)))
        )

    def packed(self) -> PackedFormulas:
        size = len(self.arguments.shift)
        inputs = size + len(self.covariates)
        tape = record(self.formulas, inputs, len(self.parameters))
        work = np.zeros((3, len(tape.registers)))
        work[0] = tape.registers
        work[0, size:inputs] = self.covariates
        work[0, inputs : inputs + len(self.parameters)] = self.parameters
        return PackedFormulas(
            operations=tape.operations,
            results=tape.results,
            sweeps=tape.sweeps,
            sweep_bounds=tape.sweep_bounds,
            inputs=inputs,
            argument_map=np.array([self.arguments.shift, self.arguments.scale], float),
            result_map=np.array([self.results.shift, self.results.scale], float),
            sizes=np.array(self.sizes, float),
            work=work,
        )
