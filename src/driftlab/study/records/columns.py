"""The names of the tables' columns. docs/results.md defines them."""

from collections.abc import Collection, Iterable

SETTING = ["model", "noise", "scheme", "delta", "N", "tracks"]
CELL = ["model", "noise", "scheme", "estimator", "delta", "N", "tracks"]
SCORES = ["risk", "l2_risk", "oracle_ratio", "coverage", "seconds"]
OUTCOME = ["replicate", "status", "block", *SCORES, "error", "traceback"]
OF_SUMMARY = ["T", "q", "replicates", "failed", "flagged"]
INTEGRATED = ["integrated_squared_bias", "integrated_variance"]
STANDARD = {*CELL, *OUTCOME, *OF_SUMMARY, *INTEGRATED}
PRINTED = ["risk", "oracle_ratio", "m", "r"]  # what a paper's table gives


def is_taken(name: str, others: Collection[str] = ()) -> bool:
    return name in STANDARD or name in others or name.endswith(("_se", "_median"))


def of_info(name: str, others: Collection[str]) -> str:
    """An estimator's own name, which must replace neither a standard column nor these others."""
    return f"info_{name}" if is_taken(name, others) else name


def of_swept(name: str, losses: Collection[str]) -> str:
    return f"setting_{name}" if is_taken(name, losses) else name


def prefixes(losses: Iterable[str]) -> dict[str, str]:
    """For each risk and loss, how its columns begin in the comparisons and the rates."""
    return {"risk": "", "l2_risk": "l2_"} | {label: f"{label}_" for label in losses}
