"""A study's tables, with the names under which the report shows what is in them."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from driftlab.study.folder.layout import AXES
from driftlab.study.records.manifest import Manifest
from driftlab.support.wording import format_number

LOSSES = {
    "sup": "the largest absolute error of the drift",
    "l1": "the mean absolute error of the drift",
    "diffusion": "the mean squared error of σ",
}


class Measure(NamedTuple):
    """A risk or a loss."""

    column: str
    title: str
    meaning: str
    prefix: str  # of its columns in the comparisons and the rates
    file: str

    @property
    def definition(self) -> str:
        return f"The {self.title} is {self.meaning}."


class Results:
    def __init__(self, tables: Mapping[str, pd.DataFrame], manifest: Manifest) -> None:
        self.tables = tables
        self.manifest = manifest
        self.summary = tables["summary"]
        self.replicates = tables["replicates"]
        self.estimators: list[str] = list(dict.fromkeys(self.summary["estimator"]))
        self.names = {axis: self._names_on(axis) for axis in AXES}

    def _names_on(self, axis: str) -> dict[str, str]:
        names = {}
        for cell in self.manifest.cells:
            label = getattr(cell, axis)
            entry = self.entry_name(axis, cell.entries.get(axis, label))
            names[label] = swept_name(entry, cell.sweeps.get(axis, {}))
        uses = Counter(names.values())  # a name that two share would not tell them apart
        return {
            label: name if uses[name] == 1 else f"{name} [{label}]" for label, name in names.items()
        }

    def entry_name(self, axis: str, entry: str) -> str:
        return self.manifest.names.get(axis, {}).get(entry, entry)

    def name(self, axis: str, label: str) -> str:
        return self.names[axis][label]

    @cached_property
    def reference(self) -> str:
        """The config's, or else the first of the estimators that ran in the most settings."""
        if self.manifest.reference in self.estimators:
            return str(self.manifest.reference)
        return Counter(self.summary["estimator"]).most_common(1)[0][0]

    @cached_property
    def measures(self) -> list[Measure]:
        independent = "the mean squared error of the drift at independent, noise-free test points"
        measures = [
            Measure(
                "risk", "risk", "the drift's mean squared error at the block means", "", "risk"
            ),
            Measure("l2_risk", "L² risk", independent, "l2_", "l2_risk"),
        ]
        for index, (label, loss) in enumerate(self.manifest.losses.items()):
            meaning = LOSSES.get(loss, f"what {loss} returns")
            file = file_name("loss", index, label)
            measures.append(Measure(label, f"{label} loss", meaning, f"{label}_", file))
        return measures

    def measures_in(self, table: pd.DataFrame, suffix: str) -> list[Measure]:
        """The risk, and the others for which the table has such a figure."""
        risk, *others = self.measures
        return [risk, *(each for each in others if table[each.prefix + suffix].notna().any())]

    def setting_title(self, row: Mapping[Any, Any], axes: tuple[str, ...] = AXES[:3]) -> str:
        """Its labels on those axes that offer a choice, and its size."""
        parts = [self.labels_title(row, axes), f"δ = {format_number(row['delta'])}"]
        parts.append(f"T = {format_number(row['delta'] * row['N'])}")
        if row["tracks"] > 1:
            parts.append(f"{row['tracks']:,} tracks")
        return ", ".join(filter(None, parts))

    def labels_title(self, row: Mapping[Any, Any], axes: tuple[str, ...] = AXES[:3]) -> str:
        return ", ".join(self.phrase(axis, row[axis]) for axis in axes if len(self.names[axis]) > 1)

    def phrase(self, axis: str, label: str) -> str:
        """A name that can stand in a list: "none" alone would not say that it is a noise."""
        name = self.name(axis, label)
        return f"noise: {name}" if axis == "noise" and "noise" not in name.lower() else name


def swept_name(entry: str, swept: Mapping[str, object]) -> str:
    values = ", ".join(f"{name} = {value}" for name, value in swept.items())
    return f"{entry} ({values})" if values else entry


def file_name(kind: str, index: int, label: str) -> str:
    return f"{kind}_{index + 1}_{re.sub(r'[^A-Za-z0-9]+', '_', label)[:80]}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
