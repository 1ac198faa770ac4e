"""One replicate of a study, point by point."""

from collections.abc import Iterator

import numpy as np

from driftlab.arrays import Array
from driftlab.errors import InputError
from driftlab.study.plan import Plan
from driftlab.study.stages.fit import raw_chunks


def raw_columns(plan: Plan, chosen: list[int], replicate: int) -> Iterator[dict[str, Array]]:
    """The series of the chosen cells, which must differ in their estimators alone."""
    cells = [plan.cells[index] for index in chosen]
    for axis in ("model", "noise", "scheme", "n"):
        found = dict.fromkeys(str(c.sampling.N) if axis == "n" else c.labels[axis] for c in cells)
        if len(found) > 1:
            raise InputError(f"give --{axis}, one of {', '.join(found)}")
    if replicate >= plan.config.replicates:
        raise InputError(f"the replicates are numbered from 0 to {plan.config.replicates - 1}")
    spec, done = plan.specs[plan.fits[chosen[0]][0]], 0
    for path, observed in raw_chunks(spec, replicate):
        suffixes = [""] if path.shape[1] == 1 else [str(j + 1) for j in range(path.shape[1])]
        columns = {
            "time": np.arange(done + 1, done + len(path) + 1) / (1 / spec["series"]["delta"])
        }
        for name, values in (("x", path), ("y", observed)):
            columns |= {name + suffix: column for suffix, column in zip(suffixes, values.T)}
        yield columns
        done += len(path)
