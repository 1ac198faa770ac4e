"""The smoothness class of a drift, and the minimax rate that goes with it."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Smoothness:
    """A composition whose layer i reads t[i] inputs and is β[i]-smooth, or a Besov index α."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    t: int | tuple[int, ...] = 1
    beta: float | tuple[float, ...] | None = None
    besov: float | None = None

    def __post_init__(self) -> None:
        if (self.beta is None) == (self.besov is None):
            raise ValueError("give either `beta` (with `t`) or `besov`")
        if self.besov is None and len(_layers(self.t)) != len(_layers(self.beta)):
            raise ValueError("give one `t` for each `beta`")
        if min(_layers(self.t) + _layers(self.beta) + _layers(self.besov)) <= 0:
            raise ValueError("the numbers must be positive")

    @property
    def lipschitz(self) -> bool:
        """Both papers assume it."""
        return min(_layers(self.beta) + _layers(self.besov)) >= 1

    def exponent(self, dimension: int) -> float:
        """The power of T in φ_n: that of the slowest layer."""
        if self.besov is not None:
            return -2 * self.besov / (2 * self.besov + dimension)
        betas = _layers(self.beta)
        effective = [b * math.prod(min(c, 1) for c in betas[i + 1 :]) for i, b in enumerate(betas)]
        return max(-2 * beta / (2 * beta + t) for beta, t in zip(effective, _layers(self.t)))


def _layers(value: float | tuple[float, ...] | None) -> tuple[float, ...]:
    return () if value is None else (value,) if isinstance(value, int | float) else tuple(value)
