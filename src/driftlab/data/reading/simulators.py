"""The headers of PLUMED's COLVAR files and of the .xvg files that GROMACS writes."""

import math
import re

import numpy as np
import pandas as pd

from driftlab.data.reading.table import Column, Table
from driftlab.support.errors import InputError

FIELDS = re.compile(r"^#! *FIELDS +(.*\S)", re.MULTILINE)
BOUND = re.compile(r"^#! *SET +(min|max)_(\S+) +(\S+)", re.MULTILINE)
MULTIPLE_OF_PI = re.compile(r"([-+]?)([\d.]*)\*?pi(?:/([1-9]\d*))?", re.IGNORECASE)
AXIS = re.compile(r'^@\s*([xy])axis\s+label\s+"(.*)"', re.MULTILINE)
LEGEND = re.compile(r'^@\s*(?:s(\d+)\s+legend|legend\s+string\s+(\d+))\s+"(.*)"', re.MULTILINE)


def apply_headers(table: Table, comments: str, set_ends: list[int]) -> None:
    """Name the columns from the file's comments. `set_ends` are the lines that hold an &."""
    if fields := FIELDS.findall(comments):
        _name_plumed_fields(table, fields, comments)
        return
    axes = dict(AXIS.findall(comments))
    legends = {int(new or old): name for new, old, name in LEGEND.findall(comments)}
    sets = np.searchsorted(set_ends, table.rows) if set_ends else None
    if sets is not None and sets[0] != sets[-1]:
        if len(table.columns) == 2 and len(set(legends.values())) > 1:
            _put_side_by_side(table, sets)
        else:
            table.sets = sets
            table.notes.append("Each data set, ended by &, is a track.")
    if not axes and not legends:
        return
    x, *ys = table.columns
    if "x" in axes and ys:
        x.labels = [axes["x"]]
    for k, column in enumerate(ys):
        if k in legends:
            column.labels = [legends[k]]
        elif len(ys) == 1 and axes.get("y"):
            column.labels = [axes["y"]]


def _name_plumed_fields(table: Table, fields: list[str], comments: str) -> None:
    names = fields[0].split()
    if other := next((line for line in fields if line.split() != names), None):
        raise InputError(f"its FIELDS change from {fields[0]!r} to {other!r}: split the file there")
    if len(names) != len(table.columns):
        raise InputError(f"FIELDS names {len(names)} columns, but rows have {len(table.columns)}")
    bounds = {(side, name): text for side, name, text in BOUND.findall(comments)}
    for column, name in zip(table.columns, names):
        column.labels = [name]
        if ("min", name) in bounds and ("max", name) in bounds:
            column.period = _bound(bounds["max", name]) - _bound(bounds["min", name])


def _bound(text: str) -> float:
    """A number, or a multiple of π such as -pi or 2*pi."""
    try:
        if not (match := MULTIPLE_OF_PI.fullmatch(text)):
            return float(text)
        sign, factor, divisor = match.groups()
        return float(sign + (factor or "1")) * math.pi / int(divisor or 1)
    except ValueError:
        raise InputError(f"the bound {text!r} in a SET line is not a number") from None


def _put_side_by_side(table: Table, sets: np.ndarray) -> None:
    """Data sets with legends of their own are different quantities, so each becomes a column."""
    x, y = (table.numbers(column) for column in table.columns)
    long = pd.DataFrame({"set": sets, "x": x, "y": y, "row": table.rows}).dropna(subset="x")
    long["repeat"] = long.groupby(["set", "x"]).cumcount()
    wide = long.pivot(index=["repeat", "x"], columns="set", values="y")
    table.rows = long.groupby(["repeat", "x"])["row"].min().to_numpy()
    table.blank = None
    wide = wide.reset_index("x").reset_index(drop=True)
    table.columns = [Column(j + 1, [], wide[name]) for j, name in enumerate(wide)]
