"""A diffusion given by formulas, and its true coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from driftlab.models import formula
from driftlab.models.formula import evaluate_at
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, naming, unknown

SimulatorName = Literal["euler", "ornstein_uhlenbeck", "beskos_roberts"]
Formula = str | float
Drift = Formula | Sequence[Formula]
Diffusion = Formula | Sequence[Formula] | Sequence[Sequence[Formula]]
MAX_DIMENSION = 100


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
    def noises(self) -> int:
        """The number of independent Brownian motions."""
        return len(self.diffusion[0])

    @property
    def formulas(self) -> list[str]:
        return [*self.drift, *(entry for row in self.diffusion for entry in row)]

    def latent_noise(self, z: Array, shocks: Array) -> Array:
        """σ(z) times a vector of shocks, at each row."""
        noise = np.zeros(z.shape)
        for j, row in enumerate(self.diffusion):
            for k, entry in enumerate(row):
                if entry != "0.0":
                    noise[:, j] += evaluate_at(entry, z) * shocks[:, k]
        return noise

    def latent_drift(self, z: Array) -> Array:
        return np.stack([evaluate_at(entry, z) for entry in self.drift], axis=1)

    def latent_variance(self, z: Array) -> Array:
        """σ²(z), in one dimension."""
        with np.errstate(over="ignore"):
            return np.sum([evaluate_at(entry, z) ** 2 for entry in self.diffusion[0]], axis=0)

    def constant_diffusion(self) -> Array:
        if not all(formula.is_constant(entry) for row in self.diffusion for entry in row):
            raise InputError(f"diffusion: the {self.simulator} simulator needs a constant one")
        return np.array([[formula.evaluate(entry) for entry in row] for row in self.diffusion])

    def true_drift(self, x: Array) -> Array:
        """The drift of X at points of shape (n, d); by Itô's formula under a transform."""
        if not self.transform:
            return self.latent_drift(x)
        z = self._untransform(x[:, 0])
        slope, curvature = (evaluate_at(entry, z) for entry in self.transform[1:])
        drift = slope * self.latent_drift(z)[:, 0] + curvature * self.latent_variance(z) / 2
        return drift[:, None]

    def _untransform(self, x: Array) -> Array:
        z_table, x_table = _transform_table(self.transform[0])
        z = np.interp(x, x_table, z_table, left=np.nan, right=np.nan)
        for _ in range(2):
            z = z - (evaluate_at(self.transform[0], z) - x) / evaluate_at(self.transform[1], z)
        return z


def real_line(points: int) -> Array:
    """A grid that is equally fine, in relative terms, at every scale from 1e-12 to 1e12."""
    half = np.geomspace(1e-12, 1e12, points // 2)
    return np.concatenate([-half[::-1], [0.0], half])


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
