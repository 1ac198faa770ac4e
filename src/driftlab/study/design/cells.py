"""From a config to its cells, each checked and with every setting resolved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeVar

from driftlab.simulation.paths import MAX_STEPS
from driftlab.simulation.tracks import check_uneven_times
from driftlab.study.design import truths
from driftlab.study.design.config import StudyConfig
from driftlab.study.design.entries import (
    Entry,
    EstimatorConfig,
    ModelConfig,
    NoiseConfig,
    SchemeConfig,
)
from driftlab.study.design.grid import Grid
from driftlab.study.design.schemes import MAX_POINTS, Sampling, rungs
from driftlab.study.design.sweeps import Choice, expand
from driftlab.study.design.truths import Process
from driftlab.study.design.variants import Variant, variants
from driftlab.study.folder.layout import AXES
from driftlab.study.records.specs import NoiseLaw
from driftlab.support.errors import InputError, naming, unknown

MAX_SERIES_VALUES = 2**28  # 2 GB, which an estimator gets as one array

Config = TypeVar("Config", bound=Entry)
Resolved = TypeVar("Resolved")


class Choices(NamedTuple):
    """A cell's place on each axis of the grid."""

    model: Choice[ModelConfig]
    noise: Choice[NoiseConfig]
    scheme: Choice[SchemeConfig]
    estimator: Choice[EstimatorConfig]


@dataclass(frozen=True, eq=False)
class Cell:
    """One row of the summary: four labels, and what they stand for."""

    choices: Choices
    process: Process
    law: NoiseLaw
    sampling: Sampling
    variant: Variant
    settings: dict[str, object]  # the estimator's, with `known` replaced by this cell's values
    replicates: int

    @property
    def model(self) -> str:
        return self.choices.model.label

    @property
    def noise(self) -> str:
        return self.choices.noise.label

    @property
    def scheme(self) -> str:
        return self.choices.scheme.label

    @property
    def true_parameters(self) -> dict[str, float]:
        """The model's, if the estimator may have some of the same names."""
        if not (self.variant.estimator.is_plug_in or {"drift", "diffusion"} & self.settings.keys()):
            return {}
        given = self.choices.model.config.parameters
        return {name: float(value) for name, value in given.items() if not isinstance(value, str)}

    def label(self, axis: str) -> str:
        """On an axis of the grid, or on a ladder's N."""
        return self.names(axis)[-1]

    def names(self, axis: str) -> list[str]:
        """What selects it: the label of the whole sweep, or its own."""
        if axis == "N":
            return [str(self.sampling.N)]
        choice = self.choices[AXES.index(axis)]
        rung = [self.rung_label] if axis == "scheme" else []
        return [choice.entry, *rung, choice.label]

    @property
    def rung_label(self) -> str:
        """What selects one rung of a ladder in tracks, written as a swept value is."""
        if len(self.choices.scheme.config.track_counts) == 1:
            return self.scheme
        return f"{self.scheme}[tracks={self.sampling.tracks}]"


def resolve_cells(config: StudyConfig, grid: Grid, folder: Path) -> list[Cell]:
    """Every cell of the grid. Plug-ins are looked for in `folder`, then in the working one."""
    models = _section(
        "models", config.models, lambda all: [truths.process(one.config, folder) for one in all]
    )
    noises = _section(
        "noises", config.noises, lambda all: [truths.noise_law(one.config, folder) for one in all]
    )
    schemes = _section("schemes", config.schemes, lambda all: [rungs(one.config) for one in all])
    estimators = _section("estimators", config.estimators, lambda all: variants(all, folder))
    known = [choice.label for each in estimators.values() for choice, _ in each]
    if config.reference is not None and config.reference not in known:
        raise InputError(f"reference: {unknown('estimator', config.reference, known)}")

    cells = []
    for labels, replicates in grid.replicates.items():
        series = product(models[labels.model], noises[labels.noise], schemes[labels.scheme])
        for (model, process), (noise, law), (scheme, ladder) in series:
            with naming(f"noises.{noise.entry}"):
                truths.check_noise(law, process)
            for sampling, (estimator, variant) in product(ladder, estimators[labels.estimator]):
                choices = Choices(model, noise, scheme, estimator)
                cells.append(_cell(choices, process, law, sampling, variant, replicates))
    return cells


def _section(
    name: str,
    entries: dict[str, Config],
    resolve: Callable[[list[Choice[Config]]], Sequence[Resolved]],
) -> dict[str, list[tuple[Choice[Config], Resolved]]]:
    """For each entry, the combinations of its sweep and what each stands for."""
    found = {}
    seen = set()  # the tables know each by its label alone
    for label, entry in entries.items():
        with naming(f"{name}.{label}"):
            choices = expand(label, entry)
            for choice in choices:
                if choice.label in seen:
                    raise InputError(f"the label {choice.label!r} appears twice")
                seen.add(choice.label)
            found[label] = list(zip(choices, resolve(choices)))
    return found


def _cell(
    choices: Choices,
    process: Process,
    law: NoiseLaw,
    sampling: Sampling,
    variant: Variant,
    replicates: int,
) -> Cell:
    if not (process.allows_means and law.is_white and sampling.allows_means):
        sampling = replace(sampling, q=1)
    with naming(f"schemes.{choices.scheme.entry}"):
        _check_size(process, sampling, variant)
    with naming(f"models.{choices.model.entry}"):
        _check_burn_in(process, sampling)
        if sampling.poisson:
            check_uneven_times(process.model)
    with naming(f"estimators.{choices.estimator.entry}"):
        settings = variant.settings_for(process.truth, law)
    return Cell(choices, process, law, sampling, variant, settings, replicates)


def _check_size(process: Process, sampling: Sampling, variant: Variant) -> None:
    rows = sampling.stored * sampling.q if variant.estimator.raw else sampling.stored
    values = rows * sampling.tracks * process.truth.dimension
    key = "N" if sampling.tracks == 1 else "tracks"
    if values > MAX_SERIES_VALUES:
        raise InputError(
            f"{key}: {variant.label} would get {values:.2g} values at once, and the limit is "
            f"{MAX_SERIES_VALUES:.2g}: use a shorter series, or a longer block where means of "
            "blocks are stored"
        )
    if sampling.tracks * sampling.N * process.substeps(sampling.delta) > MAX_STEPS:
        raise InputError(
            f"{key}: with its substeps, a replicate may take at most {MAX_STEPS:g} steps"
        )


def _check_burn_in(process: Process, sampling: Sampling) -> None:
    points = sampling.tracks * process.burn_in / sampling.delta
    steps = points * process.substeps(sampling.delta)
    if points > MAX_POINTS or steps > MAX_STEPS:
        raise InputError(
            f"burn_in: lasts {points:.2g} points at δ = {sampling.delta:g}, and may last at most "
            f"{MAX_POINTS:g} points or {MAX_STEPS:g} substeps"
        )
