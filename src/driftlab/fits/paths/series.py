"""A series and a fit, as the Gaussian filter takes them: in units in which the data has size 1."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from driftlab.data.blocks import Blocks
from driftlab.data.observations import Observations
from driftlab.estimators.likelihood.estimate import StateSpaceFit
from driftlab.estimators.likelihood.formulas.statement import TIME
from driftlab.fits.model import FittedModel
from driftlab.models.blur import blur
from driftlab.models.circle import wrap
from driftlab.models.diffusion import ScaleDiffusion
from driftlab.models.dynamics import fastest_rate
from driftlab.models.fields import Affine, FormulaField
from driftlab.statespace.gaussian import GaussianFilter
from driftlab.statespace.model import StateSpaceModel
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError, unknown

UNSEEN = 1e16  # the noise variance of a missing value, which then moves nothing
SHORTEST_STEP = 1e-6  # of the usual one: what values at one time are taken to be apart
SLOWEST_RATE = 1e-12  # per step, for a fit without any drift
TRIAL_STATES = 512  # enough for the rate of the dynamics


@dataclass(frozen=True, eq=False)
class FittedSeries:
    """The filter's unit of time is the fit's step."""

    fit: FittedModel
    estimate: StateSpaceFit
    data: Observations  # unwrapped

    @classmethod
    def of(cls, fit: FittedModel, data: Observations) -> Self:
        if not isinstance(fit.estimate, StateSpaceFit):
            raise InputError(
                f"this {fit.method} fit has no model of the diffusion and the noise with which to "
                "follow a series: the likelihood method gives one"
            )
        if data.dimension != fit.data.dimension:
            raise InputError(
                f"y: it has {data.dimension} coordinate(s), but the fit has {fit.data.dimension}"
            )
        if np.isnan(data.values).all(axis=0).any():
            raise InputError("y: every value of a coordinate is missing")
        given = data.side.names if data.side else ()
        for name in set(given) - set(fit.covariates):
            raise InputError(unknown("covariate", name, fit.covariates))
        for name in set(fit.covariates) - {*given, TIME}:
            raise InputError(f"covariates: this fit depends on {name}, so give its values")
        data = replace(data, periods=fit.data.periods, window_starts=())
        return cls(fit, fit.estimate, data.unwrapped())

    @cached_property
    def visited(self) -> Array:
        """A sample of the fit's states, on the turn where its fields lie."""
        return self.estimate.reach.nearest_turn(self.estimate.states)

    @cached_property
    def units(self) -> Affine:
        """From the filter's positions and velocities to the data's."""
        d = self.data.dimension
        centre, spread = self.visited[:, :d].mean(axis=0), self.visited[:, :d].std(axis=0)
        if self.fit.order == 1:
            return Affine(centre, spread)
        return Affine(np.r_[centre, 0 * centre], np.r_[spread, spread / self.fit.data.dt])

    @property
    def position(self) -> Affine:
        d = self.data.dimension
        return Affine(self.units.shift[:d], self.units.scale[:d])

    @cached_property
    def values(self) -> Array:
        return self.position.inverse(self.data.values)

    @cached_property
    def rate(self) -> float:
        """Roughly the fastest, in the data's unit of time."""
        rate = fastest_rate(self.estimate.dynamics, thin(self.visited, at_most=TRIAL_STATES))
        return max(rate, SLOWEST_RATE / self.fit.data.dt)

    @property
    def exposure(self) -> float:
        return float(self.estimate.info.get("exposure", 0))

    @property
    def rounding(self) -> float:
        return float(self.estimate.info.get("rounded_to", 0))

    @property
    def fitted_noise(self) -> Array:
        """The variance of one measurement in the data's units. A grid fit has rounding apart."""
        is_apart = self.estimate.info.get("filter") == "grid"
        return self.estimate.noise_sd**2 + is_apart * self.rounding**2 / 12

    @cached_property
    def _known_noise(self) -> Array | None:
        side = self.data.side
        if side is None or not side.noise_variances.size:
            return None
        return np.nan_to_num(side.noise_variances) / self.position.scale**2

    @property
    def noise_variances(self) -> Array:
        """Of each value, with the part that has memory."""
        if self._known_noise is not None:
            return self._known_noise
        return self.model.noise + (self.model.memory[0] if self.model.memory.size else 0)

    @cached_property
    def model(self) -> StateSpaceModel:
        dynamics, d, time = self.estimate.dynamics, self.data.dimension, self.fit.data.dt
        assert not isinstance(dynamics.drift, FormulaField)
        assert isinstance(dynamics.diffusion, ScaleDiffusion)
        inward, driven = self.units.inverted(), self.units.scale[-d:]
        drift = dynamics.drift.in_units(inward, Affine(np.zeros(d), time / driven))
        diffusion = dynamics.diffusion.in_units(inward, np.sqrt(time) / driven).field
        model = StateSpaceModel(drift, diffusion, np.zeros(d), order=dynamics.order)
        if self._known_noise is not None:
            return model
        white = self.fitted_noise / self.position.scale**2
        if (memory := self.estimate.noise_memory) is not None:
            lasting = (memory.sd / self.position.scale) ** 2
            model = replace(model, memory=np.array([lasting, np.log(time / memory.time)]))
            white = (white - lasting).clip(0)
        return replace(model, noise=white / self.data.averaged)

    @cached_property
    def covariates(self) -> Array:
        """In the order of the fit's, and in their own units."""
        side = self.data.side
        given = {TIME: self.data.given_times()}
        given |= dict(zip(side.names, side.covariates.T)) if side else {}
        columns = np.array([given[name] for name in self.fit.covariates], dtype=float)
        return _filled(columns.reshape(-1, len(self.values)).T)

    def the_short_way(self, differences: Array) -> Array:
        """Differences of the filter's states, less any whole turns."""
        scale = self.units.scale[: differences.shape[1]]
        return wrap(differences * scale, self.data.periods) / scale

    def filter(self, outliers: Array, jumps: Array) -> GaussianFilter:
        """It does not see the outliers, and it starts afresh after each jump."""
        data, time = self.data, self.fit.data.dt
        values = np.where(outliers[:, None], np.nan, self.values)
        noise = np.where(
            np.isnan(values), UNSEEN, 0 if self._known_noise is None else self._known_noise
        )
        steps = np.r_[np.inf, data.steps().clip(SHORTEST_STEP * data.dt)]
        # An average cannot last longer than the time to a neighbour.
        longest = np.minimum(steps, np.r_[steps[1:], np.inf])
        usual = blur(data.dt, data.averaged) + blur(self.exposure) / data.averaged
        blurs = np.minimum(usual, longest * blur(1))
        steps[jumps] = np.inf
        blocks = Blocks(_filled(values), steps / time, np.ones(len(values)), blurs / time)
        visited = self.units.inverse(self.visited)
        run = GaussianFilter(
            blocks,
            self.rate * time,
            np.array([visited.mean(axis=0), visited.var(axis=0)]),
            centred=data.centred,
            robust=False,
            known_noise=noise,
            covariates=self.covariates,
        )
        # Each fresh start is on the turn of the fit's own states.
        begins = run.substeps == 0
        firsts = blocks.values[begins]
        turns = (firsts - self.the_short_way(firsts))[np.cumsum(begins) - 1]
        return replace(run, blocks=replace(blocks, values=blocks.values - turns))

    def within_walls(self, states: Array) -> Array:
        """In the data's units. Only fits of one coordinate have walls."""
        info = self.estimate.info
        return states.clip(info.get("wall_below", -np.inf), info.get("wall_above", np.inf))


def _filled(table: Array) -> Array:
    """With straight lines across missing entries, since the filter takes only numbers."""
    filled, rows = table.copy(), np.arange(len(table))
    for column in filled.T:
        missing = np.isnan(column)
        column[missing] = np.interp(rows[missing], rows[~missing], column[~missing])
    return filled
