"""What a study found: a few sentences, and a table short enough for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from driftlab.study.folder.layout import AXES
from driftlab.study.records.columns import SETTING
from driftlab.study.report import tables
from driftlab.study.report.results import Results
from driftlab.study.report.table import Table, exact, plain, words
from driftlab.support.wording import counted, format_number, printable

MOST_NAMED = 6  # estimators in a sentence
HEADLINE_LINES = 14
FOUND_LINES = 6
HEADLINE_WIDTH = 100  # characters


def relative_risks(results: Results) -> pd.DataFrame:
    """The cells with no failed replicate, each with its risk over the reference's."""
    whole = results.summary[results.summary["failed"] == 0]
    reference = whole.loc[whole["estimator"] == results.reference, [*SETTING, "risk"]]
    cells = whole[[*SETTING, "estimator", "risk"]].merge(
        reference, on=SETTING, how="left", suffixes=("", "_reference")
    )
    risks = cells.groupby(SETTING)["risk"]
    ratio = cells["risk"] / cells["risk_reference"]
    compared = risks.transform("count") > 1
    lowest = compared & (cells["risk"] == risks.transform("min"))
    usable = np.isfinite(ratio) & (ratio > 0)
    return cells.assign(ratio=ratio.where(usable), compared=compared, lowest=lowest)


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values.astype(float)).mean()))


def overview(results: Results) -> Table:
    """A row per estimator."""
    cells = results.summary.groupby("estimator", sort=False)
    relative = relative_risks(results).groupby("estimator")
    rows = cells.agg(
        settings=("risk", "size"),
        median_risk=("risk", "median"),
        coverage=("coverage", "mean"),
        failed=("failed", "sum"),
    )
    rows["lowest"] = relative["lowest"].sum().reindex(rows.index, fill_value=0)
    rows["ratio"] = relative["ratio"].agg(geometric_mean)
    caption = "Each estimator over the settings in which it ran."
    columns = [exact("settings", rows["settings"]), plain("median risk", rows["median_risk"])]
    if len(rows) > 1:
        columns += [plain("relative risk", rows["ratio"]), exact("times lowest", rows["lowest"])]
        caption += (
            f" Relative risk: against {results.name('estimator', results.reference)}, as a "
            "geometric mean over the settings that both completed."
        )
    if rows["coverage"].notna().any():
        columns.append(plain("coverage", rows["coverage"], ".0%"))
        caption += " Coverage is that of 95% bands."
    columns.append(exact("failed replicates", rows["failed"]))
    names = words("estimator", (results.name("estimator", label) for label in rows.index))
    return Table("overview", caption, [names], columns, rows.reset_index())


def headline(results: Results) -> str:
    """The risks themselves if they fit a screen, and otherwise the overview, below the findings."""
    table = tables.means(results, results.measures[0])
    for column in table.figures:
        column.bold.clear()
    lines = table.text().splitlines()
    if len(lines) > HEADLINE_LINES or max(map(len, lines)) > HEADLINE_WIDTH:
        table = overview(results)
        lines = table.text().splitlines()
    if (left_out := len(lines) - HEADLINE_LINES) > 0:
        lines[HEADLINE_LINES:] = [f"… and {left_out:,} more"]
    caption = textwrap.wrap(printable(table.full_caption()), HEADLINE_WIDTH)
    found = textwrap.wrap(
        printable(" ".join(sentences(results))), HEADLINE_WIDTH, max_lines=FOUND_LINES
    )
    return "\n".join(["", *found, "", *lines, *caption, ""])


def scope(results: Results) -> str:
    summary = results.summary
    axes = _listed([counted(summary[axis].nunique(), axis) for axis in AXES])
    fits = counted(summary["replicates"].sum(), "replicate")
    return f"{axes} make {counted(len(summary), 'cell')}, with {fits} in all."


def sentences(results: Results) -> list[str]:
    return [*_risks(results), *_coverage(results), *_rates(results), *_printed(results)]


def _risks(results: Results) -> Iterator[str]:
    cells = relative_risks(results)
    compared = cells[cells["compared"]]
    if len(compared):
        wins = compared.groupby("estimator", sort=False)["lowest"].agg(["sum", "size"])
        for label, (won, of) in wins[wins["sum"] == wins["sum"].max()].head(MOST_NAMED).iterrows():
            yield (
                f"The estimator {results.name('estimator', str(label))} has the lowest mean risk "
                f"in {won} of the {counted(of, 'setting')} in which it was compared."
            )
        others = compared[compared["estimator"] != results.reference]
        ratios = others.groupby("estimator")["ratio"].agg(geometric_mean).dropna().sort_values()
        parts = [
            f"{format_number(ratio, 2)} for {results.name('estimator', str(label))}"
            for label, ratio in ratios.head(MOST_NAMED).items()
        ]
        if parts:
            yield (
                f"Relative to {results.name('estimator', results.reference)} in the same settings, "
                f"the risk is {_listed(parts)} (geometric means)."
            )
    elif len(scored := cells.dropna(subset="risk").sort_values("risk").to_dict("records")):
        low, high = (
            f"{format_number(row['risk'])} ({results.setting_title(row)})"
            for row in (scored[0], scored[-1])
        )
        yield f"The mean risk is {low}." if low == high else f"The risk runs from {low} to {high}."


def _coverage(results: Results) -> Iterator[str]:
    coverage = results.summary.groupby("estimator", sort=False)["coverage"]
    parts = [
        f"{_span(f'{own.min():.0%}', f'{own.max():.0%}')} of the points for "
        + results.name("estimator", str(label))
        for label, own in coverage
        if own.notna().any()
    ]
    if parts:
        yield f"The 95% bands hold the true drift at {_listed(parts[:MOST_NAMED])}."


def _rates(results: Results) -> Iterator[str]:
    if "rates" in results.tables and len(slopes := results.tables["rates"]["slope"].dropna()):
        ends = (f"{slope:z.2f}".replace("-", "−") for slope in (slopes.min(), slopes.max()))
        yield f"Along the ladders, the slope of the log risk is {_span(*ends)}."


def _printed(results: Results) -> Iterator[str]:
    if (printed := results.tables.get("printed")) is None:
        return
    ratios = printed[printed["ratio"] > 0].groupby("estimator", sort=False)["ratio"]
    parts = [
        f"{own.between(0.5, 2).sum()} of {counted(len(own), 'cell')} for "
        + results.name("estimator", str(label))
        for label, own in ratios
    ]
    if parts:
        yield (
            "The risk is within a factor of 2 of what Schmisser (2011) prints in "
            f"{_listed(parts[:MOST_NAMED])}."
        )


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
