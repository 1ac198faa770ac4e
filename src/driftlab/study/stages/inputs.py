"""What an estimator is given for one replicate, in a job or when that is replayed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from driftlab.data.observations import Observations
from driftlab.simulation.paths import CHUNK_VALUES
from driftlab.simulation.streams import stream
from driftlab.study.records.specs import FitSpec
from driftlab.study.stages.observe import is_streamed, measured, start_noise
from driftlab.study.stages.simulate import (
    MISSING_BRANCH,
    model_of,
    start_paths,
    stored_path,
    times_of,
)
from driftlab.support.arrays import Array


def generator(spec: FitSpec, replicate: int) -> np.random.Generator:
    return stream(spec.seed, replicate)


def stored_observations(spec: FitSpec, replicate: int, stored: Array) -> Observations:
    """From a replicate's stored values, each of which is the mean of q points."""
    series, model = spec.series, model_of(spec.series)
    values = used_rows(spec, stored).copy()
    if spec.missing:
        # One draw for each point, so that a larger share loses the same points and more.
        draws = stream(series.path_seed, replicate, MISSING_BRANCH).random(len(stored))
        values[used_rows(spec, draws) < spec.missing] = np.nan
    data = replace(_observations(spec, values, averaged=series.q), periods=model.periods)
    if series.poisson or model.timed:
        data = replace(data, stamps=used_times(spec, replicate))
    return replace(data, dt=data.median_step()) if series.poisson else data


def regenerated_observations(spec: FitSpec, replicate: int) -> Observations:
    """What the estimator gets, made from the seeds and from no file."""
    if wants_finer_points(spec):
        points = np.concatenate([observed for _, observed in raw_chunks(spec, replicate)])
        return _observations(spec, points, averaged=1)
    path = stored_path(spec.series, replicate)
    return stored_observations(spec, replicate, measured(spec.noise, spec.series, replicate, path))


def wants_finer_points(spec: FitSpec) -> bool:
    """Whether the estimator asks for single points that must be made again."""
    return spec.estimator.raw and has_raw_chunks(spec)


def has_raw_chunks(spec: FitSpec) -> bool:
    """Any other series is stored point by point."""
    return is_streamed(spec.noise, spec.series) and not spec.missing


def raw_chunks(spec: FitSpec, replicate: int) -> Iterator[tuple[Array, Array]]:
    """Every point of one replicate's path and of its observations, from their seeds."""
    series = spec.series
    paths = start_paths(series, [replicate])
    noise = start_noise(spec.noise, series, replicate)
    means_per_chunk = max(1, CHUNK_VALUES // (series.q * series.dimension))
    for done in range(0, spec.used, means_per_chunk):
        means = min(means_per_chunk, spec.used - done)
        path = paths.advance(means * series.q)[0]
        yield path, path + noise.singles(means)


def used_rows(spec: FitSpec, stored: Array) -> Array:
    """Without the spare rows at the end of each track."""
    tracks = stored.reshape(spec.series.tracks, spec.series.stored, *stored.shape[1:])
    return tracks[:, : spec.used].reshape(-1, *stored.shape[1:])


def used_times(spec: FitSpec, replicate: int) -> Array:
    return used_rows(spec, times_of(spec.series, replicate).ravel())


def _observations(spec: FitSpec, values: Array, averaged: int) -> Observations:
    dt, tracks = spec.series.delta * averaged, spec.series.tracks
    bounds = np.arange(tracks + 1) * (len(values) // tracks)
    return Observations(values, dt, bounds, averaged=averaged, block=spec.block)
