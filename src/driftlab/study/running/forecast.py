"""How long unfinished jobs will take, from the timings on disk where there are any."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import mean
from typing import NamedTuple

from driftlab.study.design.plan import Plan
from driftlab.study.folder import layout, notes
from driftlab.study.records.results import FitResults
from driftlab.study.records.specs import FitSpec, Spec
from driftlab.study.running import costs

RANGE_AND_KEY = re.compile(r"(\.r\d+)?-[0-9a-f]{16}$")


class Timing(NamedTuple):
    """Of one finished job."""

    setup_seconds: float  # imports and compilation
    measured: float  # seconds per replicate
    modelled: float


class Forecast:
    """An edit seldom changes an estimator's speed by much, so superseded fits count too."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.estimators = {
            _cell_of(spec.name): cell.variant.label
            for cell, jobs in zip(plan.cells, plan.fits)
            for spec in jobs
        }
        self.by_rung = dict(self._latest_timings())
        self.by_estimator: dict[str, list[Timing]] = defaultdict(list)
        for (cell, _), timing in self.by_rung.items():
            self.by_estimator[self.estimators[cell]].append(timing)

    def seconds(self, spec: Spec) -> float:
        if not isinstance(spec, FitSpec):
            return costs.seconds(spec)
        cell = _cell_of(spec.name)
        timings = self.by_estimator.get(self.estimators[cell])
        if not timings:
            return costs.seconds(spec)
        # Only the first job to run pays for what is then cached.
        setup = min(timing.setup_seconds for timing in timings)
        if own := self.by_rung.get((cell, spec.series.N)):
            timings = [own]
        pace = sum(each.measured for each in timings) / sum(each.modelled for each in timings)
        return setup + costs.seconds(spec, pace)

    def _latest_timings(self) -> Iterator[tuple[tuple[str, int], Timing]]:
        """One for each cell and length of series: that of its newest job with a success."""
        root, seen = self.plan.root, set()
        files = root.glob(layout.output("fit", "*"))
        for file in sorted(files, key=os.path.getmtime, reverse=True):
            if (cell := _cell_of(file.stem)) not in self.estimators:
                continue
            spec = notes.read(root, layout.spec(file.stem), FitSpec)
            if not spec or (rung := (cell, spec.series.N)) in seen:
                continue
            results = notes.fit_results(root, file.stem)
            if results and (timing := _timing(spec, results)):
                seen.add(rung)
                yield rung, timing


def _cell_of(name: str) -> str:
    """What the names of a cell's jobs share, whatever its settings and code."""
    return RANGE_AND_KEY.sub("", name)


def _timing(spec: FitSpec, results: FitResults) -> Timing | None:
    outcomes = results.replicates
    successes = [outcome.seconds for outcome in outcomes if outcome.seconds is not None]
    if not successes:
        return None
    # The job's time includes scoring, but a failure may have been instant or have hung.
    if results.job_seconds is not None and len(successes) == len(outcomes):
        measured = (results.job_seconds - results.setup_seconds) / len(outcomes)
    else:
        measured = mean(successes)
    return Timing(results.setup_seconds, measured, costs.replicate_seconds(spec))
