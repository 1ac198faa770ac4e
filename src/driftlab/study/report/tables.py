"""The tables of a study's report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from driftlab.study.records.columns import INTEGRATED, PRINTED, SETTING
from driftlab.study.report.results import Measure, Results, capital, file_name
from driftlab.study.report.table import (
    MEAN_AND_ERROR,
    OUTSIDE,
    Column,
    Table,
    estimates,
    exact,
    intervals,
    marked,
    plain,
    words,
)
from driftlab.study.summary.rates import LADDER

SIZES = {"delta": "δ", "N": "N", "T": "T", "tracks": "tracks", "block": "block"}
ERROR_LENGTH = 200  # characters
# The figures of the summary that do not come from an estimator's `info`.
STANDARD = {"coverage", "seconds", *INTEGRATED}
GUIDES = {
    "stated_slope": "the slope that the config states",
    "minimax": "the slope for the model's declared smoothness",
    "bound": "the slowest term of the theory's upper bound along the ladder",
}


def _table(
    results: Results,
    name: str,
    caption: str,
    rows: pd.DataFrame,
    figures: list[Column],
    numbers: pd.DataFrame | None = None,
) -> Table:
    """What all rows share goes to the caption, and models and noises to headings."""
    if "delta" in rows:
        rows = rows.assign(T=rows["delta"] * rows["N"])
    keys = {
        axis: words(axis, (results.name(axis, label) for label in rows[axis]))
        for axis in LADDER
        if axis in rows
    }
    keys |= {key: exact(title, rows[key]) for key, title in SIZES.items() if key in rows}
    if "tracks" in rows and rows["tracks"].eq(1).all():
        del keys["tracks"]
    if "estimator" in keys:
        keys["estimator"] = keys.pop("estimator")  # beside its figures
    varying = [key for key in keys if rows[key].nunique() > 1] or list(keys)[-1:]
    if {"N", "T"} & set(varying):
        varying = [key for key in keys if key in (*varying, "N", "T")]
    shared = [
        f"{column.title}{' =' if column.numeric else ':'} {column.cells[0]}"
        for key, column in keys.items()
        if key not in varying and len(rows)
    ]
    if shared:
        caption += f" In all rows, {'; '.join(shared)}."
    grouped = [axis for axis in ("model", "noise") if axis in varying]
    headings = []
    if grouped and len(varying) > len(grouped) + 1:
        varying = varying[len(grouped) :]
        labels = rows[grouped].to_numpy()
        headings = [", ".join(map(results.phrase, grouped, row)) for row in labels]
    shown = [keys[key] for key in varying]
    return Table(name, caption, shown, figures, rows if numbers is None else numbers, headings)


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of each model and noise together, and within them those of each setting."""
    models, noises = (pd.factorize(rows[axis])[0] for axis in ("model", "noise"))
    settings = rows.groupby([key for key in SETTING if key in rows], sort=False).ngroup()
    return rows.iloc[np.lexsort((settings, noises, models))].reset_index(drop=True)


def _by_estimator(
    results: Results, cells: pd.DataFrame, measure: str, name: str, caption: str, ranked: bool
) -> Table:
    """A row per setting and a column per estimator."""
    settings = _in_order(cells[SETTING].drop_duplicates())
    columns, means = [], []
    for label, own in cells.groupby("estimator", sort=False):
        own = settings.merge(own, on=SETTING, how="left")
        failed = own["failed"] > 0
        title = results.name("estimator", str(label))
        column = marked(estimates(title, own[measure], own[f"{measure}_se"]), failed)
        column.cells = [cell if ran else "" for cell, ran in zip(column.cells, own["failed"] >= 0)]
        columns.append(column)
        means.append(own[measure].mask(failed))  # the replicates that survive may be the easy ones
    for row, candidates in enumerate(np.array(means, float).T):
        if ranked and np.isfinite(candidates).sum() > 1:
            columns[np.nanargmin(candidates)].bold.add(row)
    if any("" in column.cells for column in columns):
        caption += " Blank: the estimator was not run there."
    kept = [c for c in (measure, f"{measure}_se", f"{measure}_median", "failed") if c in cells]
    return _table(results, name, caption, settings, columns, cells[[*SETTING, "estimator", *kept]])


def _having(cells: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Without the estimators that never give this figure."""
    return cells[cells.groupby("estimator")[measure].transform("count") > 0]


def means(results: Results, measure: Measure) -> Table:
    counts = sorted(set(results.summary["replicates"]))
    replicates = str(counts[0]) if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
    caption = f"{measure.definition} {MEAN_AND_ERROR}"
    caption += f" Replicates: {replicates}."
    return _by_estimator(results, results.summary, measure.column, measure.file, caption, True)


def coverage(results: Results) -> Iterator[Table]:
    if len(cells := _having(results.summary, "coverage")):
        caption = f"Coverage of 95% bands, over the central 90% of the data. {MEAN_AND_ERROR}"
        yield _by_estimator(results, cells, "coverage", "coverage", caption, False)


def choices(results: Results) -> Iterator[Table]:
    """For each estimator, what it reports about its fits: the chosen dimension, for example."""
    summary = results.summary
    others = STANDARD | {measure.column for measure in results.measures}
    names = [name for name in summary if f"{name}_se" in summary and name not in others]
    for index, label in enumerate(results.estimators):
        cells = _in_order(summary[summary["estimator"] == label])
        if not (own := [name for name in names if cells[name].notna().any()]):
            continue
        columns = [_mean(name.replace("_", " "), cells, name) for name in own]
        caption = f"What {results.name('estimator', label)} chose or reported. {MEAN_AND_ERROR}"
        if "oracle_ratio" in own:
            caption += " The oracle ratio is the risk over that of its best candidate."
        numbers = cells[[*SETTING, "estimator", *(n + end for n in own for end in ("", "_se"))]]
        name = file_name("info", index, label)
        yield _table(results, name, caption, cells[SETTING], columns, numbers)


def bias_and_variance(results: Results) -> Iterator[Table]:
    names = dict(zip(("squared bias", "variance"), INTEGRATED))
    if "integrated_variance" in results.summary:
        cells = _in_order(results.summary)
        caption = (
            "Squared bias and variance of the drift, averaged along the first axis of the domain "
            "(jackknife standard error). The squared bias is corrected for chance, so it may fall "
            "below zero."
        )
        columns = [_mean(title, cells, name) for title, name in names.items()]
        keys = [*SETTING, "estimator"]
        numbers = cells[[*keys, *(name + end for name in names.values() for end in ("", "_se"))]]
        yield _table(results, "bias_variance", caption, cells[keys], columns, numbers)


def _mean(title: str, cells: pd.DataFrame, name: str) -> Column:
    return marked(estimates(title, cells[name], cells[f"{name}_se"]), cells["failed"])


def beside_printed(results: Results) -> Table:
    printed = _in_order(results.tables["printed"])
    columns = [plain("our risk / printed", printed["ratio"], ".2f")]
    for name in PRINTED:
        title = name.replace("_", " ")
        columns.append(_mean(title, printed, name))
        columns.append(plain(f"printed {title}", printed[f"printed_{name}"]))
    caption = f"Our figures beside those that Schmisser (2011) prints. {MEAN_AND_ERROR}"
    return _table(results, "printed", caption, printed, columns, results.tables["printed"])


def comparisons(results: Results) -> Table:
    pairs = _in_order(results.tables["comparisons"])
    columns = [exact("pairs", pairs["pairs"])]
    against = [results.name("estimator", label) for label in pairs["against"]]
    if len(set(against)) > 1:
        columns.insert(0, words("against", against))
    other = against[0] if len(set(against)) == 1 else "another"
    shown = {"risk difference": "difference"}
    for each in results.measures_in(pairs, "ratio"):
        shown[f"{each.title} ratio"] = f"{each.prefix}ratio"
    columns += [estimates(title, pairs[name], pairs[f"{name}_se"]) for title, name in shown.items()]
    caption = (
        f"Each estimator against {other}, on the replicates in which both succeeded (pairs). A "
        "ratio below 1 favours the estimator. Monte Carlo standard errors are in brackets."
    )
    table = _table(results, "comparisons", caption, pairs, columns, results.tables["comparisons"])
    if not columns[0].numeric:
        table.keys.append(table.figures.pop(0))
    return table


def overall_comparisons(results: Results) -> Table:
    """Over the settings in which neither estimator has a failed replicate."""
    whole = results.summary.loc[results.summary["failed"] == 0, [*SETTING, "estimator"]]
    pairs = results.tables["comparisons"].merge(whole)
    pairs = pairs.merge(whole.rename(columns={"estimator": "against"}))
    margin = 2 * pairs["difference_se"]
    ratios = {f"{m.prefix}ratio": m.title for m in results.measures_in(pairs, "ratio")}
    by_pair = pairs.assign(
        lower=pairs["difference"] < -margin,
        higher=pairs["difference"] > margin,
        **{name: np.log(pairs[name].where(pairs[name] > 0)) for name in ratios},
    ).groupby(["estimator", "against"], sort=False, as_index=False)
    totals = by_pair.agg(
        settings=("pairs", "size"),
        **{name: (name, "mean") for name in ratios},
        lower=("lower", "sum"),
        higher=("higher", "sum"),
    )
    totals[list(ratios)] = np.exp(totals[list(ratios)])
    keys = [
        words(side, (results.name("estimator", label) for label in totals[side]))
        for side in ("estimator", "against")
    ]
    columns = [
        exact("settings", totals["settings"]),
        exact("settings won", totals["lower"]),
        exact("settings lost", totals["higher"]),
        *(plain(f"{title} ratio", totals[name]) for name, title in ratios.items()),
    ]
    caption = (
        "Paired comparisons. A setting is won or lost if the risks differ by two standard errors. "
        "Ratios are geometric means over the settings, and one below 1 favours the estimator. A "
        "setting in which either has a failed replicate is left out."
    )
    if totals["against"].nunique() == 1:
        caption += f" All are against {keys.pop().cells[0]}."
    return Table("comparisons_overall", caption, keys, columns, totals)


def slopes(results: Results) -> Table:
    rates = _in_order(results.tables["rates"])
    columns = [
        marked(intervals(each.title, rates, f"{each.prefix}slope"), rates["failed"])
        for each in results.measures_in(rates, "slope")
    ]
    caption = (
        "Slopes of the log error against the log of the time observed, with 95% bootstrap "
        "intervals in square brackets."
    )
    for name, meaning in GUIDES.items():
        if name in rates and rates[name].notna().any():
            outside = ~rates["within_theory"] & rates[name].notna() & (name == "minimax")
            title = name.removesuffix("_slope")
            columns.append(marked(plain(title, rates[name], ".2f"), outside, OUTSIDE))
            caption += f" {capital(title)}: {meaning}."
    return _table(results, "rates", caption, rates[LADDER], columns, results.tables["rates"])


def failures(results: Results, failed: pd.DataFrame) -> Table:
    cells = failed.groupby([*SETTING, "estimator"], sort=False, as_index=False).agg(
        failed=("error", "size"), first=("replicate", "first"), error=("error", "first")
    )
    cells = _in_order(cells)
    columns = [
        exact("replicates failed", cells["failed"]),
        exact("the first", cells["first"]),
        words("its error", cells["error"].str[:ERROR_LENGTH]),
    ]
    return _table(results, "failures", "Cells with failed replicates.", cells, columns, cells)


def run_times(results: Results) -> Table:
    seconds = results.replicates.groupby("estimator", sort=False)["seconds"]
    times = seconds.agg(["count", "median", "max", "sum"]).reset_index()
    times.columns = pd.Index(["estimator", "fits", "median", "longest", "total"])
    columns = [plain(name, times[name]) for name in ("median", "longest", "total")]
    caption = "Seconds spent in each estimator, without simulation and scoring."
    return _table(results, "run_times", caption, times, [exact("fits", times["fits"]), *columns])
