"""Measure stored paths. White noise is added to the means of q points that they are stored in."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from driftlab.simulation.noise import NoiseStream
from driftlab.simulation.observing import Observer
from driftlab.study.folder import layout
from driftlab.study.records import keys
from driftlab.study.records.specs import ObserveSpec, SeededNoise, Series
from driftlab.study.stages.failures import attempt_each
from driftlab.study.stages.series import (
    read_chunks,
    read_failures,
    read_series,
    write_series,
    write_whole,
)
from driftlab.study.stages.simulate import model_of, times_of
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError


def run(root: Path, spec: ObserveSpec) -> None:
    series, source = spec.series, root / spec.inputs[0]
    output = root / layout.output("observe", spec.name)
    if is_streamed(spec.noise, series):
        noises = [start_noise(spec.noise, series, replicate) for replicate in series.replicates]
        chunks = with_noise(read_chunks(source, series.dimension), noises)
        write_series(output, series.replicates, series.dimension, chunks)
        return
    paths = dict(zip(series.replicates, read_series(source, series.dimension)))
    made = attempt_each(
        lambda replicate: measured(spec.noise, series, replicate, paths[replicate]),
        series.replicates,
        spec.noise.law.function,
    )
    rows = series.tracks * series.stored
    write_whole(output, made | read_failures(source), rows, series.dimension)


def is_streamed(noise: SeededNoise, series: Series) -> bool:
    return noise.law.is_white and not series.whole


def measured(noise: SeededNoise, series: Series, replicate: int, path: Array) -> Array:
    """What `run` stores of one replicate, from what was stored of its path."""
    if not noise.law.is_noisy or not np.isfinite(path).all():
        return path  # a path that exploded is reported as that, and not as the noise's fault
    if is_streamed(noise, series):
        return path + start_noise(noise, series, replicate).means(len(path))
    seed, periods = keys.seed(noise.seed, replicate), model_of(series).periods
    observer = Observer(noise.law.measurement(), seed, series.dimension, periods)
    tracks = path.reshape(series.tracks, series.stored, series.dimension)
    values = observer.observe(tracks, times_of(series, replicate))
    if not np.isfinite(values).all():
        raise InputError("function: the noise gave values that are not finite")
    return values.reshape(path.shape)


def start_noise(noise: SeededNoise, series: Series, replicate: int) -> NoiseStream:
    seed = keys.seed(noise.seed, replicate)
    return NoiseStream(noise.law.measurement(), seed, series.q, series.dimension)


def with_noise(chunks: Iterable[Array], noises: Sequence[NoiseStream]) -> Iterator[Array]:
    """Chunks have the shape (replicates, rows, d), and each replicate has its own stream."""
    for chunk in chunks:
        rows = chunk.shape[1]
        yield chunk + np.array([noise.means(rows) for noise in noises])
