"""`driftlab.fit`."""

from typing import Any, Literal

import numpy as np

from driftlab.data.cleaning import clean
from driftlab.data.inputs import as_observations, column_names, is_timed_in_seconds
from driftlab.data.observations import Observations
from driftlab.estimators import registry
from driftlab.fits.record import Record
from driftlab.fits.result import Fit
from driftlab.support.errors import InputError


def fit(
    y: Any,
    dt: float | None = None,
    *,
    times: Any = None,
    method: str | None = None,
    block: int | Literal["auto"] | None = None,
    seed: int = 0,
    **settings: Any,
) -> Fit:
    """Estimate the drift b of dX = b(X) dt + σ(X) dW from observations y = X + noise.

    `y` is an array of shape (n,) or (n, d), a Series, a DataFrame or a list of tracks, with NaN
    for missing values. Give the step `dt`, or `times`, or a pandas index of times. `block` is the
    number of points per block mean, and `settings` go to the method.
    """
    size: Any = None if block == "auto" else block
    if size is not None and (isinstance(size, str) or not 1 <= size < np.inf or size % 1):
        raise InputError(f"block: must be a whole number of 1 or more, not {block!r}")
    observations = as_observations(y, dt, times, size and int(size))
    result = fit_observations(observations, method, seed, settings)
    result.data.names = column_names(y) or result.data.names
    result.data.time_unit = "s" if is_timed_in_seconds(y, dt, times) else None
    return result


def fit_observations(
    observations: Observations, method: str | None, seed: int, settings: dict[str, Any]
) -> Fit:
    method = method or ("likelihood" if observations.dimension <= 2 else "network")
    estimator = registry.resolve(method)
    cleaned = clean(observations)
    estimate = estimator.fit(cleaned, np.random.default_rng(seed), **settings)
    return Fit(method, estimate, Record.of(observations, cleaned))
