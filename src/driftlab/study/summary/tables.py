"""From the fits of a study to its tables."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from driftlab.study.folder import layout, notes, outputs
from driftlab.study.folder.locks import publishing
from driftlab.study.records.manifest import CellEntry, Manifest
from driftlab.study.records.notes import Published
from driftlab.study.records.results import FitResults, Outcome
from driftlab.study.summary.rates import rate_table
from driftlab.support.arrays import Array
from driftlab.support.tables import write_csv, write_parquet

SETTING = ["model", "noise", "scheme", "delta", "N"]
CELL = ["model", "noise", "scheme", "estimator", "delta", "N"]
SCORES = ["risk", "l2_risk", "oracle_ratio", "coverage", "seconds"]
OUTCOME = ["replicate", "status", "block", *SCORES, "error", "traceback"]
COLUMNS = [*CELL, *OUTCOME]
SUMMARY_COLUMNS = ["T", "q", "replicates", "failed", "flagged"]
PRINTED = ["risk", "oracle_ratio", "m", "r"]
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
    rows, summaries, curves = [], [], []
    for cell in manifest.cells:
        labels = _columns(cell, CELL)
        jobs = [results for name in cell.fits if (results := notes.fit_results(root, name))]
        outcomes = _every_outcome(jobs, manifest.replicates)
        infos = [_named_apart(outcome.info, "info") for outcome in outcomes]
        for outcome, info in zip(outcomes, infos):
            rows.append(labels | _columns(outcome, OUTCOME) | info)
        for results in jobs:
            curves += [labels | row for row in _curves(results)]
        summaries.append(labels | _summarise(cell, outcomes, infos))
    replicates = _table(rows)
    replicates = replicates.reindex(columns=list(dict.fromkeys([*COLUMNS, *replicates])))
    replicates = replicates.astype({"error": "string", "traceback": "string"})
    summary = _table(summaries)

    tables = {"summary": summary, "comparisons": paired_comparisons(replicates)}
    tables["rates"] = rate_table(replicates, manifest)
    if manifest.printed:
        tables["printed"] = beside_printed(summary, manifest.printed)
    return tables | {"replicates": replicates, "curves": pd.DataFrame(curves)}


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


def _named_apart(values: Mapping[str, object], prefix: str) -> Row:
    """An estimator's own names must not replace the standard columns."""
    taken = {*COLUMNS, *SUMMARY_COLUMNS}
    return {
        f"{prefix}_{k}" if k in taken or k.endswith(("_se", "_median")) else k: v
        for k, v in values.items()
    }


def _table(rows: list[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    mixed = [name for name in table if table[name].dtype == object and name != "flagged"]
    return table.assign(**{name: table[name].map(str, na_action="ignore") for name in mixed})


def standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.nan


def _summarise(cell: CellEntry, outcomes: list[Outcome], infos: list[Row]) -> Row:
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
    for name in dict.fromkeys(name for info in infos for name in info):
        if len(values := numbers(infos, name)):
            measures[name] = values
    for name, values in measures.items():
        summary[name] = values.mean() if len(values) else np.nan
        summary[f"{name}_se"] = standard_error(values)
        if name.endswith("risk"):
            summary[f"{name}_median"] = np.median(values) if len(values) else np.nan
    # A swept setting owns its column, even where the estimator reports one of the same name.
    return summary | _named_apart(cell.swept, "setting")


def paired_comparisons(replicates: pd.DataFrame) -> pd.DataFrame:
    """Each pair of estimators on the replicates where both succeeded, which share their paths."""
    rows = []
    for setting, group in replicates.groupby(SETTING, sort=False):
        names, risk = group["estimator"].to_numpy(), group["risk"].to_numpy()
        risks = {name: risk[names == name] for name in dict.fromkeys(names)}
        for first, second in combinations(risks, 2):
            both = np.isfinite(risks[first] + risks[second])
            if both.any():
                a, b = risks[first][both], risks[second][both]
                ratio = a.mean() / b.mean() if b.any() else np.nan
                pair = {"estimator": first, "against": second, "pairs": len(a)}
                rows.append(
                    dict(zip(SETTING, setting))
                    | pair
                    | {"difference": (a - b).mean(), "difference_se": standard_error(a - b)}
                    | {"ratio": ratio, "ratio_se": standard_error(a - ratio * b) / (b.mean() or 1)}
                )
    return pd.DataFrame(rows)


def beside_printed(summary: pd.DataFrame, source: str) -> pd.DataFrame:
    """The cells that a paper also reports, with its figures beside ours."""
    keys = ["model", "noise", "delta", "N", "block"]
    printed = pd.read_csv(Path(__file__).parents[1] / f"{source}.csv", comment="#")
    printed = printed.rename(columns={name: f"printed_{name}" for name in PRINTED})
    both = summary.astype({"block": float}).merge(printed.astype({"block": float}), on=keys)
    both = both.assign(ratio=both["risk"] / both["printed_risk"]).astype({"block": int})
    figures = [column for name in PRINTED for column in (name, f"{name}_se", f"printed_{name}")]
    return both.reindex(columns=[*keys, "estimator", "failed", "ratio", *figures])


def _notices(replicates: pd.DataFrame, most: int = 10) -> list[str]:
    failures = replicates[replicates["status"] != "ok"].groupby(CELL, sort=False)["error"]
    lines = [
        f"{len(errors)} replicate(s) failed in {' / '.join(cell[:4])}: {errors.iloc[0]}"
        for cell, errors in failures
    ]
    return lines[:most] + [f"… and in {len(lines) - most} more cells"] * (len(lines) > most)
