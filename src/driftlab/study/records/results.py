"""What a fit job writes."""

from dataclasses import dataclass, field
from typing import Literal

from driftlab.study.records.sample import Sample

Scalar = bool | int | float | str | None


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Of one estimate. docs/results.md defines them. None where there is no such figure."""

    block: int | None = None
    risk: float | None = None
    l2_risk: float | None = None
    oracle_ratio: float | None = None
    coverage: float | None = None
    # Further figures against the truth. Each gets a column, with a mean and an error.
    measures: dict[str, float] = field(default_factory=dict)
    info: dict[str, Scalar] = field(default_factory=dict)
    # Curves on the job's grid.
    drift: list[float] | None = None
    lower: list[float] | None = None
    upper: list[float] | None = None
    sample: Sample | None = None  # for the losses


@dataclass(frozen=True, kw_only=True)
class Outcome(Scores):
    """Of one replicate."""

    replicate: int
    status: Literal["ok", "failed", "missing"]
    seconds: float | None = None
    error: str | None = None
    traceback: str | None = None


@dataclass(frozen=True, kw_only=True)
class FitResults:
    format: int
    replicates: list[Outcome]
    grid: list[float]
    truth: list[float]  # the true drift on the grid
    job_seconds: float | None = None
    setup_seconds: float = 0.0  # the part of them that went to imports and compilation
