"""Add noise to stored paths, as the means of q points that they are stored in."""

from pathlib import Path
from typing import Any

import numpy as np

from driftlab.simulation.noise import Noise, NoiseStream
from driftlab.study.folder import layout
from driftlab.study.records import keys
from driftlab.study.stages.series import read_chunks, write_series


def start_noise(spec: dict[str, Any], replicate: int) -> NoiseStream:
    noise, series = spec["noise"], spec["series"]
    seed = keys.seed(noise["seed"], replicate)
    return NoiseStream(Noise(**noise["law"]), seed, series["q"], len(series["model"]["drift"]))


def run(root: Path, spec: dict[str, Any]) -> None:
    replicates = range(*spec["series"]["replicates"])
    dimension = len(spec["series"]["model"]["drift"])
    noises = [start_noise(spec, replicate) for replicate in replicates]
    noisy = (
        chunk + np.array([noise.means(chunk.shape[1]) for noise in noises])
        for chunk in read_chunks(root / spec["inputs"][0], dimension)
    )
    write_series(root / layout.output("observe", spec["name"]), replicates, dimension, noisy)
