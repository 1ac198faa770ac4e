"""Fit and score a range of replicates. A replicate that fails is recorded, never dropped."""

import math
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
from driftlab.study.design.plug_ins import edited, unedited
from driftlab.study.folder import layout, notes
from driftlab.study.records.codec import from_json, to_json
from driftlab.study.records.results import FitResults, Outcome
from driftlab.study.records.specs import FitSpec
from driftlab.study.stages import failures, inputs
from driftlab.study.stages.failures import Failure, log
from driftlab.study.stages.scoring import Scorer
from driftlab.study.stages.series import read_failures, read_series
from driftlab.study.stages.stopwatch import Stopwatch
from driftlab.study.stages.worker import OverdueError, supervised
from driftlab.support.errors import InputError


def run(root: Path, spec: FitSpec, owns_process: bool = False) -> None:
    """A job that `owns_process` needs no worker for a built-in estimator without a time limit."""
    began = time.monotonic()
    estimator = spec.estimator
    with unedited(estimator.reference, estimator.depends, estimator.code, estimator.is_plug_in):
        job = Job(root, spec)
        is_trusted = not (estimator.is_plug_in or estimator.time_limit)
        outcomes = job.outcomes_here() if owns_process and is_trusted else job.outcomes()
    results = FitResults(
        format=layout.FORMAT_VERSION,
        replicates=outcomes,
        grid=job.scorer.grid[:, 0].tolist(),
        truth=job.scorer.true_curve(),
        job_seconds=time.monotonic() - began,
        setup_seconds=job.watch.setup_seconds,
    )
    notes.write(root, layout.output("fit", spec.name), results)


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
        domain = np.array(spec.domain)
        self.scorer = Scorer(self.model, domain, spec.components, spec.true_parameters)
        series = spec.series
        values_file, tests_file = (root / file for file in spec.inputs)
        self.stored = dict(zip(series.replicates, read_series(values_file, series.dimension)))
        test_columns = self.model.size + self.model.timed
        self.tests = dict(zip(series.replicates, read_series(tests_file, test_columns)))
        self.unmade = read_failures(values_file)  # replicates whose data could not be made

    def outcomes_here(self) -> list[Outcome]:
        self.watch.start()
        steps = self._work(self.spec.series.replicates, may_batch=not self.spec.estimator.raw)
        return [progress.outcome for progress in steps if progress.outcome]

    def outcomes(self) -> list[Outcome]:
        """A worker that passes the time limit is replaced by one that takes up the rest."""
        replicates = self.spec.series.replicates
        outcomes: list[Outcome] = []
        may_batch = not self.spec.estimator.raw  # raw series are too long to hold together
        while remaining := replicates[len(outcomes) :]:
            progress = Progress()
            try:
                for message in supervised(
                    partial(self._messages, remaining, may_batch), self.watch
                ):
                    progress = from_json(Progress, message)
                    if progress.outcome:
                        outcomes.append(progress.outcome)
            except OverdueError:
                if progress.batching:
                    may_batch = False
                else:
                    late = replicates[len(outcomes)]
                    outcomes.append(_failed(late, failures.overdue(late, self.time_limit)))
        return outcomes

    def _messages(self, replicates: range, may_batch: bool) -> Iterator[str]:
        return map(to_json, self._work(replicates, may_batch))

    def _work(self, replicates: range, may_batch: bool) -> Iterator[Progress]:
        estimator = self._estimator()
        batch: dict[int, Fitted] = {}
        finite = [replicate for replicate in replicates if self._is_finite(replicate)]
        if estimator.fits_many and may_batch and finite:
            yield Progress(batching=True)
            batch = self._attempt_batch(estimator, finite)
            yield Progress(batching=False)
        for replicate in replicates:
            outcome = self._attempt(estimator, replicate, batch.pop(replicate, None))
            yield Progress(outcome=outcome)

    def _estimator(self) -> Estimator:
        estimator = registry.resolve(self.spec.estimator.reference)
        if estimator.version != self.spec.estimator.version:
            raise edited(self.spec.estimator.reference)
        # The first check builds the validator, which is no part of a replicate's time.
        estimator.settings.check(self.spec.settings)
        return estimator

    def _attempt_batch(self, estimator: Estimator, replicates: list[int]) -> dict[int, Fitted]:
        """Nothing if it fails. Each replicate is then fitted alone, so only the guilty fail."""
        log(f"replicates {replicates[0]} to {replicates[-1]}, together")
        try:
            with chdir(Path.cwd()):  # come back, if the estimator goes elsewhere
                return self._fit_batch(estimator, replicates)
        except (Exception, SystemExit) as error:
            failures.raise_unless_the_replicates_fault(error)
            log(f"they failed together, and are fitted one by one:\n{traceback.format_exc()}")
            return {}

    def _attempt(self, estimator: Estimator, replicate: int, fitted: Fitted | None) -> Outcome:
        log(f"replicate {replicate}")
        if replicate in self.unmade:
            return _failed(replicate, self.unmade[replicate])
        result: Outcome | Failure = failures.attempt(
            lambda index: self._score(index, fitted or self._fit(estimator, index)), replicate
        )
        return _failed(replicate, result) if isinstance(result, Failure) else result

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
        observations = inputs.stored_observations(self.spec, replicate, self.stored[replicate])
        with self.watch.limit(self.time_limit):  # the estimate's own methods may hang too
            scores = self.scorer.score(fitted.estimate, observations, self.tests[replicate])
        return Outcome(replicate=replicate, status="ok", seconds=fitted.seconds, **vars(scores))

    def _is_finite(self, replicate: int) -> bool:
        return bool(np.isfinite(self.stored[replicate].sum() + self.tests[replicate].sum()))

    def _given(self, replicate: int) -> Observations:
        if inputs.wants_finer_points(self.spec):
            return inputs.regenerated_observations(self.spec, replicate)
        return inputs.stored_observations(self.spec, replicate, self.stored[replicate])


def _failed(replicate: int, failure: Failure) -> Outcome:
    return Outcome(replicate=replicate, status="failed", **vars(failure))
