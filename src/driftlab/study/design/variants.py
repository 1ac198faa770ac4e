"""From a config's estimator to its variants: one for each combination of swept values."""

from collections.abc import Sequence
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_jsonable_python

from driftlab.estimators import registry
from driftlab.estimators.contract import Estimator
from driftlab.estimators.settings import Settings
from driftlab.study.design import plug_ins, sources
from driftlab.study.design.entries import EstimatorConfig
from driftlab.study.design.sweeps import Choice
from driftlab.study.records.manifest import Truth
from driftlab.study.records.specs import EstimatorSpec, FitCost, NoiseLaw, Request
from driftlab.support.errors import InputError, naming

# A built-in is told these unasked. They say what to estimate and where, and not the answer.
ALWAYS_KNOWN = ("components", "interval", "order")


@dataclass(frozen=True, eq=False, kw_only=True)
class Variant:
    label: str
    estimator: EstimatorSpec
    settings_class: type[Settings]
    settings: dict[str, object]  # as the config gives them, with the swept ones
    orders: tuple[int, ...]  # of the models that it can fit
    request: Request

    def settings_for(self, truth: Truth, law: NoiseLaw) -> dict[str, object]:
        """Checked, as plain data, and with `known` replaced by the values of one cell."""
        if truth.order not in self.orders:
            raise InputError(
                f"method: {self.estimator.name} cannot fit a model of order {truth.order}: "
                "keep them apart in the `grid`"
            )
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
        "order": truth.order,
        "interval": truth.domain if truth.dimension > 1 else truth.domain[0],
        "components": [j + 1 for j in truth.components],
    }
    if law.function is None and not isinstance(law.sd, str):
        known |= {"noise_sd": law.sd, "noise_variance": law.sd**2}
    if truth.smoothness is not None:
        known["smoothness"] = to_jsonable_python(truth.smoothness)
    return known


def variants(choices: Sequence[Choice[EstimatorConfig]], folder: Path) -> list[Variant]:
    """A plug-in and its `depends` are looked for in `folder`, then in the working one."""
    resolved: dict[str, tuple[EstimatorSpec, Estimator]] = {}  # reading code takes time
    found = []
    for choice in choices:
        config = choice.config
        source = config.model_dump_json(include=set(EstimatorConfig.model_fields))
        if source not in resolved:
            resolved[source] = _resolve(config, folder)
        spec, estimator = resolved[source]
        variant = Variant(
            label=choice.label,
            estimator=spec,
            orders=estimator.orders,
            settings_class=estimator.settings,
            settings=config.model_extra or {},
            request=Request(**config.resources.model_dump()),
        )
        found.append(variant)
    return found


def _resolve(config: EstimatorConfig, folder: Path) -> tuple[EstimatorSpec, Estimator]:
    with naming("function") if config.function else nullcontext():
        reference = plug_ins.located(config.function or config.method or "", folder)
        with chdir(Path.cwd()):  # importing a plug-in may change the folder
            estimator = registry.resolve(reference)
    depends = plug_ins.located_files(config.depends, folder)
    code = sources.read(None if estimator.built_in else reference, depends)
    spec = EstimatorSpec(
        name=estimator.name if estimator.built_in else plug_ins.stable_name(reference),
        reference=reference,
        version=estimator.version,
        code=code.key,
        depends=depends,
        built_ins=_built_in_versions() if code.imports_driftlab else None,
        raw=config.input == "raw",
        time_limit=config.time_limit,
        cost=FitCost(**estimator.cost._asdict()),
    )
    return spec, estimator


def _built_in_versions() -> dict[str, int]:
    return {name: registry.built_in(name).version or 0 for name in registry.METHODS}
