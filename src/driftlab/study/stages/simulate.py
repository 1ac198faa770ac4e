"""Simulate a range of replicates, and an independent test path for each."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from driftlab.simulation.model import Model
from driftlab.simulation.paths import Paths
from driftlab.simulation.streams import stream
from driftlab.study.folder import layout
from driftlab.study.stages.series import write_series

TEST_POINTS = 4096


def start_paths(series: dict[str, Any], replicates: Sequence[int]) -> Paths:
    rngs = [stream(series["path_seed"], replicate) for replicate in replicates]
    return Paths(Model.from_json(series["model"]), series["delta"], series["N"], rngs)


def run(root: Path, spec: dict[str, Any]) -> None:
    series, replicates = spec["series"], range(*spec["series"]["replicates"])
    model = Model.from_json(series["model"])

    thin = math.ceil(series["N"] / TEST_POINTS)
    rngs = [stream(series["path_seed"], replicate, 1) for replicate in replicates]
    test = Paths(model, series["delta"], series["N"], rngs, thin).chunks(series["N"] // thin)
    write_series(root / layout.test_paths(spec["name"]), replicates, model.dimension, test)

    means = start_paths(series, replicates).chunks(series["stored"], series["q"])
    write_series(root / layout.output("simulate", spec["name"]), replicates, model.dimension, means)
