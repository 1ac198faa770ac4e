"""The cells of a study, arranged along each name that it sweeps."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from driftlab.study.folder.layout import AXES
from driftlab.study.report.results import Results, swept_name
from driftlab.support.drawing import literal


class Sweep(NamedTuple):
    name: str
    cells: pd.DataFrame  # rows of the summary, each with its `value`, `line` and `panel`
    numeric: bool


def sweeps(results: Results) -> Iterator[Sweep]:
    swept = (
        (axis, name)
        for cell in results.manifest.cells
        for axis, values in cell.sweeps.items()
        for name in values
    )
    for axis, name in dict.fromkeys(swept):
        if len(rows := list(_rows(results, axis, name))) > 1:
            numeric = all(type(row["value"]) in (int, float) for row in rows)
            cells = pd.DataFrame(rows)
            if numeric:
                cells = cells.sort_values("value", kind="stable")
            else:
                cells["value"] = [literal(str(row["value"])) for row in rows]
            yield Sweep(name, cells, numeric)


def _rows(results: Results, axis: str, name: str) -> Iterator[dict]:
    """Cells share a line if they differ in the swept value alone."""
    for cell, row in zip(results.manifest.cells, results.summary.to_dict("records")):
        others = dict(cell.sweeps.get(axis, {}))
        if name not in others or not row["risk"] > 0:
            continue
        value = others.pop(name)
        entry = swept_name(results.entry_name(axis, cell.entries[axis]), others)
        rest = tuple(each for each in AXES[:3] if each != axis)
        if axis == "estimator":
            line, panel = entry, results.setting_title(row)
        else:
            line = results.name("estimator", cell.estimator)
            # What a scheme sweeps may set its size, which then must not part the panels.
            title = results.labels_title if axis == "scheme" else results.setting_title
            panel = ", ".join(filter(None, [entry, title(row, rest)]))
        yield row | {"value": value, "line": line, "panel": panel}
