"""`driftlab.fit`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from driftlab.data.inputs import (
    Period,
    as_observations,
    column_names,
    is_timed_in_seconds,
    per_point,
    with_covariates,
    with_known_noise,
    with_periods,
)
from driftlab.data.observations import Observations
from driftlab.estimators.registry import METHODS, Method, resolve
from driftlab.estimators.results import Estimate, HasDynamics, order_of
from driftlab.fits.displacements import Displacements
from driftlab.fits.record import Clock, Labels, Record
from driftlab.fits.result import Fit
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError
from driftlab.support.progress import working

LIKELIHOOD_DIMENSIONS = 4  # it fits up to ten, but beyond four the network is quicker


def fit(
    y: Any,
    dt: float | None = None,
    *,
    times: Any = None,
    method: Method | None = None,
    block: int | Literal["auto"] | None = None,
    period: Period = None,
    covariates: Mapping[str, Any] | None = None,
    value_unit: str | None = None,
    time_unit: str | None = None,
    seed: int = 0,
    **settings: object,
) -> Fit:
    """Estimate the drift b of dX = b(X) dt + σ(X) dW from observations y = X + noise.

    Args:
        y: An array of shape (n,) or (n, d), a Series, a DataFrame, a list of tracks, or an
            `Observations`. NaN marks a missing value.
        dt: The time between values. It is not needed with `times`, with a pandas index of
            times, or with an `Observations`.
        times: The time of each value, as numbers or dates. Dates count in seconds.
        method: "likelihood", "equation", "spline", "kernel" or "network"; or your own function
            `fit(observations, rng, **settings)`, itself or as "file.py:fit" or
            "package.module:fit". The default is "likelihood" up to four coordinates, and
            "network" above.
        block: The number of points per block mean. If omitted it is chosen from the data.
        period: For values that wrap round, such as 360: one, or one for each coordinate with None
            for those on a line. If omitted, plain wrapping is recognised; False turns that off.
        covariates: Other measured quantities that a formula names, each with a number for each
            point: a dictionary or a DataFrame.
        value_unit: Names the unit of the values, such as "nm", in the summary and the figures.
        time_unit: Names the unit of `dt` or `times`. Neither converts anything.
        seed: For methods that draw at random.
        **settings: The method's settings. The likelihood takes `order`, `exposure`, and a known
            `noise_sd`: a number, one for each coordinate, or one for each point. It also takes
            formulas for the `drift` and the `diffusion`, in which any unknown name is a
            parameter, and `start`, `bounds` and `fixed` for those by name.

    Raises:
        InputError: If the data or a setting cannot be used. The message says why.

    Example:
        >>> import driftlab
        >>> y = driftlab.simulate("-x", dt=0.01, n=50_000, seed=0)
        >>> fit = driftlab.fit(y, 0.01)
        >>> [point.stable for point in fit.fixed_points]
        [True]
    """
    size = _block_size(block)
    _check_unit("value_unit", value_unit)
    _check_unit("time_unit", time_unit)
    if isinstance(y, Observations):
        if dt is not None or times is not None:
            raise InputError("an Observations has its own times: give neither `dt` nor `times`")
        observations = y if block is None else replace(y, block=size)
        labels = Labels(time_unit=time_unit, value_unit=value_unit)
    else:
        observations = as_observations(y, dt, times, size)
        if is_timed_in_seconds(y, dt, times):
            if time_unit not in (None, "s"):
                raise InputError(
                    f"time_unit: dates and durations count in seconds, not in {time_unit!r}. For "
                    "another unit, give `dt` or `times` as numbers"
                )
            time_unit = "s"
        clock = _clock_of(y, times)
        labels = Labels(column_names(y), time_unit, value_unit=value_unit, clock=clock)
    observations, notes = with_periods(observations, period)
    if covariates is not None:
        observations = with_covariates(observations, covariates)
    if method is None or (isinstance(method, str) and method in METHODS):
        observations = _with_noise_per_point(observations, settings)
    return fit_observations(observations, method, seed, settings, labels._replace(notes=notes))


@working("Fitting")
def fit_observations(
    observations: Observations,
    method: Method | None,
    seed: int,
    settings: Mapping[str, object],
    labels: Labels,
) -> Fit:
    if method is None:
        has_formula = bool({"drift", "diffusion"} & settings.keys())
        is_small = observations.dimension <= LIKELIHOOD_DIMENSIONS
        method = "likelihood" if is_small or has_formula else "network"
    estimator = resolve(method)
    # The record, too, needs to know what cleaning did.
    cleaned = estimator.prepare(observations, estimator.settings.check(settings))
    estimate = estimator.fit(cleaned, np.random.default_rng(seed), **settings)
    shown = replace(cleaned, values=cleaned.wrapped(cleaned.values))
    record = replace(
        Record.of(observations, shown, labels),
        # Only a fit that can be simulated has anything to hold against them.
        displacements=Displacements.of(shown) if isinstance(estimate, HasDynamics) else None,
        settings_given=[name for name, value in settings.items() if value is not None],
    )
    _check_result(estimator.name, estimate, record.sample)
    return Fit(estimator.name, estimate, record, estimator.version)


def _check_unit(name: str, unit: object) -> None:
    if unit is not None and not isinstance(unit, str):
        raise InputError(f"{name}: must be a name such as 'nm' or 's', not {unit!r}")


def _clock_of(y: Any, times: Any) -> Clock | None:
    """Dates or fractional times, even beside a `dt`. Whole numbers in an index are row labels."""
    source = y.index if times is None and hasattr(y, "iloc") else times
    dtype = getattr(source, "dtype", None)
    if getattr(dtype, "kind", "O") not in ("fM" if times is None else "fiuM"):
        return None
    name = getattr(source, "name", None)
    if getattr(dtype, "tz", None):
        source = source.array.tz_localize(None)  # as the local clock read
    readings = np.ravel(source)
    if readings.dtype.hasobject:
        return None
    return Clock(name if isinstance(name, str) else "time", readings)


def _with_noise_per_point(data: Observations, settings: dict[str, object]) -> Observations:
    """A size for each point is data, and must follow its value through cleaning and blocks."""
    sd = settings.get("noise_sd")
    if not isinstance(sd, Collection) or isinstance(sd, str) or getattr(sd, "ndim", 1) == 0:
        return data
    if len(sd) <= data.dimension and all(np.ndim(entry) == 0 for entry in sd):
        return data  # one for each coordinate
    settings["noise_sd"] = 0.0  # there is no other noise
    return with_known_noise(data, per_point(sd, data, "noise_sd"))


def _block_size(block: int | str | None) -> int | None:
    if block is None or block == "auto":
        return None
    if isinstance(block, str) or not 1 <= block < np.inf or block % 1:
        raise InputError(f"block: must be a whole number of 1 or more, not {block!r}")
    return int(block)


def _check_result(method: str, estimate: object, sample: Array) -> None:
    """Name a broken contract now, or it would surface as an obscure error in a plot."""
    if not isinstance(estimate, Estimate):
        raise InputError(f"{method} returned a {type(estimate).__name__}, which has no drift(x)")
    x = sample[:3]
    at_rest = np.hstack([x, 0 * x]) if order_of(estimate) == 2 else x
    shape = np.shape(estimate.drift(at_rest))
    if shape != x.shape:
        raise InputError(f"{method}: drift(x) must have the shape of x, {x.shape}, not {shape}")
