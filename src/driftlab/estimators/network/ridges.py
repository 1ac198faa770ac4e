"""A last, wide layer of ReLU units along one direction, as the function that it makes."""

from dataclasses import dataclass

import numpy as np

from driftlab.models import bspline
from driftlab.support.arrays import Array

CELLS = 512  # over five to a period of the fastest cosine
REACH = 4.0  # in standard deviations; beyond it there is hardly any data


@dataclass
class Ridge:
    """The piecewise linear function of x·direction through `heights`."""

    direction: Array
    heights: Array

    def __call__(self, x: Array) -> Array:
        cell, t = _locate(np.nan_to_num(x @ self.direction.astype(x.dtype)))
        return self.heights[cell] + t * np.diff(self.heights)[cell]


def _locate(u: Array) -> tuple[Array, Array]:
    return bspline.locate((u.clip(-REACH, REACH) + REACH) / (2 * REACH), CELLS)
