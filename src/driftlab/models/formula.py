"""Formulas as data: parsed against a list of allowed names and never executed as text."""

import ast
import math
import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from driftlab.support.arrays import Array
from driftlab.support.errors import InputError, unknown

Parameters = tuple[tuple[str, float | str], ...]  # names and values; only numbers enter formulas
MAX_LENGTH = 5000
MAX_DEPTH = 150
CONSTANTS = {"pi": math.pi, "e": math.e}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, np.ufunc] = {
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "abs": np.absolute,
    "sign": np.sign,
    "min": np.minimum,
    "max": np.maximum,
}
ROUGH_TERMS = 11
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def coordinates(dimension: int) -> tuple[str, ...]:
    return tuple(f"x{j + 1}" for j in range(dimension))


def normalise(formula: str | float, variables: Sequence[str]) -> str:
    """Check a formula and spell it canonically. With one coordinate, `x` means `x1`."""
    names = {name: name for name in variables}
    if tuple(variables) == ("x1",):
        names = {"x": "x1", **names}
    return normalise_with(formula, names)


def state_names(dimension: int, order: int) -> dict[str, str]:
    """The entry of the state that each of a user's names stands for: v_j is entry d + j."""
    names = {}
    for derivatives, letter in enumerate("xv"[:order]):
        if dimension == 1:
            names[letter] = f"x{derivatives + 1}"
        for j in range(1, dimension + 1):
            names[f"{letter}{j}"] = f"x{derivatives * dimension + j}"
    return names


def normalise_with(
    formula: str | float, names: Mapping[str, str], parameters: Parameters = ()
) -> str:
    """The same, with each variable renamed by `names`, and each parameter by its value."""
    numbers = tuple((name, value) for name, value in parameters if not isinstance(value, str))
    return _normalise(str(formula).strip(), tuple(names.items()), numbers)


class _Substitution(ast.NodeTransformer):
    def __init__(self, parameters: Parameters) -> None:
        self.values = {name: float(value) for name, value in parameters}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self.values:
            return node
        # Parsed, a negative value becomes a negation, which keeps its brackets under a power.
        return ast.parse(repr(self.values[node.id]), mode="eval").body

    def visit_Call(self, node: ast.Call) -> ast.expr:
        node.args = [self.visit(argument) for argument in node.args]
        return node


@lru_cache(maxsize=4096)  # a diffusion matrix repeats its zeros
def _normalise(text: str, names: tuple[tuple[str, str], ...], parameters: Parameters) -> str:
    if len(text) > MAX_LENGTH:
        raise InputError(f"a formula may have at most {MAX_LENGTH} characters")
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            tree = ast.parse(text, mode="eval").body
        if parameters:
            tree = _Substitution(parameters).visit(tree)
        return ast.unparse(_rebuild(tree, dict(names), MAX_DEPTH))
    except InputError as error:
        raise InputError(f"in {text!r}: {error}") from None
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        raise InputError(f"{text!r} is not a formula such as '2*x - x**3'") from None


def _rebuild(node: ast.expr, names: Mapping[str, str], depth: int) -> ast.expr:
    """A fresh tree that holds only numbers, variables, arithmetic and allowed functions."""
    if depth == 0:
        raise InputError(f"it nests more than {MAX_DEPTH} operations")

    def inner(child: ast.expr) -> ast.expr:
        return _rebuild(child, names, depth - 1)

    match node:
        case ast.Constant(int() | float() as value) if math.isfinite(value):
            return ast.Constant(float(value))
        case ast.Name(name) if name in names:
            return ast.Name(names[name])
        case ast.Name(name) if name in CONSTANTS:
            return ast.Constant(CONSTANTS[name])
        case ast.Name(name):
            raise InputError(unknown("name", name, [*names, *CONSTANTS]))
        case ast.BinOp(_, ast.BitXor(), _):
            raise InputError("write powers with **, not ^")
        case ast.BinOp(left, ast.Pow(), ast.Constant(int() | float() as n)) if n in range(13):
            # Whole powers compile to multiplications.
            return ast.BinOp(inner(left), ast.Pow(), ast.Constant(int(n)))
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return ast.BinOp(inner(left), op, inner(right))
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return ast.UnaryOp(op, inner(operand))
        case ast.Call(ast.Name("rough"), [argument, ast.Constant(int() | float() as beta)], []):
            return _rough_series(ast.unparse(inner(argument)), beta)
        case ast.Call(ast.Name("rough")):
            raise InputError("rough takes an argument and a positive number, as in rough(x, 1.5)")
        case ast.Call(ast.Name(name), arguments, []):
            if name not in FUNCTIONS:
                raise InputError(unknown("function", name, [*FUNCTIONS, "rough"]))
            if len(arguments) != FUNCTIONS[name].nin:
                raise InputError(f"{name} takes {FUNCTIONS[name].nin} argument(s)")
            return ast.Call(ast.Name(name), [inner(argument) for argument in arguments], [])
    raise InputError(f"{ast.unparse(node)!r} is not allowed")


def _rough_series(argument: str, beta: float) -> ast.expr:
    """1.5 Σ 2^(−jβ) sin(2^j π u + φ_j), whose smoothness is β everywhere."""
    if len(argument) > MAX_LENGTH / 5:
        raise InputError("the argument of rough is too long")
    terms = (
        f"{1.5 * 2 ** (-j * beta)} * sin({2**j * math.pi} * ({argument}) + {j * GOLDEN_ANGLE})"
        for j in range(ROUGH_TERMS)
    )
    return _tree(" + ".join(terms))


@cache
def _tree(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


def _fold(node: ast.expr, scope: Mapping[str, Any], number: Callable[[Any], Any]) -> Any:
    match node:
        case ast.Constant(value):
            return value if isinstance(value, int) else number(value)
        case ast.Name(name):
            return scope[name]
        case ast.BinOp(left, op, right):
            return OPERATORS[type(op)](_fold(left, scope, number), _fold(right, scope, number))
        case ast.UnaryOp(op, operand):
            return OPERATORS[type(op)](_fold(operand, scope, number))
        case ast.Call(ast.Name(name), arguments):
            return scope[name](*(_fold(argument, scope, number) for argument in arguments))
    raise AssertionError("the formula was not normalised")


def evaluate(formula: str, **variables: Any) -> Any:
    """The value of a normalised formula. It is NaN or infinite where it is undefined."""
    with np.errstate(all="ignore"):
        return _fold(_tree(formula), FUNCTIONS | variables, np.float64)


def as_number(value: str | float, parameters: Parameters = ()) -> float:
    """A number, or the value of a formula without variables, such as 2*pi."""
    if not isinstance(value, str):
        return value
    return float(evaluate(normalise_with(value, {}, parameters)))


def state_scope(z: Array) -> dict[str, Array]:
    """A normalised formula calls the entries of the state x1, x2, …"""
    return dict(zip(coordinates(z.shape[1]), z.T))


def evaluate_at(formula: str, x: Array) -> Array:
    """A normalised formula at points of shape (n, d), or (n,) for one coordinate."""
    values = evaluate(formula, **state_scope(x[:, None] if x.ndim == 1 else x))
    return np.broadcast_to(values, len(x))


def variables_of(formula: str) -> set[str]:
    names = {node.id for node in ast.walk(_tree(formula)) if isinstance(node, ast.Name)}
    return names - set(FUNCTIONS)


def is_constant(formula: str) -> bool:
    return not variables_of(formula)


def substitute(formula: str, name: str, value: float) -> str:
    """A normalised formula with one of its variables held at a value."""
    return ast.unparse(_Substitution(((name, value),)).visit(ast.parse(formula, mode="eval")))


@cache
def derivative(formula: str) -> str:
    """The derivative of a normalised formula in one coordinate."""
    import sympy

    x = sympy.Symbol("x1", real=True)
    scope = {name: getattr(sympy, name, None) or getattr(sympy, name.title()) for name in FUNCTIONS}
    slope = sympy.diff(_fold(_tree(formula), scope | {"x1": x}, sympy.Float), x)
    try:
        return normalise(sympy.sstr(slope, full_prec=True).replace("Abs", "abs"), ["x1"])
    except InputError:
        raise InputError(f"{formula!r} is not smooth enough to differentiate") from None
