"""The schema of a study's YAML file, and reading it."""

from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import Field, ValidationError

from driftlab.study.design import yaml_text
from driftlab.study.design.entries import (
    Entry,
    EstimatorConfig,
    Keys,
    Label,
    ModelConfig,
    NoiseConfig,
    SchemeConfig,
    Section,
)
from driftlab.study.folder.layout import AXES
from driftlab.support.errors import InputError, naming

MAX_LABELS = 1000  # on one axis, and entries of the grid


Replicates = Annotated[int, Field(ge=1, le=100_000)]


class GridEntry(Section):
    models: list[str] | None = None
    noises: list[str] | None = None
    schemes: list[str] | None = None
    estimators: list[str] | None = None
    replicates: Replicates | None = None  # the study's, if omitted


class StudyConfig(Section):
    study: Annotated[str, Field(pattern=r"^\w[\w. -]*$", max_length=80)]
    results_dir: Annotated[str, Field(pattern=r"^[^{}]+$")] = "results"
    seed: Annotated[int, Field(ge=0)] = 0
    replicates: Replicates
    models: Annotated[dict[Label, ModelConfig], Field(min_length=1, max_length=MAX_LABELS)]
    noises: Annotated[dict[Label, NoiseConfig], Field(min_length=1, max_length=MAX_LABELS)]
    schemes: Annotated[dict[Label, SchemeConfig], Field(min_length=1, max_length=MAX_LABELS)]
    estimators: Annotated[dict[Label, EstimatorConfig], Field(min_length=1, max_length=MAX_LABELS)]
    grid: list[GridEntry] = Field(default=[GridEntry()], min_length=1, max_length=MAX_LABELS)
    losses: dict[Label, str] = Field(default={}, max_length=MAX_LABELS)
    reference: str | None = None  # the estimator that the others are compared with
    printed: Literal["schmisser2011"] | None = None

    def section(self, axis: str) -> Mapping[str, Entry]:
        entries: Mapping[str, Entry] = getattr(self, f"{axis}s")
        return entries

    def display_names(self, axis: str) -> dict[str, str]:
        return {label: entry.name for label, entry in self.section(axis).items() if entry.name}

    def as_read(self) -> dict[str, object]:
        """The keys that were given, without those that change no result."""
        left_out: Keys = {"results_dir": True}
        for axis in AXES:
            left_out[f"{axis}s"] = {
                label: entry.swept_keys() | {"resources": True}
                for label, entry in self.section(axis).items()
            }
        return self.model_dump(mode="json", exclude_unset=True, exclude=left_out)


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
        raise InputError(describe(error)) from None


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


def describe(error: ValidationError, depth: int = 3) -> str:
    """One line per key. A value that fits no member of a union has a message from each."""
    problems: dict[str, list[str]] = {}
    for detail in error.errors():
        key = ".".join(map(str, detail["loc"][:depth]))
        message = detail["msg"].removeprefix("Value error, ")
        problems.setdefault(key, []).append(message[0].lower() + message[1:])
    reasons = {key: "; or ".join(dict.fromkeys(why)) for key, why in problems.items()}
    return "\n".join(f"{key}: {why}" if key else why for key, why in reasons.items())
