"""A study's report, with its tables and figures as files beside it."""

import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib.metadata import distributions
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from matplotlib.figure import Figure

from driftlab.study.folder import layout, notes, outputs
from driftlab.study.folder.locks import publishing
from driftlab.study.records.manifest import Manifest
from driftlab.study.report import figures as study_figures
from driftlab.study.report import tables as study_tables
from driftlab.study.report.tables import Table, by_estimator
from driftlab.support.atomic import write_text
from driftlab.support.drawing import embedded, styled, write_pdf
from driftlab.support.pages import render
from driftlab.support.tables import write_csv
from driftlab.support.wording import format_number

MOST_ROWS = 500
MOST_MODELS = 12
MOST_TRACEBACKS = 10
PACKAGES = (
    "numpy",
    "scipy",
    "numba",
    "pandas",
    "pyarrow",
    "snakemake",
    "torch",
    "pytorch-lightning",
)


@dataclass
class Section:
    anchor: str
    title: str
    text: str
    tables: list[Table] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)
    listings: list[tuple[str, str]] = field(default_factory=list)


def run(root: Path, manifest: Manifest) -> None:
    with publishing(root), styled():
        own = outputs.written(root)
        files = {name: f"{name}.parquet" for name in layout.TABLES}
        tables = {name: pd.read_parquet(root / file) for name, file in files.items() if file in own}
        sections = list(_sections(tables, manifest))
        summary = tables["summary"]
        counts = ", ".join(f"{summary[axis].nunique()} {axis}(s)" for axis in layout.AXES)
        page = render(
            Path(__file__).with_name("study.html"),
            title=f"Study: {manifest.study}",
            overview=f"{len(summary)} cell(s) of {manifest.replicates} replicate(s): {counts}.",
            failed=summary["failed"].sum(),
            sections=sections,
            embedded=embedded,
            most_rows=MOST_ROWS,
        )
        _write_files(root, sections, page)
        if published := notes.published(root):
            notes.write(root, layout.PUBLISHED, replace(published, reported=True))


def _write_files(root: Path, sections: list[Section], page: str) -> None:
    tables = {f"tables/{table.name}": table for section in sections for table in section.tables}
    figures = {f"figures/{name}.pdf": drawn for s in sections for name, drawn in s.figures.items()}
    names = [*figures, *(stem + suffix for stem in tables for suffix in (".csv", ".tex"))]
    with outputs.replacing(root, [*names, layout.REPORT], outputs.is_of_report):
        for stem, table in tables.items():
            write_csv(table.numbers, root / f"{stem}.csv")
            write_text(root / f"{stem}.tex", table.latex())
        for name, drawn in figures.items():
            write_pdf(drawn, root / name)
        write_text(root / layout.REPORT, page)


def _sections(tables: dict[str, pd.DataFrame], manifest: Manifest) -> Iterator[Section]:
    summary, replicates = tables["summary"], tables["replicates"]
    estimators = list(dict.fromkeys(summary["estimator"]))
    yield _risks(summary)
    if "printed" in tables:
        yield _printed(tables["printed"], estimators)
    if (pairs := tables.get("comparisons")) is not None:
        text = (
            "Estimators share their paths, so their risks are compared replicate by replicate. A "
            "ratio below 1 favours the first."
        )
        overall = study_tables.overall_comparisons(pairs, manifest.replicates)
        shown = [overall, study_tables.comparisons(pairs)]
        yield Section("comparisons", "Paired comparisons", text, shown)
    if len(tables["curves"]):
        yield _drifts(tables["curves"], estimators)
    if "rates" in tables:
        yield _rates(summary, tables["rates"], estimators)
    yield _failures(replicates[replicates["status"] != "ok"])
    text = "Time spent in each estimator, without simulation and scoring."
    yield Section("times", "Run times", text, [study_tables.run_times(replicates)])
    yield _config(manifest)


def _risks(summary: pd.DataFrame) -> Section:
    shown = [
        by_estimator(summary, "risk", "Risk: the mean squared error at the block means."),
        by_estimator(summary, "l2_risk", "L2 risk: the same on an independent, noise-free path."),
    ]
    banded = summary.groupby("estimator")["coverage"].transform("count") > 0
    if banded.any():
        caption = "Coverage of 95% bands, over the central 90% of the data."
        shown.append(by_estimator(summary[banded], "coverage", caption, lowest_wins=False))
    text = f"Means ± Monte Carlo standard errors. {study_tables.BOLD}"
    return Section("risks", "Risks", text, shown)


def _printed(printed: pd.DataFrame, estimators: list[str]) -> Section:
    text = "The printed figures are those of Schmisser (2011)."
    for name, ratios in printed[printed["ratio"] > 0].groupby("estimator", sort=False)["ratio"]:
        mean = np.exp(np.log(ratios).mean())
        text += (
            f" For {name}, the geometric mean of ours / printed is "
            f"{format_number(mean)}, and {ratios.between(0.5, 2).sum()} of "
            f"{len(ratios)} cells are within a factor of 2."
        )
    drawn = {"printed": study_figures.against_printed(printed, estimators)}
    return Section(
        "printed", "Against the paper", text, [study_tables.beside_printed(printed)], drawn
    )


def _drifts(curves: pd.DataFrame, estimators: list[str]) -> Section:
    models = list(curves.groupby("model", sort=False))
    text = (
        "Lines are medians over the replicates, and shading holds the central 80%. Each model is "
        f"shown in up to {study_figures.MOST_SETTINGS} settings, from its longest to its shortest; "
        "curves.parquet has them all. In several dimensions the curve is the first scored "
        "component along the first axis, through the centre of the domain."
    )
    if len(models) > MOST_MODELS:
        text += f" These are the first {MOST_MODELS} of {len(models)} models."
    drawn = {
        f"drift_{index + 1}_{re.sub(r'[^A-Za-z0-9]+', '_', model)}": study_figures.drifts(
            own, estimators
        )
        for index, (model, own) in enumerate(models[:MOST_MODELS])
    }
    return Section("drifts", "Estimated and true drifts", text, figures=drawn)


def _rates(summary: pd.DataFrame, rates: pd.DataFrame, estimators: list[str]) -> Section:
    text = (
        "The slope of log risk against log T. The minimax slope is that of the model's declared "
        "smoothness. The bound is the slowest term of the theory's upper bound along the ladder. "
        f"Guides show slopes, not levels. Up to {study_figures.MOST_LADDERS} ladders are drawn."
    )
    drawn = {
        name: study_figures.rates(summary, rates, measure, estimators)
        for name, measure in (("rates", "risk"), ("rates_l2", "l2_risk"))
    }
    return Section("rates", "Rates", text, [study_tables.slopes(rates)], drawn)


def _failures(failed: pd.DataFrame) -> Section:
    if failed.empty:
        return Section("failures", "Failures", "No replicate failed.")
    examples = failed.dropna(subset="traceback").drop_duplicates(["estimator", "error"])
    listings = [
        (
            f"{' / '.join(row[axis] for axis in layout.AXES)}, replicate {row['replicate']}",
            row["traceback"],
        )
        for row in examples.head(MOST_TRACEBACKS).to_dict("records")
    ]
    text = "No replicate is redrawn. replicates.parquet has every error and traceback."
    return Section("failures", "Failures", text, [study_tables.failures(failed)], listings=listings)


def _config(manifest: Manifest) -> Section:
    installed = (found for name in PACKAGES for found in distributions(name=name))
    versions = [
        f"Python {platform.python_version()}",
        *(f"{d.name} {d.version}" for d in installed),
    ]
    config = yaml.safe_dump(
        manifest.config, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    text = f"The key of these results is {manifest.key}. Versions: {', '.join(versions)}."
    return Section(
        "config", "Config and versions", text, listings=[("The config, as read", config)]
    )
