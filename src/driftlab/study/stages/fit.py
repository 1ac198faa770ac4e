"""Fit and score a range of replicates. A replicate that fails is recorded, never dropped."""

import errno
import json
import math
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from driftlab.data.observations import Observations
from driftlab.simulation.model import Model
from driftlab.simulation.paths import CHUNK_VALUES, explosion_message
from driftlab.simulation.streams import stream
from driftlab.study.design import plugins, sources
from driftlab.study.folder import layout
from driftlab.study.stages.observe import start_noise
from driftlab.study.stages.scoring import Scorer
from driftlab.study.stages.series import read_series
from driftlab.study.stages.simulate import start_paths
from driftlab.study.stages.stopwatch import Stopwatch
from driftlab.study.stages.worker import OverdueError, supervised
from driftlab.support.arrays import Array
from driftlab.support.atomic import write_text
from driftlab.support.errors import InputError, SetupError

Row = dict[str, Any]
TOGETHER = "together"  # the turn of `fit_many`; any other turn is a replicate's


def run(root: Path, spec: dict[str, Any]) -> None:
    began = time.monotonic()
    function, depends = spec["estimator"]["function"], spec["estimator"]["depends"]
    edited = SetupError(
        f"{function}, or a file that it relies on, was edited during the run: run the study again"
    )
    before = sources.read(function, depends)
    if before.key != spec["estimator"]["code"]:
        raise edited
    job = Job(root, spec)
    rows = job.rows()
    if sources.read(function, depends) != before:
        raise edited
    timing = {"job_seconds": time.monotonic() - began, "setup_seconds": job.watch.setup_seconds}
    result = {"format": layout.FORMAT_VERSION, "replicates": rows} | job.scorer.true_curve()
    write_text(root / layout.output("fit", spec["name"]), json.dumps(result | timing))


class Job:
    """`rows` runs in the job's own process, and all that calls the estimator in a worker."""

    def __init__(self, root: Path, spec: dict[str, Any]) -> None:
        self.spec, self.watch = spec, Stopwatch()
        self.time_limit = spec.get("time_limit") or math.inf
        self.model = Model.from_json(spec["series"]["model"])
        self.scorer = Scorer(self.model, np.array(spec["domain"]), spec["components"])
        self.replicates = range(*spec["series"]["replicates"])
        values, tests = (read_series(root / file, self.model.dimension) for file in spec["inputs"])
        self.stored = dict(zip(self.replicates, values[:, : spec["used"]]))
        self.tests = dict(zip(self.replicates, tests))

    def rows(self) -> list[Row]:
        """A worker that passes the time limit is replaced by one that takes up the rest."""
        rows: list[Row] = []
        together = not self.spec["estimator"]["raw"]
        while remaining := self.replicates[len(rows) :]:
            turn = None
            try:
                for message in supervised(partial(self._work, remaining, together), self.watch):
                    if isinstance(message, dict):
                        rows.append(message)
                    else:
                        turn = message
            except OverdueError:
                if turn == TOGETHER:
                    together = False
                else:
                    error = f"TimeoutError: stopped at the time_limit of {self.time_limit:g} s"
                    print(f"replicate {turn}: {error}", file=sys.stderr)
                    rows.append({"replicate": turn, "status": "failed", "error": error})
        return rows

    def _work(self, replicates: range, together: bool) -> Iterator[Row | int | str]:
        """Yields whose turn it is before each piece of work, and the rows."""
        fit, fit_many = plugins.load(self.spec["estimator"]["function"])
        batch: dict[int, tuple[Any, float]] = {}
        finite = [replicate for replicate in replicates if self._is_finite(replicate)]
        if fit_many and together and finite:
            # If the batch fails, its replicates are fitted alone, so that only the guilty fail.
            yield TOGETHER
            _attempt(partial(self._fit_together, fit_many, finite, batch))
        for replicate in replicates:
            yield replicate
            row = _attempt(partial(self._fit_and_score, fit, replicate, batch.pop(replicate, None)))
            yield {"replicate": replicate} | row

    def _fit_together(
        self, fit_many: Callable[..., Any], replicates: list[int], batch: dict[int, Any]
    ) -> None:
        series = [self._given(replicate) for replicate in replicates]
        rngs = [stream(self.spec["seed"], replicate) for replicate in replicates]
        with self.watch.limit(self.time_limit * len(replicates)):
            began = self.watch.now()
            estimates = list(fit_many(series, rngs, **self.spec["settings"]))
            seconds = (self.watch.now() - began) / len(replicates)
        batch.update({r: (e, seconds) for r, e in zip(replicates, estimates, strict=True)})

    def _fit_and_score(
        self, fit: Callable[..., Any], replicate: int, fitted: tuple[Any, float] | None
    ) -> Row:
        spec, series = self.spec, self.spec["series"]
        if not self._is_finite(replicate):
            label = repr(spec["model_label"])
            raise InputError(explosion_message(label, self.model, series["delta"]))
        if fitted:
            estimate, seconds = fitted
        else:
            observations, rng = self._given(replicate), stream(spec["seed"], replicate)
            with self.watch.limit(self.time_limit):
                began = self.watch.now()
                estimate = fit(observations, rng, **spec["settings"])
                seconds = self.watch.now() - began
        means = _observations(spec, self.stored[replicate], series["q"]).block_means()
        with self.watch.limit(self.time_limit):  # the estimate's own methods may hang too
            scores = self.scorer.score(estimate, means, self.tests[replicate])
        return {"status": "ok", "seconds": seconds} | scores

    def _is_finite(self, replicate: int) -> bool:
        return bool(np.isfinite(self.stored[replicate].sum() + self.tests[replicate].sum()))

    def _given(self, replicate: int) -> Observations:
        if self.spec["estimator"]["raw"]:
            raw = np.concatenate([observed for _, observed in raw_chunks(self.spec, replicate)])
            return _observations(self.spec, raw, averaged=1)
        return _observations(self.spec, self.stored[replicate].copy(), self.spec["series"]["q"])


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


def _began_as_interrupt(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _attempt(work: Callable[[], Any]) -> Any:
    try:
        with chdir(Path.cwd()):  # come back, if the estimator goes elsewhere
            return work()
    except (Exception, SystemExit) as error:
        if _began_as_interrupt(error):
            raise KeyboardInterrupt from error
        if _is_the_machines_fault(error):
            raise  # fail the job, so that it can be tried again
        traceback.print_exc()
        message = f"{type(error).__name__}: {error}"
        return {"status": "failed", "error": message, "traceback": traceback.format_exc()}
