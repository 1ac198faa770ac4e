"""One replicate of a study, made again from its seeds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from driftlab.data.cleaning import clean
from driftlab.data.columns import by_coordinate, step_times
from driftlab.data.observations import Observations
from driftlab.study.design.plan import Plan, load_plan
from driftlab.study.records.specs import FitSpec
from driftlab.study.stages import inputs
from driftlab.study.stages.observe import measured
from driftlab.study.stages.simulate import stored_path
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

SERIES_AXES = ("model", "noise", "scheme", "N")


@dataclass(frozen=True)
class Replicate:
    """The arguments of a study's call `fit(observations, rng, **settings)`."""

    observations: Observations
    rng: np.random.Generator
    settings: dict[str, object]


def replicate(
    config: Path | str,
    index: int,
    *,
    model: str | None = None,
    noise: str | None = None,
    scheme: str | None = None,
    estimator: str | None = None,
    n: float | None = None,
    overrides: Mapping[str, object] | None = None,
) -> Replicate:
    """What an estimator gets in one replicate of a study, which need not have run.

    Args:
        config: The study's YAML file.
        index: The replicate, from 0, as in `replicates.parquet` and the logs.
        model: The label of the cell's model. Omit any label that leaves no choice.
        noise: That of its noise.
        scheme: That of its scheme.
        estimator: That of its estimator.
        n: The N of a ladder's rung. In a ladder of tracks, write `scheme="panel[tracks=400]"`.
        overrides: Keys of the config to replace, as `--config` did in the run.

    Example:
        >>> given = driftlab.replicate("config/mine.yaml", 7, model="well", estimator="mine")
        >>> estimate = my_fit(given.observations, given.rng, **given.settings)
    """
    plan = load_plan([Path(config)], overrides)
    labels = {"model": model, "noise": noise, "scheme": scheme, "estimator": estimator, "N": n}
    chosen = plan.choose({axis: label for axis, label in labels.items() if label is not None})
    _check_one(plan, chosen, (*SERIES_AXES, "estimator"), prefix="")
    spec = _job_of(plan, chosen[0], index)
    observations = clean(inputs.regenerated_observations(spec, index))  # as `Estimator.fit` does
    return Replicate(observations, inputs.generator(spec, index), spec.settings)


def raw_columns(plan: Plan, chosen: list[int], index: int) -> Iterator[dict[str, Array]]:
    """Every point of the chosen cells' series. They must differ in their estimators alone."""
    _check_one(plan, chosen, SERIES_AXES, prefix="--")
    spec = _job_of(plan, chosen[0], index)
    if not inputs.has_raw_chunks(spec):
        yield _whole_columns(spec, index)
        return
    done = 0
    for path, observed in inputs.raw_chunks(spec, index):
        times = step_times(done, len(path), spec.series.delta)
        yield {"time": times} | by_coordinate("x", path) | by_coordinate("y", observed)
        done += len(path)


def _whole_columns(spec: FitSpec, index: int) -> dict[str, Array]:
    series = spec.series
    path = stored_path(series, index)
    given = inputs.stored_observations(spec, index, measured(spec.noise, series, index, path))
    columns = {"track": np.repeat(np.arange(series.tracks), spec.used)} if series.tracks > 1 else {}
    columns["time"] = inputs.used_times(spec, index)
    columns |= by_coordinate("x", inputs.used_rows(spec, path))
    return columns | by_coordinate("y", given.values)


def _check_one(plan: Plan, chosen: list[int], axes: Sequence[str], prefix: str) -> None:
    for axis in axes:
        cells = (plan.cells[cell] for cell in chosen)
        labels = (cell.rung_label if axis == "scheme" else cell.label(axis) for cell in cells)
        found = dict.fromkeys(labels)
        if len(found) > 1:
            raise InputError(f"give {prefix}{axis.lower()}, one of {', '.join(found)}")


def _job_of(plan: Plan, cell: int, index: int) -> FitSpec:
    for spec in plan.fits[cell]:
        if index in spec.series.replicates:
            return spec
    raise InputError(f"the replicates are numbered from 0 to {plan.cells[cell].replicates - 1}")
