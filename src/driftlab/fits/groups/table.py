"""The fits of all groups, as one table."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from driftlab.fits.groups.rows import COMMON_FIGURES, Group
from driftlab.fits.record import Labels
from driftlab.support.wording import counted, format_number, printable

ENDS = ("", "_low", "_high")
HEADINGS = {"sigma": "σ", "noise_sd": "noise sd", "mean_rate": "mean rate"}


@dataclass(frozen=True, repr=False)
class GroupTable:
    """The numbers of all groups. `result.Groups` adds the report."""

    groups: list[Group]
    labels: Labels

    @property
    def figure_names(self) -> list[str]:
        """The figures of the table, each of which has three columns."""
        own = (name for group in self.groups for name in group.figures)
        return list(dict.fromkeys([*COMMON_FIGURES, *own]))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each group. The 95% interval of `D` is `D_low` to `D_high`, and so on."""
        names = self.figure_names
        return pd.DataFrame([_row(group, names) for group in self.groups])

    def to_dict(self) -> dict[str, Any]:
        """The object that `driftlab fit --by COLUMN --json` prints. What is not known is None."""
        rows = self.table.to_dict("records")
        for row, group in zip(rows, self.groups):
            curves = group.displacement._asdict() if group.displacement else {}
            row["msd"] = {name: curve.tolist() for name, curve in curves.items()} or None
        return {
            "columns": self.labels.names,
            "time_unit": self.labels.time_unit,
            "value_unit": self.labels.value_unit,
            "groups": json.loads(json.dumps(rows), parse_constant=lambda _: None),
            "notes": list(self.labels.notes),
        }

    def summary(self) -> list[str]:
        """Sentences on how many groups were fitted, and on their D."""
        counts = Counter(group.status for group in self.groups)
        tally = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
        sentences = [f"{counted(len(self.groups), 'group')}: {tally}."]
        values = [group.figures["D"].value for group in self.groups if "D" in group.figures]
        if len(values) > 3:
            low, median, high = map(format_number, np.quantile(values, [0.25, 0.5, 0.75]))
            sentences.append(f"The median D is {median}, and the quartiles are {low} and {high}.")
        return [*sentences, f"D is in {self.unit_of_d}. Brackets hold 95% intervals."]

    @property
    def unit_of_d(self) -> str:
        """Such as µm² per s."""
        value, time = self.labels.value_unit, self.labels.time_unit
        return f"{value or '(value unit)'}² per {time or 'time unit'}"

    def cells(self) -> list[list[str]]:
        """The table in words, headings first, without the figures that no group has."""
        names = [n for n in self.figure_names if any(n in g.figures for g in self.groups)]
        headings = [HEADINGS.get(name, name.removeprefix("parameter_")) for name in names]
        lines = [["group", "n", "status", "model", *headings, "note"]]
        for group in self.groups:
            figures = [_spelt(group, name) for name in names]
            lines.append([group.label, f"{group.n:,}", group.status, group.model, *figures])
            lines[-1].append(group.note)
        return lines

    def __repr__(self) -> str:
        cells = self.cells()
        widths = [max(map(len, column)) for column in zip(*cells)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        lines += ["", *self.summary()]
        if self.labels.notes:
            lines += ["How the file was read", *(f"  {note}" for note in self.labels.notes)]
        return "\n".join(map(printable, lines))


def _row(group: Group, names: list[str]) -> dict[str, object]:
    row: dict[str, object] = {"group": group.label, "n": group.n, "tracks": group.tracks}
    row |= {"status": group.status, "model": group.model}
    for name in names:
        figure = group.figures.get(name, [np.nan] * len(ENDS))
        row |= {name + end: float(value) for end, value in zip(ENDS, figure)}
    last = [curve[-1] for curve in group.displacement or np.full((3, 1), np.nan)]
    row |= dict(zip(("msd_lag", "msd_observed", "msd_implied"), last))
    return row | {"note": group.note}


def _spelt(group: Group, name: str) -> str:
    if name not in group.figures:
        return ""
    value, low, high = map(format_number, group.figures[name])
    return value if np.isnan(group.figures[name].low) else f"{value} [{low} to {high}]"
