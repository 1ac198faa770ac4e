"""The prior odds of an equation's terms, compared on systems that no other benchmark uses.

    python benchmarks/term_prior.py [--replicates 20]

Paths take plain Euler steps with σ = 1 and no noise, so the likelihood is exactly a regression.
The default is to be the value with most exact selections, among those that take a false term in
under 5% of the longest records.
"""

import argparse
from collections import defaultdict

import numpy as np

import driftlab
from driftlab.estimators.equation.search import Quadratic, choose
from driftlab.estimators.equation.settings import EquationSettings
from driftlab.estimators.equation.terms import terms_for
from driftlab.estimators.likelihood.formulas.statement import Statement
from driftlab.models.formula import evaluate_at

DT, DURATIONS, ODDS = 0.02, (50, 150, 450), (0.5, 1, 2, 4, 8)
# The coefficient of each term, for each component.
SYSTEMS = {
    "double well": [{"x1": 2, "x1**3": -1}],
    "tilted well": [{"1": 1, "x1**3": -1}],
    "FitzHugh–Nagumo": [{"x1": 1, "x2": -1, "x1**3": -1 / 3}, {"1": 0.7, "x1": 0.5, "x2": -0.8}],
    "Maier–Stein": [{"x1": 1, "x1**3": -1, "x1*x2**2": -2}, {"x2": -1, "x1**2*x2": -1}],
    "triad": [{"x1": -1, "x2*x3": 1}, {"x2": -0.5, "x1*x3": 1}, {"x3": -1, "x1*x2": -2}],
    "ring of five": [{f"x{j + 1}": -1, f"x{(j + 1) % 5 + 1}": 0.7} for j in range(5)],
}


def paths(system, replicates):
    """With shape (replicates, steps, d)."""
    drift = [" + ".join(f"{c}*{term}" for term, c in terms.items()) for terms in system]
    n, start = round(max(DURATIONS) / DT), [0] * len(system)
    drawn = driftlab.simulate(drift, dt=DT, n=n, paths=replicates, seed=0, start=start, substeps=1)
    return drawn.reshape(replicates, n, len(system))


def selections(path):
    """For each value of the odds, the set of (component, term)."""
    x, d = path[:-1], path.shape[1]
    terms = terms_for(EquationSettings(), Statement(d, 1, (), (), ()), x, [None] * d)
    design = np.column_stack([evaluate_at(text, x) for text in terms.functions])
    information = np.kron(np.eye(d), design.T @ design * DT)
    quadratic = Quadratic(information, (np.diff(path, axis=0).T @ design).ravel())
    names = [text.replace("x", "x1") if d == 1 else text for text in terms.texts]
    for odds in ODDS:
        choices = choose(quadratic, terms.expansions, terms.weights, odds)
        yield odds, {(j, names[k]) for j, choice in enumerate(choices) for k in choice.chosen}


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--replicates", type=int, default=20)
replicates = parser.parse_args().replicates
exact, false = defaultdict(list), defaultdict(list)
for system in SYSTEMS.values():
    truth = {(j, term) for j, terms in enumerate(system) for term in terms}
    for path in paths(system, replicates):
        for duration in DURATIONS:
            for odds, selected in selections(path[: round(duration / DT)]):
                exact[odds].append(selected == truth)
                if duration == max(DURATIONS):
                    false[odds].append(bool(selected - truth))
for odds in ODDS:
    print(
        f"odds {odds}: exact in {np.mean(exact[odds]):.1%} of {len(exact[odds])}, a false term "
        f"in {np.mean(false[odds]):.1%} of the {len(false[odds])} longest"
    )
