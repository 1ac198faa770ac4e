"""A diffusion as a user states it: formulas, and how to simulate them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, get_args

import numpy as np

from driftlab.models import formula
from driftlab.models.circle import Periods, wrap
from driftlab.models.diffusion import ZERO, FormulaDiffusion
from driftlab.models.dynamics import Dynamics
from driftlab.models.fields import FormulaField
from driftlab.models.formula import evaluate_at
from driftlab.models.invariant import attractor, circle_cdf, invariant_cdf, real_line
from driftlab.models.jumps import Jumps
from driftlab.models.walls import find_walls
from driftlab.simulation import arguments
from driftlab.simulation.arguments import Diffusion, Drift, Formula, Period
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, naming, unknown
from driftlab.support.user_code import UserFunction

SimulatorName = Literal["euler", "ornstein_uhlenbeck", "beskos_roberts"]
MAX_DIMENSION = 100
KEPT_MODELS = 64
PERIOD_TOLERANCE = 1e-6  # a larger mismatch would add up over the turns of a long path
PERIOD_PROBES = 64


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
    order: Literal[1, 2] = 1  # at 2 the drift is an acceleration, and the velocities follow Z
    periods: Periods = ()
    jumps: Jumps | None = None
    timed: bool = False  # the formulas read the time, as one more entry after the state
    function: UserFunction | None = None  # makes the paths; the formulas are then only the truth
    parameters: formula.Parameters = ()  # for the function: the formulas hold their values

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Model":
        def frozen(value: Any) -> Any:
            if isinstance(value, dict):
                return Jumps(**value)
            return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value

        return cls(**{name: frozen(value) for name, value in fields.items()})

    @property
    def dimension(self) -> int:
        return len(self.drift)

    @property
    def dynamics(self) -> Dynamics:
        """Of Z, with the walls round the place where its paths begin.

        Those of a timed model are of order 1, in the state and the time.
        """
        return _dynamics(self)

    @property
    def size(self) -> int:
        """The number of positions and velocities."""
        return self.order * self.dimension

    @property
    def starts_from_known_law(self) -> bool:
        """Whether paths begin at a draw from an invariant law that has a closed form."""
        return self.start is None and self.size == 1 and not (self.jumps or self.timed)

    @property
    def centre(self) -> Array:
        """A state of the dynamics among those where paths begin."""
        if self.timed:
            return np.append(self.at_time_zero().centre, 0.0)
        if self.start is not None:
            return np.array(self.start)
        if self.size == 1 and not self.periods and self.function is None:
            return np.array([_attractor(self)])
        return np.zeros(self.size)

    def at_time_zero(self) -> "Model":
        """The model with its clock stopped, which gives a timed one its start."""

        def stopped(entries: Sequence[str]) -> tuple[str, ...]:
            return tuple(formula.substitute(entry, f"x{self.size + 1}", 0.0) for entry in entries)

        diffusion = tuple(map(stopped, self.diffusion))
        return replace(self, drift=stopped(self.drift), diffusion=diffusion, timed=False)

    def wrapped(self, x: Array) -> Array:
        """With each periodic coordinate in [−period/2, period/2)."""
        return wrap(x, self.periods)

    def invariant_quantiles(self, levels: Array) -> Array:
        """Of Z, in one dimension."""
        grid, cdf = _invariant_cdf(self)
        return np.interp(levels, cdf, grid)

    def constant_diffusion(self) -> Array:
        if not all(formula.is_constant(entry) for row in self.diffusion for entry in row):
            raise InputError(f"diffusion: the {self.simulator} simulator needs a constant one")
        return np.array([[formula.evaluate(entry) for entry in row] for row in self.diffusion])

    def true_drift(self, x: Array, t: Array | float | None = None) -> Array:
        """The drift of X at states of shape (n, size); by Itô's formula under a transform.

        At order 2 it is the acceleration, and velocities that are left out are 0.
        """
        if not self.transform:
            z = np.pad(x, [(0, 0), (0, self.size - x.shape[1])]) if x.shape[1] < self.size else x
            if self.timed:
                if t is None:
                    raise InputError("t: this drift depends on the time")
                z = np.column_stack([z, np.broadcast_to(t, len(z))])
            return FormulaField(self.drift)(z)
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
    if not model.timed:
        drift, diffusion = FormulaField(model.drift), FormulaDiffusion(model.diffusion)
        return Dynamics(drift, diffusion, model.order, model.periods, jumps=model.jumps)
    # The time is one more coordinate, with a drift of 1 and no noise.
    velocities = formula.coordinates(model.size)[model.dimension :]
    quiet = ((ZERO,) * len(model.diffusion[0]),)
    drift = FormulaField((*velocities, *model.drift, "1.0"))
    diffusion = FormulaDiffusion(quiet * len(velocities) + model.diffusion + quiet)
    jumps = model.jumps and replace(model.jumps, axes=tuple(range(len(velocities), model.size)))
    return Dynamics(drift, diffusion, periods=model.periods, jumps=jumps)


@lru_cache(maxsize=KEPT_MODELS)
def _dynamics(model: Model) -> Dynamics:
    formulas = [*model.drift, *(entry for row in model.diffusion for entry in row)]
    return replace(_without_walls(model), walls=find_walls(formulas, model.centre))


@lru_cache(maxsize=KEPT_MODELS)
def _attractor(model: Model) -> float:
    if model.jumps:  # they move a path even where σ is zero
        model = replace(model, diffusion=(("1.0",),))
    return attractor(_without_walls(model))


@lru_cache(maxsize=KEPT_MODELS)
def _invariant_cdf(model: Model) -> tuple[Array, Array]:
    if model.periods and (period := model.periods[0]):
        return circle_cdf(model.dynamics, period)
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
    parameters: Mapping[str, float | str] | None = None,
    order: int = 1,
    period: Period = None,
    jumps: Jumps | Mapping[str, Any] | None = None,
    function: UserFunction | None = None,
) -> Model:
    """Check the formulas and settings of a model, and spell them canonically."""
    entries = arguments.listed(drift)
    if not 1 <= len(entries) <= MAX_DIMENSION:
        raise InputError(f"drift: give between 1 and {MAX_DIMENSION} formulas")
    if order not in (1, 2):
        raise InputError(f"order: must be 1 or 2, not {order!r}")
    size = order * len(entries)
    clock = f"x{size + 1}"
    names = formula.state_names(len(entries), order) | {"t": clock}
    values = arguments.as_parameters(parameters or {}, names)

    def normalised(row: Sequence[Formula]) -> tuple[str, ...]:
        return tuple(formula.normalise_with(entry, names, values) for entry in row)

    with naming("drift"):
        drifts = normalised(entries)
    with naming("diffusion"):
        matrix = tuple(map(normalised, arguments.as_matrix(diffusion, len(entries))))
    timed = any(clock in formula.variables_of(entry) for entry in set(drifts).union(*matrix))
    periods = arguments.periods_of(period, len(entries), values)
    with naming("jumps"):
        jumps = arguments.as_jumps(jumps, values)
    arguments.check_combination(
        {"order: 2": order == 2, "jumps": jumps, "t in a formula": timed},
        {"simulator": simulator != "euler", "transform": transform},
    )
    arguments.check_combination(
        {"a period": periods},
        {"simulator": simulator == "ornstein_uhlenbeck", "transform": transform},
    )
    arguments.check_combination(
        {"a function, which makes the paths itself": function},
        {
            "simulator": simulator != "euler",
            "substeps": substeps,
            "start": start is not None,
            "burn_in": burn_in,
            "transform": transform,
            "jumps": jumps,
        },
    )
    if simulator not in get_args(SimulatorName):
        raise InputError(unknown("simulator", simulator, get_args(SimulatorName)))
    if len(entries) > 1 and (transform or simulator == "beskos_roberts"):
        raise InputError(f"{'transform' if transform else 'simulator'}: needs one dimension")
    if burn_in is not None and not 0 <= burn_in < np.inf:
        raise InputError("burn_in: must be a time of 0 or more")
    with naming("transform"):
        mapping = transform and formula.normalise_with(transform, formula.state_names(1, 1), values)
        transforms = _with_derivatives(mapping) if mapping else ()
    with naming("drift"):
        slope = formula.derivative(drifts[0]) if simulator == "beskos_roberts" else None
    if simulator != "euler":
        substeps = 1
    elif substeps is not None:
        substeps = whole_number("substeps", substeps)
    model = Model(
        drift=drifts,
        diffusion=matrix,
        simulator=simulator,
        substeps=substeps,
        start=None if start is None else arguments.as_point(start, len(entries), size),
        burn_in=burn_in,
        transform=transforms,
        drift_slope=slope,
        order=2 if order == 2 else 1,
        periods=periods,
        jumps=jumps,
        timed=timed,
        function=function,
        parameters=() if function is None else values,
    )
    _check_periodic(model)
    return model


def _check_periodic(model: Model) -> None:
    for axis, period in enumerate(model.periods):
        if period is None:
            continue
        probes = np.random.default_rng(0).uniform(-1, 1, (PERIOD_PROBES, model.size + model.timed))
        probes[:, axis] *= period / 2
        turned = probes + period * np.eye(probes.shape[1])[axis]
        coefficients = FormulaField(tuple(set(model.drift).union(*model.diffusion)))
        here, there = coefficients(probes), coefficients(turned)
        if (np.abs(there - here) > PERIOD_TOLERANCE * np.fmax.reduce(np.abs(here))).any():
            raise InputError(
                f"period: the formulas do not repeat after {period:.10g} in x{axis + 1}. "
                "A period may be a formula, such as 2*pi"
            )


def whole_number(name: str, value: float) -> int:
    if not (1 <= value < np.inf and value == int(value)):
        raise InputError(f"{name}: must be a whole number of 1 or more, not {value!r}")
    return int(value)


def _with_derivatives(transform: str) -> tuple[str, ...]:
    _transform_table(transform)
    slope = formula.derivative(transform)
    return transform, slope, formula.derivative(slope)
