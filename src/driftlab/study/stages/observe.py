"""Add noise to stored paths, as the means of q points that they are stored in."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from driftlab.models.measurement import Measurement
from driftlab.simulation.noise import NoiseStream
from driftlab.study.folder import layout
from driftlab.study.records import keys
from driftlab.study.records.specs import ObserveSpec, SeededNoise, Series
from driftlab.study.stages.series import read_chunks, write_series
from driftlab.support.arrays import Array


def run(root: Path, spec: ObserveSpec) -> None:
    series = spec.series
    noises = [start_noise(spec.noise, series, replicate) for replicate in series.replicates]
    paths = read_chunks(root / spec.inputs[0], series.dimension)
    output = root / layout.output("observe", spec.name)
    write_series(output, series.replicates, series.dimension, with_noise(paths, noises))


def start_noise(noise: SeededNoise, series: Series, replicate: int) -> NoiseStream:
    law = Measurement(noise.law.law, noise.law.sd, noise.law.df)
    return NoiseStream(law, keys.seed(noise.seed, replicate), series.q, series.dimension)


def with_noise(chunks: Iterable[Array], noises: Sequence[NoiseStream]) -> Iterator[Array]:
    """Chunks have the shape (replicates, rows, d), and each replicate has its own stream."""
    for chunk in chunks:
        rows = chunk.shape[1]
        yield chunk + np.array([noise.means(rows) for noise in noises])
