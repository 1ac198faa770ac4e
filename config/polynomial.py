"""An example of your own estimator: a least-squares polynomial in one dimension."""

from dataclasses import dataclass

from numpy.polynomial import Polynomial


@dataclass
class PolynomialDrift:
    polynomial: Polynomial

    def drift(self, x):
        return self.polynomial(x)


def fit(observations, rng, degree=3):
    data = observations.block_means().regression(lag=observations.suitable_lag())
    return PolynomialDrift(Polynomial.fit(data.x[:, 0], data.target[:, 0], degree))
