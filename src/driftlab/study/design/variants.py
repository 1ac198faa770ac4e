"""From a config's estimator to its variants: one for each combination of swept values."""

import os
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

from pydantic_core import to_jsonable_python

from driftlab.estimators import registry
from driftlab.estimators.settings import Settings
from driftlab.study.design import sources
from driftlab.study.design.config import EstimatorConfig
from driftlab.study.records.manifest import Truth
from driftlab.study.records.specs import EstimatorSpec, FitCost, NoiseLaw, Request
from driftlab.support.errors import InputError, naming

# A built-in is told these unasked. They say where to estimate, and nothing about the answer.
ALWAYS_KNOWN = ("components", "interval")


@dataclass(frozen=True, eq=False, kw_only=True)
class Variant:
    label: str
    entry: str  # its label in the config, which a sweep shares
    estimator: EstimatorSpec
    settings_class: type[Settings]
    settings: dict[str, object]  # as the config gives them, with the swept ones
    swept: dict[str, object]
    request: Request

    def settings_for(self, truth: Truth, law: NoiseLaw) -> dict[str, object]:
        """Checked, as plain data, and with `known` replaced by the values of one cell."""
        settings = dict(self.settings)
        if not self.estimator.is_plug_in:
            for name in ALWAYS_KNOWN:
                if name in self.settings_class.names():
                    settings.setdefault(name, "known")
        known = _known_values(truth, law)
        for name, value in settings.items():
            if value == "known":
                if name not in known:
                    raise InputError(f"{name}: only these can be `known` here: {', '.join(known)}")
                settings[name] = known[name]
        return to_jsonable_python(self.settings_class.check(settings).given())


def _known_values(truth: Truth, law: NoiseLaw) -> dict[str, object]:
    known: dict[str, object] = {
        "noise_sd": law.sd,
        "noise_variance": law.sd**2,
        "interval": truth.domain if truth.dimension > 1 else truth.domain[0],
        "components": [j + 1 for j in truth.components],
    }
    if truth.smoothness is not None:
        known["smoothness"] = to_jsonable_python(truth.smoothness)
    return known


def variants(label: str, config: EstimatorConfig, folder: Path) -> list[Variant]:
    """A plug-in and its `depends` are looked for in `folder`, then in the working one."""
    for name, choices in config.sweep.items():
        with naming(f"sweep.{name}"):
            _check_distinct(choices)
    estimator, settings_class = _resolve(config, folder)
    found = []
    for values in product(*config.sweep.values()):
        swept = dict(zip(config.sweep, values))
        suffix = ",".join(f"{name}={value}" for name, value in swept.items())
        variant = Variant(
            label=f"{label}[{suffix}]" if swept else label,
            entry=label,
            estimator=estimator,
            settings_class=settings_class,
            settings=(config.model_extra or {}) | swept,
            swept=swept,
            request=Request(**config.resources.model_dump()),
        )
        found.append(variant)
    return found


def _resolve(config: EstimatorConfig, folder: Path) -> tuple[EstimatorSpec, type[Settings]]:
    with naming("function") if config.function else nullcontext():
        reference = _located_reference(config.function or config.method or "", folder)
        with chdir(Path.cwd()):  # importing a plug-in may change the folder
            estimator = registry.resolve(reference)
    with naming("depends"):
        depends = [_locate(file, folder) for file in config.depends]
    code = sources.read(None if estimator.built_in else reference, depends)
    spec = EstimatorSpec(
        name=estimator.name if estimator.built_in else _plug_in_name(reference),
        reference=reference,
        version=estimator.version,
        code=code.key,
        depends=depends,
        built_ins=_built_in_versions() if code.imports_driftlab else None,
        raw=config.input == "raw",
        time_limit=config.time_limit,
        cost=FitCost(**estimator.cost._asdict()),
    )
    return spec, estimator.settings


def _plug_in_name(reference: str) -> str:
    """The same wherever its file lies, so that moving it changes no seed."""
    source, _, function = reference.rpartition(":")
    return f"{Path(source).stem}:{function}" if source.endswith(".py") else reference


def _built_in_versions() -> dict[str, int]:
    return {name: registry.built_in(name).version or 0 for name in registry.METHODS}


def _located_reference(reference: str, folder: Path) -> str:
    source, _, function = reference.rpartition(":")
    return f"{_locate(source, folder)}:{function}" if source.endswith(".py") else reference


def _locate(file: str, folder: Path) -> str:
    for path in (folder / file, Path(file)):
        if path.is_file():
            return file if Path(file).is_absolute() else os.path.relpath(path)
    raise InputError(f"there is no file {file!r} beside the config or in the working folder")


def _check_distinct(values: list[object]) -> None:
    for first, second in combinations(values, 2):
        # To Python, True equals 1.
        if first == second and isinstance(first, bool) == isinstance(second, bool):
            raise InputError(f"the value {first!r} appears twice")
