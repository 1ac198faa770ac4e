"""What is seen of the state: its position, with noise."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from driftlab.support.errors import InputError

Law = Literal["none", "gaussian", "uniform", "laplace", "student"]


@dataclass(frozen=True)
class Measurement:
    law: Law
    sd: float = 0.0
    df: float | None = None  # Student's degrees of freedom

    def __post_init__(self) -> None:
        if not 0 <= self.sd < np.inf:
            raise InputError(f"the noise's sd must be a finite number of 0 or more, not {self.sd}")
        if self.df is not None and not 2 < self.df < np.inf:
            raise InputError(f"df: must be a finite number above 2, not {self.df}")
