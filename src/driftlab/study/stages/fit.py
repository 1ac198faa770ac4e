"""Fit and score a range of replicates. A replicate that fails is recorded, never dropped."""

import errno
import math
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators import registry
from driftlab.estimators.contract import Estimator
from driftlab.estimators.results import Estimate
from driftlab.simulation.model import Model
from driftlab.simulation.paths import explosion_message
from driftlab.study.design import sources
from driftlab.study.folder import layout, notes
from driftlab.study.records.codec import from_json, to_json
from driftlab.study.records.results import FitResults, Outcome
from driftlab.study.records.specs import EstimatorSpec, FitSpec
from driftlab.study.stages import inputs
from driftlab.study.stages.scoring import Scorer
from driftlab.study.stages.series import read_series
from driftlab.study.stages.stopwatch import Stopwatch
from driftlab.study.stages.worker import OverdueError, supervised
from driftlab.support.errors import InputError, SetupError

MACHINE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EIO)


def run(root: Path, spec: FitSpec) -> None:
    began = time.monotonic()
    before = _read_sources(spec.estimator)
    if before.key != spec.estimator.code:
        raise _edited(spec.estimator)
    job = Job(root, spec)
    outcomes = job.outcomes()
    if _read_sources(spec.estimator) != before:
        raise _edited(spec.estimator)
    results = FitResults(
        format=layout.FORMAT_VERSION,
        replicates=outcomes,
        grid=job.scorer.grid[:, 0].tolist(),
        truth=job.scorer.true_curve(),
        job_seconds=time.monotonic() - began,
        setup_seconds=job.watch.setup_seconds,
    )
    notes.write(root, layout.output("fit", spec.name), results)


def _read_sources(estimator: EstimatorSpec) -> sources.Sources:
    return sources.read(estimator.reference if estimator.is_plug_in else None, estimator.depends)


def _edited(estimator: EstimatorSpec) -> SetupError:
    return SetupError(
        f"{estimator.reference}, or a file that it relies on, was edited during the run: run the "
        "study again"
    )


class Fitted(NamedTuple):
    estimate: Estimate
    seconds: float


@dataclass(frozen=True)
class Progress:
    """A worker's message to its job."""

    batching: bool = False  # whether it now fits all the replicates together
    outcome: Outcome | None = None


class Job:
    """`outcomes` runs in the job's own process, and all that calls the estimator in a worker."""

    def __init__(self, root: Path, spec: FitSpec) -> None:
        self.spec = spec
        self.watch = Stopwatch()
        self.time_limit = spec.estimator.time_limit or math.inf
        self.model = Model.from_json(spec.series.model)
        self.scorer = Scorer(self.model, np.array(spec.domain), spec.components)
        values, tests = (read_series(root / file, spec.series.dimension) for file in spec.inputs)
        self.stored = dict(zip(spec.series.replicates, values[:, : spec.used]))
        self.tests = dict(zip(spec.series.replicates, tests))

    def outcomes(self) -> list[Outcome]:
        """A worker that passes the time limit is replaced by one that takes up the rest."""
        replicates = self.spec.series.replicates
        outcomes: list[Outcome] = []
        may_batch = not self.spec.estimator.raw  # raw series are too long to hold together
        while remaining := replicates[len(outcomes) :]:
            progress = Progress()
            try:
                for message in supervised(partial(self._work, remaining, may_batch), self.watch):
                    progress = from_json(Progress, message)
                    if progress.outcome:
                        outcomes.append(progress.outcome)
            except OverdueError:
                if progress.batching:
                    may_batch = False
                else:
                    outcomes.append(self._overdue(replicates[len(outcomes)]))
        return outcomes

    def _overdue(self, replicate: int) -> Outcome:
        error = f"TimeoutError: stopped at the time_limit of {self.time_limit:g} s"
        _log(f"replicate {replicate} failed: {error}")
        return Outcome(replicate=replicate, status="failed", error=error)

    def _work(self, replicates: range, may_batch: bool) -> Iterator[str]:
        estimator = self._estimator()
        batch: dict[int, Fitted] = {}
        finite = [replicate for replicate in replicates if self._is_finite(replicate)]
        if estimator.fits_many and may_batch and finite:
            yield to_json(Progress(batching=True))
            batch = self._attempt_batch(estimator, finite)
            yield to_json(Progress(batching=False))
        for replicate in replicates:
            outcome = self._attempt(estimator, replicate, batch.pop(replicate, None))
            yield to_json(Progress(outcome=outcome))

    def _estimator(self) -> Estimator:
        estimator = registry.resolve(self.spec.estimator.reference)
        if estimator.version != self.spec.estimator.version:
            raise _edited(self.spec.estimator)
        # The first check builds the validator, which is no part of a replicate's time.
        estimator.settings.check(self.spec.settings)
        return estimator

    def _attempt_batch(self, estimator: Estimator, replicates: list[int]) -> dict[int, Fitted]:
        """Nothing if it fails. Each replicate is then fitted alone, so only the guilty fail."""
        _log(f"replicates {replicates[0]} to {replicates[-1]}, together")
        try:
            with chdir(Path.cwd()):  # come back, if the estimator goes elsewhere
                return self._fit_batch(estimator, replicates)
        except (Exception, SystemExit) as error:
            _raise_unless_the_estimators_fault(error)
            _log(f"they failed together, and are fitted one by one:\n{traceback.format_exc()}")
            return {}

    def _attempt(self, estimator: Estimator, replicate: int, fitted: Fitted | None) -> Outcome:
        _log(f"replicate {replicate}")
        try:
            with chdir(Path.cwd()):
                return self._score(replicate, fitted or self._fit(estimator, replicate))
        except (Exception, SystemExit) as error:
            _raise_unless_the_estimators_fault(error)
            trace = traceback.format_exc()
            _log(f"replicate {replicate} failed:\n{trace}")
            message = f"{type(error).__name__}: {error}"
            return Outcome(replicate=replicate, status="failed", error=message, traceback=trace)

    def _fit_batch(self, estimator: Estimator, replicates: list[int]) -> dict[int, Fitted]:
        series = [self._given(replicate) for replicate in replicates]
        rngs = [inputs.generator(self.spec, replicate) for replicate in replicates]
        with self.watch.limit(self.time_limit * len(replicates)):
            began = self.watch.now()
            estimates = estimator.fit_many(series, rngs, **self.spec.settings)
            seconds = (self.watch.now() - began) / len(replicates)
        fitted = [Fitted(estimate, seconds) for estimate in estimates]
        return dict(zip(replicates, fitted, strict=True))

    def _fit(self, estimator: Estimator, replicate: int) -> Fitted:
        spec = self.spec
        if not self._is_finite(replicate):
            label = repr(spec.model_label)
            raise InputError(explosion_message(label, self.model, spec.series.delta))
        observations, rng = self._given(replicate), inputs.generator(spec, replicate)
        with self.watch.limit(self.time_limit):
            began = self.watch.now()
            estimate = estimator.fit(observations, rng, **spec.settings)
            return Fitted(estimate, self.watch.now() - began)

    def _score(self, replicate: int, fitted: Fitted) -> Outcome:
        observations = inputs.stored_observations(self.spec, self.stored[replicate])
        with self.watch.limit(self.time_limit):  # the estimate's own methods may hang too
            scores = self.scorer.score(fitted.estimate, observations, self.tests[replicate])
        return Outcome(replicate=replicate, status="ok", seconds=fitted.seconds, **vars(scores))

    def _is_finite(self, replicate: int) -> bool:
        return bool(np.isfinite(self.stored[replicate].sum() + self.tests[replicate].sum()))

    def _given(self, replicate: int) -> Observations:
        if self.spec.estimator.raw:
            return inputs.regenerated_observations(self.spec, replicate)
        return inputs.stored_observations(self.spec, self.stored[replicate])


def _log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _raise_unless_the_estimators_fault(error: BaseException) -> None:
    """An interrupt or a fault of the machine ends the job, so that it can be tried again."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, KeyboardInterrupt):
            raise KeyboardInterrupt from error
        cause = cause.__context__
    if isinstance(error, MemoryError | SetupError):
        raise error
    if isinstance(error, OSError) and error.errno in MACHINE_ERRORS:
        raise error
