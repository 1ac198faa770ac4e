"""The three tables. `dates` has the date of each value; without it the times are the data's own."""

from collections.abc import Mapping
from numbers import Integral
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from driftlab.data.observations import Observations
from driftlab.fits.model import FittedModel
from driftlab.fits.paths.future import Futures
from driftlab.fits.paths.hidden import follow
from driftlab.fits.paths.series import FittedSeries
from driftlab.simulation.streams import stream
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError


def smooth(
    fit: FittedModel, data: Observations, level: float = 0.95, dates: pd.Index | None = None
) -> pd.DataFrame:
    """As `Fit.smooth`."""
    _check_level(level)
    series = FittedSeries.of(fit, data)
    smoothed = follow(series).smoothed
    mean = series.units(smoothed.means)
    width = NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(smoothed.variances) * series.units.scale
    band = series.within_walls(np.array([mean, mean - width, mean + width]))
    rows = np.arange(len(mean))
    return _table(series, rows, _clock(data, dates), _band_columns(fit, band))


def forecast(
    fit: FittedModel,
    data: Observations,
    steps: int,
    level: float = 0.95,
    measured: bool = False,
    future_covariates: Mapping[str, Any] | None = None,
    seed: int = 0,
    dates: pd.Index | None = None,
) -> pd.DataFrame:
    """As `Fit.forecast`."""
    _check_level(level)
    if not isinstance(steps, Integral) or steps < 1:
        raise InputError(f"steps: must be a whole number of 1 or more, not {steps!r}")
    series, d = FittedSeries.of(fit, data), data.dimension
    futures = Futures(series, steps, {} if future_covariates is None else future_covariates, seed)
    path, lasts, bands = follow(series), data.bounds[1:] - 1, []
    for track, row in enumerate(lasts):
        rng = stream(seed, track)
        for paths in futures.after(path, row, rng):
            if measured:
                paths[..., :d] += rng.normal(0, np.sqrt(series.fitted_noise), paths[..., :d].shape)
            ends = np.quantile(paths, [(1 - level) / 2, (1 + level) / 2], axis=0)
            bands.append(np.array([paths.mean(axis=0), *ends]))
    rows, ahead = np.repeat(lasts, steps), np.tile(np.arange(1, steps + 1), len(lasts))
    times = _clock(data, dates)[rows] + ahead * _step(data, dates)
    return _table(series, rows, times, _band_columns(fit, np.concatenate(bands, axis=1)))


def events(fit: FittedModel, data: Observations, dates: pd.Index | None = None) -> pd.DataFrame:
    """As `Fit.events`."""
    series, d = FittedSeries.of(fit, data), data.dimension
    path = follow(series)
    rows = np.flatnonzero(path.jumps | path.outliers)
    is_jump = ~path.outliers[rows, None]
    means, variances = path.smoothed.means, path.smoothed.variances
    moves = series.the_short_way(means[rows] - means[rows - 1])
    move_variances = variances[rows, :d] + variances[rows - 1, :d]
    residuals, residual_variances = (part[rows] for part in path.residuals())
    scale = series.units.scale
    columns = {
        "kind": np.where(is_jump, "jump", "outlier").repeat(d, axis=1),
        "size": np.where(is_jump, moves[:, :d], residuals) * scale[:d],
        "se": np.sqrt(np.where(is_jump, move_variances, residual_variances)) * scale[:d],
    }
    if fit.order == 2:
        columns["velocity_size"] = np.where(is_jump, moves[:, d:], np.nan) * scale[d:]
    return _table(series, rows, _clock(data, dates)[rows], columns)


def _check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"level: must lie between 0 and 1, such as 0.95, not {level!r}")


def _clock(data: Observations, dates: pd.Index | None) -> pd.Index:
    return pd.Index(data.given_times()) if dates is None else dates


def _step(data: Observations, dates: pd.Index | None) -> float | pd.Timedelta:
    if dates is None:
        return data.dt
    steps = (dates[1:] - dates[:-1])[np.isfinite(data.steps()) & (data.steps() > 0)]
    if not len(steps):
        raise InputError("y: one date says nothing of the next: give two values, or no dates")
    return steps.median()


def _band_columns(fit: FittedModel, band: Array) -> dict[str, Array]:
    """From the mean and the two ends. These stay on the mean's turn, even past the window."""
    d = fit.data.dimension
    band = band + (fit.data.wrapped(band[0]) - band[0])
    columns = dict(zip(("mean", "low", "high"), band[..., :d]))
    if fit.order == 2:
        columns |= dict(zip(("velocity", "velocity_low", "velocity_high"), band[..., d:]))
    return columns


def _table(
    series: FittedSeries, rows: Array, times: pd.Index, columns: Mapping[str, Array]
) -> pd.DataFrame:
    """A line for each coordinate of each of these rows of the data."""
    data, d = series.data, series.data.dimension
    table = pd.DataFrame({"time": times.repeat(d).array})
    if len(data.bounds) > 2:
        table.insert(0, "track", (data.bounds.searchsorted(rows, side="right") - 1).repeat(d))
    if d > 1:
        table["coordinate"] = np.tile(series.fit.data.names, len(rows))
    return table.assign(**{name: values.ravel() for name, values in columns.items()})
