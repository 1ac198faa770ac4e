"""From the fits of a study to its tables."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from driftlab.study.folder import layout, notes, outputs
from driftlab.study.folder.locks import publishing
from driftlab.study.records import columns
from driftlab.study.records.columns import CELL, OUTCOME, PRINTED, SCORES
from driftlab.study.records.manifest import CellEntry, Manifest
from driftlab.study.records.notes import Published
from driftlab.study.records.results import FitResults, Outcome
from driftlab.study.summary.comparisons import paired_comparisons
from driftlab.study.summary.errors import standard_error
from driftlab.study.summary.losses import load_losses, with_losses
from driftlab.study.summary.pointwise import bias_and_variance
from driftlab.study.summary.rates import rate_table
from driftlab.support.arrays import Array
from driftlab.support.tables import write_csv, write_parquet
from driftlab.support.wording import counted

UNFINISHED = "its job has not finished; if it began, logs/ says why"

Row = dict[str, object]  # of a table, whose columns depend on the estimators


def run(root: Path, manifest: Manifest) -> None:
    with publishing(root):
        tables = _tables(root, manifest)
        _write(root, tables)
        replicates = tables["replicates"]
        cells = replicates.assign(failed=replicates["status"].eq("failed")).groupby(CELL)
        published = Published(
            key=manifest.key,
            complete=not replicates["status"].eq("missing").any(),
            failed_cells=int(cells["failed"].all().sum()),
            notices=_notices(replicates),
        )
        notes.write(root, layout.PUBLISHED, published)


def _write(root: Path, tables: dict[str, pd.DataFrame]) -> None:
    short = [name for name in tables if name not in layout.PER_REPLICATE and len(tables[name])]
    parquet = {f"{name}.parquet": tables[name] for name in (*layout.PER_REPLICATE, *short)}
    csv = {f"{name}.csv": tables[name] for name in short}
    with outputs.replacing(root, [*parquet, *csv], outputs.is_of_summary):
        (root / layout.PUBLISHED).unlink(missing_ok=True)  # old and new tables are about to mix
        for file, table in parquet.items():
            write_parquet(table, root / file, layout.FORMAT_VERSION)
        for file, table in csv.items():
            write_csv(table, root / file)


def _tables(root: Path, manifest: Manifest) -> dict[str, pd.DataFrame]:
    losses = load_losses(manifest)
    taken = {*losses, *_swept_outside_estimators(manifest)}
    rows, summaries, curves, pointwise = [], [], [], []
    for cell in manifest.cells:
        labels = _columns(cell, CELL)
        jobs = [results for name in cell.fits if (results := notes.fit_results(root, name))]
        outcomes = _every_outcome(jobs, cell.replicates or manifest.replicates)
        outcomes = [with_losses(outcome, losses) for outcome in outcomes]
        extras = [_extras(outcome, taken) for outcome in outcomes]
        for outcome, extra in zip(outcomes, extras):
            rows.append(labels | _columns(outcome, OUTCOME) | extra)
        for results in jobs:
            curves += [labels | row for row in _curves(results)]
        summary_row = labels | _summarise(cell, outcomes, extras, losses)
        if drifts := [outcome.drift for outcome in outcomes if outcome.drift]:
            grid, truth = jobs[0].grid, jobs[0].truth
            at_points, integrated = bias_and_variance(np.array(drifts) - truth)
            places = {"x": grid, "truth": truth, "replicates": len(drifts)}
            pointwise.append(pd.DataFrame(labels | places | at_points))
            summary_row |= integrated
        # A swept setting owns its column, even where the estimator reports one of the same name.
        swept = {columns.of_swept(name, losses): value for name, value in cell.swept.items()}
        summaries.append(summary_row | swept)
    replicates = _table(rows, first=[*CELL, *OUTCOME, *losses])
    replicates = replicates.astype({"error": "string", "traceback": "string"})
    summary = _table(summaries)

    tables = {"summary": summary, "comparisons": paired_comparisons(replicates, manifest)}
    tables["rates"] = rate_table(replicates, manifest)
    if pointwise:
        tables["pointwise"] = pd.concat(pointwise, ignore_index=True)
    if manifest.printed:
        tables["printed"] = beside_printed(summary, manifest.printed)
    return tables | {"replicates": replicates, "curves": pd.DataFrame(curves)}


def _swept_outside_estimators(manifest: Manifest) -> set[str]:
    """An estimate of a swept parameter must not be mistaken for its true value."""
    return {
        name
        for cell in manifest.cells
        for axis, swept in cell.sweeps.items()
        if axis != "estimator"
        for name in swept
    }


def _extras(outcome: Outcome, taken: Collection[str]) -> Row:
    """The columns that depend on the study and on the estimator."""
    info = {columns.of_info(name, taken): value for name, value in outcome.info.items()}
    return {**info, **outcome.measures}


def _columns(record: CellEntry | Outcome, names: Iterable[str]) -> Row:
    """Those of its fields that have a value."""
    values = vars(record)
    return {name: values[name] for name in names if values[name] is not None}


def _every_outcome(jobs: list[FitResults], count: int) -> list[Outcome]:
    known = {outcome.replicate: outcome for results in jobs for outcome in results.replicates}
    return [
        known.get(replicate) or Outcome(replicate=replicate, status="missing", error=UNFINISHED)
        for replicate in range(count)
    ]


def _curves(results: FitResults) -> Iterator[Row]:
    truth: Row = {"grid": np.array(results.grid), "truth": np.array(results.truth)}
    for outcome in results.replicates:
        if outcome.status == "ok":
            curves = _columns(outcome, ("drift", "lower", "upper"))
            arrays = {name: np.array(curve) for name, curve in curves.items()}
            yield {**truth, "replicate": outcome.replicate, **arrays}


def _table(rows: list[Row], first: Iterable[str] = ()) -> pd.DataFrame:
    """It has the `first` columns even where no row does."""
    table = pd.DataFrame(rows)
    table = table.reindex(columns=list(dict.fromkeys([*first, *table])))
    mixed = [name for name in table if table[name].dtype == object and name != "flagged"]
    return table.assign(**{name: table[name].map(str, na_action="ignore") for name in mixed})


def _summarise(
    cell: CellEntry, outcomes: list[Outcome], extras: list[Row], losses: Collection[str]
) -> Row:
    def numbers(rows: list[Row], name: str) -> Array:
        return np.array([row[name] for row in rows if isinstance(row.get(name), float | int)])

    results = [vars(outcome) for outcome in outcomes]
    failed = sum(outcome.status != "ok" for outcome in outcomes)
    blocks = numbers(results, "block")
    summary: Row = {
        "T": cell.N * cell.delta,
        "block": cell.block or (np.median(blocks) if len(blocks) else np.nan),
        "q": cell.q,
        "replicates": len(outcomes),
        "failed": failed,
        "flagged": failed > 0,
    }
    measures = {name: numbers(results, name) for name in SCORES}
    measures |= {label: numbers(extras, label) for label in losses}
    for name in dict.fromkeys(name for extra in extras for name in extra):
        if len(values := numbers(extras, name)):
            measures[name] = values
    for name, values in measures.items():
        summary[name] = values.mean() if len(values) else np.nan
        summary[f"{name}_se"] = standard_error(values)
        if name.endswith("risk") or name in losses:
            summary[f"{name}_median"] = np.median(values) if len(values) else np.nan
    return summary


def beside_printed(summary: pd.DataFrame, source: str) -> pd.DataFrame:
    """The cells that a paper also reports, with its figures beside ours."""
    keys = ["model", "noise", "delta", "N", "block"]
    printed = pd.read_csv(Path(__file__).parents[1] / f"{source}.csv", comment="#")
    printed = printed.rename(columns={name: f"printed_{name}" for name in PRINTED})
    one_track = summary[summary["tracks"] == 1].astype({"block": float})
    both = one_track.merge(printed.astype({"block": float}), on=keys)
    both = both.assign(ratio=both["risk"] / both["printed_risk"]).astype({"block": int})
    figures = [column for name in PRINTED for column in (name, f"{name}_se", f"printed_{name}")]
    return both.reindex(columns=[*keys, "estimator", "failed", "ratio", *figures])


def _notices(replicates: pd.DataFrame, most: int = 10) -> list[str]:
    failures = replicates[replicates["status"] != "ok"].groupby(CELL, sort=False)["error"]
    lines = [
        f"{counted(len(errors), 'replicate')} failed in {' / '.join(cell[:4])}: {errors.iloc[0]}"
        for cell, errors in failures
    ]
    return lines[:most] + [f"… and in {len(lines) - most} more cells"] * (len(lines) > most)
