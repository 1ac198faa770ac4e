"""The linear maps of a mean and of a covariance, which their derivatives go through as well."""

from driftlab.models.field_kernels import Array
from driftlab.statespace.filter.matrices import multiply, symmetric_product
from driftlab.statespace.filter.sizes import CENTRE, DRIVEN, EXPOSURE, MEMORY, D, N
from driftlab.support.inlining import helper
from driftlab.support.stack import matrix_like


@helper
def map_covariance(flow: Array, p: Array) -> None:
    """P ← flow·P·flow′."""
    moved = matrix_like(p, N, N)
    multiply(flow, p, moved)
    symmetric_product(moved, flow, p)


@helper
def diffuse(half: Array, q: Array, h: float, p: Array) -> None:
    """P ← FPF′ + h(Q + 4AQA′ + FQF′)/6, by Simpson's rule, where A is `half` and F = A²."""
    add_to_driven(h / 6, q, p)
    map_covariance(half, p)
    add_to_driven(4 * h / 6, q, p)
    map_covariance(half, p)
    add_to_driven(h / 6, q, p)


@helper
def add_to_driven(factor: float, q: Array, p: Array) -> None:
    for i in range(D):
        for j in range(D):
            p[DRIVEN + i, DRIVEN + j] += factor * q[i, j]


@helper
def measured(z: Array, i: int) -> float:
    """Entry i of Hz: the position, or its mean over the exposure, with its noise and its centre."""
    total = z[EXPOSURE + i]
    if MEMORY:
        total += z[MEMORY + i]
    if CENTRE:
        total += z[CENTRE + i]
    return total


@helper
def measured_covariances(p: Array, r: Array, cross: Array, total: Array) -> None:
    """PH′, and the innovation's covariance HPH′ + R."""
    for a in range(N):
        for i in range(D):
            cross[a, i] = measured(p[a], i)
    for i in range(D):
        for j in range(D):
            total[i, j] = measured(cross[:, j], i) + r[i, j]
