"""A study's report, with its tables and figures as files beside it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import yaml
from matplotlib.figure import Figure

from driftlab.study.folder import layout, notes, outputs
from driftlab.study.folder.locks import publishing
from driftlab.study.folder.versions import software_versions
from driftlab.study.records.manifest import Manifest
from driftlab.study.report import figures, findings, tables
from driftlab.study.report.definitions import Definition, definitions
from driftlab.study.report.latex import latex
from driftlab.study.report.results import Results, capital, file_name
from driftlab.study.report.sweeps import sweeps
from driftlab.study.report.table import Table
from driftlab.support.atomic import write_text
from driftlab.support.drawing import embedded, styled, write_pdf
from driftlab.support.pages import render
from driftlab.support.tables import write_csv
from driftlab.support.wording import counted

MOST_ROWS = 500
MOST_FIGURES = 12  # of one kind
MOST_TRACEBACKS = 10


class Picture(NamedTuple):
    name: str
    figure: Figure
    caption: str


@dataclass
class Section:
    anchor: str
    title: str
    text: str = ""
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    definitions: dict[str, list[Definition]] = field(default_factory=dict)
    listings: list[tuple[str, str]] = field(default_factory=list)


def run(root: Path, manifest: Manifest) -> None:
    with publishing(root), styled():
        own = outputs.written(root)
        files = {name: f"{name}.parquet" for name in layout.TABLES}
        read = {name: pd.read_parquet(root / file) for name, file in files.items() if file in own}
        results = Results(read, manifest)
        sections = list(_sections(results))
        failed = results.summary["failed"].sum()
        page = render(
            Path(__file__).with_name("study.html"),
            title=f"Study: {manifest.study}",
            scope=findings.scope(results),
            failed=counted(failed, "replicate") if failed else "",
            sections=sections,
            embedded=embedded,
            most_rows=MOST_ROWS,
        )
        _write_files(root, sections, page, findings.headline(results))
        if published := notes.published(root):
            notes.write(root, layout.PUBLISHED, replace(published, reported=True))


def _write_files(root: Path, sections: list[Section], page: str, headline: str) -> None:
    shown = {f"tables/{table.name}": table for section in sections for table in section.tables}
    drawn = {f"figures/{each.name}.pdf": each.figure for s in sections for each in s.pictures}
    names = [*drawn, *(stem + suffix for stem in shown for suffix in (".csv", ".tex"))]
    with outputs.replacing(root, [*names, layout.HEADLINE, layout.REPORT], outputs.is_of_report):
        for stem, table in shown.items():
            write_csv(table.numbers, root / f"{stem}.csv")
            write_text(root / f"{stem}.tex", latex(table))
        for name, figure in drawn.items():
            write_pdf(figure, root / name)
        write_text(root / layout.HEADLINE, headline)
        write_text(root / layout.REPORT, page)


def _sections(results: Results) -> Iterator[Section]:
    """What was found comes first, and the tables with a row for every setting come last."""
    yield _findings(results)
    entries = {f"{capital(axis)}s": definitions(results, axis) for axis in layout.AXES}
    yield Section("design", "Models and design", definitions=entries)
    if pictures := list(_risk_pictures(results)):
        yield Section("risks", "Risks", pictures=pictures)
    if "comparisons" in results.tables:
        text = "Estimators share their paths, so they are compared replicate by replicate."
        overall = tables.overall_comparisons(results)
        yield Section("comparisons", "Paired comparisons", text, tables=[overall])
    if "rates" in results.tables:
        yield _rates(results)
    if len(results.tables["curves"]):
        yield _drifts(results)
    if "pointwise" in results.tables:
        yield _bias_and_variance(results)
    yield _failures(results)
    yield _provenance(results.manifest)
    yield Section("tables", "Tables", tables=list(long_tables(results)))


def _findings(results: Results) -> Section:
    text = " ".join(findings.sentences(results)) or "No cell has all of its replicates."
    section = Section("findings", "What was found", text, tables=[findings.overview(results)])
    if figure := figures.against_reference(results):
        caption = "A point is a setting with no failed replicate, and a bar their geometric mean."
        section.pictures.append(Picture("overview", figure, caption))
    elif figure := figures.risk_by_time(results):
        section.pictures.append(Picture("overview", figure, "A point is the mean of a cell."))
    return section


def _risk_pictures(results: Results) -> Iterator[Picture]:
    for index, sweep in enumerate(list(sweeps(results))[:MOST_FIGURES]):
        caption = (
            f"Risk against {sweep.name}, in up to {figures.MOST_PANELS} settings. Bars are one "
            "standard error."
        )
        yield Picture(file_name("sweep", index, sweep.name), figures.swept(results, sweep), caption)
    if figure := figures.spread(results):
        caption = (
            f"The spread over replicates, in up to {figures.MOST_PANELS} settings. Points are the "
            f"replicates (the first {figures.MOST_DOTS}), a bar is their median, and a box holds "
            "the central half."
        )
        yield Picture("spread", figure, caption)
    if "printed" in results.tables:
        caption = "Our mean risks against those that Schmisser (2011) prints for the same cells."
        yield Picture("printed", figures.against_printed(results), caption)


def _rates(results: Results) -> Section:
    text = (
        "Points are means, with bars of one standard error, and lines are fitted to them. Black "
        f"guides show slopes, not levels. Up to {figures.MOST_LADDERS} ladders are drawn."
    )
    section = Section("rates", "Rates", text, tables=[tables.slopes(results)])
    names = {"risk": "rates", "l2_risk": "rates_l2"}
    for measure in results.measures_in(results.tables["rates"], "slope")[:MOST_FIGURES]:
        name = names.get(measure.column, measure.file.replace("loss", "rates", 1))
        section.pictures.append(Picture(name, figures.rates(results, measure), measure.definition))
    return section


def _models(results: Results, table: str) -> Iterator[tuple[int, str, pd.DataFrame]]:
    groups = list(results.tables[table].groupby("model", sort=False))
    for index, (model, rows) in enumerate(groups[:MOST_FIGURES]):
        yield index, str(model), rows


def _drifts(results: Results) -> Section:
    text = (
        "Lines are medians over the replicates, and shading holds the central 80%. Up to "
        f"{MOST_FIGURES} models are shown, each in up to {figures.MOST_SETTINGS} settings; "
        "curves.parquet has them all. In several dimensions the curve is the first scored "
        "component along the first axis, through the centre of the domain."
    )
    pictures = [
        Picture(
            file_name("drift", index, model),
            figures.drifts(results, curves),
            f"Estimates of the drift of {results.name('model', model)}.",
        )
        for index, model, curves in _models(results, "curves")
    ]
    return Section("drifts", "Estimated and true drifts", text, pictures)


def _bias_and_variance(results: Results) -> Section:
    text = "In each model's longest setting. pointwise.parquet has them all."
    pictures = [
        Picture(
            file_name("bias", index, model),
            figures.bias_and_variance(results, rows),
            f"Pointwise bias and variance for {results.name('model', model)}.",
        )
        for index, model, rows in _models(results, "pointwise")
    ]
    return Section("bias", "Bias and variance", text, pictures)


def _failures(results: Results) -> Section:
    failed = results.replicates[results.replicates["status"] != "ok"]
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
    table = tables.failures(results, failed)
    return Section("failures", "Failures", text, tables=[table], listings=listings)


def _provenance(manifest: Manifest) -> Section:
    versions = ", ".join(f"{name} {version}" for name, version in software_versions().items())
    config = yaml.safe_dump(
        manifest.config, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    text = (
        f"The key of these results is {manifest.key}. Versions: {versions}. The folder "
        f"{layout.PROVENANCE}/ has these, with the date, the config and a copy of each plug-in."
    )
    return Section("config", "Provenance", text, listings=[("The config, as read", config)])


def long_tables(results: Results) -> Iterator[Table]:
    for measure in results.measures:
        yield tables.means(results, measure)
    yield from tables.coverage(results)
    yield from tables.bias_and_variance(results)
    if "comparisons" in results.tables:
        yield tables.comparisons(results)
    if "printed" in results.tables:
        yield tables.beside_printed(results)
    yield from tables.choices(results)
    yield tables.run_times(results)
