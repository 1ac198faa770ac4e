"""What a user may tell the likelihood."""

from typing import Annotated, Literal

from annotated_types import Ge, Le

from driftlab.estimators.settings import Count, NonNegative, Settings
from driftlab.statespace.priors import DriftPrior

Formula = str | float
CALIBRATED = DriftPrior()


class LikelihoodSettings(Settings):
    order: Literal[1, 2] | None = None  # None leaves it to the data
    exposure: NonNegative | None = None  # the time that each measurement averages
    noise_sd: NonNegative | list[NonNegative] | None = None  # if it is known
    robust: bool = True  # whether wild values lose weight
    cells: Annotated[int, Ge(4), Le(200)] | None = None  # per axis of the drift
    max_block: Count | None = None  # in measured points; the method finds its own block size
    prior: DriftPrior = CALIBRATED  # of a drift with one or two inputs
    # Formulas, in which any unknown name is a parameter. One that is left out is fitted freely.
    drift: Formula | list[Formula] | None = None
    diffusion: Formula | list[Formula] | list[list[Formula]] | None = None
    start: dict[str, float] | None = None
    bounds: dict[str, tuple[float | None, float | None]] | None = None
    fixed: dict[str, float] | None = None

    @property
    def is_plain(self) -> bool:
        """Whether this asks for plain maximum likelihood, of every value as it was measured."""
        return self.noise_sd == 0 and not self.robust

    @property
    def has_formulas(self) -> bool:
        return self.drift is not None or self.diffusion is not None
