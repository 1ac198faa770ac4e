"""Simulated futures: each from a draw of the last state, under a draw of the fit."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from driftlab.estimators.likelihood.formulas.statement import TIME
from driftlab.estimators.results import HasDynamics
from driftlab.fits.paths.hidden import HiddenPath
from driftlab.fits.paths.series import TRIAL_STATES, FittedSeries
from driftlab.models.diffusion import ScaleDiffusion
from driftlab.models.dynamics import Dynamics
from driftlab.models.parametric import ParametricField
from driftlab.models.walls import Walls
from driftlab.simulation.accuracy import substeps_for
from driftlab.simulation.paths import MAX_STEPS
from driftlab.simulation.steppers import EventStepper, Steps
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError, unknown

DRAWS = 50
PATHS_PER_DRAW = 80  # in all, they place the end of a 95% band to 0.04 standard deviations
STRETCH = 128  # steps that are held in memory at a time
# A drawn polynomial may explode beyond the data, so paths are reflected this many times its range
# away. A free walk seldom gets so far in a time as long as its record.
MARGIN = 2.0


class Futures:
    """The paths of one forecast, in the data's units."""

    def __init__(
        self, series: FittedSeries, steps: int, covariates: Mapping[str, Any], seed: int
    ) -> None:
        self.series, self.steps = series, steps
        self.covariates = _checked(covariates, series.fit.covariates, steps)
        trial = thin(series.visited, at_most=TRIAL_STATES)
        self.substeps = substeps_for(series.estimate.dynamics, [trial], series.data.dt)
        per_step = (len(series.data.bounds) - 1) * DRAWS * PATHS_PER_DRAW * self.substeps
        if steps > (most := int(MAX_STEPS // per_step)):
            raise InputError(f"steps: this forecast can go up to {most:,} steps, not {steps:,}")
        drawn = (draw.estimate for draw in series.fit.draws(DRAWS, seed=seed))
        self.draws = [each.dynamics for each in drawn if isinstance(each, HasDynamics)]

    def after(self, path: HiddenPath, row: int, rng: Generator) -> Iterator[Array]:
        """Stretches of the paths that follow the value in `row`: shape (paths, steps, size)."""
        series, dt = self.series, self.series.data.dt
        states, centres = _starts(path, row, rng)
        walls = _walls(series, states)
        gaps = np.full(self.steps, dt)
        if series.fit.order == 2:
            gaps[0] -= min(series.exposure, dt) / 2  # the filter's state is at the exposure's end
        covariates = self._covariates_after(row)
        stretch = 1 if covariates.size else STRETCH
        for first in range(0, self.steps, stretch):
            parts = []
            for draw, starts in zip(self.draws, np.split(states, len(self.draws))):
                dynamics = replace(_held_at(draw, covariates[first]), walls=walls)
                stepper = EventStepper(dynamics, Steps(self.substeps), starts, [rng], dt)
                own_gaps = np.tile(gaps[first : first + stretch], (len(starts), 1))
                parts.append(stepper.through(own_gaps))
            paths = np.concatenate(parts)
            if not np.isfinite(paths).all():
                raise InputError("steps: so far ahead, the fitted paths grow beyond all bounds")
            states = paths[:, -1]
            yield paths + centres[:, None]

    def _covariates_after(self, row: int) -> Array:
        """In the middle of each step, with shape (steps, k)."""
        series, names = self.series, self.series.fit.covariates
        table = np.tile(series.covariates[row], (self.steps + 1, 1))
        for j, name in enumerate(names):
            if name == TIME:
                table[:, j] += series.data.dt * np.arange(self.steps + 1)
            else:
                table[1:, j] = self.covariates[name]
        return (table[:-1] + table[1:]) / 2


def _checked(given: Mapping[str, Any], names: list[str], steps: int) -> dict[str, Array]:
    needed = [name for name in names if name != TIME]
    for name in set(given.keys()) - set(needed):
        raise InputError(unknown("future covariate", name, needed))
    columns = {}
    for name in needed:
        try:
            columns[name] = np.asarray_chkfinite(np.broadcast_to(given[name], steps), dtype=float)
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"future_covariates: give {name} one number, or one for each of the {steps} steps"
            ) from None
    return columns


def _starts(path: HiddenPath, row: int, rng: Generator) -> tuple[Array, Array]:
    """Draws of the state given the values so far, and of the centre of a centred track."""
    series, size, d = path.series, len(path.series.units.scale), path.series.data.dimension
    variances, axes = np.linalg.eigh(path.history.covariances[row])
    shocks = rng.standard_normal((DRAWS * PATHS_PER_DRAW, len(variances)))
    whole = path.history.means[row] + (shocks * np.sqrt(variances.clip(0))) @ axes.T
    centres = np.zeros((len(whole), size))
    if series.data.centred:
        centres[:, :d] = whole[:, -d:] * series.position.scale
    return series.within_walls(series.units(whole[:, :size])), centres


def _walls(series: FittedSeries, starts: Array) -> Walls:
    """The fit's own, and a wide box round the data and the starts."""
    known = np.vstack([series.visited, starts])
    margin = MARGIN * np.ptp(known, axis=0)
    low = series.within_walls(known.min(axis=0) - margin)
    high = series.within_walls(known.max(axis=0) + margin)
    on_a_line = np.ones(len(low), dtype=bool)
    for axis, period in enumerate(series.estimate.dynamics.periods):
        on_a_line[axis] = period is None
    normals = np.eye(len(low))
    faces = np.vstack([np.c_[normals, high][on_a_line], np.c_[-normals, -low][on_a_line]])
    return Walls(faces=faces)


def _held_at(dynamics: Dynamics, covariates: Array) -> Dynamics:
    drift, diffusion = dynamics.drift, dynamics.diffusion
    if isinstance(drift, ParametricField):
        drift = replace(drift, covariates=covariates)
    if isinstance(diffusion, ScaleDiffusion) and isinstance(diffusion.field, ParametricField):
        diffusion = replace(diffusion, field=replace(diffusion.field, covariates=covariates))
    return replace(dynamics, drift=drift, diffusion=diffusion)
