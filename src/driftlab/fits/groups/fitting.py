"""`driftlab.fit_groups`: each group by itself, with a model that suits its length."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from driftlab.data.cleaning import clean
from driftlab.data.inputs import Period, as_observations, column_names, with_periods
from driftlab.data.observations import Observations
from driftlab.estimators.registry import Method, resolve
from driftlab.fits.fitting import fit_observations
from driftlab.fits.groups import rows
from driftlab.fits.groups.result import Groups
from driftlab.fits.groups.rows import FREE_WALK, Group
from driftlab.fits.groups.walk import fit_walk
from driftlab.fits.record import Labels
from driftlab.support.errors import InputError, SetupError
from driftlab.support.progress import advance, working
from driftlab.support.wording import counted

LEAST_STEPS = 10  # with fewer, the interval of D spans more than a factor of ten
LEAST_FOR_A_DRIFT = 200  # steps: fewer cannot show the shape of a drift
DIRECTED = "The motion is directed: it goes too far for a free walk, so D may mislead."


def fit_groups(
    groups: Mapping[Any, Any],
    dt: float | None = None,
    *,
    method: Method | None = None,
    period: Period = None,
    seed: int = 0,
    **settings: object,
) -> Groups:
    """Fit each condition or each track by itself, and gather the results in one table.

    A group with fewer than 200 steps is fitted as a free walk with noise, unless you choose a
    method or a setting. One that is too short, or whose fit fails, is a row that says so.

    Args:
        groups: For each label, anything that `driftlab.fit` takes.
        dt: The time between values. It is not needed with pandas indexes of times.
        method: As for `driftlab.fit`.
        period: As for `driftlab.fit`.
        seed: As for `driftlab.fit`.
        **settings: As for `driftlab.fit`, and the same for every group.

    Raises:
        InputError: If a setting cannot be used, or every fit fails for the same reason.

    Example:
        >>> import driftlab
        >>> y = driftlab.simulate("0", dt=0.1, n=60, seed=0)
        >>> groups = driftlab.fit_groups({"long": y, "short": y[:4]}, 0.1)
        >>> groups.table["status"].tolist()
        ['fitted', 'too short']
    """
    if not isinstance(groups, Mapping) or not groups:
        raise InputError("groups: give a dictionary, with the data of each label")

    def read(y: Any) -> Observations:
        if np.size(y[:1] if isinstance(y, list) else getattr(y, "values", y)) == 0:
            return Observations(np.empty((0, 1)), 1.0, np.zeros(1, dtype=int))
        data = y if isinstance(y, Observations) else as_observations(y, dt, None, None)
        return with_periods(data, period)[0]

    sources = {str(label): partial(read, y) for label, y in groups.items()}
    if len(sources) < len(groups):
        raise InputError("groups: two labels are spelt alike")
    first = next(iter(groups.values()))
    names = None if isinstance(first, list | tuple) and not first else column_names(first)
    return fit_each(sources, method, seed, settings, Labels(names))


def fit_each(
    sources: Mapping[str, Callable[[], Observations]],
    method: Method | None,
    seed: int,
    settings: Mapping[str, object],
    labels: Labels,
) -> Groups:
    """A group's data is made when its turn comes, so that a fault in it fails that group alone."""
    resolve(method or "likelihood").settings.check(settings)
    groups = []
    with working("Fitted groups", len(sources)):
        for label, source in sources.items():
            groups.append(_fit_one(label, source, method, seed, settings, labels))
            advance()
    tried = [group for group in groups if group.status != "too short"]
    all_alike = len({(group.status, group.note) for group in tried}) == 1
    if len(tried) > 1 and all_alike and tried[0].status == "failed":
        raise InputError(f"no group can be fitted: {tried[0].note}")
    return Groups(groups, labels)


def _fit_one(
    label: str,
    source: Callable[[], Observations],
    method: Method | None,
    seed: int,
    settings: Mapping[str, object],
    labels: Labels,
) -> Group:
    group = Group(label, n=0, tracks=0, status="failed")
    try:
        given = source()
        group = replace(group, n=int(_present(given).sum()), tracks=len(given.bounds) - 1)
        if (steps := _steps(given)) < LEAST_STEPS:
            note = f"It has {counted(steps, 'step')}, and a fit takes {LEAST_STEPS}."
            return replace(group, status="too short", note=note)
        data = clean(given).present()
        if steps < LEAST_FOR_A_DRIFT and _is_left_open(given, method, settings):
            exposure: Any = settings.get("exposure")
            walk = fit_walk(data, exposure)
            warnings = [*data.repaired.warnings, *[DIRECTED] * walk.is_outrun_by(data)]
            group = replace(group, model=FREE_WALK, note=" ".join(warnings))
            figures, displacement = rows.of_walk(data, walk)
        else:
            fit = fit_observations(given, method, seed, settings, labels)
            model = "formula" if {"drift", "diffusion"} & settings.keys() else fit.method
            model += ", order 2" if fit.order == 2 else ""
            group = replace(group, model=model, note=" ".join(fit.warnings), fit=fit)
            figures, displacement = rows.of_fit(data, fit)
    except (SetupError, MemoryError):
        raise
    except Exception as error:  # a user's own method may raise anything
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        return replace(group, note=f"{kind}{error}")
    return replace(group, status="fitted", figures=figures, displacement=displacement)


def _present(data: Observations) -> Any:
    return ~np.isnan(data.values).any(axis=1)


def _steps(data: Observations) -> int:
    """From each value that is present to the next of its track."""
    counts = np.diff(np.r_[0, np.cumsum(_present(data))][data.bounds])
    return int((counts - 1).clip(0).sum())


def _is_left_open(
    data: Observations, method: Method | None, settings: Mapping[str, object]
) -> bool:
    """Whether a free walk would honour all that the user asked for."""
    others = {name for name in settings if name != "exposure"}
    others -= {"order"} if settings.get("order") == 1 else set()
    return method is None and not others and data.side is None and data.block is None
