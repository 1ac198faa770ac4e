"""What a user may tell the search for an equation."""

from typing import Annotated, Literal

from annotated_types import Ge, Le, MinLen

from driftlab.estimators.likelihood.settings import Formula
from driftlab.estimators.settings import Count, NonNegative, Settings


class EquationSettings(Settings):
    terms: Annotated[list[Formula], MinLen(1)] | None = None  # in place of the polynomials
    degree: Annotated[int, Ge(0), Le(12)] | None = None  # None suits it to the size of the state
    # The rest are the likelihood's.
    order: Literal[1, 2] | None = None
    exposure: NonNegative | None = None
    noise_sd: NonNegative | list[NonNegative] | None = None
    robust: bool = True
    max_block: Count | None = None
    diffusion: Formula | list[Formula] | list[list[Formula]] | None = None
    start: dict[str, float] | None = None
    bounds: dict[str, tuple[float | None, float | None]] | None = None
    fixed: dict[str, float] | None = None
