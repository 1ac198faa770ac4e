"""One replicate of a study, point by point."""

from collections.abc import Iterator

from driftlab.data.columns import by_coordinate, step_times
from driftlab.study.design.plan import Plan
from driftlab.study.stages.fit import raw_chunks
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError


def raw_columns(plan: Plan, chosen: list[int], replicate: int) -> Iterator[dict[str, Array]]:
    """The series of the chosen cells, which must differ in their estimators alone."""
    cells = [plan.cells[index] for index in chosen]
    for axis in ("model", "noise", "scheme", "N"):
        found = dict.fromkeys(name for cell in cells for name in cell.names(axis))
        if len(found) > 1:
            raise InputError(f"give --{axis.lower()}, one of {', '.join(found)}")
    if replicate >= plan.config.replicates:
        raise InputError(f"the replicates are numbered from 0 to {plan.config.replicates - 1}")
    spec, done = plan.specs[plan.fits[chosen[0]][0]], 0
    for path, observed in raw_chunks(spec, replicate):
        times = step_times(done, len(path), spec["series"]["delta"])
        yield {"time": times} | by_coordinate("x", path) | by_coordinate("y", observed)
        done += len(path)
