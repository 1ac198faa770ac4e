"""The result of `driftlab.fit`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from driftlab.arrays import Array
from driftlab.errors import InputError
from driftlab.observations import Observations


@dataclass(eq=False)
class Fit:
    method: str
    estimate: Any
    observations: Observations

    @property
    def info(self) -> dict[str, Any]:
        """What the method chose, such as the spline's m and r."""
        return dict(getattr(self.estimate, "info", {}))

    def drift(self, x: Any) -> Array:
        """b(x), in the shape of x. In d > 1 dimensions the last axis of x holds the coordinates."""
        return self.estimate.drift(self._points(x)).reshape(np.shape(x))[()]

    def _points(self, x: Any) -> Array:
        d = self.observations.dimension
        if d > 1 and np.shape(x)[-1:] != (d,):
            raise InputError(f"x must have {d} coordinates on its last axis, not {np.shape(x)}")
        return np.asarray(x, dtype=float).reshape(-1, d)
