"""The numbers that follow from an estimate. `result.Fit` adds its files, figures and text."""

from dataclasses import asdict, is_dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from driftlab.estimators import results
from driftlab.estimators.likelihood.estimate import StateSpaceFit
from driftlab.fits import intervals, mean_rates
from driftlab.fits.barriers import WaitingTime, waiting_times
from driftlab.fits.estimated import check_level, reshaped
from driftlab.fits.fixed_points import FixedPoint, find_fixed_points
from driftlab.fits.line import OnALine
from driftlab.models.memory import measurement_noise
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, unknown

MOST_DRAWS = 100_000


class FittedModel(OnALine):
    """An estimate, with its uncertainty and all that follows from it."""

    @cached_property
    def fixed_points(self) -> list[FixedPoint]:
        """Where the data shows that the drift vanishes, in ascending order.

        Example:
            >>> wells = [point.x for point in fit.fixed_points if point.stable]
        """
        points = [] if self.misfit else find_fixed_points(self.estimate, self.region)
        if self.gives("free_energy") and any(point.stable for point in points):
            return mean_rates.by_density(points, self._landscape)
        return mean_rates.by_states(points, self.estimate, self.region)

    @cached_property
    def waiting_times(self) -> list[WaitingTime]:
        """The mean passage time from each well to each of its neighbours.

        The wells are the stable points. If fewer than two are listed, they are the minima of the
        free energy, between which `barriers` lie.

        Example:
            >>> times = {(each.start, each.end): each.time for each in fit.waiting_times}
        """
        landscape = self._stationary_landscape()
        wells = [float(np.squeeze(point.x)) for point in self.fixed_points if point.stable]
        if len(wells) < 2:
            wells = list({barrier.start for barrier in self.barriers})
        return waiting_times(landscape, wells)

    @cached_property
    def intervals(self) -> dict[str, tuple[float | Array, float | Array]]:
        """95% intervals (low, high) of `sigma`, of `D` = σ²/2 at order 1, and of `noise_sd`.

        In d > 1 dimensions `low` and `high` have an entry for each coordinate.

        Example:
            >>> low, high = fit.intervals["D"]
        """
        estimate = self._with_errors()
        if self._has_stationary_law():
            sigma = self.sigma * self._landscape.sigma_factors()
        else:
            sigma = self.sigma * intervals.sigma_factors(estimate)
        ends = {"sigma": sigma, "D": sigma**2 / 2, "noise_sd": intervals.noise_sd(estimate)}
        if self.order == 2:
            del ends["D"]
        each = self._per_coordinate
        return {name: (each(low), each(high)) for name, (low, high) in ends.items()}

    def diffusion_band(
        self,
        x: ArrayLike,
        level: float = 0.95,
        *,
        v: ArrayLike | None = None,
        **covariates: ArrayLike,
    ) -> tuple[Array, Array]:
        """Pointwise lower and upper bounds on σ(x), each in the shape that `diffusion` gives.

        Args:
            x: States, as for `drift`.
            level: The probability that the band holds σ at any one point.
            v: Velocities, as for `drift`.
            **covariates: As for `drift`.

        Example:
            >>> lower, upper = fit.diffusion_band([0.0, 1.0])
        """
        check_level(level)
        estimate, d = self._with_errors(), self.data.dimension
        z, shape = self._inputs_at(x, v, covariates)
        lower, upper = intervals.diffusion_band(estimate, z, level)
        shape = shape if d == 1 else (*shape, d)
        return reshaped(lower, shape), reshaped(upper, shape)

    def draws(self, k: int, seed: int | None = None) -> list[Self]:
        """Fits drawn from the posterior. The spread of anything over them is its uncertainty.

        Each has a drift, a σ and a noise that go together, and no errors of its own.

        Args:
            k: How many.
            seed: The same seed gives the same draws.

        Example:
            >>> ratios = [draw.noise_sd / draw.sigma for draw in fit.draws(100, seed=0)]
        """
        from driftlab.simulation.streams import stream

        if isinstance(k, bool) or not isinstance(k, int | np.integer) or not 0 < k <= MOST_DRAWS:
            raise InputError(f"k: must be a whole number from 1 to {MOST_DRAWS:,}, not {k!r}")
        estimate, rng = self._with_errors(), stream(seed, 0)
        assert estimate.errors
        count = estimate.errors.count
        return [
            replace(self, estimate=estimate.drawn(rng.standard_normal(count))) for _ in range(k)
        ]

    def gives(self, part: str) -> bool:
        """Whether this fit has something.

        Args:
            part: Such as "band", "diffusion", "noise_sd", "intervals", "wells" or "free_energy".

        Example:
            >>> fit.gives("band")
            True
        """
        obstacles = {
            **dict.fromkeys(["draws", "intervals", "diffusion_band"], self._why_no_draws),
            **dict.fromkeys(
                ["free_energy", "barriers", "passage_time", "waiting_times"], self._why_no_landscape
            ),
            "wells": self._why_no_wells,
        }
        if part in obstacles:
            return obstacles[part]() is None
        if part not in results.PARTS:
            raise InputError(unknown("part", part, [*results.PARTS, *obstacles]))
        return isinstance(self.estimate, results.PARTS[part])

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
            "value_unit": self.data.value_unit,
            "units": {name: unit or None for name, unit in self.units._asdict().items()},
            "exposure_guessed": self.exposure_guessed,
            "order": self.order,
            "period": list(self.data.periods) if any(self.data.periods) else None,
            "noise_correlation_time": self.info.get("noise_correlation_time"),
            "noise_sd": _plain(self.noise_sd) if self.gives("noise_sd") else None,
            "sigma": None if sigma is None else _plain(sigma),
            "D": None if sigma is None or self.order == 2 else _plain(sigma**2 / 2),
            "fixed_points": [asdict(point) for point in self.fixed_points],
            **self._posterior_figures(),
            **self._formula_figures(),
            "misfit": self.misfit,
            "warnings": self.warnings,
            "notes": [*self.data.notes, *self.data.repairs],
            "info": {key: _plain(value) for key, value in self.info.items()},
        }

    def _has_stationary_law(self) -> bool:
        return self.gives("free_energy") and any(point.stable for point in self.fixed_points)

    def _posterior_figures(self) -> dict[str, object]:
        figures: dict[str, object] = dict.fromkeys(
            ["intervals", "wells", "barriers", "waiting_times"]
        )
        if self.gives("intervals"):
            figures["intervals"] = {
                name: list(map(_plain, ends)) for name, ends in self.intervals.items()
            }
        if self.gives("wells"):
            figures["wells"] = {str(count): share for count, share in self.wells.items()}
        if self.gives("free_energy"):
            figures["barriers"] = _records(self.barriers)
            figures["waiting_times"] = _records(self.waiting_times)
        return figures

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


def _records(rows: object) -> list[dict[str, object]] | None:
    """JSON has no infinity, so a number without a limit is None."""
    if not isinstance(rows, list) or not all(map(is_dataclass, rows)):
        return None
    return [{key: _finite(value) for key, value in asdict(row).items()} for row in rows]


def _finite(value: object) -> object:
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _plain(value: ArrayLike) -> object:
    """Python's numbers and lists in place of NumPy's, which JSON refuses."""
    return np.asarray(value).tolist()
