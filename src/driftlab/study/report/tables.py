"""A study's tables as they are shown, and as LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from driftlab.study.summary.rates import LADDER
from driftlab.study.summary.tables import SETTING
from driftlab.support.wording import duration, format_number, printable, with_error

TITLES = {"delta": "δ"}
LONG_TABLE = 40  # rows
MARKS = {
    "±": "± one Monte Carlo standard error.",
    "†": "† Some replicates failed or did not finish. The figure uses the others.",
    "–": "– No figure is available.",
}
BOLD = "Bold: the lowest of its row, among estimators with no failed replicate."
LATEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "δ": r"$\delta$",
    "†": r"$^\dagger$",
    "–": "--",
}


@dataclass
class Table:
    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    numbers: pd.DataFrame  # the same figures, unrounded, for the CSV file
    best: set[tuple[int, int]] = field(default_factory=set)

    def latex(self) -> str:
        """For the booktabs package, and longtable if it may pass a page."""

        def line(cells: Sequence[str], row: int = -1) -> str:
            texts = map(_escaped, cells)
            marked = (
                rf"\textbf{{{t}}}" if (row, j) in self.best else t for j, t in enumerate(texts)
            )
            return " & ".join(marked) + r" \\"

        kind = "longtable" if len(self.rows) > LONG_TABLE else "tabular"
        head = [rf"\begin{{{kind}}}{{{'l' * len(self.header)}}}", r"\toprule", line(self.header)]
        body = [line(row, i) for i, row in enumerate(self.rows)]
        span = rf"\multicolumn{{{len(self.header)}}}{{l}}"
        notes = [rf"{span}{{\footnotesize {_escaped(note)}}} \\" for note in self.notes()]
        foot = [r"\bottomrule", *notes, rf"\end{{{kind}}}", ""]
        return "\n".join([*head, r"\midrule", *body, *foot])

    def notes(self) -> list[str]:
        """What its marks mean. A LaTeX table is read without the report around it."""
        cells = [cell for row in self.rows for cell in row]
        notes = [note for mark, note in MARKS.items() if any(mark in cell for cell in cells)]
        return [*notes, BOLD] if self.best else notes


def _escaped(text: str) -> str:
    text = printable(text).translate(str.maketrans(LATEX))
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text)


def by_estimator(
    summary: pd.DataFrame, measure: str, caption: str, lowest_wins: bool = True
) -> Table:
    """A row per setting and a column per estimator."""
    names = list(dict.fromkeys(summary["estimator"]))
    settings: dict[tuple, dict[str, dict]] = {}
    for cell in summary.to_dict("records"):
        settings.setdefault(tuple(cell[key] for key in SETTING), {})[cell["estimator"]] = cell
    rows: list[list[str]] = []
    best = set()
    for setting, cells in settings.items():
        # The replicates that an estimator survives may be the easy ones.
        ranked = {name: cell[measure] for name, cell in cells.items() if not cell["failed"]}
        means = [ranked.get(name, np.nan) for name in names]
        if lowest_wins and np.isfinite(means).sum() > 1:
            best.add((len(rows), len(SETTING) + int(np.nanargmin(means))))
        entries = [_mean(cells[name], measure) if name in cells else "" for name in names]
        rows.append([*map(_label, setting), *entries])
    if lowest_wins and summary["failed"].any():
        caption += " An estimator with failed replicates (†) is not ranked."
    kept = [c for c in (measure, f"{measure}_se", f"{measure}_median", "failed") if c in summary]
    header = [TITLES.get(key, key) for key in SETTING] + names
    return Table(measure, caption, header, rows, summary[[*SETTING, "estimator", *kept]], best)


def beside_printed(printed: pd.DataFrame) -> Table:
    keys = ["model", "noise", "delta", "N", "block", "estimator"]
    shown = {"ours / printed": printed["ratio"].map(format_number)}
    for name in ("risk", "oracle_ratio", "m", "r"):
        shown[name.replace("_", " ")] = [_mean(row, name) for row in printed.to_dict("records")]
        shown[f"printed {name.split('_')[-1]}"] = printed[f"printed_{name}"].map(format_number)
    return _table("printed", "Ours beside the printed figures.", printed, keys, shown)


def comparisons(pairs: pd.DataFrame) -> Table:
    shown = {
        "pairs": pairs["pairs"],
        "ratio": list(map(with_error, pairs["ratio"], pairs["ratio_se"])),
        "difference": list(map(with_error, pairs["difference"], pairs["difference_se"])),
    }
    return _table("comparisons", "Each setting.", pairs, [*SETTING, "estimator", "against"], shown)


def overall_comparisons(pairs: pd.DataFrame, replicates: int | None = None) -> Table:
    """Over the settings in which both estimators have all their `replicates`."""
    pairs = pairs[pairs["pairs"] == (replicates or pairs["pairs"].max())]
    margin = 2 * pairs["difference_se"]
    marked = pairs.assign(
        log=np.log(pairs["ratio"].where(pairs["ratio"] > 0)),
        lower=pairs["difference"] < -margin,
        higher=pairs["difference"] > margin,
    )
    totals = marked.groupby(["estimator", "against"], sort=False, as_index=False).agg(
        settings=("log", "size"),
        ratio=("log", "mean"),
        lower=("lower", "sum"),
        higher=("higher", "sum"),
    )
    totals["ratio"] = np.exp(totals["ratio"])
    shown = {
        name: totals[name].map(format_number) for name in ("settings", "ratio", "lower", "higher")
    }
    caption = (
        "The geometric mean of the ratio over the settings, and in how many of them the risk is "
        "lower or higher by two standard errors. A setting in which either has failed replicates "
        "is left out."
    )
    return _table("comparisons_overall", caption, totals, ["estimator", "against"], shown)


def slopes(rates: pd.DataFrame) -> Table:
    def with_interval(name: str) -> list[str]:
        columns = (rates[column] for column in (name, f"{name}_low", f"{name}_high", "failed"))
        return [
            f"{format_number(slope, 2)} [{format_number(low, 2)}, {format_number(high, 2)}]"
            + "†" * bool(failed)
            for slope, low, high, failed in zip(*columns)
        ]

    outside = np.where(
        rates["within_theory"] | rates["minimax"].isna(), "", " (outside the theory)"
    )
    shown = {"risk": with_interval("slope"), "L2 risk": with_interval("l2_slope")}
    shown["minimax"] = [
        format_number(value, 2) + note for value, note in zip(rates["minimax"], outside)
    ]
    shown["bound"] = [format_number(value, 2) for value in rates["bound"]]
    caption = "Slopes with 95% bootstrap intervals."
    return _table("rates", caption, rates, LADDER, shown)


def failures(failed: pd.DataFrame) -> Table:
    keys = [*SETTING, "estimator"]
    cells = failed.groupby(keys, sort=False, as_index=False).agg(
        failed=("error", "size"), first=("replicate", "first"), error=("error", "first")
    )
    shown = {
        "failed": cells["failed"],
        "first": cells["first"],
        "its error": cells["error"].str[:200],
    }
    return _table("failures", "Cells with failed replicates.", cells, keys, shown)


def run_times(replicates: pd.DataFrame) -> Table:
    seconds = replicates.groupby("estimator", sort=False)["seconds"]
    times = seconds.agg(["count", "median", "max", "sum"]).reset_index()
    times.columns = pd.Index(["estimator", "fits", "median", "longest", "total"])
    shown = {name: times[name].map(duration) for name in ("median", "longest", "total")}
    return _table("run_times", "The CSV file is in seconds.", times, ["estimator", "fits"], shown)


def _table(name: str, caption: str, numbers: pd.DataFrame, keys: list[str], shown: dict) -> Table:
    columns = [*(numbers[key] for key in keys), *shown.values()]
    rows = [list(map(_label, row)) for row in zip(*columns)]
    return Table(name, caption, [*(TITLES.get(key, key) for key in keys), *shown], rows, numbers)


def _label(value: object) -> str:
    return format_number(value) if isinstance(value, float) else str(value)


def _mean(cell: dict, measure: str) -> str:
    return with_error(cell[measure], cell[f"{measure}_se"]) + "†" * bool(cell["failed"])
