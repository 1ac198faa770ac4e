"""What an estimator is given for one replicate, in a job or when that is replayed."""

from collections.abc import Iterator

import numpy as np

from driftlab.data.observations import Observations
from driftlab.simulation.paths import CHUNK_VALUES
from driftlab.simulation.streams import stream
from driftlab.study.records.specs import FitSpec
from driftlab.study.stages.observe import start_noise, with_noise
from driftlab.study.stages.simulate import start_paths
from driftlab.support.arrays import Array


def generator(spec: FitSpec, replicate: int) -> np.random.Generator:
    return stream(spec.seed, replicate)


def stored_observations(spec: FitSpec, values: Array) -> Observations:
    """From a replicate's stored values, each of which is the mean of q points."""
    return _observations(spec, values[: spec.used].copy(), averaged=spec.series.q)


def regenerated_observations(spec: FitSpec, replicate: int) -> Observations:
    """What the estimator gets, made from the seeds and from no file."""
    series = spec.series
    if spec.estimator.raw:
        points = np.concatenate([observed for _, observed in raw_chunks(spec, replicate)])
        return _observations(spec, points, averaged=1)
    means = start_paths(series, [replicate]).chunks(series.stored, series.q)
    noisy = with_noise(means, [start_noise(spec.noise, series, replicate)])
    return stored_observations(spec, np.concatenate([chunk[0] for chunk in noisy]))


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


def _observations(spec: FitSpec, values: Array, averaged: int) -> Observations:
    dt = spec.series.delta * averaged
    one_track = np.array([0, len(values)])
    return Observations(values, dt, one_track, averaged=averaged, block=spec.block)
