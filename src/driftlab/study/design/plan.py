"""The jobs of a study. Each is named by a key that hashes all that its output depends on."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from driftlab.study.design.cells import Cell, resolve_cells
from driftlab.study.design.config import StudyConfig, load_config
from driftlab.study.design.grid import Grid
from driftlab.study.folder import layout
from driftlab.study.records import keys
from driftlab.support.atomic import write_text
from driftlab.support.errors import InputError, unknown

MAX_JOBS = 200_000
STEPS_PER_JOB = 2**30
VALUES_PER_JOB = 2**24
REPLICATES_PER_JOB = 64


@dataclass
class Plan:
    config: StudyConfig
    cells: list[Cell]
    specs: dict[str, dict[str, Any]] = field(default_factory=dict)  # by job name
    fits: list[list[str]] = field(default_factory=list)  # the names of each cell's fit jobs

    @cached_property
    def root(self) -> Path:
        return Path(self.config.results_dir).expanduser() / self.config.study

    def output(self, name: str) -> str:
        return f"{self.root}/{layout.output(self.specs[name]['stage'], name)}"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """What the summary and the report are made from."""
        cells = [
            cell.labels
            | vars(cell.sampling)
            | {"swept": cell.estimator.swept, "noisy": cell.law["law"] != "none", "fits": names}
            for cell, names in zip(self.cells, self.fits)
        ]
        truths = {cell.model: asdict(cell.truth) for cell in self.cells}
        no_effect: Any = {"results_dir": True, "estimators": {"__all__": {"resources"}}}
        config = self.config.model_dump(mode="json", exclude_unset=True, exclude=no_effect)
        return {"cells": cells, "truths": truths, "config": config}

    @cached_property
    def key(self) -> str:
        package = Path(__file__).parents[2]
        report = package / "study/report/page.py"
        data = [*package.glob("support/templates/*"), *package.glob("study/*.csv")]
        return keys.digest(
            self.manifest, keys.module_key("driftlab.study.summary.tables", report, *data)
        )

    @property
    def manifest_name(self) -> str:
        return f"summary-{self.key}"

    def is_published(self) -> bool:
        """Whether the summary on disk shows exactly this plan, and all of it."""
        published = layout.read_note(self.root, layout.PUBLISHED, {})
        return published.get("key") == self.key and published["complete"]

    def choose(self, wanted: Mapping[str, Any]) -> list[int]:
        """The cells that have one of the wanted labels on each given axis."""
        if not isinstance(wanted, Mapping):
            raise InputError("write it as {model: well, noise: [none, gaussian]}")
        chosen: Sequence[int] = range(len(self.cells))
        for axis, labels in wanted.items():
            if axis not in (*layout.AXES, "N"):
                raise InputError(unknown("axis", axis, [*layout.AXES, "N"]))
            names = [cell.names(axis) for cell in self.cells]
            known = dict.fromkeys(name for own in names for name in own)
            labels = {
                _spelt(axis, label) for label in (labels if isinstance(labels, list) else [labels])
            }
            for label in labels - known.keys():
                raise InputError(unknown(axis, label, known))
            chosen = [index for index in chosen if not labels.isdisjoint(names[index])]
        if not chosen:
            raise InputError("the grid has no cell with all of these labels")
        return list(chosen)

    def write_specs(self) -> None:
        """Jobs read these and not the config, which may be edited while they wait."""
        for name, spec in self.specs.items():
            path, text = layout.spec_path(self.root, name), json.dumps(spec)
            if not path.exists() or path.read_bytes() != text.encode():
                write_text(path, text)

    def add(self, label: str, stage: str, inputs: Sequence[str], **settings: Any) -> str:
        upstream = [Path(file).stem.rpartition("-")[2] for file in inputs]
        key = keys.digest(settings, upstream, keys.module_key(f"driftlab.study.stages.{stage}"))
        name = f"{re.sub(r'[^A-Za-z0-9_.]+', '_', label)[:120]}-{key}"
        self.specs[name] = settings | {"stage": stage, "inputs": inputs}
        return name


def _spelt(axis: str, label: Any) -> str:
    """N may come as 1e4."""
    numeric = axis == "N" and re.fullmatch(r"\d+(\.\d*)?(e\+?\d\d?)?", str(label))
    return f"{float(label):.0f}" if numeric else str(label)


def load_plan(paths: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Plan:
    config = load_config(paths, overrides)
    grid = Grid(config)
    _check_jobs(grid.cells * math.ceil(config.replicates / REPLICATES_PER_JOB))  # at the least
    plan = Plan(config, resolve_cells(config, grid, Path(paths[0]).parent))
    _check_jobs(_count_jobs(plan))
    shared: dict[tuple[Any, ...], str] = {}
    for cell in plan.cells:
        size = replicates_per_job(cell)
        ranges = [(i, min(i + size, config.replicates)) for i in range(0, config.replicates, size)]
        plan.fits.append([_add_jobs(plan, cell, replicates, shared) for replicates in ranges])
    return plan


def _check_jobs(count: int) -> None:
    if count > MAX_JOBS:
        raise InputError(f"replicates: a study may have at most {MAX_JOBS:,} jobs")


def _count_jobs(plan: Plan) -> int:
    fits, shared = 0, {}
    for cell in plan.cells:
        jobs = math.ceil(plan.config.replicates / replicates_per_job(cell))
        fits += jobs
        shared[_path_of(cell)] = jobs
        if cell.law["law"] != "none":
            shared[*_path_of(cell), cell.noise] = jobs
    return fits + sum(shared.values())


def _path_of(cell: Cell) -> tuple[Any, ...]:
    """Cells that agree in this share their paths."""
    sampling = cell.sampling
    return cell.model, sampling.delta, sampling.N, sampling.q, sampling.stored


def replicates_per_job(cell: Cell) -> int:
    """A power of two that depends on the series alone, so that more replicates only add jobs."""
    d, sampling = cell.truth.dimension, cell.sampling
    steps = sampling.N * d * cell.truth.substeps(sampling.delta)
    fitting = min(STEPS_PER_JOB // steps, VALUES_PER_JOB // (sampling.stored * d))
    return min(2 ** max(fitting.bit_length() - 1, 0), REPLICATES_PER_JOB)


def _add_jobs(
    plan: Plan, cell: Cell, replicates: tuple[int, int], shared: dict[tuple[Any, ...], str]
) -> str:
    sampling = cell.sampling
    path = (*_path_of(cell), replicates)
    label = f"{cell.model}.d{sampling.delta:.3g}.N{sampling.N}.r{replicates[0]}".replace("-", "m")
    if path not in shared:
        series = {
            "model": cell.truth.definition,
            "delta": sampling.delta,
            "N": sampling.N,
            "substeps": cell.truth.substeps(sampling.delta),  # for the job's cost
            "q": sampling.q,
            "stored": sampling.stored,
            "replicates": replicates,
            "path_seed": keys.seed(
                plan.config.seed, cell.truth.definition, sampling.delta, sampling.N
            ),
        }
        shared[path] = plan.add(label, "simulate", [], series=series)
    values = layout.output("simulate", shared[path])
    series = plan.specs[shared[path]]["series"]
    noise = {"law": cell.law, "seed": keys.seed(series["path_seed"], cell.law)}
    if cell.law["law"] != "none":
        if (observed := (*path, cell.noise)) not in shared:
            name = f"{label}.{cell.noise}"
            shared[observed] = plan.add(name, "observe", [values], series=series, noise=noise)
        values = layout.output("observe", shared[observed])

    estimator = cell.estimator
    name = plan.add(
        f"{cell.model}.{cell.noise}.{cell.scheme}.{estimator.label}.r{replicates[0]}",
        "fit",
        [values, layout.test_paths(shared[path])],
        series=series,
        noise=noise,
        block=sampling.block,
        used=sampling.used,
        domain=cell.truth.domain,
        components=cell.truth.components,
        estimator={key: getattr(estimator, key) for key in ("function", "code", "depends", "raw")},
        time_limit=estimator.time_limit,
        settings=cell.settings,
        seed=keys.seed(noise["seed"], estimator.name, cell.settings),
    )
    # These change no result, and so stay outside the key.
    resources = plan.config.estimators[estimator.entry].resources
    plan.specs[name]["resources"] = resources.model_dump(exclude_none=True)
    plan.specs[name]["model_label"] = cell.model
    return name
