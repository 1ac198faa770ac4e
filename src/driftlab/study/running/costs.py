"""What a job should cost, from its spec: for a cluster's scheduler, and for `driftlab status`."""

import math
from typing import Any, NamedTuple

Spec = dict[str, Any]


class FitCost(NamedTuple):
    seconds: float  # for each replicate
    seconds_per_value: float
    megabytes: int  # of imports
    bytes_per_value: int  # of one replicate


BUILT_IN = {
    "driftlab.estimators.spline.method:fit": FitCost(0.01, 2e-7, 300, 80),
    "driftlab.estimators.kernel:fit": FitCost(0.1, 2e-6, 300, 120),
    "driftlab.estimators.likelihood.method:fit": FitCost(0.15, 5e-7, 600, 160),
    "driftlab.estimators.network.method:fit": FitCost(2.0, 2e-6, 1000, 160),
}
PLUG_IN = FitCost(1.0, 1e-6, 1000, 160)
START_SECONDS = 0.6
SMALL_SECONDS = 30
TIME_MARGIN, SPARE_MINUTES = 5, 3


def replicate_seconds(spec: Spec) -> float:
    """For one replicate of a fit job, which regenerates the path if the estimator wants it raw."""
    cost, d = _fit_cost(spec), _dimension(spec)
    fitting = cost.seconds * len(spec["components"]) + cost.seconds_per_value * _given(spec) * d
    return fitting + spec["estimator"]["raw"] * _path_seconds(spec["series"])


def seconds(spec: Spec, pace: float = 1.0) -> float:
    """`pace` scales the fitting, where finished fits show how quick the estimator is."""
    series, d = spec["series"], _dimension(spec)
    if spec["stage"] == "simulate":
        each = 2 * _path_seconds(series)  # with its test path
    elif spec["stage"] == "observe":
        drawn_singly = spec["noise"]["law"]["law"] in ("uniform", "student")
        each = d * (5e-8 * series["stored"] + 1e-8 * series["N"] * drawn_singly)
    else:
        each = pace * replicate_seconds(spec)
    return START_SECONDS + each * _replicates(spec)


def minutes(spec: Spec, attempt: int) -> int:
    modelled = math.ceil(SPARE_MINUTES + TIME_MARGIN * seconds(spec) / 60)
    return _requested(spec).get("runtime", modelled) * 3 ** (attempt - 1)


def megabytes(spec: Spec, attempt: int) -> int:
    needed = 600.0  # the first two stages stream
    if spec["stage"] == "fit":
        cost, held = _fit_cost(spec), 24 * spec["series"]["stored"] * _replicates(spec)
        working = cost.bytes_per_value * _given(spec)
        needed = 200 + cost.megabytes + (held + working) * _dimension(spec) / 1e6
    modelled = math.ceil(needed / 100) * 100
    return _requested(spec).get("mem_mb", modelled) * 2 ** (attempt - 1)


def partition(spec: Spec) -> str | None:
    return _requested(spec).get("slurm_partition")


def gpus(spec: Spec) -> int:
    return int(spec.get("settings", {}).get("device") == "cuda")


def is_small(spec: Spec) -> bool:
    """Whether to share a cluster job.

    A plug-in's cost is unknown, and its crash stops a group. A group would also add up the
    requests of an estimator that has its own.
    """
    own = spec["stage"] == "fit" and _fit_cost(spec) is PLUG_IN
    return seconds(spec) < SMALL_SECONDS and not (own or gpus(spec) or _requested(spec))


def _requested(spec: Spec) -> Spec:
    """The `resources` that the config gives the job's estimator."""
    return spec.get("resources", {})


def _fit_cost(spec: Spec) -> FitCost:
    return BUILT_IN.get(spec["estimator"]["function"], PLUG_IN)


def _path_seconds(series: Spec) -> float:
    model = series["model"]
    calls = sum(text.count("(") for text in model["drift"])
    return 1e-8 * series["N"] * series.get("substeps", 1) * (len(model["drift"]) + calls / 3)


def _given(spec: Spec) -> int:
    return spec["used"] * (spec["series"]["q"] if spec["estimator"]["raw"] else 1)


def _dimension(spec: Spec) -> int:
    return len(spec["series"]["model"]["drift"])


def _replicates(spec: Spec) -> int:
    return len(range(*spec["series"]["replicates"]))
