"""The schema of a study's YAML file, and reading it."""

from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from driftlab.estimators.settings import Components, Count, Interval, NonNegative, Positive
from driftlab.models.measurement import Law
from driftlab.models.smoothness import Smoothness
from driftlab.simulation.model import MAX_DIMENSION, SimulatorName
from driftlab.study.design import yaml_text
from driftlab.study.design.families import Family
from driftlab.support.errors import InputError, naming, unknown

MAX_LABELS = 1000  # on one axis, and entries of the grid
MAX_RUNGS = 100
MAX_MINUTES = 365 * 24 * 60
MAX_MEGABYTES = 10**8  # more than any one node has

Label = Annotated[str, Field(min_length=1, max_length=80)]
Formula = str | float
Size = Annotated[int, Field(ge=2, le=10**11)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: object) -> object:
        if isinstance(fields, dict) and cls.model_config["extra"] == "forbid":
            for key in fields:
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", key, cls.model_fields))
        return fields


class Entry(Section):
    """A model, a noise, a scheme or an estimator."""

    name: Label | None = None  # shown in tables and figures; it is in no key or seed


class ModelConfig(Entry):
    drift: Formula | list[Formula] | None = None
    diffusion: Formula | list[Formula] | list[list[Formula]] = "1"
    domain: Interval | None = None
    simulator: SimulatorName = "euler"
    substeps: Count | None = None
    start: float | list[float] | None = None
    burn_in: NonNegative | None = None
    transform: str | None = None
    score: Components | None = None
    smoothness: Smoothness | None = None
    slope: float | None = None  # of the log risk along a ladder, by the user's own theorem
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


class NoiseConfig(Entry):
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


class SchemeConfig(Entry):
    delta: Formula
    N: Size | Annotated[list[Size], Field(min_length=2, max_length=MAX_RUNGS)] | None = None
    T: Positive | Annotated[list[Positive], Field(min_length=2, max_length=MAX_RUNGS)] | None = None
    block: Count | Literal["delta^-1/2", "delta^-3/4", "auto"] = "auto"

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.N is None) == (self.T is None):
            raise ValueError("give either `N` or `T`")
        return self

    @property
    def sizes(self) -> Sequence[float]:
        """The values of whichever of N and T is given."""
        given = self.N or self.T or []
        return given if isinstance(given, list) else [given]


class Resources(Section):
    """What each job of an estimator asks a cluster for, on its first attempt."""

    runtime: Annotated[int, Field(ge=1, le=MAX_MINUTES)] | None = None
    mem_mb: Annotated[int, Field(ge=1, le=MAX_MEGABYTES)] | None = None
    slurm_partition: Annotated[str, Field(pattern=r"^\w[\w.,-]*$", max_length=200)] | None = None


class EstimatorConfig(Entry):
    """Any other key is a setting of the estimator."""

    model_config = ConfigDict(extra="allow")

    method: str | None = None
    function: str | None = None
    input: Literal["stored", "raw"] = "stored"
    depends: list[str] = []
    time_limit: Annotated[float, Field(gt=0, le=60 * MAX_MINUTES)] | None = None
    resources: Resources = Resources()
    sweep: dict[str, Annotated[list[object], Field(min_length=1)]] = {}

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
    models: Annotated[dict[Label, ModelConfig], Field(min_length=1, max_length=MAX_LABELS)]
    noises: Annotated[dict[Label, NoiseConfig], Field(min_length=1, max_length=MAX_LABELS)]
    schemes: Annotated[dict[Label, SchemeConfig], Field(min_length=1, max_length=MAX_LABELS)]
    estimators: Annotated[dict[Label, EstimatorConfig], Field(min_length=1, max_length=MAX_LABELS)]
    grid: Annotated[list[GridEntry], Field(min_length=1, max_length=MAX_LABELS)] = [GridEntry()]
    losses: Annotated[dict[Label, str], Field(max_length=MAX_LABELS)] = {}
    reference: str | None = None  # the estimator that the others are compared with
    printed: Literal["schmisser2011"] | None = None

    def section(self, axis: str) -> Mapping[str, Entry]:
        entries: Mapping[str, Entry] = getattr(self, f"{axis}s")
        return entries

    def display_names(self, axis: str) -> dict[str, str]:
        return {label: entry.name for label, entry in self.section(axis).items() if entry.name}

    def as_read(self) -> dict[str, object]:
        """The keys that were given, without those that change no result."""
        no_effect: Any = {"results_dir": True, "estimators": {"__all__": {"resources"}}}
        return self.model_dump(mode="json", exclude_unset=True, exclude=no_effect)


def load_config(
    paths: Sequence[Path], overrides: Mapping[str, object] | None = None
) -> StudyConfig:
    """Read a study. Later files, and then `overrides`, are merged into the first."""
    merged: object = {}
    for path in paths:
        merged = _merge(merged, _read(path))
    with naming("--config"):
        yaml_text.check_parsed(overrides)
    try:
        return StudyConfig.model_validate(_merge(merged, overrides or {}))
    except ValidationError as error:
        raise InputError(_describe(error)) from None


def parse_overrides(pairs: Sequence[str]) -> dict[str, object]:
    """From KEY=VALUE, as Snakemake's --config takes them."""
    overrides = {}
    for pair in pairs:
        key, _, text = pair.partition("=")
        with naming(f"--config {key}"):
            overrides[key] = yaml_text.parse(text, yaml.BaseLoader)
    return overrides


def check_snakemake_arguments(arguments: Sequence[str]) -> None:
    """Snakemake expands configs before the Snakefile can refuse them, so check them beforehand."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="*", action="extend", default=[])
    parser.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    given, _ = parser.parse_known_args(arguments)
    for path in map(Path, given.configfile):
        _read(path)
    parse_overrides(given.config)


def _read(path: Path) -> dict[str, object]:
    try:
        content = yaml_text.read_file(path)
    except (OSError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: a study is a YAML mapping with keys such as `models`")
    return content


def _merge(base: object, update: object) -> object:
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
