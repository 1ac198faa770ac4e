"""The way back from the times of the observations to those of the file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from driftlab.support.arrays import Array

DIGITS = 15  # of a time: further ones come from arithmetic, and not from the file


@dataclass(frozen=True)
class FileTimes:
    name: str = ""  # of the column; empty if the times come from a step
    shift: float = 0.0  # what the observations' times lack, if they count from the first
    backward: bool = False  # the file has ages
    origin: pd.Timestamp | None = None  # the earliest date, if the file has dates
    seconds: Array | None = None  # since then, of each value

    def dates(self) -> pd.Index | None:
        if self.origin is None or self.seconds is None:
            return None
        microseconds = np.rint(self.seconds * 1e6).astype("timedelta64[us]")
        return pd.Index(microseconds) + self.origin.as_unit("us")

    def as_written(self, times: Array) -> Array:
        """Times that are numbers."""
        times = -(times + self.shift) if self.backward else times + self.shift
        whole_digits = int(np.log10(np.abs(times).max(initial=1))) + 1
        return times.round(max(DIGITS - whole_digits, 0)) + 0.0  # adding 0 drops the sign of −0
