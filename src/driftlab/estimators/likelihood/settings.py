"""What a user may tell the likelihood."""

from typing import Annotated, Literal

from annotated_types import Ge, Le

from driftlab.estimators.settings import Count, NonNegative, Settings
from driftlab.statespace.priors import DriftPrior

CALIBRATED = DriftPrior()


class LikelihoodSettings(Settings):
    order: Literal[1, 2] | None = None  # None leaves it to the data
    exposure: NonNegative | None = None  # the time that each measurement averages
    noise_sd: NonNegative | list[NonNegative] | None = None  # if it is known
    robust: bool = True  # whether wild values lose weight
    cells: Annotated[int, Ge(4), Le(200)] | None = None  # per axis of the drift
    max_block: Count | None = None  # in measured points; the method finds its own block size
    prior: DriftPrior = CALIBRATED  # of a drift with one or two inputs
