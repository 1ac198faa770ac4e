"""What a job should cost, from its spec: for a cluster's scheduler, and for `driftlab status`."""

import math

from driftlab.study.records.specs import FitSpec, ObserveSpec, Request, Series, Spec

# Rough timings on one core.
START_SECONDS = 0.6  # of Python and its imports
STEP_SECONDS = 1e-8  # for one coordinate
TRACK_SECONDS = 5e-6  # to start one
CALLS_PER_STEP = 3  # function calls in a drift that take as long as such a step
STORED_VALUE_SECONDS = 5e-8  # to read it, add noise and write it
DRAW_SECONDS = 1e-8
DRAWN_POINT_BY_POINT = ("uniform", "student")  # the means of other laws are drawn directly

SMALL_SECONDS = 30  # a shorter job is not worth a place of its own in a cluster's queue
TIME_MARGIN = 5  # nodes differ, and a job that runs out of time is lost
SPARE_MINUTES = 3  # for compilation and slow file systems
RETRY_TIME_FACTOR = 3
RETRY_MEMORY_FACTOR = 2

STREAMING_MEGABYTES = 600  # simulate and observe hold one chunk at a time
WHOLE_COPIES = 3  # a series that is made in one piece comes with its times, gaps and draws
SUPERVISOR_MEGABYTES = 200  # a fit job's own process, beside its worker
BYTES_PER_STORED_VALUE = 24  # three doubles, while the file is read


def replicate_seconds(spec: FitSpec) -> float:
    """For one replicate, whose path is simulated again if the estimator wants it raw."""
    cost = spec.estimator.cost
    fitting = cost.seconds * len(spec.components) + cost.seconds_per_value * _values_given(spec)
    return fitting + (_path_seconds(spec.series) if spec.estimator.raw else 0)


def seconds(spec: Spec, pace: float = 1.0) -> float:
    """`pace` scales the fitting, where finished fits show how quick the estimator is."""
    if isinstance(spec, FitSpec):
        each = pace * replicate_seconds(spec)
    elif isinstance(spec, ObserveSpec):
        each = _noise_seconds(spec)
    else:
        each = 2 * _path_seconds(spec.series)  # with its test path
    return START_SECONDS + each * len(spec.series.replicates)


def minutes(spec: Spec, attempt: int) -> int:
    modelled = math.ceil(SPARE_MINUTES + TIME_MARGIN * seconds(spec) / 60)
    return (_request(spec).runtime or modelled) * RETRY_TIME_FACTOR ** (attempt - 1)


def megabytes(spec: Spec, attempt: int) -> int:
    modelled = _fit_megabytes(spec) if isinstance(spec, FitSpec) else _data_megabytes(spec)
    return (_request(spec).mem_mb or modelled) * RETRY_MEMORY_FACTOR ** (attempt - 1)


def partition(spec: Spec) -> str | None:
    return _request(spec).slurm_partition


def gpus(spec: Spec) -> int:
    return int(isinstance(spec, FitSpec) and spec.settings.get("device") == "cuda")


def is_small(spec: Spec) -> bool:
    """Whether to share a cluster job.

    A plug-in's cost is unknown, and its crash stops a group. A group would also add up the
    requests of an estimator that has its own.
    """
    if isinstance(spec, FitSpec) and spec.estimator.is_plug_in:
        return False
    if spec.series.function or (isinstance(spec, ObserveSpec) and spec.noise.law.function):
        return False
    return seconds(spec) < SMALL_SECONDS and not gpus(spec) and _request(spec) == Request()


def _request(spec: Spec) -> Request:
    return spec.request if isinstance(spec, FitSpec) else Request()


def _path_seconds(series: Series) -> float:
    work_per_step = series.dimension + series.calls / CALLS_PER_STEP
    stepping = STEP_SECONDS * series.N * series.substeps * work_per_step
    return series.tracks * (TRACK_SECONDS + stepping)


def _noise_seconds(spec: ObserveSpec) -> float:
    series = spec.series
    draws = series.N if spec.noise.law.law in DRAWN_POINT_BY_POINT else 0
    per_column = STORED_VALUE_SECONDS * series.stored + DRAW_SECONDS * draws
    return series.tracks * (TRACK_SECONDS + series.dimension * per_column)


def _data_megabytes(spec: Spec) -> int:
    is_whole = spec.series.whole or (isinstance(spec, ObserveSpec) and not spec.noise.law.is_white)
    held = WHOLE_COPIES * _stored_bytes(spec.series) if is_whole else 0
    return STREAMING_MEGABYTES + math.ceil(held / 1e6)


def _fit_megabytes(spec: FitSpec) -> int:
    """Rounded up to a hundred."""
    cost = spec.estimator.cost
    working = cost.bytes_per_value * _values_given(spec)
    needed = SUPERVISOR_MEGABYTES + cost.megabytes + (_stored_bytes(spec.series) + working) / 1e6
    return math.ceil(needed / 100) * 100


def _values_given(spec: FitSpec) -> int:
    rows = spec.used * spec.series.q if spec.estimator.raw else spec.used
    return rows * spec.series.tracks * spec.series.dimension


def _stored_bytes(series: Series) -> int:
    values = series.stored * series.tracks * series.dimension * len(series.replicates)
    return BYTES_PER_STORED_VALUE * values
