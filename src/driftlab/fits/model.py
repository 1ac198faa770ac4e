"""The numbers that follow from an estimate. `result.Fit` adds its files, figures and text."""

from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, fields, is_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from driftlab.estimators import results
from driftlab.fits.fixed_points import FixedPoint, find_fixed_points
from driftlab.fits.record import Record
from driftlab.fits.region import Region
from driftlab.models.invariant import circle_log_density, log_density, running_integral
from driftlab.models.memory import measurement_noise
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd

INTEGRATION_POINTS = 4001  # many to each cell of the finest spline


@dataclass(eq=False, repr=False)
class FittedModel:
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
        return _reshaped(self.estimate.drift(z), shape)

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
        if not 0 < level < 1:
            raise InputError(f"level: must lie between 0 and 1, such as 0.95, not {level!r}")
        if not isinstance(self.estimate, results.HasBand):
            raise self._lacks("band")
        z, shape = self._inputs_at(x, v, covariates)
        lower, upper = self.estimate.band(z, level)
        return _reshaped(lower, shape), _reshaped(upper, shape)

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
        return _reshaped(self.estimate.diffusion(z), shape if d == 1 else (*shape, d))

    @property
    def noise_sd(self) -> float | Array:
        """The standard deviation of one measurement's noise; in d > 1, one per coordinate."""
        if not isinstance(self.estimate, results.HasNoise):
            raise self._lacks("noise_sd")
        return self._per_coordinate(np.full(self.data.dimension, self.estimate.noise_sd, float))

    @property
    def sigma(self) -> float | Array:
        """The root mean square of σ over the data; in d > 1 dimensions, one per coordinate."""
        d = self.data.dimension
        matrices = self.diffusion(self.states, v=self.velocities).reshape(-1, d, d)
        variances = (matrices**2).sum(axis=2)  # the diagonal of σσ′
        return self._per_coordinate(np.sqrt(variances.mean(axis=0)))

    @cached_property
    def fixed_points(self) -> list[FixedPoint]:
        """Where the data shows that the drift vanishes, in ascending order.

        Example:
            >>> wells = [point.x for point in fit.fixed_points if point.stable]
        """
        return [] if self.misfit else find_fixed_points(self.estimate, self.region)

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

    def gives(self, part: str) -> bool:
        """Whether the method estimates something.

        Args:
            part: Such as "band", "diffusion", "noise_sd" or "inputs".

        Example:
            >>> fit.gives("band")
            True
        """
        if part not in results.PARTS:
            raise InputError(unknown("part", part, results.PARTS))
        return isinstance(self.estimate, results.PARTS[part])

    def potential(self, x: ArrayLike) -> Array:
        """U(x) = −∫ b, in one dimension, with its minimum over the data at zero.

        On a circle it is tilted by any net rotation. At order 2, b is the acceleration at rest.

        Args:
            x: States, in any shape.

        Example:
            >>> rise = fit.potential(1.0) - fit.potential(0.0)
        """
        x = self._on_the_line(x)
        grid = self._line(x)
        values = -running_integral(self.drift(self._in_window(grid)), grid)
        lowest = np.interp(self.region.positions, grid, values).min()
        return np.interp(x, grid, values - lowest)

    def density(self, x: Any) -> Array:
        """The invariant density ∝ exp(∫ 2b/σ²)/σ², in one dimension, on the range of the data.

        On a circle it allows for a net rotation. At order 2 there is no such formula.

        Args:
            x: States, in any shape.

        Example:
            >>> heights = fit.density([-1.0, 0.0, 1.0])
        """
        if self.order == 2:
            raise InputError("at order 2 the density has no formula: count fit.simulate's values")
        x, grid, law = self._on_the_line(x), self._line([]), log_density
        if period := self.region.circles[0]:
            grid = self.data.window_starts[0] + np.linspace(0, period, INTEGRATION_POINTS)
            x, law = self._in_window(x), circle_log_density
        inside = self._in_window(grid)
        logs = law(self.drift(inside), self.diffusion(inside) ** 2, grid)
        values = np.exp(logs - logs.max())
        return np.interp(x, grid, values / np.trapezoid(values, grid), left=0, right=0)

    def simulate(
        self,
        n: int,
        dt: float | None = None,
        *,
        paths: int | None = None,
        seed: int | None = None,
        start: ArrayLike | None = None,
        noise: bool = False,
    ) -> Array:
        """Paths of the fitted diffusion, shaped as by `driftlab.simulate`.

        The fit knows nothing beyond the range of the data, so paths are reflected at its edge.
        A periodic coordinate is wrapped as the data was.

        Args:
            n: The number of values in each path.
            dt: The time between them. The default is the data's.
            paths: How many independent paths. If given, they lie along a new first axis.
            seed: The same seed gives the same paths.
            start: The first state. The default is a random state of the data.
            noise: Whether to add Gaussian measurement noise of the fitted size and memory.

        Example:
            >>> fit.simulate(1000, paths=3, seed=0).shape
            (3, 1000)
        """
        from driftlab.estimators.likelihood.estimate import StateSpaceFit
        from driftlab.simulation.fitted import paths_among
        from driftlab.simulation.paths import check_size
        from driftlab.simulation.streams import stream

        if not isinstance(self.estimate, results.HasDynamics):
            raise self._lacks("diffusion to simulate")
        if self.covariates:
            names = ", ".join(self.covariates)
            raise InputError(f"this fit depends on {names}, and so cannot be simulated by itself")
        d = self.data.dimension
        dt = self.data.dt if dt is None else dt
        n, count = check_size(dt, n, paths, d)
        rngs = [stream(seed, index) for index in range(count)]
        if start is None:
            starts = np.array([rng.choice(self.whole_states) for rng in rngs])
        else:
            starts = np.tile(self._states_at(start, None)[0][0], (count, 1))
        states = self.whole_states
        if isinstance(self.estimate, StateSpaceFit):  # its fields may lie on another turn
            states, starts = map(self.estimate.reach.nearest_turn, (states, starts))
        x = paths_among(self.estimate.dynamics, states, starts, dt, n, rngs)[..., :d]
        if noise:
            memory = getattr(self.estimate, "noise_memory", None)
            x += np.array([measurement_noise(self.noise_sd, memory, dt, (n, d), r) for r in rngs])
        x = self.data.wrapped(x)
        return x[0 if paths is None else slice(None), :, 0 if d == 1 else slice(None)]

    def to_dict(self) -> dict[str, Any]:
        """The headline figures as plain data, with None for what the method cannot give.

        This is the object that `driftlab fit --json` prints.

        Example:
            >>> fit.to_dict()["method"]
            'likelihood'
        """
        sigma = np.asarray(self.sigma) if self.gives("diffusion") else None
        return {
            "method": self.method,
            "columns": self.data.names,
            "n": self.data.n,
            "tracks": self.data.tracks,
            "dt": self.data.dt,
            "time_unit": self.data.time_unit,
            "order": self.order,
            "period": list(self.data.periods) if any(self.data.periods) else None,
            "noise_correlation_time": self.info.get("noise_correlation_time"),
            "noise_sd": _plain(self.noise_sd) if self.gives("noise_sd") else None,
            "sigma": None if sigma is None else _plain(sigma),
            "D": None if sigma is None or self.order == 2 else _plain(sigma**2 / 2),
            "fixed_points": [asdict(point) for point in self.fixed_points],
            **self._formula_figures(),
            "misfit": self.misfit,
            "warnings": self.warnings,
            "notes": [*self.data.notes, *self.data.repairs],
            "info": {key: _plain(value) for key, value in self.info.items()},
        }

    def _formula_figures(self) -> dict[str, object]:
        likelihood = getattr(self.estimate, "likelihood", None)
        return {
            "equation": list(getattr(self.estimate, "equation", [])) or None,
            "parameters": _records(getattr(self.estimate, "parameters", None)),
            "terms": _records(getattr(self.estimate, "terms", None)),
            "log_likelihood": likelihood and likelihood.value,
            "aic": likelihood and likelihood.aic,
            "bic": likelihood and likelihood.bic,
        }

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

    def _in_window(self, x: Array) -> Array:
        return self.data.wrapped(x[..., None])[..., 0]

    def _on_the_line(self, x: ArrayLike) -> Array:
        """If the data covers only an arc of a circle, the turn of x that is nearest to it."""
        if self.data.dimension > 1:
            raise InputError("the potential and the density exist in one dimension only")
        return self.region.unwrapped(np.asarray(x, dtype=float)[..., None])[..., 0]

    def _line(self, x: ArrayLike) -> Array:
        """A fine grid over the data and a margin, and on to any x beyond."""
        positions = self.region.positions
        low, high = positions.min() - positions.std(), positions.max() + positions.std()
        near = np.linspace(low, high, INTEGRATION_POINTS)
        reach = np.append(x, near)
        reach = reach[np.isfinite(reach)]
        far = np.linspace(reach.min(), reach.max(), INTEGRATION_POINTS)
        return np.union1d(near, far)


def _reshaped(values: Array, shape: tuple[int, ...]) -> Array:
    """Indexing with () turns an array without axes into a number, and leaves any other."""
    return np.reshape(values, shape)[()]


def _records(rows: object) -> list[dict[str, object]] | None:
    """JSON has no infinity, so a number without a limit is None."""
    if not isinstance(rows, list) or not all(map(is_dataclass, rows)):
        return None
    return [
        {key: None if value in (np.inf, -np.inf) else value for key, value in asdict(row).items()}
        for row in rows
    ]


def _plain(value: ArrayLike) -> object:
    """Python's numbers and lists in place of NumPy's, which JSON refuses."""
    return np.asarray(value).tolist()
