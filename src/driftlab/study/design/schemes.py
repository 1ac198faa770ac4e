"""Sampling schemes: step, length, block size and how much of a series is stored."""

import math
from dataclasses import dataclass, field, replace

from driftlab.models import formula
from driftlab.study.design.entries import SchemeConfig
from driftlab.support.errors import InputError, naming

MAX_POINTS = 1e11
STORED_POINTS = 2**16  # a longer series is stored as means, where its block allows
STORED_POINTS_AUTO = 2**20  # the data must still be free to ask for a short block
SPARE_DIVISOR = 40  # N/40 spare points hold the lag of any block up to N/80
BLOCK_EXPONENTS = {"delta^-1/2": 1 / 2, "delta^-3/4": 3 / 4}


@dataclass(frozen=True)
class Sampling:
    """One scheme, or one rung of a ladder."""

    delta: float
    N: int
    block: int | None  # None leaves it to the data
    q: int  # the points that each stored value averages
    tracks: int = 1  # each has N points
    poisson: bool = False  # whether the gaps are exponential, with mean delta
    missing: float = 0.0
    size: float = field(default=0.0, compare=False)  # the N or the T that the config gives

    @property
    def allows_means(self) -> bool:
        """Whether it is one even, complete series, which may be stored as means of q points."""
        return self.tracks == 1 and not self.poisson and not self.missing

    @property
    def used(self) -> int:
        """The stored values of a track that are used: N points, and two blocks for the lag."""
        block = self.block or self.q
        return (self.N // block + 2) * block // self.q

    @property
    def stored(self) -> int:
        """A little more than that, so that schemes which differ only in the block share files."""
        return max(self.used, (self.N + self.N // SPARE_DIVISOR) // self.q)


def rungs(scheme: SchemeConfig) -> list[Sampling]:
    name = "T" if scheme.N is None else "N"
    with naming("delta"):
        rule = formula.normalise(scheme.delta, [name])
    samplings = []
    for size in scheme.sizes:
        delta = float(formula.evaluate(rule, **{name: float(size)}))
        if not 1e-300 < delta < math.inf:
            raise InputError(f"delta: must be positive, not {delta:g}")
        length = size / delta if name == "T" else size
        if not 2 <= length <= MAX_POINTS:
            raise InputError(f"T: gives {length:g} points, and a series has from 2 to 1e11")
        one = _sampling(delta, round(length), scheme.block)
        one = replace(one, size=size, poisson=scheme.times == "poisson", missing=scheme.missing)
        samplings += [replace(one, tracks=count) for count in scheme.track_counts]
    if len(set(scheme.track_counts)) < len(scheme.track_counts):
        raise InputError("tracks: a number appears twice")
    if len(set(samplings)) < len(samplings):
        raise InputError(f"{name}: a size appears twice, or two sizes round to the same series")
    return samplings


def _sampling(delta: float, length: int, rule: int | str) -> Sampling:
    if rule == "auto":
        return Sampling(delta, length, None, math.ceil(length / STORED_POINTS_AUTO))
    if isinstance(rule, str):
        # One significant digit gives the paper's 10, 30, 100, 1000 and 30000.
        block = max(1, round(float(f"{delta ** -BLOCK_EXPONENTS[rule]:.0e}")))
    else:
        block = rule
    if block > length:
        raise InputError(f"block: {block} points is longer than the series of N = {length}")
    return Sampling(delta, length, block, _points_per_stored_value(length, block))


def _points_per_stored_value(length: int, block: int) -> int:
    """The least divisor of the block that makes the series short enough, or else the block."""
    small = [q for q in range(1, math.isqrt(block) + 1) if block % q == 0]
    divisors = small + [block // q for q in reversed(small)]
    return next((q for q in divisors if length / q <= STORED_POINTS), block)
