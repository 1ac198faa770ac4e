"""Estimators in pairs. They share their paths, so a difference has a smaller error than a risk."""

from itertools import combinations

import numpy as np
import pandas as pd

from driftlab.study.records import columns
from driftlab.study.records.manifest import Manifest
from driftlab.study.summary.errors import standard_error
from driftlab.support.arrays import Array

FIGURES = ("difference", "difference_se", "ratio", "ratio_se")


def paired_comparisons(replicates: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """Each pair is compared on the replicates where both have a value."""
    prefixes = columns.prefixes(manifest.losses)
    references = _references(manifest)
    rows = []
    for setting, group in replicates.groupby(columns.SETTING, sort=False):
        names, table = group["estimator"].to_numpy(), group[list(prefixes)].to_numpy(float)
        losses = {name: table[names == name] for name in dict.fromkeys(names)}
        for first, second in _pairs(list(losses), references):
            shared = min(len(losses[first]), len(losses[second]))  # replicates count from 0
            a, b = losses[first][:shared], losses[second][:shared]
            both = np.isfinite(a + b)
            if not (pairs := int(both[:, 0].sum())):
                continue
            row = dict(zip(columns.SETTING, setting))
            row |= {"estimator": first, "against": second, "pairs": pairs}
            for j, prefix in enumerate(prefixes.values()):
                figures = _compare(a[both[:, j], j], b[both[:, j], j])
                row |= {prefix + name: value for name, value in zip(FIGURES, figures)}
            rows.append(row)
    return pd.DataFrame(rows)


def _references(manifest: Manifest) -> set[str] | None:
    """The label of a swept estimator stands for each of its variants."""
    if manifest.reference is None:
        return None
    return {
        cell.estimator
        for cell in manifest.cells
        if manifest.reference in (cell.estimator, cell.entries.get("estimator"))
    }


def _pairs(names: list[str], references: set[str] | None) -> list[tuple[str, str]]:
    """Each as (estimator, against)."""
    every = list(combinations(names, 2))
    if references is None:
        return every
    turned = [(a, b) if b in references else (b, a) for a, b in every]
    return [(a, b) for a, b in turned if b in references]


def _compare(a: Array, b: Array) -> tuple[float, float, float, float]:
    """The ratio's error is that of the delta method."""
    if not len(a):
        return np.nan, np.nan, np.nan, np.nan
    scale = b.mean() or np.nan
    ratio = a.mean() / scale
    return (a - b).mean(), standard_error(a - b), ratio, standard_error(a - ratio * b) / abs(scale)
