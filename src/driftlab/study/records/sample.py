"""An estimate and the truth at some test points, from which losses are computed later.

The arrays are kept as text within the fit's own file, which stays one file that is written whole.
They are unpacked only when a loss asks for them.
"""

import base64
from dataclasses import dataclass

import numpy as np

from driftlab.support.arrays import Array

SINGLE = "<f4"  # seven digits are enough for a loss, in half the space


@dataclass(frozen=True)
class Packed:
    """A matrix. If its rows are all equal, as for a constant σ, only one is kept."""

    rows: int
    columns: int
    data: str

    def unpack(self) -> Array:
        values = np.frombuffer(base64.b64decode(self.data), SINGLE).reshape(-1, self.columns)
        return np.broadcast_to(values, (self.rows, self.columns)).astype(float)


def pack(matrix: Array) -> Packed:
    with np.errstate(over="ignore"):
        single = matrix.astype(SINGLE)
    kept = single[:1] if (single == single[:1]).all() else single
    rows, columns = matrix.shape
    return Packed(rows, columns, base64.b64encode(kept.tobytes()).decode())


@dataclass(frozen=True, kw_only=True)
class Sample:
    """A row for each test point in the domain. All but `x` have a column per scored component."""

    points: int  # with those outside the domain
    x: Packed
    drift: Packed
    true_drift: Packed
    lower: Packed | None = None
    upper: Packed | None = None
    sigma: Packed | None = None
    true_sigma: Packed | None = None
    sigma_error: str | None = None  # why an estimate that has a diffusion gave none
