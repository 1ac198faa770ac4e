"""The result of the likelihood method, in the data's units."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from driftlab.estimators.results import Info
from driftlab.models.diffusion import ScaleDiffusion
from driftlab.models.dynamics import Dynamics
from driftlab.models.fields import Affine
from driftlab.models.splines import Axis, SplineField
from driftlab.statespace.fields import Splines
from driftlab.support.arrays import Array

POINTS_AT_A_TIME = 4096


@dataclass(frozen=True)
class Units:
    """The splines work in (x − centre) / spread, and in t / time."""

    centre: Array
    spread: Array
    time: float

    def inward(self, x: Array) -> Array:
        return (x - self.centre) / self.spread

    def outward(self, z: Array) -> Array:
        return self.centre + self.spread * z


@dataclass
class StateSpaceFit:
    units: Units
    splines: Splines
    theta: Array
    factors: Array  # (d, coefficients, rank): square roots of each component's covariance
    visited: Array  # (k, d): a state from each small cell that holds any
    doubt: Array  # (d,): each component's unit of ignorance, away from all visited states
    rate: float  # the root mean square of ∇b over the data
    noise_sd: Array
    states: Array  # a sample of the filtered states
    innovations: Array  # a stretch of them, whitened
    info: Info
    warnings: list[str]

    def drift(self, x: Array) -> Array:
        values = self.splines.evaluate(self.theta, self.units.inward(x))[0]
        return values * (self.units.spread / self.units.time)

    def diffusion(self, x: Array) -> Array:
        q = self.splines.evaluate(self.theta, self.units.inward(x))[1]
        sigma = np.linalg.cholesky(q) * (self.units.spread[:, None] / np.sqrt(self.units.time))
        sigma[np.isnan(x).any(axis=1)] = np.nan
        return sigma

    def deviations(self, x: Array) -> Array:
        """Independent errors of the drift, one standard deviation each: shape (rank, n, d)."""
        design = self.splines.design(self.units.inward(x), self.splines.drift_cells)
        return (design @ self.factors).T * (self.units.spread / self.units.time)

    def band(self, x: Array, level: float) -> tuple[Array, Array]:
        chunks = np.array_split(x, 1 + len(x) // POINTS_AT_A_TIME)
        variance = np.concatenate([self._variance(chunk) for chunk in chunks])
        drift, width = self.drift(x), NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(variance)
        return drift - width, drift + width

    def _variance(self, x: Array) -> Array:
        # However well a line fits the data, it says nothing of places that the data never saw.
        offsets = self.units.inward(x)[:, None] - self.visited
        away = (np.sqrt((offsets**2).sum(axis=2).min(axis=1, keepdims=True)) - 0.2).clip(0)
        unknown = away * (1 + away) * self.doubt * (self.units.spread / self.units.time)
        return (self.deviations(x) ** 2).sum(axis=0) + unknown**2

    @property
    def dynamics(self) -> Dynamics:
        units, splines, d = self.units, self.splines, self.splines.dimension
        inputs = Affine(units.centre, units.spread)
        fields = [self.theta[field] for field in splines.fields]
        fine = tuple(Axis(low, high, splines.drift_cells, "linear") for low, high in splines.box)
        drift = SplineField(fine, np.array(fields[:d]))
        coarse = tuple(
            replace(axis, intervals=splines.diffusion_cells, ends="level") for axis in fine
        )
        diffusion = ScaleDiffusion(SplineField(coarse, np.array(fields[d:])))
        return Dynamics(
            drift.in_units(inputs, Affine(np.zeros(d), units.spread / units.time)),
            diffusion.in_units(inputs, units.spread / np.sqrt(units.time)),
        )
