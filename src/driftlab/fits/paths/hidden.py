"""The path behind a series, with its outliers left out and its jumps left sharp."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import chdtri

from driftlab.data import spikes
from driftlab.data.observations import LONG_GAP
from driftlab.fits.paths.series import FittedSeries
from driftlab.statespace.filter.packed import History
from driftlab.statespace.smoother import Smoothed, smooth
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

FALSE_ALARMS = 0.01  # the chance of any event in a long series that follows the fit
SHORT_CHANCE = 1e-6  # for each score in a shorter one: five standard deviations, as in a fit
NEIGHBOURS = 16  # values on each side whose scores an event raises; a round takes their largest
ROUNDS = 20  # of search, and so the most events that are found among such neighbours
OUTLIER_PREFERENCE = 1.0  # in χ²: at the end of a track the two scores are equal but for rounding
LEVEL_CHANGE = 1.5  # in steps of rounding: a move to the next level is no jump


@dataclass(frozen=True, eq=False)
class HiddenPath:
    """Everything is in the filter's units."""

    series: FittedSeries
    outliers: Array  # (n,): whether each value is one
    jumps: Array  # (n,): whether one came just before each value

    @cached_property
    def _passes(self) -> tuple[Smoothed, History]:
        smoothed, history = smooth(self.series.filter(self.outliers, self.jumps), self.series.model)
        if not np.isfinite(smoothed.means).all():
            raise InputError("y: the fit cannot follow these values. Are they in its units?")
        return smoothed, history

    @property
    def smoothed(self) -> Smoothed:
        return self._passes[0]

    @property
    def history(self) -> History:
        return self._passes[1]

    def residuals(self) -> tuple[Array, Array]:
        """Each value less the path, and the variance that this has if the value is left out."""
        series, d = self.series, self.series.model.dimension
        residuals = series.the_short_way(series.values - self.smoothed.means[:, :d])
        return residuals, self.smoothed.variances[:, :d] + series.noise_variances


def follow(series: FittedSeries) -> HiddenPath:
    """Take out the events with the highest scores and smooth again, until none is left."""
    n, d = series.values.shape
    chance = min(FALSE_ALARMS / (2 * n), SHORT_CHANCE)
    outlier_limit, jump_limit = chdtri([d, series.model.order * d], chance)
    path = HiddenPath(series, _spikes(series), np.zeros(n, dtype=bool))
    if path.outliers.any():
        residuals, variances = path.residuals()
        with np.errstate(divide="ignore", invalid="ignore"):
            confirmed = np.nansum(residuals**2 / variances, axis=1) > outlier_limit
        if (path.outliers & ~confirmed).any():
            path = replace(path, outliers=path.outliers & confirmed)
    may_jump = _may_jump(series)
    for _ in range(ROUNDS):
        scores, is_open = path.smoothed, ~path.outliers
        is_odd = is_open & (scores.outlier_scores > outlier_limit)
        continues = path.history.transitions.any(axis=(1, 2))
        is_shifted = is_open & may_jump & continues & (scores.jump_scores > jump_limit)
        as_outlier = np.where(is_odd, scores.outlier_scores + OUTLIER_PREFERENCE, 0)
        best = np.maximum(as_outlier, np.where(is_shifted, scores.jump_scores, 0))
        found = (best > 0) & (best == maximum_filter1d(best, 2 * NEIGHBOURS + 1))
        if not found.any():
            break
        outliers = found & (best == as_outlier)
        path = HiddenPath(series, path.outliers | outliers, path.jumps | (found & ~outliers))
    return path


def _spikes(series: FittedSeries) -> Array:
    """Those that cleaning finds without a model. They may be so far out as to lose the filter."""
    runs = series.data.without_gaps()
    found = np.zeros(len(series.values), dtype=bool)
    if len(runs.values):
        widths = np.sqrt(np.maximum(runs.steps() / runs.dt, 1))
        whole = np.flatnonzero(~np.isnan(series.values).any(axis=1))
        found[whole[spikes.find(runs.values, runs.bounds, widths)]] = True
    return found


def _may_jump(series: FittedSeries) -> Array:
    """Across a gap in which the state has time to relax, a jump cannot be told from motion."""
    data = series.data
    present = np.flatnonzero(~np.isnan(data.values).all(axis=1))
    tracks = data.bounds.searchsorted(present, side="right")
    is_soon = np.diff(data.clock()[present]) <= max(1 / series.rate, LONG_GAP * data.dt)
    changes = np.nanmax(abs(np.diff(data.values[present], axis=0)), axis=1, initial=0)
    is_large = changes >= LEVEL_CHANGE * series.rounding
    allowed = np.zeros(len(data.values), dtype=bool)
    allowed[present[1:]] = is_soon & is_large & (np.diff(tracks) == 0)
    return allowed
