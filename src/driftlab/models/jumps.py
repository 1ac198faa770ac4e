"""Compound Poisson jumps."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from driftlab.support.errors import InputError, unknown

JumpLaw = Literal["gaussian", "uniform", "laplace", "student"]


@dataclass(frozen=True)
class Jumps:
    """Each coordinate jumps at its own Poisson times, by sizes of mean zero.

    At order 2 it is the velocities that jump.
    """

    rate: float  # of each coordinate, per unit of time
    sd: float
    law: JumpLaw = "gaussian"
    df: float | None = None  # Student's degrees of freedom
    axes: tuple[int, ...] | None = None  # the entries of the state that jump, if not those

    def __post_init__(self) -> None:
        if self.law not in get_args(JumpLaw):
            raise InputError(unknown("law", self.law, get_args(JumpLaw)))
        for name, value in [("rate", self.rate), ("sd", self.sd)]:
            if not 0 <= value < np.inf:
                raise InputError(f"{name}: must be a finite number of 0 or more, not {value}")
        if (self.law == "student") != (self.df is not None):
            raise InputError("df: give it with the student law, and with no other")
        if self.df is not None and not 2 < self.df < np.inf:
            raise InputError(f"df: must be a finite number above 2, not {self.df}")
