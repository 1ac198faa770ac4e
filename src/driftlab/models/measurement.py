"""What is seen of the state: its position, with noise and rounding."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from driftlab.models import formula
from driftlab.support.errors import InputError, naming
from driftlab.support.user_code import UserFunction

Law = Literal["none", "gaussian", "uniform", "laplace", "student"]


@dataclass(frozen=True)
class Measurement:
    """y = x + sd·ε, or else y = function(x, times, rng, **parameters); then y is rounded."""

    law: Law = "none"
    sd: float | str = 0.0  # a formula is in x1, x2, …, and x is the coordinate that is measured
    df: float | None = None  # Student's degrees of freedom
    correlation_time: float | None = None  # ε(s) and ε(t) correlate by exp(−|t − s| / this)
    round_to: float | None = None
    function: UserFunction | None = None
    parameters: formula.Parameters = ()  # for the formula and the function

    def __post_init__(self) -> None:
        if not isinstance(self.sd, str) and not 0 <= self.sd < np.inf:
            raise InputError(f"the noise's sd must be a finite number of 0 or more, not {self.sd}")
        if self.df is not None and not 2 < self.df < np.inf:
            raise InputError(f"df: must be a finite number above 2, not {self.df}")
        sizes = {"correlation_time": self.correlation_time, "round_to": self.round_to}
        for name, value in sizes.items():
            if value is not None and not 0 <= value < np.inf:
                raise InputError(f"{name}: must be a finite number of 0 or more, not {value}")
        if self.correlation_time and self.law != "gaussian":
            raise InputError("correlation_time: needs the gaussian law, with an sd")
        if self.function is not None and (self.law != "none" or self.sd):
            raise InputError("function: it makes the noise itself, so give no law and no sd")

    @property
    def is_white(self) -> bool:
        """Whether the noise is independent and additive, so that its means can be drawn directly.

        Otherwise every point of the path is needed.
        """
        varies = isinstance(self.sd, str)
        return not (varies or self.correlation_time or self.round_to or self.function)

    @property
    def needs_whole_path(self) -> bool:
        """A user's function may have a memory, which chunks would cut."""
        return self.function is not None

    def sd_formulas(self, dimension: int) -> tuple[str, ...]:
        """The sd of each coordinate, as a normalised formula."""
        variables = formula.coordinates(dimension)
        names = {name: name for name in variables}
        with naming("sd"):
            return tuple(
                formula.normalise_with(self.sd, names | {"x": own}, self.parameters)
                for own in variables
            )
