"""From a config to its cells, each checked and with every setting resolved."""

from dataclasses import asdict, dataclass, fields
from inspect import signature
from itertools import chain, product
from pathlib import Path

from driftlab.estimators.settings import as_box, component_indices
from driftlab.models.smoothness import Smoothness
from driftlab.simulation.model import Model, build_model
from driftlab.simulation.paths import MAX_STEPS, check_simulator
from driftlab.simulation.pilot import rough_substeps
from driftlab.study.design.config import ModelConfig, NoiseConfig, StudyConfig
from driftlab.study.design.families import family_drift
from driftlab.study.design.grid import Grid
from driftlab.study.design.schemes import MAX_POINTS, Sampling, rungs
from driftlab.study.design.variants import Variant, variants
from driftlab.study.records.manifest import Truth
from driftlab.study.records.specs import NoiseLaw
from driftlab.support.errors import InputError, naming, unknown

MAX_SERIES_VALUES = 2**28  # 2 GB, which an estimator gets as one array
FAMILY_DOMAIN = (-2.0, 2.0)


@dataclass(frozen=True, eq=False)
class Process:
    """A true model, with what planning needs to know of its simulation."""

    truth: Truth
    model: Model
    calls: int  # of functions, in the drift's formulas
    burn_in: float  # 0 where the simulator chooses it

    def substeps(self, delta: float) -> int:
        """Roughly, where the model chooses them."""
        return rough_substeps(self.model, delta)


@dataclass(frozen=True, eq=False)
class Cell:
    """One row of the summary: three labels, what they stand for, and an estimator."""

    model: str
    noise: str
    scheme: str
    process: Process
    law: NoiseLaw
    sampling: Sampling
    variant: Variant
    settings: dict[str, object]  # the estimator's, with `known` replaced by this cell's values

    def label(self, axis: str) -> str:
        """On an axis of the grid, or on a ladder's N."""
        return {
            "model": self.model,
            "noise": self.noise,
            "scheme": self.scheme,
            "estimator": self.variant.label,
            "N": str(self.sampling.N),
        }[axis]

    def names(self, axis: str) -> list[str]:
        """What selects it: its label, or that of the whole sweep."""
        if axis == "estimator":
            return [self.variant.entry, self.variant.label]
        return [self.label(axis)]


def resolve_cells(config: StudyConfig, grid: Grid, folder: Path) -> list[Cell]:
    """Every cell of the grid. Plug-ins are looked for in `folder`, then in the working one."""
    processes, samplings, estimators = {}, {}, {}
    for label, model_config in config.models.items():
        with naming(f"models.{label}"):
            processes[label] = _process(model_config)
    for label, scheme_config in config.schemes.items():
        with naming(f"schemes.{label}"):
            samplings[label] = rungs(scheme_config)
    for label, entry in config.estimators.items():
        with naming(f"estimators.{label}"):
            estimators[label] = variants(label, entry, folder)
    _check_labels(list(chain(*estimators.values())))
    labels = [variant.label for variant in chain(*estimators.values())]
    if config.reference is not None and config.reference not in labels:
        raise InputError(f"reference: {unknown('estimator', config.reference, labels)}")
    laws = {label: _law(noise_config) for label, noise_config in config.noises.items()}

    cells = []
    for model, noise, scheme, estimator in grid.labels:
        process, law = processes[model], laws[noise]
        for sampling, variant in product(samplings[scheme], estimators[estimator]):
            with naming(f"schemes.{scheme}"):
                _check_size(process, sampling, variant)
            with naming(f"models.{model}"):
                _check_burn_in(process, sampling)
            with naming(f"estimators.{estimator}"):
                settings = variant.settings_for(process.truth, law)
            cells.append(Cell(model, noise, scheme, process, law, sampling, variant, settings))
    return cells


def _process(config: ModelConfig) -> Process:
    if config.family is not None:
        config = config.model_copy(
            update={
                "drift": family_drift(config.family, config.dimension, config.beta, config.active),
                "score": config.score or [1],
                "smoothness": config.smoothness or Smoothness(beta=config.beta),
            }
        )
    model = build_model(**config.model_dump(include=set(signature(build_model).parameters)))
    check_simulator(model)
    with naming("domain"):
        domain = as_box(config.domain or FAMILY_DOMAIN, model.dimension).tolist()
    with naming("score"):
        components = component_indices(config.score, model.dimension)
    defaults = {field.name: field.default for field in fields(Model)}
    definition = {name: value for name, value in asdict(model).items() if value != defaults[name]}
    truth = Truth(
        definition=definition,
        domain=domain,
        components=components,
        smoothness=config.smoothness,
        slope=config.slope,
    )
    calls = sum(text.count("(") for text in definition["drift"])
    return Process(truth, model, calls, config.burn_in or 0.0)


def _law(config: NoiseConfig) -> NoiseLaw:
    return NoiseLaw(config.law, config.sd, config.df) if config.sd else NoiseLaw("none")


def _check_labels(estimators: list[Variant]) -> None:
    """The tables know an estimator by its label alone."""
    seen = set()
    for variant in estimators:
        if variant.label in seen:
            raise InputError(
                f"estimators.{variant.entry}: the label {variant.label!r} appears twice"
            )
        seen.add(variant.label)


def _check_size(process: Process, sampling: Sampling, variant: Variant) -> None:
    rows = sampling.stored * sampling.q if variant.estimator.raw else sampling.stored
    values = rows * process.truth.dimension
    if values > MAX_SERIES_VALUES:
        raise InputError(
            f"N: {variant.label} would get {values:.2g} values at once, and the limit is "
            f"{MAX_SERIES_VALUES:.2g}: use a longer block or a shorter series"
        )
    if sampling.N * process.substeps(sampling.delta) > MAX_STEPS:
        raise InputError(f"N: with its substeps, a path may take at most {MAX_STEPS:g} steps")


def _check_burn_in(process: Process, sampling: Sampling) -> None:
    points = process.burn_in / sampling.delta
    steps = points * process.substeps(sampling.delta)
    if points > MAX_POINTS or steps > MAX_STEPS:
        raise InputError(
            f"burn_in: lasts {points:.2g} points at δ = {sampling.delta:g}, and may last at most "
            f"{MAX_POINTS:g} points or {MAX_STEPS:g} substeps"
        )
