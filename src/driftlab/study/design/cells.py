"""From a config to its cells, each checked and with every setting resolved."""

import os
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from inspect import signature
from itertools import combinations, product
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from driftlab.estimators import registry
from driftlab.estimators.settings import as_box, component_indices
from driftlab.models.smoothness import Smoothness
from driftlab.simulation.model import Model, build_model
from driftlab.simulation.paths import MAX_STEPS, check_simulator
from driftlab.simulation.pilot import rough_substeps
from driftlab.study.design import plugins, sources
from driftlab.study.design.config import EstimatorConfig, ModelConfig, NoiseConfig, StudyConfig
from driftlab.study.design.families import family_drift
from driftlab.study.design.grid import Grid
from driftlab.study.design.schemes import MAX_POINTS, Sampling, rungs
from driftlab.support.errors import InputError, naming

MAX_SERIES_VALUES = 2**28
FAMILY_DOMAIN = (-2.0, 2.0)


@dataclass(frozen=True, eq=False)
class Truth:
    """A model, and how estimates of it are scored."""

    definition: dict[str, Any]  # the fields of a `Model` that differ from their defaults
    domain: list[list[float]]
    components: list[int]
    smoothness: dict[str, Any] | None

    @property
    def dimension(self) -> int:
        return len(self.domain)

    @cached_property
    def _model(self) -> Model:
        return Model.from_json(self.definition)

    def substeps(self, delta: float) -> int:
        """Roughly, where the model chooses them."""
        return rough_substeps(self._model, delta)


@dataclass(frozen=True, eq=False)
class Estimator:
    label: str
    entry: str  # its label in the config, which a sweep shares
    function: str
    code: str
    depends: list[str]
    raw: bool
    time_limit: float | None
    settings: dict[str, Any]
    swept: dict[str, Any]

    @property
    def name(self) -> str:
        """What identifies it in seeds, wherever its file lies."""
        source, _, function = self.function.rpartition(":")
        return f"{Path(source).stem if source.endswith('.py') else source}:{function}"


@dataclass(frozen=True, eq=False)
class Cell:
    model: str
    noise: str
    scheme: str
    truth: Truth
    law: dict[str, Any]
    sampling: Sampling
    estimator: Estimator
    settings: dict[str, Any]  # the estimator's, with `known` replaced by this cell's values

    @property
    def labels(self) -> dict[str, str]:
        names = {"model": self.model, "noise": self.noise, "scheme": self.scheme}
        return names | {"estimator": self.estimator.label}

    def names(self, axis: str) -> list[str]:
        """What selects this cell on an axis, or on a ladder's N."""
        if axis == "estimator":
            return [self.estimator.entry, self.estimator.label]
        return [str(self.sampling.N) if axis == "N" else self.labels[axis]]


def resolve_cells(config: StudyConfig, grid: Grid, folder: Path) -> list[Cell]:
    """Every cell of the grid. Plug-ins are looked for in `folder`, then in the working one."""
    truths, samplings, estimators = {}, {}, {}
    for label, model in config.models.items():
        with naming(f"models.{label}"):
            truths[label] = _truth(model)
    for label, scheme in config.schemes.items():
        with naming(f"schemes.{label}"):
            samplings[label] = rungs(scheme)
    for label, entry in config.estimators.items():
        with naming(f"estimators.{label}"):
            estimators[label] = list(_estimators(label, entry, folder))
    _check_labels([estimator for own in estimators.values() for estimator in own])
    laws = {label: _law(noise) for label, noise in config.noises.items()}

    cells = []
    for model_label, noise, scheme_label, label in grid.labels:
        truth, law = truths[model_label], laws[noise]
        for sampling, estimator in product(samplings[scheme_label], estimators[label]):
            with naming(f"schemes.{scheme_label}"):
                _check_size(truth, sampling, estimator)
            with naming(f"models.{model_label}"):
                _check_burn_in(truth, sampling)
            with naming(f"estimators.{label}"):
                settings = _cell_settings(estimator, truth, law)
            cells.append(
                Cell(model_label, noise, scheme_label, truth, law, sampling, estimator, settings)
            )
    return cells


def _truth(config: ModelConfig) -> Truth:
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
    return Truth(definition, domain, components, to_jsonable_python(config.smoothness))


def _law(config: NoiseConfig) -> dict[str, Any]:
    return config.model_dump(exclude_none=True) if config.sd else {"law": "none"}


def _estimators(label: str, config: EstimatorConfig, folder: Path) -> Iterator[Estimator]:
    for name, choices in config.sweep.items():
        with naming(f"sweep.{name}"):
            _check_distinct(choices)
    if config.method is not None:
        function = f"{registry.find(config.method).__module__}:fit"
    else:
        source, colon, name = str(config.function).rpartition(":")
        with naming("function"):
            function = (
                (_locate(source, folder) if source.endswith(".py") else source) + colon + name
            )
            with chdir(Path.cwd()):  # importing it may change the folder
                plugins.load(function)
    with naming("depends"):
        depends = [_locate(file, folder) for file in config.depends]
    code = sources.read(function, depends).key
    for values in product(*config.sweep.values()):
        swept = dict(zip(config.sweep, values))
        suffix = ",".join(f"{name}={value}" for name, value in swept.items())
        full_label = f"{label}[{suffix}]" if swept else label
        settings = (config.model_extra or {}) | swept
        raw = config.input == "raw"
        yield Estimator(
            full_label, label, function, code, depends, raw, config.time_limit, settings, swept
        )


def _check_distinct(values: list[Any]) -> None:
    for first, second in combinations(values, 2):
        # To Python, True equals 1.
        if first == second and isinstance(first, bool) == isinstance(second, bool):
            raise InputError(f"the value {first!r} appears twice")


def _check_labels(estimators: list[Estimator]) -> None:
    """The tables know an estimator by its label alone."""
    seen = set()
    for estimator in estimators:
        if estimator.label in seen:
            raise InputError(
                f"estimators.{estimator.entry}: the label {estimator.label!r} appears twice"
            )
        seen.add(estimator.label)


def _locate(file: str, folder: Path) -> str:
    for path in (folder / file, Path(file)):
        if path.is_file():
            return file if Path(file).is_absolute() else os.path.relpath(path)
    raise InputError(f"there is no file {file!r} beside the config or in the working folder")


def _check_size(truth: Truth, sampling: Sampling, estimator: Estimator) -> None:
    values = sampling.stored * (sampling.q if estimator.raw else 1) * truth.dimension
    if values > MAX_SERIES_VALUES:
        raise InputError(
            f"N: {estimator.label} would get {values:.2g} values at once, and the limit is "
            f"{MAX_SERIES_VALUES:.2g}: use a longer block or a shorter series"
        )
    if sampling.N * truth.substeps(sampling.delta) > MAX_STEPS:
        raise InputError(f"N: with its substeps, a path may take at most {MAX_STEPS:g} steps")


def _check_burn_in(truth: Truth, sampling: Sampling) -> None:
    points = (truth.definition.get("burn_in") or 0) / sampling.delta
    steps = points * truth.substeps(sampling.delta)
    if points > MAX_POINTS or steps > MAX_STEPS:
        raise InputError(
            f"burn_in: lasts {points:.2g} points at δ = {sampling.delta:g}, and may last at most "
            f"{MAX_POINTS:g} points or {MAX_STEPS:g} substeps"
        )


def _cell_settings(estimator: Estimator, truth: Truth, law: dict[str, Any]) -> dict[str, Any]:
    function = plugins.load(estimator.function).fit
    sd = law.get("sd", 0.0)
    known = {
        "noise_sd": sd,
        "noise_variance": sd**2,
        "interval": truth.domain if truth.dimension > 1 else truth.domain[0],
        "components": [j + 1 for j in truth.components],
        "smoothness": truth.smoothness,
    }
    settings = dict(estimator.settings)
    if estimator.function.startswith("driftlab."):
        # These say where to estimate, and nothing about the answer.
        for name in sorted(registry.parameters(function).keys() & {"interval", "components"}):
            settings.setdefault(name, "known")
    for name, value in settings.items():
        if value == "known":
            if known.get(name) is None:
                choices = ", ".join(key for key in known if known[key] is not None)
                raise InputError(f"{name}: only these can be `known` here: {choices}")
            settings[name] = known[name]
    return to_jsonable_python(registry.check_settings(function, settings))
