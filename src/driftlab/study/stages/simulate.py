"""Simulate a range of replicates, and independent test points of the same law for each.

A test point is the whole state, followed by its time where the formulas read that.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from driftlab.simulation.model import Model
from driftlab.simulation.paths import Paths
from driftlab.simulation.streams import stream
from driftlab.simulation.tracks import even_times, poisson_times, simulate_tracks
from driftlab.study.folder import layout
from driftlab.study.records.specs import Series, Spec
from driftlab.study.stages.failures import Failure, attempt_each
from driftlab.study.stages.series import write_series, write_whole
from driftlab.support.arrays import Array

TEST_POINTS = 4096  # at most, spread over paths as long as the observed ones
TEST_TRACKS = 1024  # at most: more would hardly steady a mean over those points
# Branches of a replicate's seed.
TEST_BRANCH = 1
TIMES_BRANCH = 2
MISSING_BRANCH = 3


def run(root: Path, spec: Spec) -> None:
    series = spec.series
    paths_file = root / layout.output("simulate", spec.name)
    tests_file = root / layout.test_paths(spec.name)
    model = model_of(series)
    if not series.whole:
        write_series(tests_file, series.replicates, model.size, _test_chunks(series))
        means = start_paths(series, series.replicates).chunks(series.stored, series.q)
        write_series(paths_file, series.replicates, series.dimension, means)
        return
    paths: dict[int, Array | Failure] = {}
    tests: dict[int, Array | Failure] = {}
    attempts = attempt_each(partial(_path_and_test, series), series.replicates, series.function)
    for replicate, made in attempts.items():
        paths[replicate], tests[replicate] = (made, made) if isinstance(made, Failure) else made
    write_whole(tests_file, tests, _test_points(series), model.size + model.timed)
    write_whole(paths_file, paths, series.tracks * series.stored, series.dimension)


def model_of(series: Series) -> Model:
    model = Model.from_json(series.model)
    return replace(model, function=series.function.reference) if series.function else model


def start_paths(series: Series, replicates: Sequence[int]) -> Paths:
    rngs = [stream(series.path_seed, replicate) for replicate in replicates]
    return Paths(model_of(series), series.delta, series.N, rngs, block=series.q)


def times_of(series: Series, replicate: int) -> Array:
    """Of a series that is stored point by point, with shape (tracks, stored)."""
    rng = stream(series.path_seed, replicate, TIMES_BRANCH)
    return _times(series, series.tracks, series.stored, rng)


def stored_path(series: Series, replicate: int) -> Array:
    """What `run` stores of one replicate: its tracks end to end."""
    if not series.whole:
        chunks = start_paths(series, [replicate]).chunks(series.stored, series.q)
        return np.concatenate([chunk[0] for chunk in chunks])
    times, rng = times_of(series, replicate), stream(series.path_seed, replicate)
    return simulate_tracks(model_of(series), series.delta, times, rng).reshape(times.size, -1)


def _times(series: Series, tracks: int, n: int, rng: Generator) -> Array:
    if series.poisson:
        return poisson_times(series.delta, tracks, n, rng)
    return even_times(series.delta, tracks, n)


def _path_and_test(series: Series, replicate: int) -> tuple[Array, Array]:
    model, rng = model_of(series), stream(series.path_seed, replicate, TEST_BRANCH)
    times = _times(series, min(series.tracks, TEST_TRACKS), series.N, rng)
    states = simulate_tracks(model, series.delta, times, rng, whole_state=True)
    points = states.reshape(times.size, -1)
    if model.timed:
        points = np.column_stack([points, times.ravel()])
    # At random, since a fixed stride could fall on the same times in every track.
    chosen = np.sort(rng.choice(times.size, _test_points(series), replace=False))
    return stored_path(series, replicate), points[chosen]


def _test_points(series: Series) -> int:
    return min(TEST_POINTS, min(series.tracks, TEST_TRACKS) * series.N)


def _test_chunks(series: Series) -> Iterator[Array]:
    stride = math.ceil(series.N / TEST_POINTS)
    rngs = [stream(series.path_seed, replicate, TEST_BRANCH) for replicate in series.replicates]
    paths = Paths(model_of(series), series.delta, series.N, rngs, stride, whole_state=True)
    return paths.chunks(series.N // stride)
