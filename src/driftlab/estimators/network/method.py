"""ReLU networks fitted to the least-squares contrast, after Oga and Koike (2023)."""

from collections.abc import Sequence
from importlib.util import find_spec

from numpy.random import Generator

from driftlab.data.observations import Observations
from driftlab.estimators.contract import Cost, Estimator
from driftlab.estimators.network import paper
from driftlab.estimators.network.ensemble import SparseEnsemble
from driftlab.estimators.network.options import NetworkSettings
from driftlab.estimators.results import Estimate
from driftlab.support.errors import SetupError


def check_installation() -> None:
    if not (find_spec("torch") and find_spec("pytorch_lightning")):
        raise SetupError(
            "the network method needs torch and PyTorch Lightning: install driftlab with its "
            "[network] extra, or run `pip install torch pytorch-lightning`"
        )


def fit(observations: Observations, rng: Generator, settings: NetworkSettings) -> Estimate:
    """One network per drift component."""
    return fit_many([observations], [rng], settings)[0]


def fit_many(
    series: Sequence[Observations], rngs: Sequence[Generator], settings: NetworkSettings
) -> list[Estimate]:
    """Fit several series under one Trainer. Each result is what `fit` alone would give."""
    check_installation()
    from driftlab.estimators.network import adaptive, training  # torch takes seconds to import

    with training.on_device(settings.device):
        if settings.setting == "paper":
            papers = [paper.Recipe(observations, settings) for observations in series]
            trained = training.train([recipe.task for recipe in papers], rngs, settings.device)
            return [recipe.finish(networks) for recipe, networks in zip(papers, trained)]
        recipes = [adaptive.Recipe(observations, settings) for observations in series]
        trained = training.train([recipe.task for recipe in recipes], rngs, settings.device)
        return [*adaptive.finish(recipes, trained)]


ESTIMATOR = Estimator(
    name="network",
    version=3,
    settings=NetworkSettings,
    cost=Cost(seconds=2.0, seconds_per_value=2e-6, megabytes=1000, bytes_per_value=160),
    function=fit,
    results={"ensemble": SparseEnsemble, "paper": paper.PaperNetwork},
    function_many=fit_many,
    check_installation=check_installation,
)
