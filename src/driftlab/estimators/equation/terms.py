"""The terms that an equation is chosen from, as formulas in the data's own names and units."""

import math
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from driftlab.estimators.equation.settings import EquationSettings
from driftlab.estimators.likelihood.formulas.statement import Statement
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, naming

# The filter's time grows with the square of the number of coefficients.
MAX_TERMS = 100
MAX_COEFFICIENTS = 700
DEGREE_ODDS = 0.5  # the prior odds of all terms of one degree, over those of a degree lower


class Terms(NamedTuple):
    """Far from the origin, powers of x are almost parallel. Those of x − its mean are not."""

    texts: list[str]  # as the user reads them
    weights: Array  # in proportion to their prior odds
    functions: list[str]  # normalised formulas that have the same span
    expansions: Array  # upper triangular: column k gives term k as a sum of the functions


def check(settings: EquationSettings, statement: Statement) -> None:
    """All that can be refused before anything is fitted."""
    if settings.terms and settings.degree is not None:
        raise InputError("degree: it belongs to the polynomials, which `terms` replaces")
    if settings.terms:
        check_size(len(settings.terms), statement.dimension)
    else:
        inputs = len(_input_names(statement))
        degree = _degree(settings, inputs)
        check_size(math.comb(inputs + degree, degree), statement.dimension)


def terms_for(
    settings: EquationSettings, statement: Statement, inputs: Array, periods: list[float | None]
) -> Terms:
    """`inputs` holds states and covariates. `periods` are those of coordinates that go round."""
    check(settings, statement)
    if settings.terms:
        texts = [str(term).strip() for term in settings.terms]
        texts = ["1" if text == "1.0" else text for text in texts]
        return _as_written(texts, np.ones(len(texts)), statement)
    names = _input_names(statement)
    powers = _powers(len(names), _degree(settings, len(names)))
    periods = periods + [None] * (len(names) - len(periods))
    products = [(text, each.sum()) for each in powers for text in _products(names, each, periods)]
    check_size(len(products), statement.dimension)
    texts = [text for text, _ in products]
    weights = degree_weights(np.array([degree for _, degree in products]))
    if any(periods):
        return _as_written(texts, weights, statement)
    return Terms(texts, weights, *_standardised(powers, inputs))


def degree_weights(degrees: Array) -> Array:
    """The terms of one degree share its odds. The constant counts as linear."""
    classes = degrees.clip(1)
    return DEGREE_ODDS**classes / np.bincount(classes)[classes]


def _degree(settings: EquationSettings, inputs: int) -> int:
    """The default keeps the library to a few dozen terms."""
    if settings.degree is not None:
        return settings.degree
    return 5 if inputs == 1 else 3 if inputs <= 4 else 2


def check_size(terms: int, dimension: int) -> None:
    if terms > MAX_TERMS or terms * dimension > MAX_COEFFICIENTS:
        raise InputError(
            f"the library has {terms:,} terms for each of {dimension} coordinate(s). It may have "
            f"{MAX_TERMS} for each, and {MAX_COEFFICIENTS} in all: give a lower `degree`, or "
            "fewer `terms`"
        )


def _input_names(statement: Statement) -> list[str]:
    numbers = [""] if statement.dimension == 1 else map(str, range(1, statement.dimension + 1))
    state = [letter + number for letter, number in product("xv"[: statement.order], numbers)]
    return [*state, *statement.covariates]


def _as_written(texts: list[str], weights: Array, statement: Statement) -> Terms:
    with naming("terms"):
        return Terms(texts, weights, list(statement.normalised(texts)), np.eye(len(texts)))


def _powers(inputs: int, degree: int) -> Array:
    """A row for each monomial, by rising degree."""
    choices = [
        np.array(choice, int)
        for total in range(degree + 1)
        for choice in combinations_with_replacement(range(inputs), total)
    ]
    return np.array([np.bincount(choice, minlength=inputs) for choice in choices])


def _products(names: list[str], powers: Array, periods: list[float | None]) -> list[str]:
    """One monomial. Round a circle, a sine and a cosine take the place of each power."""
    factors = []
    for name, power, period in zip(names, powers, periods):
        if power and period:
            angle = f"{2 * math.pi * power / period:.9g}*{name}".removeprefix("1*")
            factors.append([f"sin({angle})", f"cos({angle})"])
        elif power:
            factors.append([name if power == 1 else f"{name}**{power}"])
    return ["*".join(choice) or "1" for choice in product(*factors)]


def _standardised(powers: Array, inputs: Array) -> tuple[list[str], Array]:
    """The monomials of u = (x − centre)/spread, and the binomial expansions of those of x."""
    centres, spreads = inputs.mean(axis=0), inputs.std(axis=0)
    spreads[spreads == 0] = 1.0
    standard = [
        f"((x{j + 1} - {centre!r}) * {1 / spread!r})"
        for j, (centre, spread) in enumerate(zip(centres.tolist(), spreads.tolist()))
    ]
    functions = [" * ".join(np.repeat(standard, each)) or "1.0" for each in powers]
    of_u, of_x = powers[:, None], powers[None, :]
    binomials = np.vectorize(math.comb)(of_x, of_u)
    expansions = binomials * centres ** (of_x - of_u).clip(0) * spreads**of_u
    return functions, expansions.prod(axis=2)
