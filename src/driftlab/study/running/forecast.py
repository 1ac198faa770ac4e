"""How long unfinished jobs will take, from the timings on disk where there are any."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import mean
from typing import NamedTuple

from driftlab.study.design.plan import Plan
from driftlab.study.folder import layout
from driftlab.study.running import costs
from driftlab.study.running.costs import Spec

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
            _cell_of(name): cell.estimator.label
            for cell, names in zip(plan.cells, plan.fits)
            for name in names
        }
        self.by_cell = dict(self._latest_timings())
        self.by_estimator: dict[str, list[Timing]] = defaultdict(list)
        for (cell, _), timing in self.by_cell.items():
            self.by_estimator[self.estimators[cell]].append(timing)

    def seconds(self, name: str) -> float:
        spec, cell = self.plan.specs[name], _cell_of(name)
        timings = self.by_estimator.get(self.estimators[cell]) if spec["stage"] == "fit" else None
        if not timings:
            return costs.seconds(spec)
        # Only the first job to run pays for what is then cached.
        setup = min(timing.setup_seconds for timing in timings)
        if own := self.by_cell.get((cell, spec["series"]["N"])):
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
            spec = layout.read_note(root, layout.SPEC.format(name=file.stem), {})
            if not spec or (rung := (cell, spec["series"]["N"])) in seen:
                continue
            if timing := _timing(spec, layout.read_fits(root, file.stem)):
                seen.add(rung)
                yield rung, timing


def _cell_of(name: str) -> str:
    """What the names of a cell's jobs share, whatever its settings and code."""
    return RANGE_AND_KEY.sub("", name)


def _timing(spec: Spec, result: Spec) -> Timing | None:
    rows = result.get("replicates", [])
    fits = [row["seconds"] for row in rows if row["status"] == "ok"]
    if not fits:
        return None
    setup, measured = result.get("setup_seconds", 0.0), mean(fits)
    # The job's time includes scoring, but a failure may have been instant or have hung.
    if "job_seconds" in result and len(fits) == len(rows):
        measured = (result["job_seconds"] - setup) / len(rows)
    return Timing(setup, measured, costs.replicate_seconds(spec))
