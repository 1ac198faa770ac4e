"""A first-order fit in one dimension and its posterior draws, on a grid over the data.

In every array of curves, row 0 is the estimate and the other rows are the draws.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np

from driftlab.estimators.likelihood.estimate import StateSpaceFit
from driftlab.fits.draws import central, draws
from driftlab.fits.intervals import scales_of
from driftlab.fits.region import Region
from driftlab.models.fields import FittedField
from driftlab.models.invariant import circle_log_density, log_integrals, running_integral
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

POINTS = 256  # the trapezoidal rule is then right to about 0.1%


@dataclass(frozen=True, eq=False)
class Landscape:
    """On a line the process is reflected at the ends of the grid. On a circle it is one turn."""

    estimate: StateSpaceFit
    region: Region
    grid: Array

    @classmethod
    def of(cls, estimate: StateSpaceFit, region: Region) -> Self:
        if period := region.circles[0]:
            turn = region.data.window_starts[0] + np.linspace(0, period, POINTS)
            return cls(estimate, region, turn)
        inside = estimate.dynamics.walls.inside(estimate.reach.nearest_turn(region.states))
        ordered = np.unique(region.states[inside])
        # Half of the points are spread evenly, and half lie as the data does.
        shares = (ordered - ordered[0]) / np.ptp(ordered) + np.linspace(0, 1, len(ordered))
        return cls(estimate, region, np.interp(np.linspace(0, 2, POINTS), shares, ordered))

    @property
    def period(self) -> float:
        return float(self.region.circles[0])

    def turned_to(self, origin: float) -> Self:
        """The same circle, cut open at another place."""
        return replace(self, grid=self.grid - self.grid[0] + origin)

    def placed(self, x: Array) -> Array:
        """Positions on the grid's turn, if they have a period."""
        if self.period:
            return self.grid[0] + (x - self.grid[0]) % self.period
        return self.region.unwrapped(x[..., None])[..., 0]

    def in_window(self, x: float) -> float:
        """A position as the data has it."""
        return float(self.region.data.wrapped(np.array([[x]]))[0, 0])

    @cached_property
    def drift(self) -> Array:
        drift, errors = self.estimate.dynamics.drift, self.estimate.errors
        assert errors and isinstance(drift, FittedField)
        return self._curves(drift, errors.drift)

    @cached_property
    def log_variance(self) -> Array:
        assert self.estimate.errors
        return 2 * self._curves(scales_of(self.estimate), self.estimate.errors.diffusion)

    @cached_property
    def variance(self) -> Array:
        return np.exp(self.log_variance)

    @cached_property
    def phi(self) -> Array:
        """Φ = ∫ 2b/σ²."""
        return running_integral(2 * self.drift / self.variance, self.grid)

    @cached_property
    def free_energy(self) -> Array:
        if self.period:
            logs = circle_log_density(self.drift, self.variance, self.grid)
        else:
            logs = self.phi - self.log_variance
        logs -= logs.max(axis=1, keepdims=True)
        return np.log(self._integral(np.exp(logs)))[:, None] - logs

    @cached_property
    def density(self) -> Array:
        return np.exp(-self.free_energy)

    def sigma_factors(self) -> Array:
        """As `intervals.sigma_factors`, but each draw averages σ² over its own density."""
        sigma = np.sqrt(self._integral(self.variance * self.density))
        return central(sigma[1:] / sigma[0])[:, None]

    def passage_times(self, start: float, end: float) -> Array:
        """The mean first passage time under each curve."""
        start, end = self._checked("start", start), self._checked("end", end)
        if start == end:
            return np.zeros(len(self.drift))
        with np.errstate(all="ignore"):
            if self.period:
                turned = self.turned_to(end)
                times = turned._exit_times(float(turned.placed(np.array(start))))
            else:
                times = self._times_on_a_line(start, end)
        return np.where(np.isnan(times), np.inf, times)  # a barrier too high for a float

    def _times_on_a_line(self, start: float, end: float) -> Array:
        """∫ 2M/(σ²p) from start to end, for the density p and its mass M on the start's side."""
        way = slice(None, None, 1 if start < end else -1)
        grid, density = self.grid[way], self.density[:, way]
        if start > end:  # the mirror image
            grid, start, end = -grid, -start, -end
        # Only the cells that are crossed: elsewhere the density may be too small to divide by.
        first, stop = max(int(np.searchsorted(grid, start)) - 1, 0), np.searchsorted(grid, end) + 1
        mass = running_integral(density[:, :stop], grid[:stop])[:, first:]
        resistance = 2 / (self.variance[:, way][:, first:stop] * density[:, first:stop])
        return mass * resistance @ _weights(grid[first:stop], start, end)

    def _exit_times(self, start: float) -> Array:
        """Until either end of the grid is reached, from the Green's function of the interval."""
        behind, ahead = log_integrals(-self.phi, self.grid)  # of the scale density
        speed = np.log(2) + self.phi - self.log_variance
        below, _ = log_integrals(behind + speed, self.grid)
        _, above = log_integrals(ahead + speed, self.grid)
        times = np.exp(np.logaddexp(ahead + below, behind + above) - ahead[:, :1])
        return self._at(times, np.array([start]))[:, 0]

    def _checked(self, name: str, x: float) -> float:
        if not isinstance(x, Real) or not np.isfinite(x):
            raise InputError(f"{name}: must be one finite number, not {x!r}")
        place, low, high = float(self.placed(np.array(float(x)))), self.grid[0], self.grid[-1]
        if not low <= place <= high:
            raise InputError(
                f"{name}: {x:g} lies beyond the data, which runs from {self.in_window(low):.4g} "
                f"to {self.in_window(high):.4g}"
            )
        return place

    def _integral(self, curves: Array) -> Array:
        """The trapezoidal rule over the whole grid, as one matrix product."""
        return curves @ _weights(self.grid, self.grid[0], self.grid[-1])

    def _at(self, curves: Array, x: Array) -> Array:
        """By linear interpolation."""
        left = (np.searchsorted(self.grid, x) - 1).clip(0, len(self.grid) - 2)
        share = (x - self.grid[left]) / np.diff(self.grid)[left]
        return (1 - share) * curves[:, left] + share * curves[:, left + 1]

    def _curves(self, field: FittedField, errors: Array) -> Array:
        z = self.estimate.reach.nearest_turn(self.grid[:, None])
        values = field(z)[:, 0]
        return np.vstack([values, draws(values, (field.gradient(z)[:, 0] @ errors).T)])


def _weights(grid: Array, low: float, high: float) -> Array:
    """Of the values on a grid, in the integral from low to high of the lines that join them."""
    ends = grid.clip(low, high)
    lengths, middles = np.diff(ends), (ends[1:] + ends[:-1]) / 2
    to_the_right = lengths * (middles - grid[:-1]) / np.diff(grid)
    return np.r_[lengths - to_the_right, 0] + np.r_[0, to_the_right]
