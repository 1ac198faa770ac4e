"""An estimate's own functions and figures, in the shapes that a user gives and expects."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from driftlab.estimators import results
from driftlab.fits.record import Record
from driftlab.fits.region import Region
from driftlab.fits.units import Units
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False)
class Estimated:
    """An estimate, with a record of the data that it came from.

    Attributes:
        method: The estimator's name.
        estimate: What the estimator returned.
        data: The size, step and names of the data, and a sample of it.
        method_version: The version of a built-in estimator; None for a user's own.
    """

    method: str
    estimate: results.Estimate
    data: Record
    method_version: int | None = None

    @property
    def order(self) -> int:
        """1 if the drift is a velocity, and 2 if it is an acceleration."""
        return results.order_of(self.estimate)

    @property
    def units(self) -> Units:
        """Those of the `rate`, the `drift`, `sigma`, `D` and others, as the summary writes them."""
        return Units.of(self.data.value_unit, self.data.time_unit, self.order)

    @property
    def exposure_guessed(self) -> bool:
        """Whether the exposure in `info` was inferred from the data's blur, and not given."""
        given = self.data.settings_given
        return bool(self.info.get("exposure")) and given is not None and "exposure" not in given

    def drift(self, x: ArrayLike, *, v: ArrayLike | None = None, **covariates: ArrayLike) -> Array:
        """b(x), in the shape of x. At order 2 it is the acceleration b(x, v).

        Args:
            x: States, in any shape. In d > 1 dimensions the last axis holds the coordinates.
            v: At order 2, velocities that broadcast against x. They are 0 if omitted.
            **covariates: Values of `t` and of a formula's covariates, which broadcast against x.
                One that is omitted has its mean over the data.

        Example:
            >>> fit.drift([-1.0, 0.0, 1.0]).shape
            (3,)
        """
        z, shape = self._inputs_at(x, v, covariates)
        return reshaped(self.estimate.drift(z), shape)

    def band(
        self,
        x: ArrayLike,
        level: float = 0.95,
        *,
        v: ArrayLike | None = None,
        **covariates: ArrayLike,
    ) -> tuple[Array, Array]:
        """Pointwise lower and upper bounds on b(x), each in the shape of x.

        Args:
            x: States, as for `drift`.
            level: The probability that the band holds the drift at any one point.
            v: Velocities, as for `drift`.
            **covariates: As for `drift`.

        Example:
            >>> lower, upper = fit.band([0.0, 1.0], level=0.9)
        """
        check_level(level)
        if not isinstance(self.estimate, results.HasBand):
            raise self._lacks("band")
        z, shape = self._inputs_at(x, v, covariates)
        lower, upper = self.estimate.band(z, level)
        return reshaped(lower, shape), reshaped(upper, shape)

    def diffusion(
        self, x: ArrayLike, *, v: ArrayLike | None = None, **covariates: ArrayLike
    ) -> Array:
        """σ(x). In d > 1 dimensions, a lower triangular matrix at each point.

        Args:
            x: States, as for `drift`.
            v: Velocities, as for `drift`.
            **covariates: As for `drift`.

        Example:
            >>> D = fit.diffusion(0.5) ** 2 / 2
        """
        if not isinstance(self.estimate, results.HasDiffusion):
            raise self._lacks("diffusion")
        d = self.data.dimension
        z, shape = self._inputs_at(x, v, covariates)
        return reshaped(self.estimate.diffusion(z), shape if d == 1 else (*shape, d))

    @property
    def noise_sd(self) -> float | Array:
        """The standard deviation of one measurement's noise; in d > 1, one per coordinate."""
        if not isinstance(self.estimate, results.HasNoise):
            raise self._lacks("noise_sd")
        return self._per_coordinate(np.full(self.data.dimension, self.estimate.noise_sd, float))

    @cached_property
    def sigma(self) -> float | Array:
        """The root mean square of σ over the data; in d > 1 dimensions, one per coordinate."""
        d = self.data.dimension
        matrices = self.diffusion(self.states, v=self.velocities).reshape(-1, d, d)
        variances = (matrices**2).sum(axis=2)  # the diagonal of σσ′
        return self._per_coordinate(np.sqrt(variances.mean(axis=0)))

    @property
    def misfit(self) -> str | None:
        """Why no model describes the data, if none does. It is then the first of `warnings`."""
        return self.estimate.misfit if isinstance(self.estimate, results.HasMisfit) else None

    @cached_property
    def region(self) -> Region:
        """Where the data lies."""
        return Region.of(self.whole_states, self.data)

    @property
    def warnings(self) -> list[str]:
        """Values that were left out, and the method's reasons to doubt the fit, as sentences."""
        own = self.estimate.warnings if isinstance(self.estimate, results.HasWarnings) else []
        return [*filter(None, [self.misfit]), *self.data.warnings, *own]

    @property
    def info(self) -> results.Info:
        """What the method chose, such as the spline's m and r."""
        return dict(self.estimate.info) if isinstance(self.estimate, results.HasInfo) else {}

    @property
    def inputs(self) -> dict[int, list[int]]:
        """For each drift component, the coordinates that it depends on. Both count from 1."""
        if not isinstance(self.estimate, results.HasInputs):
            raise self._lacks("inputs", giver="the likelihood method or the default network")
        return dict(self.estimate.inputs)

    @property
    def covariates(self) -> list[str]:
        """The names of a formula's inputs beside the state, `t` among them."""
        has_some = isinstance(self.estimate, results.HasCovariates)
        return list(self.estimate.covariates) if has_some else []  # type: ignore[attr-defined]

    @property
    def parameters(self) -> "pd.DataFrame":
        """A formula's parameters by name: `estimate`, `se`, and a 95% interval `low` to `high`.

        Example:
            >>> rate = driftlab.fit(y, 0.01, drift="-k*x").parameters.loc["k", "estimate"]
        """
        import pandas as pd

        if not isinstance(self.estimate, results.HasParameters):
            raise self._lacks("parameters", giver="a fit with a formula for `drift` or `diffusion`")
        columns = [field.name for field in fields(results.ParameterEstimate)]
        rows = map(astuple, self.estimate.parameters)
        return pd.DataFrame(rows, columns=columns).set_index("name")

    @property
    def terms(self) -> "pd.DataFrame":
        """Each candidate: `component`, `term`, `probability`, `selected`, `estimate` and `se`."""
        import pandas as pd

        if not isinstance(self.estimate, results.HasTerms):
            raise self._lacks("terms", giver='method="equation"')
        return pd.DataFrame(self.estimate.terms)

    @property
    def equation(self) -> list[str]:
        """The drift as a formula for each coordinate, which `driftlab.simulate` accepts."""
        if not isinstance(self.estimate, results.HasEquation) or not self.estimate.equation:
            raise self._lacks("equation", giver='a formula for `drift`, or method="equation",')
        return list(self.estimate.equation)

    @property
    def likelihood(self) -> results.LogLikelihood:
        """The log-likelihood, with the number of parameters and what it was computed from."""
        if not isinstance(self.estimate, results.HasLikelihood) or not self.estimate.likelihood:
            raise self._lacks("log-likelihood", giver="a new fit by the likelihood method")
        return self.estimate.likelihood

    @property
    def log_likelihood(self) -> float:
        """Of the values or their block means, in the data's units, given each track's first."""
        return self.likelihood.value

    @property
    def aic(self) -> float:
        """Akaike's criterion: lower is better. `driftlab.compare` ranks fits by it."""
        return self.likelihood.aic

    @property
    def bic(self) -> float:
        """Schwarz's criterion, which charges more for each parameter."""
        return self.likelihood.bic

    @property
    def states(self) -> Array:
        """A sample of where the process was, with as little noise as the method can leave."""
        return self.whole_states[:, : self.data.dimension]

    @property
    def velocities(self) -> Array | None:
        """At order 2, those that go with `states`."""
        return self.whole_states[:, self.data.dimension :] if self.order == 2 else None

    @property
    def whole_states(self) -> Array:
        """`states`, followed at order 2 by `velocities`."""
        if isinstance(self.estimate, results.HasStates):
            return self.estimate.states
        return self.data.sample if self.order == 1 else self.data.with_velocities()

    def _lacks(self, what: str, giver: str = "the likelihood method") -> InputError:
        return InputError(f"this {self.method} fit has no {what}: {giver} gives one")

    def _states_at(self, x: ArrayLike, v: ArrayLike | None) -> tuple[Array, tuple[int, ...]]:
        """The rows that an estimate takes, and the shape in which to give back its values."""
        d = self.data.dimension
        if d > 1 and np.shape(x)[-1:] != (d,):
            raise InputError(f"x must have {d} coordinates on its last axis, not {np.shape(x)}")
        if self.order == 1:
            if v is not None:
                raise InputError("v: this fit is of order 1, and so has no velocities")
            return np.asarray(x, dtype=float).reshape(-1, d), np.shape(x)
        try:
            parts = np.broadcast_arrays(np.asarray(x, dtype=float), 0.0 if v is None else v)
        except ValueError:
            raise InputError(f"v: its shape does not go with that of x, {np.shape(x)}") from None
        return np.hstack([part.reshape(-1, d) for part in parts]), parts[0].shape

    def _inputs_at(
        self, x: ArrayLike, v: ArrayLike | None, covariates: Mapping[str, ArrayLike]
    ) -> tuple[Array, tuple[int, ...]]:
        """The same, followed by the covariates if any is given."""
        z, shape = self._states_at(x, v)
        if not covariates:
            return z, shape
        for name in covariates.keys() - set(self.covariates):
            raise InputError(unknown("covariate", name, self.covariates))
        assert isinstance(self.estimate, results.HasCovariates)
        values = dict(zip(self.covariates, self.estimate.usual_covariates)) | dict(covariates)
        axis = shape[-1:] if self.data.dimension > 1 else ()  # that of the coordinates
        rows = np.arange(len(z)).reshape(shape[: len(shape) - len(axis)])
        try:
            rows, *columns = np.broadcast_arrays(rows, *values.values())
        except ValueError:
            raise InputError(f"the covariates' shapes do not go with that of x, {shape}") from None
        return np.column_stack([z[rows.ravel()], *map(np.ravel, columns)]), (*rows.shape, *axis)

    def _per_coordinate(self, values: Array) -> float | Array:
        return float(values[0]) if self.data.dimension == 1 else values


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"level: must lie between 0 and 1, such as 0.95, not {level!r}")


def reshaped(values: Array, shape: tuple[int, ...]) -> Array:
    """Indexing with () turns an array without axes into a number, and leaves any other."""
    return np.reshape(values, shape)[()]
