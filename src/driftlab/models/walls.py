"""Where the formulas of a model end: below zero in a square root, or at a pole.

A wall is a formula that is positive inside the state space and negative beyond it, so the space
may be a half-line, a box, a disc or a simplex. Fitted dynamics end where the data does instead.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from driftlab.models.formula import evaluate_at, is_constant
from driftlab.support.arrays import Array

# For each function, what must not be negative in terms of its argument.
DOMAINS = {
    "sqrt": "{}",
    "log": "{}",
    "asin": "1.0 - ({}) ** 2",
    "acos": "1.0 - ({}) ** 2",
    "atanh": "1.0 - ({}) ** 2",
    "acosh": "({}) - 1.0",
}
OBLIQUE_FACES = 28  # in all: round a disc, the polygon is then a circle to 0.5%
PROBES = 2000
BISECTIONS = 60  # enough to exhaust a float
POLE_GROWTH = 100  # over a millionfold approach; a removable singularity does not grow


@dataclass(frozen=True, eq=False)
class Walls:
    formulas: tuple[str, ...] = ()
    has_pole: bool = False
    faces: Array | None = None  # flat and reflecting: rows of an outward normal, then its distance

    def inside(self, x: Array) -> Array:
        """For each row of x, whether it is on the right side of every wall."""
        inside = np.ones(len(x), dtype=bool)
        for wall in self.formulas:
            inside &= evaluate_at(wall, x) >= 0
        if self.faces is not None:
            inside &= (x @ self.faces[:, :-1].T <= self.faces[:, -1]).all(axis=1)
        return inside


def faces_round(states: Array, axes: Sequence[int]) -> Array:
    """A polytope that just holds the states, with faces at even angles in each plane of `axes`."""
    size = states.shape[1]
    directions = [sign * np.eye(size)[axis] for axis in axes for sign in (1, -1)]
    planes = list(combinations(axes, 2))
    per_quadrant = OBLIQUE_FACES // (4 * len(planes)) if planes else 0
    for first, second in planes:
        for angle in np.linspace(0, 2 * np.pi, 4 * (per_quadrant + 1), endpoint=False):
            directions.append(np.zeros(size))
            directions[-1][[first, second]] = np.cos(angle), np.sin(angle)
    distinct = np.unique(np.round(directions, 12).reshape(-1, size), axis=0)
    normals = distinct / states.std(axis=0).clip(np.finfo(float).tiny ** 0.5)
    return np.column_stack([normals, (states @ normals.T).max(axis=0)])


def find_walls(formulas: Sequence[str], centre: Array) -> Walls:
    """The walls of the region around `centre` in which all the formulas are defined."""
    walls: dict[str, bool] = {}  # whether each is a pole
    for formula in dict.fromkeys(formulas):
        for edge, is_pole in _edges(formula):
            if is_constant(edge):
                continue
            if is_pole and evaluate_at(edge, centre[None])[0] < 0:
                edge = f"-({edge})"
            beyond = _point_beyond(edge, centre)
            if beyond is None:
                continue
            if is_pole and not _diverges(formula, edge, centre, beyond):
                continue
            walls[edge] = walls.get(edge, False) or is_pole
    return Walls(tuple(walls), has_pole=any(walls.values()))


def _edges(formula: str) -> Iterator[tuple[str, bool]]:
    """Formulas at whose zeros this one may end, and whether it would end in a pole."""
    for node in ast.walk(ast.parse(formula, mode="eval")):
        match node:
            case ast.Call(ast.Name(name), [argument]) if name in DOMAINS:
                edge = DOMAINS[name].format(ast.unparse(argument))
                yield edge, False
            case ast.Call(ast.Name("tan"), [argument]):
                yield f"cos({ast.unparse(argument)})", True
            case ast.BinOp(_, ast.Div(), divisor):
                yield from ((factor, True) for factor in _factors(divisor))
            case ast.BinOp(base, ast.Pow(), exponent):
                power = _number(exponent)
                if power is None or power % 1:
                    yield ast.unparse(base), False
                if power is not None and power < 0:
                    yield ast.unparse(base), True


def _factors(node: ast.expr) -> Iterator[str]:
    """x**2 never changes sign, but its factor does."""
    match node:
        case ast.BinOp(left, ast.Mult(), right):
            yield from _factors(left)
            yield from _factors(right)
        case ast.BinOp(base, ast.Pow(), _) | ast.Call(ast.Name("sqrt"), [base]):
            yield from _factors(base)
        case _:
            yield ast.unparse(node)


def _number(node: ast.expr) -> float | None:
    text = ast.unparse(node)
    return float(evaluate_at(text, np.zeros(1))[0]) if is_constant(text) else None


def _point_beyond(edge: str, centre: Array) -> Array | None:
    """The nearest of many points, at all distances and directions, where `edge` is negative."""
    directions = np.random.default_rng(0).normal(size=(PROBES, len(centre)))
    probes = centre + directions * np.geomspace(1e-12, 1e12, PROBES)[:, None]
    negative = np.flatnonzero(evaluate_at(edge, probes) < 0)
    return probes[negative[0]] if len(negative) else None


def last_inside(walls: Walls, inner: Array, outer: Array) -> Array:
    """Where the line from each row of `inner` to that of `outer` meets a wall."""
    for _ in range(BISECTIONS):
        middle = (inner + outer) / 2
        inside = walls.inside(middle)[:, None]
        inner = np.where(inside, middle, inner)
        outer = np.where(inside, outer, middle)
    return inner


def _diverges(formula: str, edge: str, centre: Array, beyond: Array) -> bool:
    """Tells 1/x from sin(x)/x. Even a slow divergence, as of 1/sqrt(x), counts."""
    zero = last_inside(Walls((edge,)), centre[None], beyond[None])
    approach = zero + np.array([[1e-3], [1e-9]]) * (zero - beyond)
    far, near = np.abs(evaluate_at(formula, approach))
    return bool(near > POLE_GROWTH * far)
