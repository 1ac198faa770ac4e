"""The prior odds of an equation's terms, compared on systems that no other benchmark uses.

    python benchmarks/term_prior.py [--replicates 20]

Paths take plain Euler steps with σ = 1 and no noise, so the likelihood is exactly a regression.
The default is to be the prior with most exact selections, among those that take a false term in
under 5% of the longest records about the origin.
"""

import argparse
from collections import defaultdict
from itertools import product

import numpy as np

import driftlab
from driftlab.estimators.equation.search import Quadratic, choose
from driftlab.estimators.equation.settings import EquationSettings
from driftlab.estimators.equation.terms import degree_weights, terms_for
from driftlab.estimators.likelihood.formulas.statement import Statement
from driftlab.models.formula import evaluate_at

DT, DURATIONS, TOTALS = 0.02, (50, 150, 450), (0.5, 1, 2, 4)
# The coefficient of each term, for each component.
SYSTEMS = {
    "double well": [{"x1": 2, "x1**3": -1}],
    "tilted well": [{"1": 1, "x1**3": -1}],
    "FitzHugh–Nagumo": [{"x1": 1, "x2": -1, "x1**3": -1 / 3}, {"1": 0.7, "x1": 0.5, "x2": -0.8}],
    "Maier–Stein": [{"x1": 1, "x1**3": -1, "x1*x2**2": -2}, {"x2": -1, "x1**2*x2": -1}],
    "triad": [{"x1": -1, "x2*x3": 1}, {"x2": -0.5, "x1*x3": 1}, {"x3": -1, "x1*x2": -2}],
    "ring of five": [{f"x{j + 1}": -1, f"x{(j + 1) % 5 + 1}": 0.7} for j in range(5)],
    "Duffing": [{"x2": 1}, {"x1": 1, "x2": -1.5, "x1**3": -1}],
    "Hopf": [
        {"x1": 1, "x2": -2, "x1**3": -1, "x1*x2**2": -1},
        {"x1": 2, "x2": 1, "x1**2*x2": -1, "x2**3": -1},
    ],
}
# Here a term has look-alikes of other degrees, which no length of record that is tried rules out.
AWAY_FROM_THE_ORIGIN = {
    "cascade": [{"1": 3, "x1": -1}, {"x1": 1, "x2": -1}, {"x2": 1, "x3": -0.5}],
    "predator and prey": [
        {"x1": 2, "x1**2": -0.1, "x1*x2": -0.1},
        {"x2": -0.5, "x1*x2": 0.1, "x2**2": -0.05},
    ],
    "driven triad": [
        {"1": 6, "x1": -1, "x2*x3": -1},
        {"x2": -2, "x3": -1, "x1*x3": 0.5},
        {"x3": -2, "x1*x2": 0.5},
    ],
}
SYSTEMS |= AWAY_FROM_THE_ORIGIN
STARTS = {"predator and prey": 10}
WEIGHTS = {
    "a degree's odds halve": degree_weights,
    "all degrees have the same odds": lambda k: degree_weights(k) * 2.0 ** k.clip(1),
    "a term's odds halve with its degree": lambda k: 0.5**k,
}


def paths(name, replicates):
    """With shape (replicates, steps, d)."""
    system = SYSTEMS[name]
    drift = [" + ".join(f"{c}*{term}" for term, c in terms.items()) for terms in system]
    n, start = round(max(DURATIONS) / DT), [STARTS.get(name, 0)] * len(system)
    drawn = driftlab.simulate(drift, dt=DT, n=n, paths=replicates, seed=0, start=start, substeps=1)
    return drawn.reshape(replicates, n, len(system))


def selections(path):
    """For each prior, the set of (component, term)."""
    x, d = path[:-1], path.shape[1]
    terms = terms_for(EquationSettings(), Statement(d, 1, (), (), ()), x, [None] * d)
    design = np.column_stack([evaluate_at(text, x) for text in terms.functions])
    information = np.kron(np.eye(d), design.T @ design * DT)
    quadratic = Quadratic(information, (np.diff(path, axis=0).T @ design).ravel())
    names = [text.replace("x", "x1") if d == 1 else text for text in terms.texts]
    at_two = np.full((1, d), 2.0)
    degrees = np.log2([evaluate_at(name, at_two)[0] for name in names]).astype(int)
    for rule, total in product(WEIGHTS, TOTALS):
        choices = choose(quadratic, terms.expansions, WEIGHTS[rule](degrees), total)
        chosen = {(j, names[k]) for j, choice in enumerate(choices) for k in choice.chosen}
        yield f"{rule}, {total} in all", chosen


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--replicates", type=int, default=20)
replicates = parser.parse_args().replicates
exact, false = defaultdict(list), defaultdict(list)
for name, system in SYSTEMS.items():
    truth = {(j, term) for j, terms in enumerate(system) for term in terms}
    for path, duration in product(paths(name, replicates), DURATIONS):
        for prior, selected in selections(path[: round(duration / DT)]):
            exact[prior].append(selected == truth)
            if duration == max(DURATIONS) and name not in AWAY_FROM_THE_ORIGIN:
                false[prior].append(bool(selected - truth))
for prior in exact:
    print(
        f"{prior}: exact in {np.mean(exact[prior]):.1%} of {len(exact[prior])}, a false term "
        f"in {np.mean(false[prior]):.1%} of the {len(false[prior])} longest"
    )
