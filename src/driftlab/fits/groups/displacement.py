"""The mean squared displacement: of the data, and as a fit implies it."""

from typing import NamedTuple

import numpy as np

from driftlab.data.observations import Observations
from driftlab.fits.model import FittedModel
from driftlab.models.blur import blur
from driftlab.support.arrays import Array

LAGS = 16  # at most, evenly spread in their logarithm
LONGEST_LAG = 1000  # steps, which keeps the simulation quick
TRACK_SHARE = 4  # a lag beyond a quarter of a track rests on too few independent moves
PATHS = 500  # for an error of at most 5% at the longest lag


class Displacement(NamedTuple):
    """Summed over the coordinates. NaN stands for what is not known."""

    lags: Array  # in units of time
    observed: Array
    implied: Array


def lags_of(data: Observations) -> Array:
    """In steps."""
    longest = np.clip(np.diff(data.bounds).max() // TRACK_SHARE, 1, LONGEST_LAG)
    return np.unique(np.geomspace(1, longest, LAGS).round().astype(int))


def observed(data: Observations, lags: Array) -> Array:
    """Over all pairs of one track that lie a lag apart, to within half a step. No row is NaN."""
    # One clock for all tracks, with a pause between them that no lag spans.
    steps = data.steps().clip(max=(lags.max() + 1) * data.dt) / data.dt
    clock = np.r_[0, np.cumsum(steps)]
    means = np.full(len(lags), np.nan)
    for index, lag in enumerate(lags):
        later = clock.searchsorted(clock + lag - 0.5).clip(max=len(clock) - 1)
        paired = np.abs(clock[later] - clock - lag) <= 0.5
        if paired.any():
            moves = data.values[later[paired]] - data.values[paired]
            means[index] = (moves**2).sum(axis=1).mean()
    return means


def implied(fit: FittedModel, lags: Array, dt: float) -> Array:
    """From paths of the fit, with its noise. They start where the data was."""
    if not fit.gives("noise_sd") or not fit.gives("dynamics") or fit.covariates:
        return np.full(len(lags), np.nan)
    length = 2 * int(lags.max()) + 1
    values = fit.simulate(length, dt, paths=PATHS, seed=0, noise=True).reshape(PATHS * length, -1)
    paths = Observations(values, dt, length * np.arange(PATHS + 1), periods=fit.data.periods)
    means = observed(paths.unwrapped(), lags)
    if fit.order == 2:
        return means  # a smooth path is hardly blurred
    exposure = np.asarray(fit.info.get("exposure") or 0.0, dtype=float).item()
    return means - 2 * blur(exposure) * np.sum(np.square(fit.sigma))
