"""The schema of a study's YAML file, and reading it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from driftlab.errors import InputError, unknown
from driftlab.estimators.settings import Components, Count, Interval, NonNegative, Positive
from driftlab.simulation.model import MAX_DIMENSION, SimulatorName
from driftlab.simulation.noise import Law
from driftlab.smoothness import Smoothness
from driftlab.study.families import Family

MAX_MINUTES = 365 * 24 * 60
MAX_MEGABYTES = 10**8  # more than any one node has

Label = Annotated[str, Field(min_length=1, max_length=80)]
Formula = str | float
Size = Annotated[int, Field(ge=2, le=10**11)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and cls.model_config["extra"] == "forbid":
            for key in fields:
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", key, cls.model_fields))
        return fields


class ModelConfig(Section):
    drift: Formula | list[Formula] | None = None
    diffusion: Formula | list[Formula] | list[list[Formula]] = "1"
    domain: Interval | None = None
    simulator: SimulatorName = "euler"
    substeps: Count = 1
    start: float | list[float] | None = None
    burn_in: NonNegative | None = None
    transform: str | None = None
    score: Components | None = None
    smoothness: Smoothness | None = None
    family: Family | None = None
    dimension: Annotated[int, Field(ge=1, le=MAX_DIMENSION)] = 1
    beta: Positive = 1.0
    active: Annotated[int, Field(ge=1, le=6)] = 2

    @model_validator(mode="after")
    def _formulas_or_family(self) -> Self:
        if (self.drift is None) == (self.family is None):
            raise ValueError("give either `drift` or `family`")
        if self.family is None and self.domain is None:
            raise ValueError("give the `domain` on which estimates are scored")
        if self.family is None and self.model_fields_set & {"dimension", "beta", "active"}:
            raise ValueError("`dimension`, `beta` and `active` go with a `family`")
        return self


class NoiseConfig(Section):
    law: Law
    sd: NonNegative | None = None
    df: Annotated[float, Field(gt=2)] | None = None

    @model_validator(mode="after")
    def _fits_the_law(self) -> Self:
        if (self.law == "none" and self.sd) or (self.law != "none" and self.sd is None):
            raise ValueError("give `sd` for every law but none")
        if (self.law == "student") != (self.df is not None):
            raise ValueError("give `df` for the student law, and for no other")
        return self


class SchemeConfig(Section):
    delta: Formula
    N: Size | Annotated[list[Size], Field(min_length=2)] | None = None
    T: Positive | Annotated[list[Positive], Field(min_length=2)] | None = None
    block: Count | Literal["delta^-1/2", "delta^-3/4", "auto"] = "auto"

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.N is None) == (self.T is None):
            raise ValueError("give either `N` or `T`")
        return self


class Resources(Section):
    """What each job of an estimator asks a cluster for, on its first attempt."""

    runtime: Annotated[int, Field(ge=1, le=MAX_MINUTES)] | None = None
    mem_mb: Annotated[int, Field(ge=1, le=MAX_MEGABYTES)] | None = None
    slurm_partition: Annotated[str, Field(pattern=r"^\w[\w.,-]*$", max_length=200)] | None = None


class EstimatorConfig(Section):
    """Any other key is a setting of the estimator."""

    model_config = ConfigDict(extra="allow")

    method: str | None = None
    function: str | None = None
    input: Literal["stored", "raw"] = "stored"
    depends: list[str] = []
    time_limit: Annotated[float, Field(gt=0, le=60 * MAX_MINUTES)] | None = None
    resources: Resources = Resources()
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.method is None) == (self.function is None):
            keys = ", ".join(self.model_extra or {})
            raise ValueError(f"give either `method` or `function`; the other keys are: {keys}")
        return self


class GridEntry(Section):
    models: list[str] | None = None
    noises: list[str] | None = None
    schemes: list[str] | None = None
    estimators: list[str] | None = None


class StudyConfig(Section):
    study: Annotated[str, Field(pattern=r"^\w[\w. -]*$", max_length=80)]
    results_dir: Annotated[str, Field(pattern=r"^[^{}]+$")] = "results"
    seed: Annotated[int, Field(ge=0)] = 0
    replicates: Annotated[int, Field(ge=1, le=100_000)]
    models: Annotated[dict[Label, ModelConfig], Field(min_length=1)]
    noises: Annotated[dict[Label, NoiseConfig], Field(min_length=1)]
    schemes: Annotated[dict[Label, SchemeConfig], Field(min_length=1)]
    estimators: Annotated[dict[Label, EstimatorConfig], Field(min_length=1)]
    grid: Annotated[list[GridEntry], Field(min_length=1)] = [GridEntry()]
    printed: Literal["schmisser2011"] | None = None


class _Loader(yaml.CSafeLoader):
    """Reads 1e-4 as a number and keys as text, and refuses a key that appears twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise InputError(f"line {line}: the key {key.value!r} appears twice")
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def load_config(paths: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> StudyConfig:
    """Read a study. Later files, and then `overrides`, are merged into the first."""
    merged: dict[str, Any] = {}
    for path in paths:
        try:
            with open(path, "rb") as file:
                content = yaml.load(file, _Loader)
        except (OSError, yaml.YAMLError, InputError) as error:
            raise InputError(f"{path}: {' '.join(str(error).split())}") from None
        if not isinstance(content, dict):
            raise InputError(f"{path}: a study is a YAML mapping with keys such as `models`")
        merged = _merge(merged, content)
    try:
        return StudyConfig.model_validate(_merge(merged, overrides or {}))
    except ValidationError as error:
        raise InputError(_describe(error)) from None


def parse_overrides(pairs: Sequence[str]) -> dict[str, Any]:
    """From KEY=VALUE, as Snakemake's --config takes them."""
    overrides = {}
    for pair in pairs:
        key, _, text = pair.partition("=")
        try:
            overrides[key] = yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError:
            raise InputError(f"--config: {text!r} is not YAML") from None
    return overrides


def _merge(base: Any, update: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(update, Mapping)):
        return update
    return base | {key: _merge(base.get(key), value) for key, value in update.items()}


def _describe(error: ValidationError) -> str:
    """One line per key. A value that fits no member of a union has a message from each."""
    problems: dict[str, list[str]] = {}
    for detail in error.errors():
        depth = 3 if detail["loc"][1:] else 1
        key = ".".join(map(str, detail["loc"][:depth])) or "config"
        message = detail["msg"].removeprefix("Value error, ")
        problems.setdefault(key, []).append(message[0].lower() + message[1:])
    return "\n".join(f"{key}: {'; or '.join(dict.fromkeys(why))}" for key, why in problems.items())
