"""A diffusion as a user states it: formulas, and how to simulate them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, get_args

import numpy as np

from driftlab.models import formula
from driftlab.models.diffusion import FormulaDiffusion
from driftlab.models.dynamics import Dynamics
from driftlab.models.fields import FormulaField
from driftlab.models.formula import evaluate_at
from driftlab.models.invariant import attractor, invariant_cdf, real_line
from driftlab.models.walls import find_walls
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, naming, unknown

SimulatorName = Literal["euler", "ornstein_uhlenbeck", "beskos_roberts"]
Formula = str | float
Drift = Formula | Sequence[Formula]
Diffusion = Formula | Sequence[Formula] | Sequence[Sequence[Formula]]
MAX_DIMENSION = 100
KEPT_MODELS = 64


@dataclass(frozen=True)
class Model:
    """dZ = drift(Z) dt + diffusion(Z) dW, observed as X = transform(Z).

    Every field is plain data, so that a job rebuilds the model from JSON without sympy.
    """

    drift: tuple[str, ...]
    diffusion: tuple[tuple[str, ...], ...]
    simulator: SimulatorName = "euler"
    substeps: int | None = 1  # of Euler's scheme; None asks for accurate steps of the trapezoidal
    start: tuple[float, ...] | None = None
    burn_in: float | None = None
    transform: tuple[str, ...] = ()  # the map and its first two derivatives
    drift_slope: str | None = None  # for Beskos–Roberts

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Model":
        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value

        return cls(**{name: frozen(value) for name, value in fields.items()})

    @property
    def dimension(self) -> int:
        return len(self.drift)

    @property
    def dynamics(self) -> Dynamics:
        """Of Z, with the walls round the place where its paths begin."""
        return _dynamics(self)

    @property
    def centre(self) -> Array:
        """A state among those where paths begin."""
        if self.start is not None:
            return np.array(self.start)
        return np.array([_attractor(self)]) if self.dimension == 1 else np.zeros(self.dimension)

    def invariant_quantiles(self, levels: Array) -> Array:
        """Of Z, in one dimension."""
        grid, cdf = _invariant_cdf(self)
        return np.interp(levels, cdf, grid)

    def constant_diffusion(self) -> Array:
        if not all(formula.is_constant(entry) for row in self.diffusion for entry in row):
            raise InputError(f"diffusion: the {self.simulator} simulator needs a constant one")
        return np.array([[formula.evaluate(entry) for entry in row] for row in self.diffusion])

    def true_drift(self, x: Array) -> Array:
        """The drift of X at points of shape (n, d); by Itô's formula under a transform."""
        if not self.transform:
            return self.dynamics.drift(x)
        z = self._untransform(x[:, 0])[:, None]
        slope, curvature = (evaluate_at(entry, z) for entry in self.transform[1:])
        drift, variance = self.dynamics.drift(z), self.dynamics.variance(z)
        return slope[:, None] * drift + curvature[:, None] * variance / 2

    def _untransform(self, x: Array) -> Array:
        z_table, x_table = _transform_table(self.transform[0])
        z = np.interp(x, x_table, z_table, left=np.nan, right=np.nan)
        for _ in range(2):  # Newton's method, from the table's few digits
            z = z - (evaluate_at(self.transform[0], z) - x) / evaluate_at(self.transform[1], z)
        return z


# A study rebuilds the same few models many times, so what follows from one is kept by its value.
def _without_walls(model: Model) -> Dynamics:
    return Dynamics(FormulaField(model.drift), FormulaDiffusion(model.diffusion))


@lru_cache(maxsize=KEPT_MODELS)
def _dynamics(model: Model) -> Dynamics:
    formulas = [*model.drift, *(entry for row in model.diffusion for entry in row)]
    return replace(_without_walls(model), walls=find_walls(formulas, model.centre))


@lru_cache(maxsize=KEPT_MODELS)
def _attractor(model: Model) -> float:
    return attractor(_without_walls(model))


@lru_cache(maxsize=KEPT_MODELS)
def _invariant_cdf(model: Model) -> tuple[Array, Array]:
    return invariant_cdf(model.dynamics, _attractor(model))


def _transform_table(transform: str) -> tuple[Array, Array]:
    z = real_line(4000)
    x = evaluate_at(transform, z)
    z, x = z[np.isfinite(x)], x[np.isfinite(x)]
    if len(x) and x[0] > x[-1]:
        z, x = z[::-1], x[::-1]
    if len(x) < 2 or x[0] == x[-1] or (np.diff(x) < -1e-12 * np.abs(x[1:])).any():
        raise InputError("it must be strictly monotone")
    return z, x


def build_model(
    drift: Drift,
    diffusion: Diffusion = "1",
    *,
    simulator: SimulatorName = "euler",
    substeps: int | None = None,
    start: float | Sequence[float] | None = None,
    burn_in: float | None = None,
    transform: str | None = None,
) -> Model:
    """Check the formulas and settings of a model, and spell them canonically."""
    entries = _listed(drift)
    if not 1 <= len(entries) <= MAX_DIMENSION:
        raise InputError(f"drift: give between 1 and {MAX_DIMENSION} formulas")
    variables = formula.coordinates(len(entries))
    with naming("drift"):
        drifts = tuple(formula.normalise(entry, variables) for entry in entries)
    with naming("diffusion"):
        rows = _as_matrix(diffusion, len(entries))
        matrix = tuple(tuple(formula.normalise(entry, variables) for entry in row) for row in rows)
    if simulator not in get_args(SimulatorName):
        raise InputError(unknown("simulator", simulator, get_args(SimulatorName)))
    if len(entries) > 1 and (transform or simulator == "beskos_roberts"):
        raise InputError(f"{'transform' if transform else 'simulator'}: needs one dimension")
    if burn_in is not None and not 0 <= burn_in < np.inf:
        raise InputError("burn_in: must be a time of 0 or more")
    with naming("transform"):
        transforms = _with_derivatives(formula.normalise(transform, variables)) if transform else ()
    with naming("drift"):
        slope = formula.derivative(drifts[0]) if simulator == "beskos_roberts" else None
    if simulator != "euler":
        substeps = 1
    elif substeps is not None:
        substeps = whole_number("substeps", substeps)
    point = None if start is None else _as_point(start, len(entries))
    return Model(drifts, matrix, simulator, substeps, point, burn_in, transforms, slope)


def whole_number(name: str, value: float) -> int:
    if not (1 <= value < np.inf and value == int(value)):
        raise InputError(f"{name}: must be a whole number of 1 or more, not {value!r}")
    return int(value)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | np.ndarray) else [value]


def _as_matrix(diffusion: Diffusion, dimension: int) -> list[list[Formula]]:
    rows: list[Any] = [diffusion] * dimension if np.isscalar(diffusion) else _listed(diffusion)
    if len(rows) != dimension:
        raise InputError(f"give one formula, {dimension} of them, or {dimension} rows")
    if all(np.isscalar(row) for row in rows):
        return [[row if i == j else 0 for j in range(dimension)] for i, row in enumerate(rows)]
    rows = [_listed(row) for row in rows]
    if len({len(row) for row in rows}) > 1 or not rows[0]:
        raise InputError("its rows must be equally long")
    return rows


def _as_point(start: float | Sequence[float], dimension: int) -> tuple[float, ...]:
    if np.shape(start) not in [(), (dimension,)] or not np.isfinite(start).all():
        raise InputError(f"start: give one finite number or {dimension} of them")
    return tuple(np.full(dimension, start, dtype=float).tolist())


def _with_derivatives(transform: str) -> tuple[str, ...]:
    _transform_table(transform)
    slope = formula.derivative(transform)
    return transform, slope, formula.derivative(slope)
