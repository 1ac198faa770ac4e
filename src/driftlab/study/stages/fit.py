"""Fit and score a range of replicates. A replicate that fails is recorded, never dropped."""

import errno
import json
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from driftlab.arrays import Array
from driftlab.errors import InputError, SetupError
from driftlab.io.atomic import write_text
from driftlab.observations import Observations
from driftlab.simulation.model import Model
from driftlab.simulation.paths import CHUNK_VALUES, explosion_message, stream
from driftlab.study import layout, plugins
from driftlab.study.scoring import Scorer
from driftlab.study.series import read_series
from driftlab.study.stages.observe import start_noise
from driftlab.study.stages.simulate import start_paths


def run(root: Path, spec: dict[str, Any]) -> None:
    estimator, series = spec["estimator"], spec["series"]
    fit, fit_many = plugins.load(estimator["function"]), plugins.batched(estimator["function"])
    if plugins.code_key(estimator["function"], estimator["depends"]) != estimator["code"]:
        raise SetupError(f"{estimator['function']} was edited during the run: run the study again")
    model = Model.from_json(series["model"])
    scorer = Scorer(model, np.array(spec["domain"]), spec["components"])
    replicates = range(*series["replicates"])
    values, test_values = (read_series(root / file, model.dimension) for file in spec["inputs"])
    stored = dict(zip(replicates, values[:, : spec["used"]]))
    tests = dict(zip(replicates, test_values))
    finite = [r for r in replicates if np.isfinite(stored[r].sum() + tests[r].sum())]

    def given(replicate: int) -> Observations:
        if estimator["raw"]:
            raw = np.concatenate([observed for _, observed in raw_chunks(spec, replicate)])
            return _observations(spec, raw, averaged=1)
        return _observations(spec, stored[replicate].copy(), series["q"])

    batch: dict[int, tuple[Any, float]] = {}

    def fit_together(many: Callable[..., Any]) -> None:
        rngs = [stream(spec["seed"], replicate) for replicate in finite]
        began = time.perf_counter()
        estimates = list(many([given(r) for r in finite], rngs, **spec["settings"]))
        seconds = (time.perf_counter() - began) / len(finite)
        batch.update({r: (e, seconds) for r, e in zip(finite, estimates, strict=True)})

    # If the batch fails, its replicates are fitted alone, so that only the guilty ones fail.
    if fit_many and finite and not estimator["raw"]:
        _attempt(partial(fit_together, fit_many))

    def fit_and_score(replicate: int) -> dict[str, Any]:
        if replicate not in finite:
            raise InputError(explosion_message(repr(spec["model_label"]), model, series["delta"]))
        if replicate in batch:
            estimate, seconds = batch.pop(replicate)
        else:
            observations = given(replicate)
            began = time.perf_counter()
            estimate = fit(observations, stream(spec["seed"], replicate), **spec["settings"])
            seconds = time.perf_counter() - began
        means = _observations(spec, stored[replicate], series["q"]).block_means()
        return {"status": "ok", "seconds": seconds} | scorer.score(
            estimate, means, tests[replicate]
        )

    rows = [{"replicate": r} | _attempt(partial(fit_and_score, r)) for r in replicates]
    result = {"format": layout.FORMAT_VERSION, "replicates": rows} | scorer.true_curve()
    write_text(root / layout.output("fit", spec["name"]), json.dumps(result))


def raw_chunks(spec: dict[str, Any], replicate: int) -> Iterator[tuple[Array, Array]]:
    """Every point of one replicate's path and of its observations, from their seeds."""
    paths, noise = start_paths(spec["series"], [replicate]), start_noise(spec, replicate)
    q = spec["series"]["q"]
    size = max(1, CHUNK_VALUES // (q * paths.dimension))
    for done in range(0, spec["used"], size):
        count = min(size, spec["used"] - done)
        path = paths.advance(count * q)[0]
        yield path, path + noise.singles(count)


def _observations(spec: dict[str, Any], values: Array, averaged: int) -> Observations:
    dt, bounds = spec["series"]["delta"] * averaged, np.array([0, len(values)])
    return Observations(values, dt, bounds, averaged=averaged, block=spec["block"])


def _is_the_machines_fault(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EIO)
    return isinstance(error, MemoryError | SetupError)


def _attempt(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except (Exception, SystemExit) as error:
        if _is_the_machines_fault(error):
            raise  # fail the job, so that it can be tried again
        traceback.print_exc()
        message = f"{type(error).__name__}: {error}"
        return {"status": "failed", "error": message, "traceback": traceback.format_exc()}
