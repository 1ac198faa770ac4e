"""The state of a study on disk, and removing what it no longer needs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from driftlab.study.design.cells import Cell
from driftlab.study.design.plan import Plan
from driftlab.study.folder import layout
from driftlab.study.running.forecast import Forecast

State = Literal["done", "stale", "failed", "missing"]
KEYED = re.compile(r"[\w.]+-[0-9a-f]{16}")
LEFTOVER = re.compile(r"\..+\.[0-9a-f]{12}\.partial")


@dataclass
class CellStatus:
    cell: Cell
    state: State
    finished: int  # replicates, failed or not
    failed: int
    seconds: float  # still to come; a job that cells share counts for the first of them


def cell_statuses(plan: Plan, chosen: list[int]) -> list[CellStatus]:
    forecast = Forecast(plan)
    crashed = set(layout.read_note(plan.root, layout.FAILED_JOBS, []))
    on_disk = (path.stem for path in plan.root.glob(layout.output("fit", "*")))
    outdated = {name.rpartition("-")[0] for name in on_disk if name not in plan.specs}
    counted: set[str] = set()
    statuses = []
    for index in chosen:
        cell, names = plan.cells[index], plan.fits[index]
        results = [ok for name in names for ok in _successes(plan, name)]
        pending = {job for name in names for job in _pending(plan, name)}
        state: State = "failed" if not all(results) or pending & crashed else "done"
        if pending and state == "done":
            state = "stale" if any(n.rpartition("-")[0] in outdated for n in names) else "missing"
        seconds = sum(map(forecast.seconds, pending - counted))
        counted |= pending
        statuses.append(CellStatus(cell, state, len(results), results.count(False), seconds))
    return statuses


def _successes(plan: Plan, name: str) -> list[bool]:
    rows = layout.read_fits(plan.root, name).get("replicates", [])
    return [row["status"] == "ok" for row in rows]


def _pending(plan: Plan, name: str) -> Iterator[str]:
    """The job if it is unfinished, and the unfinished ones that it waits for."""
    if not Path(plan.output(name)).exists():
        yield name
        for file in plan.specs[name]["inputs"]:
            yield from _pending(plan, Path(file).stem)


def superseded_files(plan: Plan) -> list[Path]:
    """What neither the config nor the summary on disk needs, and unfinished writes."""
    needed = {*plan.specs, plan.manifest_name, *_published_jobs(plan.root)}
    patterns = [*layout.OUTPUTS.values(), layout.TEST_PATHS, layout.SPEC, layout.LOG]
    keyed = (path for pattern in patterns for path in plan.root.glob(pattern.format(name="*")))
    files = [path for path in keyed if KEYED.fullmatch(path.stem) and path.stem not in needed]
    leftovers = [path for path in plan.root.rglob(".*.partial") if LEFTOVER.fullmatch(path.name)]
    return sorted(files + leftovers)


def _published_jobs(root: Path) -> Iterator[str]:
    # The last run may have had other settings on its command line, such as more replicates.
    if manifest := layout.published_manifest(root):
        yield f"summary-{manifest['key']}"
        for cell in manifest["cells"]:
            for name in cell["fits"]:
                spec = layout.read_note(root, layout.SPEC.format(name=name), {"inputs": []})
                yield from (name, *(Path(file).stem for file in spec["inputs"]))
