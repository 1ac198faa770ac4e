"""A fit's equation as MathML, which a browser sets by itself, and as LaTeX."""

import ast
import keyword
import re
from dataclasses import dataclass
from html import escape

SUM, PRODUCT, POWER, ATOM = range(4)  # how tightly each holds together


@dataclass(frozen=True)
class Notation:
    """Each is a template for the % operator."""

    number: str
    letter: str
    word: str  # a name of several letters, or a function
    operator: str
    subscript: str
    power: str
    fraction: str
    root: str
    brackets: str
    bars: str
    minus: str
    times: str
    thin_space: str
    pi: str
    sigma: str
    underscore: str


MATHML = Notation(
    number="<mn>%s</mn>",
    letter="<mi>%s</mi>",
    word='<mi mathvariant="normal">%s</mi>',
    operator="<mo>%s</mo>",
    subscript="<msub>%s<mn>%s</mn></msub>",
    power="<msup><mrow>%s</mrow><mrow>%s</mrow></msup>",
    fraction="<mfrac><mrow>%s</mrow><mrow>%s</mrow></mfrac>",
    root="<msqrt>%s</msqrt>",
    brackets="<mrow><mo>(</mo>%s<mo>)</mo></mrow>",
    bars="<mrow><mo>|</mo>%s<mo>|</mo></mrow>",
    minus="<mo>−</mo>",
    times="<mo>×</mo>",
    thin_space='<mspace width="0.17em"></mspace>',
    pi="<mi>π</mi>",
    sigma="<mi>σ</mi>",
    underscore="_",
)
LATEX = Notation(
    number="%s",
    letter="%s",
    word=r"\mathrm{%s}",
    operator=" %s ",
    subscript="%s_{%s}",
    power="{%s}^{%s}",
    fraction=r"\frac{%s}{%s}",
    root=r"\sqrt{%s}",
    brackets=r"\left(%s\right)",
    bars=r"\left|%s\right|",
    minus=" - ",
    times=r" \times ",
    thin_space=r"\,",
    pi=r"\pi ",
    sigma=r"\sigma ",
    underscore=r"\_",
)


def equations(
    drift: list[str], diffusion: list[list[str]], order: int, notation: Notation
) -> list[str]:
    """A line for each coordinate. A field without formulas stands as b or σ."""
    n, d = notation, len(drift or diffusion)

    def times_change(factor: str, name: str) -> str:
        return factor + n.thin_space + change(name)

    def change(name: str) -> str:
        return n.word % "d" + _name(name, n)

    lines = []
    marks = [str(j + 1) if d > 1 else "" for j in range(d)]
    for j, mark in enumerate(marks):
        rate = typeset(drift[j], n, PRODUCT) if drift else _name(f"b{mark}", n)
        terms = [times_change(rate, "t")]
        if diffusion:
            entries = [(k, text) for k, text in zip(marks, diffusion[j]) if not is_zero(text)]
            terms += [times_change(typeset(text, n, PRODUCT), f"W{k}") for k, text in entries]
        else:
            terms.append(times_change(n.subscript % (n.sigma, mark) if mark else n.sigma, "W"))
        moved, equals = f"x{mark}", n.operator % "="
        if order == 2:
            lines.append(change(moved) + equals + times_change(_name(f"v{mark}", n), "t"))
            moved = f"v{mark}"
        lines.append(change(moved) + equals + (n.operator % "+").join(terms))
    return lines


def is_zero(text: str) -> bool:
    return text.strip() in ("0", "0.0")


def typeset(formula: str, notation: Notation, at_least: int = SUM) -> str:
    # A covariate may be called lambda, which Python's parser would refuse.
    text = re.sub(r"\w+", lambda word: word[0] + "_" * keyword.iskeyword(word[0]), formula)
    return _held(ast.parse(text.strip(), mode="eval").body, notation, at_least)


def _held(node: ast.expr, n: Notation, at_least: int) -> str:
    text, tightness = _written(node, n)
    return text if tightness >= at_least else n.brackets % text


def _written(node: ast.expr, n: Notation) -> tuple[str, int]:
    match node:
        case ast.Constant(int() | float() as value):
            return _number(value, n)
        case ast.Name(name):
            return _name(name, n), ATOM
        case ast.UnaryOp(ast.USub(), operand):
            return n.minus + _held(operand, n, PRODUCT), SUM
        case ast.UnaryOp(ast.UAdd(), operand):
            return _written(operand, n)
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
            between = n.operator % "+" if isinstance(sign, ast.Add) else n.minus
            return _held(left, n, SUM) + between + _held(right, n, PRODUCT), SUM
        case ast.BinOp(ast.UnaryOp(ast.USub(), left), ast.Mult(), right):
            return n.minus + _held(ast.BinOp(left, ast.Mult(), right), n, PRODUCT), SUM
        case ast.BinOp(left, ast.Mult(), right):
            return _product(left, right, n)
        case ast.BinOp(left, ast.Div(), right):
            return n.fraction % (_held(left, n, SUM), _held(right, n, SUM)), POWER
        case ast.BinOp(left, ast.Pow(), right):
            return n.power % (_held(left, n, ATOM), _held(right, n, SUM)), POWER
        case ast.Call(ast.Name("sqrt"), [argument]):
            return n.root % _held(argument, n, SUM), POWER
        case ast.Call(ast.Name("abs"), [argument]):
            return n.bars % _held(argument, n, SUM), ATOM
        case ast.Call(ast.Name(name), arguments):
            inside = (n.operator % ",").join(_held(each, n, SUM) for each in arguments)
            return n.word % name + n.brackets % inside, ATOM
    raise ValueError(f"{ast.unparse(node)!r} is no part of a formula")


def _product(left: ast.expr, right: ast.expr, n: Notation) -> tuple[str, int]:
    # A minus in front of the first factor needs no brackets, but makes the product as loose.
    is_signed = _is_signed(left)
    first = _held(left, n, SUM if is_signed else PRODUCT)
    between = n.times if ast.unparse(right)[0].isdigit() else n.thin_space
    return first + between + _held(right, n, PRODUCT), SUM if is_signed else PRODUCT


def _is_signed(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _is_signed(node.left)
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)


def _number(value: float, n: Notation) -> tuple[str, int]:
    digits, _, exponent = f"{value:.15g}".partition("e")
    if not exponent:
        return n.number % digits, ATOM
    power = n.minus * (int(exponent) < 0) + n.number % abs(int(exponent))
    return n.number % digits + n.times + n.power % (n.number % 10, power), PRODUCT


def _name(name: str, n: Notation) -> str:
    if name == "pi":
        return n.pi
    if found := re.fullmatch(r"([^\W\d_])(\d*)", name):
        return n.subscript % (n.letter % found[1], found[2]) if found[2] else n.letter % name
    return n.word % escape(name.removesuffix("_")).replace("_", n.underscore)
