"""The Gaussian filter.

For each block: predict the state's mean m and covariance P, then condition on what was measured.
Their derivatives in θ go along. docs/likelihood.md has the equations.
"""

from numba import njit

from driftlab.models.field_kernels import Array
from driftlab.statespace.filter.matrices import copy
from driftlab.statespace.filter.packed import (
    CONTINUES,
    Columns,
    Memory,
    Output,
    Parameters,
    Rules,
    Series,
)
from driftlab.statespace.filter.passage import advance, begin
from driftlab.statespace.filter.sizes import D, N
from driftlab.statespace.filter.update import update
from driftlab.support.inlining import PLAIN, helper
from driftlab.support.stack import matrix

FARTHEST = 1e4  # in the data's standard deviations
PRICE_OF_GETTING_LOST = 100.0  # in log-likelihood: more than any outlier costs


@helper
def is_lost(m: Array, p: Array) -> bool:
    """A wild trial of θ can throw the state far away, or to where a formula is undefined."""
    size = 0.0
    for i in range(D):
        size += m[i] ** 2 + abs(p[i, i])
    return not size < FARTHEST**2


@njit(cache=True, **PLAIN)
def run_filter(
    series: Series,
    first: int,
    model: Parameters,
    columns: Columns,
    rules: Rules,
    work: Memory,
    out: Output,
) -> float:
    """The log-likelihood of as many blocks from `first` on as the output has room for."""
    mean, p, q = matrix(1, N), matrix(N, N), matrix(D, D)
    copy(work.mean, mean)
    copy(work.covariance, p)
    copy(work.diffusion, q)
    m, total = mean[0], 0.0
    for row in range(len(out.states)):
        k = first + row
        continues = series.begins[k] == CONTINUES
        if continues:
            advance(series, k, model, columns, rules, work, m, p, q)
            if is_lost(m, p):
                continues, total = False, total - PRICE_OF_GETTING_LOST
        if not continues:
            begin(series, k, model, columns, work, m, p, q)
        total += update(series, k, continues, model, columns, rules, work, m, p, q, out, row)
    copy(mean, work.mean)
    copy(p, work.covariance)
    copy(q, work.diffusion)
    return total
