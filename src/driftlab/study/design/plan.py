"""The jobs of a study. Each is named by a key that hashes all that its output depends on."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from driftlab.study.design import seeds
from driftlab.study.design.cells import Cell, resolve_cells
from driftlab.study.design.config import StudyConfig, load_config
from driftlab.study.design.grid import Grid
from driftlab.study.design.losses import Losses, resolve_losses
from driftlab.study.design.schemes import Sampling
from driftlab.study.folder import layout, notes
from driftlab.study.records import keys
from driftlab.study.records.codec import to_json
from driftlab.study.records.manifest import CellEntry, Manifest
from driftlab.study.records.specs import FitSpec, ObserveSpec, SeededNoise, Series, Spec
from driftlab.support.atomic import write_text
from driftlab.support.errors import InputError, unknown

MAX_JOBS = 200_000
# A job takes as many replicates as fit all three limits.
STEPS_PER_JOB = 2**30  # some ten seconds of simulation
VALUES_PER_JOB = 2**24  # 128 MB
REPLICATES_PER_JOB = 64
LABEL_LENGTH = 120  # with the key, well within the limit on a file's name

SomeSpec = TypeVar("SomeSpec", bound=Spec)


@dataclass
class Plan:
    config: StudyConfig
    cells: list[Cell]
    losses: Losses
    specs: dict[str, Spec] = field(default_factory=dict)  # by name, each after its inputs
    fits: list[list[FitSpec]] = field(default_factory=list)  # the fit jobs of each cell

    @cached_property
    def root(self) -> Path:
        return Path(self.config.results_dir).expanduser() / self.config.study

    def output(self, spec: Spec) -> str:
        return f"{self.root}/{layout.output(spec.stage, spec.name)}"

    @cached_property
    def manifest(self) -> Manifest:
        config = self.config
        estimators = [cell.variant.estimator for cell in self.cells]
        built_in = {each.name: each.version for each in estimators if each.version is not None}
        manifest = Manifest(
            study=config.study,
            replicates=config.replicates,
            printed=config.printed,
            cells=[self._entry(cell, jobs) for cell, jobs in zip(self.cells, self.fits)],
            truths={cell.model: cell.process.truth for cell in self.cells},
            config=config.as_read(),
            versions=keys.STAGE_VERSIONS | built_in,
            losses=self.losses.references,
            loss_code=self.losses.code,
            reference=config.reference,
            names={axis: config.display_names(axis) for axis in layout.AXES},
        )
        return replace(manifest, key=keys.digest(manifest))

    def _entry(self, cell: Cell, jobs: list[FitSpec]) -> CellEntry:
        by_axis = dict(zip(layout.AXES, cell.choices))
        swept = {
            self._columns[axis, name]: value
            for axis, choice in by_axis.items()
            for name, value in choice.swept.items()
        }
        return CellEntry(
            model=cell.model,
            noise=cell.noise,
            scheme=cell.scheme,
            estimator=cell.variant.label,
            delta=cell.sampling.delta,
            N=cell.sampling.N,
            q=cell.sampling.q,
            block=cell.sampling.block,
            block_rule=cell.choices.scheme.config.block,
            noisy=cell.law.is_noisy,
            swept=swept,
            replicates=cell.replicates,
            tracks=cell.sampling.tracks,
            entries={axis: choice.entry for axis, choice in by_axis.items()},
            sweeps={axis: choice.swept for axis, choice in by_axis.items()},
            fits=[spec.name for spec in jobs],
        )

    @cached_property
    def _columns(self) -> dict[tuple[str, str], str]:
        """A swept name is its own column, unless several sections sweep it."""
        swept = {
            (axis, name)
            for axis in layout.AXES
            for entry in self.config.section(axis).values()
            for name in entry.sweep
        }
        sections = Counter(name for _, name in swept)
        return {
            (axis, name): name if sections[name] == 1 else f"{axis}_{name}" for axis, name in swept
        }

    @property
    def key(self) -> str:
        return self.manifest.key

    def is_published(self) -> bool:
        """Whether the summary on disk shows exactly this plan, and all of it."""
        published = notes.published(self.root)
        return published is not None and published.key == self.key and published.complete

    def choose(self, wanted: object) -> list[int]:
        """The cells that have one of the wanted labels on each given axis."""
        if not isinstance(wanted, Mapping):
            raise InputError("write it as {model: well, noise: [none, gaussian]}")
        chosen = set(range(len(self.cells)))
        for axis, labels in wanted.items():
            chosen &= self._cells_with(axis, labels if isinstance(labels, list) else [labels])
        if not chosen:
            raise InputError("the grid has no cell with all of these labels")
        return sorted(chosen)

    def _cells_with(self, axis: str, labels: Sequence[object]) -> set[int]:
        axes = (*layout.AXES, "N")
        if axis not in axes:
            raise InputError(unknown("axis", axis, axes))
        by_name: dict[str, set[int]] = {}
        for index, cell in enumerate(self.cells):
            for name in cell.names(axis):
                by_name.setdefault(name, set()).add(index)
        found: set[int] = set()
        for name in (_spelt(axis, label) for label in labels):
            if name not in by_name:
                raise InputError(unknown(axis, name, by_name))
            found |= by_name[name]
        return found

    def write_specs(self) -> None:
        """Jobs read these and not the config, which may be edited while they wait."""
        for name, spec in self.specs.items():
            path, text = self.root / layout.spec(name), to_json(spec)
            if not path.exists() or path.read_bytes() != text.encode():
                write_text(path, text)

    def add(self, label: str, spec: SomeSpec) -> SomeSpec:
        """The spec with its name."""
        upstream = [layout.key_of(Path(file).stem) for file in spec.inputs]
        key = keys.digest(spec, upstream, keys.STAGE_VERSIONS[spec.stage])
        safe_label = re.sub(r"[^A-Za-z0-9_.]+", "_", label)[:LABEL_LENGTH]
        named = replace(spec, name=f"{safe_label}-{key}")
        self.specs[named.name] = named
        return named


def _spelt(axis: str, label: object) -> str:
    """N may come as 1e4."""
    text = str(label)
    if axis == "N" and re.fullmatch(r"\d+(\.\d*)?(e\+?\d\d?)?", text):
        return f"{float(text):.0f}"
    return text


def load_plan(paths: Sequence[Path], overrides: Mapping[str, object] | None = None) -> Plan:
    config = load_config(paths, overrides)
    grid = Grid(config)
    fewest_jobs = sum(
        grid.cells_of(labels) * math.ceil(replicates / REPLICATES_PER_JOB)
        for labels, replicates in grid.replicates.items()
    )
    _check_jobs(fewest_jobs)  # before the cells are made, which takes time
    folder = Path(paths[0]).parent
    plan = Plan(config, resolve_cells(config, grid, folder), resolve_losses(config, folder))
    _check_jobs(_count_jobs(plan))
    jobs = _Jobs(plan)
    for cell in plan.cells:
        plan.fits.append(jobs.fits(cell))
    return plan


def replicates_per_job(cell: Cell) -> int:
    """A power of two that depends on the series alone, so that more replicates only add jobs."""
    dimension, sampling = cell.process.truth.dimension, cell.sampling
    columns = sampling.tracks * dimension
    steps = sampling.N * columns * cell.process.substeps(sampling.delta)
    values = sampling.stored * columns
    most = max(1, min(STEPS_PER_JOB // steps, VALUES_PER_JOB // values, REPLICATES_PER_JOB))
    return 2 ** math.floor(math.log2(most))


def _ranges(cell: Cell) -> list[range]:
    size, replicates = replicates_per_job(cell), cell.replicates
    return [range(first, min(first + size, replicates)) for first in range(0, replicates, size)]


def _check_jobs(count: int) -> None:
    if count > MAX_JOBS:
        raise InputError(f"replicates: a study may have at most {MAX_JOBS:,} jobs")


def _count_jobs(plan: Plan) -> int:
    fits = 0
    # Cells with fewer replicates share the full jobs of the others, but not their own last one.
    full: Counter[tuple[object, ...]] = Counter()
    partial = set()
    for cell in plan.cells:
        whole, rest = divmod(cell.replicates, replicates_per_job(cell))
        fits += whole + bool(rest)
        paths = _paths_of(plan.config, cell)
        for shared in [(paths,), (paths, cell.noise)] if cell.law.is_noisy else [(paths,)]:
            full[shared] = max(full[shared], whole)
            if rest:
                partial.add((shared, cell.replicates))
    return fits + full.total() + len(partial)


class _SharedPaths(NamedTuple):
    """Cells that agree in these share their paths."""

    model: str
    seed: int
    sampling: Sampling  # without the block and the missing points, which apply afterwards
    stored: int


def _paths_of(config: StudyConfig, cell: Cell) -> _SharedPaths:
    sampling = replace(cell.sampling, block=None, missing=0.0)
    return _SharedPaths(cell.model, seeds.path_seed(config, cell), sampling, cell.sampling.stored)


class _Jobs:
    """Adds a cell's jobs to a plan, and those that cells share only once."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.simulations: dict[tuple[_SharedPaths, range], Spec] = {}
        self.observations: dict[tuple[str, str], ObserveSpec] = {}

    def fits(self, cell: Cell) -> list[FitSpec]:
        paths = _paths_of(self.plan.config, cell)
        noise = SeededNoise(cell.law, seeds.noise_seed(self.plan.config, cell, paths.seed))
        simulations = [self._simulation(cell, paths, each) for each in _ranges(cell)]
        return [self._fit(cell, simulation, noise) for simulation in simulations]

    def _fit(self, cell: Cell, simulation: Spec, noise: SeededNoise) -> FitSpec:
        values = self._observation(cell, simulation, noise) if cell.law.is_noisy else simulation
        truth, variant = cell.process.truth, cell.variant
        spec = FitSpec(
            stage="fit",
            inputs=[layout.output(values.stage, values.name), layout.test_paths(simulation.name)],
            series=simulation.series,
            noise=noise,
            block=cell.sampling.block,
            used=cell.sampling.used,
            missing=cell.sampling.missing,
            domain=truth.domain,
            components=truth.components,
            estimator=variant.estimator,
            settings=cell.settings,
            true_parameters=cell.true_parameters or None,
            seed=keys.seed(noise.seed, variant.estimator.name, cell.settings),
            request=variant.request,
            model_label=cell.model,
        )
        first = simulation.series.first
        label = f"{cell.model}.{cell.noise}.{cell.scheme}.{variant.label}.r{first}"
        return self.plan.add(label, spec)

    def _simulation(self, cell: Cell, paths: _SharedPaths, replicates: range) -> Spec:
        shared = paths, replicates
        if shared not in self.simulations:
            series = _series(cell, replicates, paths.seed)
            label = f"{cell.model}.d{series.delta:.3g}.N{series.N}.r{replicates.start}"
            spec = Spec(stage="simulate", inputs=[], series=series)
            self.simulations[shared] = self.plan.add(label.replace("-", "m"), spec)
        return self.simulations[shared]

    def _observation(self, cell: Cell, simulation: Spec, noise: SeededNoise) -> ObserveSpec:
        shared = simulation.name, cell.noise
        if shared not in self.observations:
            paths = layout.output("simulate", simulation.name)
            label = f"{layout.label_of(simulation.name)}.{cell.noise}"
            series = simulation.series
            spec = ObserveSpec(stage="observe", inputs=[paths], series=series, noise=noise)
            self.observations[shared] = self.plan.add(label, spec)
        return self.observations[shared]


def _series(cell: Cell, replicates: range, path_seed: int) -> Series:
    truth, sampling = cell.process.truth, cell.sampling
    return Series(
        model=truth.definition,
        dimension=truth.dimension,
        delta=sampling.delta,
        N=sampling.N,
        q=sampling.q,
        stored=sampling.stored,
        first=replicates.start,
        stop=replicates.stop,
        path_seed=path_seed,
        tracks=sampling.tracks,
        poisson=sampling.poisson,
        function=cell.process.function,
        whole=sampling.tracks > 1 or sampling.poisson or not cell.process.allows_means,
        substeps=cell.process.substeps(sampling.delta),
        calls=cell.process.calls,
    )
