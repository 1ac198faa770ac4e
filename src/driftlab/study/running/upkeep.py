"""The state of a study on disk, and removing what it no longer needs."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from driftlab.study.design.cells import Cell
from driftlab.study.design.plan import Plan
from driftlab.study.folder import layout, notes
from driftlab.study.records.specs import AnySpec, Spec
from driftlab.study.running.forecast import Forecast

State = Literal["done", "stale", "failed", "missing"]
KEYED = re.compile(layout.JOB_NAME)
LEFTOVER = re.compile(r"\..+\.[0-9a-f]{12}\.partial")  # of a write that was killed


@dataclass(frozen=True)
class CellStatus:
    cell: Cell
    state: State
    finished: int  # replicates, failed or not
    failed: int
    seconds: float  # still to come; a job that cells share counts for the first of them


def cell_statuses(plan: Plan, chosen: list[int], damaged: Collection[str]) -> list[CellStatus]:
    """The `damaged` files count as missing, since the next run makes them again."""
    forecast = Forecast(plan)
    crashed = notes.failed_jobs(plan.root)
    on_disk = (path.stem for path in plan.root.glob(layout.output("fit", "*")))
    superseded = {layout.label_of(name) for name in on_disk if name not in plan.specs}
    counted: set[str] = set()
    statuses = []
    for index in chosen:
        jobs = plan.fits[index]
        outcomes = []
        pending: set[str] = set()
        for spec in jobs:
            whole = layout.output("fit", spec.name) not in damaged
            if whole and (results := notes.fit_results(plan.root, spec.name)):
                outcomes += results.replicates
            else:
                pending.update(_with_unfinished_inputs(plan, spec, damaged))
        failed = sum(outcome.status != "ok" for outcome in outcomes)

        state: State
        if failed or pending & crashed:
            state = "failed"
        elif not pending:
            state = "done"
        elif any(layout.label_of(spec.name) in superseded for spec in jobs):
            state = "stale"
        else:
            state = "missing"
        seconds = sum(forecast.seconds(plan.specs[name]) for name in pending - counted)
        counted |= pending
        statuses.append(CellStatus(plan.cells[index], state, len(outcomes), failed, seconds))
    return statuses


def _with_unfinished_inputs(plan: Plan, spec: Spec, damaged: Collection[str]) -> Iterator[str]:
    """The names of a job and of those that it waits for."""
    yield spec.name
    for file in spec.inputs:
        if file in damaged or not os.path.exists(plan.root / file):
            yield from _with_unfinished_inputs(plan, plan.specs[Path(file).stem], damaged)


def superseded_files(plan: Plan) -> list[Path]:
    """What neither the config nor the summary on disk needs, and unfinished writes."""
    needed = {*plan.specs, layout.manifest_name(plan.key), *_published_jobs(plan.root)}
    patterns = [*layout.OUTPUTS.values(), layout.TEST_PATHS, layout.SPEC, layout.LOG]
    present = (path for pattern in patterns for path in plan.root.glob(pattern.format(name="*")))
    unneeded = [path for path in present if KEYED.fullmatch(path.stem) and path.stem not in needed]
    leftovers = [path for path in plan.root.rglob(".*.partial") if LEFTOVER.fullmatch(path.name)]
    return sorted(unneeded + leftovers)


def _published_jobs(root: Path) -> Iterator[str]:
    # The last run may have had other settings on its command line, such as more replicates.
    manifest = notes.published_manifest(root)
    if manifest is None:
        return
    yield layout.manifest_name(manifest.key)
    for cell in manifest.cells:
        for name in cell.fits:
            yield name
            if spec := notes.read(root, layout.spec(name), AnySpec):
                yield from (Path(file).stem for file in spec.inputs)
