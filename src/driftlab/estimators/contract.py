"""What an estimator is, whether it is built in or a user's own.

`registry.resolve` gives an `Estimator` for any method. `results` says what its result may offer.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from numpy.random import Generator

from driftlab.data.cleaning import clean
from driftlab.data.observations import Observations
from driftlab.estimators.results import Estimate
from driftlab.estimators.settings import Settings
from driftlab.support.errors import InputError

S = TypeVar("S", bound=Settings)


class Cost(NamedTuple):
    """Roughly what one fit takes, for a cluster's scheduler and for `driftlab status`."""

    seconds: float  # for each drift component, however short the series
    seconds_per_value: float
    megabytes: int  # of imports
    bytes_per_value: int  # of working memory


def _needs_nothing() -> None:
    """Most estimators run on driftlab's own dependencies."""


def _clean(observations: Observations, settings: Settings) -> Observations:
    """For an estimator that takes no covariates."""
    if observations.side and observations.side.names:
        raise InputError("covariates: only a formula can use them, so give `drift` or `diffusion`")
    return clean(observations)


@dataclass(frozen=True)
class Estimator(Generic[S]):
    """A method of estimation, with all that Python, the command line and studies need of it.

    Attributes:
        name: Seeds and saved fits depend on it, so it never changes.
        version: Raised whenever the numbers change, which makes studies fit again. It is None
            for a user's function, which a study knows by its code.
        settings: The class that lists and checks its settings.
        cost: Its time and memory.
        function: Takes cleaned observations, a random generator and checked settings.
        function_many: The same for several series at once, where that is quicker.
        results: The dataclasses that `function` returns, each under the name that it has in a
            saved fit. One that is slow to import may be given as "package.module:Class".
        check_installation: Raises `SetupError` if an optional dependency is missing.
        prepare: Cleans the observations, given the checked settings. A second call does nothing.
        orders: Those of the dynamics that it can fit. An estimate of order 2 has `order = 2`, and
            its drift takes states (x, v) of shape (n, 2d).
    """

    name: str
    version: int | None
    settings: type[S]
    cost: Cost
    function: Callable[[Observations, Generator, S], Estimate]
    function_many: (
        Callable[[Sequence[Observations], Sequence[Generator], S], Sequence[Estimate]] | None
    ) = None
    results: Mapping[str, type | str] = field(default_factory=dict)
    check_installation: Callable[[], None] = _needs_nothing
    prepare: Callable[[Observations, S], Observations] = _clean
    orders: tuple[int, ...] = (1,)

    @property
    def built_in(self) -> bool:
        return self.version is not None

    @property
    def fits_many(self) -> bool:
        """Whether `fit_many` does more than call `fit` on each series."""
        return self.function_many is not None

    def fit(self, observations: Observations, rng: Generator, /, **settings: object) -> Estimate:
        """Check the settings, clean the observations, and fit them."""
        checked = self.settings.check(settings)
        return self.function(self.prepare(observations, checked), rng, checked)

    def fit_many(
        self, series: Sequence[Observations], rngs: Sequence[Generator], /, **settings: object
    ) -> list[Estimate]:
        """What `fit` would give for each series, with its own generator."""
        checked = self.settings.check(settings)
        cleaned = [self.prepare(observations, checked) for observations in series]
        if self.function_many is None:
            return [self.function(data, rng, checked) for data, rng in zip(cleaned, rngs)]
        return list(self.function_many(cleaned, rngs, checked))
