"""What follows from a fit in one dimension: its potential, density, wells and barriers."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftlab.estimators import results
from driftlab.estimators.likelihood.estimate import StateSpaceFit
from driftlab.fits import barriers
from driftlab.fits.barriers import Barrier
from driftlab.fits.draws import central
from driftlab.fits.estimated import Estimated, check_level
from driftlab.fits.fixed_points import count_wells
from driftlab.fits.landscape import Landscape
from driftlab.models.invariant import circle_log_density, log_density, running_integral
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

INTEGRATION_POINTS = 4001  # many to each cell of the finest spline


class OnALine(Estimated):
    """docs/uncertainty.md gives the formulas."""

    def potential(self, x: ArrayLike) -> Array:
        """U(x) = −∫ b, in one dimension, with its minimum over the data at zero.

        It is not the free energy where σ varies, and it is not in units of kT: see `free_energy`.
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

    @cached_property
    def wells(self) -> dict[int, float]:
        """The probability of each number of wells within the data, in one dimension.

        A well is a stable point. Those that no free-energy barrier of 0.5 kT parts count as one,
        and a further one needs 2% of the data on its side of the barrier.

        Example:
            >>> bistable = fit.wells.get(2, 0.0)
        """
        if reason := self._why_no_wells():
            raise InputError(reason)
        return count_wells(self.estimate, self.region)

    def free_energy(self, x: ArrayLike, level: float = 0.95) -> tuple[Array, Array, Array]:
        """−log of the invariant density, in units of kT, with its pointwise lower and upper bound.

        Args:
            x: States, in any shape. Beyond the range of the data the result is NaN.
            level: The probability that the bounds hold the truth at any one point.

        Example:
            >>> value, low, high = fit.free_energy([-1.0, 0.0, 1.0])
        """
        check_level(level)
        landscape = self._stationary_landscape()
        x, energy = landscape.placed(np.asarray(x, dtype=float)), landscape.free_energy
        value, low, high = (
            np.interp(x, landscape.grid, curve, left=np.nan, right=np.nan)
            for curve in (energy[0], *central(energy[1:], level))
        )
        return value, low, high

    def passage_time(
        self, start: float, end: float, level: float = 0.95
    ) -> tuple[float, float, float]:
        """The mean time that it takes to first reach `end` from `start`, and its interval.

        Args:
            start: A state within the range of the data.
            end: Another. On a circle it may be reached by either way round.
            level: The probability that the interval holds the truth.

        Example:
            >>> time, low, high = fit.passage_time(-0.5, 0.5)
        """
        check_level(level)
        times = self._stationary_landscape().passage_times(start, end)
        low, high = central(times[1:], level)
        return float(times[0]), float(low), float(high)

    @cached_property
    def barriers(self) -> list[Barrier]:
        """The barriers between neighbouring minima of the free energy, once in each direction.

        Example:
            >>> heights = [barrier.height for barrier in fit.barriers]
        """
        landscape = self._stationary_landscape()
        if self.wells.get(0, 0) > 0.5 and not self.region.circles[0]:
            return []  # a free walk lingers here and there by chance
        return barriers.find_barriers(landscape)

    def _why_no_wells(self) -> str | None:
        if self.data.dimension > 1:
            return "wells are counted in one dimension only: see each of fit.fixed_points"
        if not isinstance(self.estimate, results.HasDeviations) or not isinstance(
            self.estimate, results.HasDiffusion
        ):
            return str(self._lacks("probability of wells"))
        return self.misfit

    def _why_no_landscape(self) -> str | None:
        what = "the free energy and passage times"
        if self.data.dimension > 1 or self.order == 2:
            return f"{what} have a formula only in one dimension at order 1: use fit.simulate"
        if self.covariates:
            return f"{what} are not defined for a fit that depends on {', '.join(self.covariates)}"
        return self._why_no_draws() or self.misfit

    def _why_no_draws(self) -> str | None:
        if not isinstance(self.estimate, StateSpaceFit):
            return str(self._lacks("posterior to draw from"))
        if self.estimate.shared_errors is None:
            return "this fit was saved without the errors of its σ and noise: fit the data again"
        return None

    def _with_errors(self) -> StateSpaceFit:
        if reason := self._why_no_draws():
            raise InputError(reason)
        assert isinstance(self.estimate, StateSpaceFit)
        return self.estimate

    def _stationary_landscape(self) -> Landscape:
        if reason := self._why_no_landscape():
            raise InputError(reason)
        return self._landscape

    @cached_property
    def _landscape(self) -> Landscape:
        return Landscape.of(self._with_errors(), self.region)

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
