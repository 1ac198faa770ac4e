"""The slope of log risk along each ladder, beside what the theory promises.

It is taken against the log of the time observed: T, times the number of tracks.
"""

import numpy as np
import pandas as pd

from driftlab.study.design.schemes import BLOCK_EXPONENTS
from driftlab.study.records import columns
from driftlab.study.records.manifest import Manifest, Truth
from driftlab.support.arrays import Array

LADDER = ["model", "noise", "scheme", "estimator"]
RESAMPLES = 2000


def rate_table(replicates: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    noisy = {cell.noise: cell.noisy for cell in manifest.cells}
    block_rules = {cell.scheme: cell.block_rule for cell in manifest.cells}
    rows = []
    for labels, ladder in replicates.groupby(LADDER, sort=False):
        in_length, in_tracks = (ladder[size].nunique() > 1 for size in ("N", "tracks"))
        if not (in_length or in_tracks):
            continue
        row = dict(zip(LADDER, labels))
        row["ladder_in"] = "*".join(["tracks"] * in_tracks + ["T"] * in_length)
        sizes, rungs = zip(*ladder.groupby(["N", "delta", "tracks"]))
        log_points, log_delta, log_tracks = np.log(sizes).T
        log_n = log_points + log_tracks
        log_t = log_n + log_delta
        for measure, prefix in columns.prefixes(manifest.losses).items():
            risks = [rung[measure].dropna().to_numpy(float) for rung in rungs]
            names = (f"{prefix}slope{suffix}" for suffix in ("", "_low", "_high"))
            row |= zip(names, _slope_with_interval(log_t, risks))
        truth = manifest.truths[row["model"]]
        row["stated_slope"] = np.nan if truth.slope is None else truth.slope
        block = block_rules[row["scheme"]]
        step_term = _step_power(block, noisy[row["noise"]]) * _slope(log_t, log_delta)
        row |= _theory(truth, float(step_term))
        failed = int(ladder["status"].ne("ok").sum())
        rows.append(row | {"T_power": _slope(log_n, log_t), "rungs": len(rungs), "failed": failed})
    return pd.DataFrame(rows)


def _slope(x: Array, y: Array) -> Array:
    """Least squares along the first axis of y. NaN where the ladder does not move x."""
    centred = x - x.mean()
    return centred @ y / (centred @ centred if np.ptp(x) > 0.01 else np.nan)


def _slope_with_interval(log_t: Array, risks: list[Array]) -> tuple[float, float, float]:
    """Rungs have independent paths, so the bootstrap resamples each one by itself."""
    if not all(risk.sum() > 0 for risk in risks):
        return np.nan, np.nan, np.nan
    slope = float(_slope(log_t, np.log([risk.mean() for risk in risks])))
    if min(map(len, risks)) < 2:
        return slope, np.nan, np.nan
    rng = np.random.default_rng(0)
    means = [[rng.choice(risk, len(risk)).mean() for _ in range(RESAMPLES)] for risk in risks]
    if np.min(means) <= 0:  # a user's loss may be zero or negative
        return slope, np.nan, np.nan
    low, high = np.quantile(_slope(log_t, np.log(means)), [0.025, 0.975])
    return slope, low, high


def _step_power(block: int | str, noisy: bool) -> float:
    """The power of δ in a bound's second term, which is the block's duration pδ."""
    if block in BLOCK_EXPONENTS:
        return 1 - BLOCK_EXPONENTS[str(block)]
    if not noisy:
        return 1.0
    return 0.5 if block == "auto" else 0.0  # a fixed block never averages the noise away


def _theory(truth: Truth, step_term: float) -> dict[str, float | bool]:
    smoothness = truth.smoothness
    if smoothness is None:
        return {"minimax": np.nan, "bound": np.nan, "within_theory": False}
    minimax = smoothness.exponent(truth.dimension)
    bound = np.maximum(minimax, round(step_term, 6) + 0.0)
    return {"minimax": minimax, "bound": bound, "within_theory": smoothness.lipschitz}
