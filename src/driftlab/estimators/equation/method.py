"""The drift as a short equation, whose terms are selected by the state-space likelihood."""

from dataclasses import replace

from numpy.random import Generator

from driftlab.data.observations import Observations
from driftlab.estimators.contract import Cost, Estimator
from driftlab.estimators.equation.estimate import EquationFit
from driftlab.estimators.equation.settings import EquationSettings
from driftlab.estimators.likelihood import method as likelihood
from driftlab.estimators.likelihood.settings import LikelihoodSettings


def fit(observations: Observations, rng: Generator, settings: EquationSettings) -> EquationFit:
    from driftlab.estimators.equation.fitting import find_equation

    shared = likelihood.suited(_for_likelihood(settings, observations), observations)
    return find_equation(observations, settings, shared)


def prepare(observations: Observations, settings: EquationSettings) -> Observations:
    return likelihood.prepare(observations, _for_likelihood(settings, observations))


def _for_likelihood(settings: EquationSettings, data: Observations) -> LikelihoodSettings:
    """As its drift, the sum of the terms shows the order and the covariates that they need."""
    names = set(settings.names()) & set(LikelihoodSettings.names())
    shared = LikelihoodSettings(**{name: getattr(settings, name) for name in names})
    terms = settings.terms or (data.side.names if data.side else ())
    if not terms:
        return shared
    return replace(shared, drift=[" + ".join(f"({term})" for term in terms)] * data.dimension)


ESTIMATOR = Estimator(
    name="equation",
    version=2,
    settings=EquationSettings,
    cost=Cost(seconds=0.3, seconds_per_value=1e-6, megabytes=600, bytes_per_value=240),
    function=fit,
    prepare=prepare,
    orders=(1, 2),
    results={"equation": EquationFit},
)
