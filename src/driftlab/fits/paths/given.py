"""From a user's series to the `Observations` that a fit is applied to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from driftlab.data import inputs
from driftlab.data.observations import Observations
from driftlab.fits.model import FittedModel
from driftlab.support.errors import InputError


def read(
    fit: FittedModel,
    y: Any,
    dt: float | None,
    times: Any,
    noise_sd: Any,
    covariates: Mapping[str, Any] | None,
) -> tuple[Observations, pd.Index | None]:
    """The data, and the date or the duration of each value if it came with them."""
    if isinstance(y, Observations):
        if dt is not None or times is not None:
            raise InputError("an Observations has its own times: give neither `dt` nor `times`")
        data, dates = y, None
    else:
        data, dates = _timed(fit, y, dt, times)
    if covariates is not None:
        data = inputs.with_covariates(data, covariates)
    if noise_sd is not None:
        if np.isscalar(noise_sd) or (len(noise_sd) == data.dimension and np.isscalar(noise_sd[0])):
            noise_sd = np.full(data.values.shape, noise_sd)
        data = inputs.with_known_noise(data, inputs.per_point(noise_sd, data, "noise_sd"))
    return data, dates


def _timed(
    fit: FittedModel, y: Any, dt: float | None, times: Any
) -> tuple[Observations, pd.Index | None]:
    sources = y if isinstance(y, list | tuple) else [y]
    indexes = [source.index for source in sources if hasattr(source, "iloc")]
    kinds = {index.dtype.kind for index in indexes}
    unit = fit.data.time_unit
    # Dates count in seconds. To a fit that was told a plain `dt` they are only labels.
    has_clock = kinds == {"f"} or (kinds in ({"m"}, {"M"}) and unit is not None)
    if dt is None and times is None and not has_clock:
        dt = fit.data.dt
    data = inputs.as_observations(y, dt, times, None)
    if unit != "s" and inputs.is_timed_in_seconds(y, dt, times):
        raise InputError(
            "dates and durations count in seconds, but this fit's unit of time is "
            f"{unit or 'not known'}: give `dt` or `times` as numbers in its unit"
        )
    clocks = indexes
    if times is not None:
        is_one_clock = np.ndim(next(iter(times))) == 0
        clocks = [times] * (len(data.bounds) - 1) if is_one_clock else list(times)
    if not clocks or getattr(getattr(clocks[0], "dtype", None), "kind", "") not in ("m", "M"):
        return data, None
    first, *others = map(pd.Index, clocks)
    dates = first.append(others)
    return data, dates if len(dates) == len(data.values) else None
