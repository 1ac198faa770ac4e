"""Simulate a range of replicates, and an independent test path for each."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from driftlab.simulation.model import Model
from driftlab.simulation.paths import Paths
from driftlab.simulation.streams import stream
from driftlab.study.folder import layout
from driftlab.study.records.specs import Series, Spec
from driftlab.study.stages.series import write_series
from driftlab.support.arrays import Array

TEST_POINTS = 4096  # at most, spread over a path as long as the observed one
TEST_BRANCH = 1  # of a replicate's seed


def run(root: Path, spec: Spec) -> None:
    series = spec.series
    replicates, dimension = series.replicates, series.dimension
    write_series(root / layout.test_paths(spec.name), replicates, dimension, _test_chunks(series))
    means = start_paths(series, replicates).chunks(series.stored, series.q)
    write_series(root / layout.output("simulate", spec.name), replicates, dimension, means)


def start_paths(series: Series, replicates: Sequence[int]) -> Paths:
    rngs = [stream(series.path_seed, replicate) for replicate in replicates]
    return Paths(Model.from_json(series.model), series.delta, series.N, rngs)


def _test_chunks(series: Series) -> Iterator[Array]:
    stride = math.ceil(series.N / TEST_POINTS)
    rngs = [stream(series.path_seed, replicate, TEST_BRANCH) for replicate in series.replicates]
    paths = Paths(Model.from_json(series.model), series.delta, series.N, rngs, stride)
    return paths.chunks(series.N // stride)
