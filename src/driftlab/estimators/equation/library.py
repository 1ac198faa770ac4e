"""The terms as the filter needs them: in a basis whose members the data tells well apart."""

import ast
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from driftlab.estimators.equation.terms import Terms
from driftlab.estimators.likelihood.formulas.starts import MOSTLY
from driftlab.models.formula import evaluate_at
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

COLLINEAR = 1e-10  # what is left of a function once earlier ones have made up for it
INVOLVED = 1e-6  # a function's share in making up for another
WELL_CONDITIONED = 100.0  # the filter's sums are in single precision


class Span(NamedTuple):
    """Of some terms: their loadings are axes·triangle."""

    axes: Array  # orthonormal, in the library's basis
    triangle: Array
    mixing: Array  # the axes as sums of the library's functions


@dataclass(frozen=True, eq=False)
class Library:
    terms: Terms
    kept: list[int]  # the terms that are no sum of earlier ones. All below is of these alone
    collinear: list[list[str]]  # each of the others, after those that it is a sum of
    mixing: Array  # the basis as sums of the functions; upper triangular
    loadings: Array  # the terms as sums of the basis; likewise

    @classmethod
    def of(cls, terms: Terms, inputs: Array) -> Self:
        values = _values(terms, inputs)
        sizes = np.sqrt(np.mean(values**2, axis=0))
        values = values / np.where(sizes > 0, sizes, 1) / np.sqrt(len(values))
        kept, collinear = _independent(_triangle(values))
        if not kept:
            raise InputError("terms: they are all zero on the data")
        # Sums of functions cost the filter time, so they are used only where they are needed.
        triangle = _triangle(values[:, kept])
        if np.linalg.cond(triangle) < WELL_CONDITIONED:
            triangle = np.eye(len(kept))
        mixing = np.triu(np.linalg.inv(triangle)) / sizes[kept, None]
        loadings = triangle * sizes[kept] @ terms.expansions[np.ix_(kept, kept)]
        named = [[terms.texts[k] for k in group] for group in collinear]
        return cls(terms, kept, named, mixing, loadings)

    @property
    def size(self) -> int:
        return len(self.kept)

    @property
    def whole(self) -> Span:
        return Span(np.eye(self.size), self.loadings, self.mixing)

    def span(self, chosen: list[int]) -> Span:
        axes, triangle = np.linalg.qr(self.loadings[:, chosen])
        expansions = self.terms.expansions[np.ix_(self.kept, self.kept)]
        is_needed = expansions[:, chosen].any(axis=1, keepdims=True)  # the rest is rounding error
        return Span(axes, triangle, is_needed * (self.mixing @ axes))

    def field_formulas(self, spans: list[Span]) -> tuple[str, ...]:
        """For each component, a normalised formula with a parameter for each of its axes."""
        functions, numbers = [self.terms.functions[k] for k in self.kept], count(1)

        def axis(weights: list[float]) -> str:
            return " + ".join(f"{w!r} * ({text})" for w, text in zip(weights, functions) if w)

        return tuple(
            " + ".join(f"p{next(numbers)} * ({axis(each)})" for each in span.mixing.T.tolist())
            or "0.0"
            for span in spans
        )

    def written(self, chosen: list[int], prefix: str) -> str:
        """As a user would write it. A coefficient's name ends in the number of its term."""
        products = []
        for k in (self.kept[position] for position in chosen):
            text, name = self.terms.texts[k], f"{prefix}{k + 1}"
            if _is_sum(self.terms.functions[k]):
                text = f"({text})"
            products.append(name if text == "1" else f"{name}*{text}")
        return " + ".join(products) or "0"


def _triangle(columns: Array) -> Array:
    """R of the QR factors: the same lengths and angles, in few rows."""
    return np.asarray(np.linalg.qr(columns, mode="r"))


def _is_sum(formula: str) -> bool:
    match ast.parse(formula, mode="eval").body:
        case ast.BinOp(_, ast.Add() | ast.Sub(), _) | ast.UnaryOp():
            return True
    return False


def _values(terms: Terms, inputs: Array) -> Array:
    """Of each function, wherever all are defined. Noise may put a few states out of a domain."""
    values = np.column_stack([evaluate_at(text, inputs) for text in terms.functions])
    with np.errstate(over="ignore"):
        is_defined = np.isfinite(values**2)
    if is_defined.all(axis=1).mean() < MOSTLY:
        ranges = ", ".join(f"{x.min():.4g} to {x.max():.4g}" for x in inputs.T)
        raise InputError(
            f"terms: {terms.texts[is_defined.mean(axis=0).argmin()]} is undefined on the data, "
            f"which runs from {ranges}. It may take a logarithm, a root or a power of a negative "
            "number, divide by zero, or overflow"
        )
    return values[is_defined.all(axis=1)]


def _independent(columns: Array) -> tuple[list[int], list[list[int]]]:
    """Of columns of length 1: those that are no sum of earlier ones, and a group for each other."""
    kept: list[int] = []
    groups = []
    for k, column in enumerate(columns.T):
        triangle = _triangle(columns[:, [*kept, k]])
        if np.linalg.norm(triangle[len(kept) :, -1]) > COLLINEAR:
            kept.append(k)
            continue
        shares = np.linalg.lstsq(columns[:, kept], column)[0]
        groups.append([*(j for j, share in zip(kept, shares) if abs(share) > INVOLVED), k])
    return kept, groups
