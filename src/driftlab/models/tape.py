"""Normalised formulas as a list of elementary operations, which compiled code can run as data.

So a new formula compiles nothing. A register holds an input, a number or an operation's result.
"""

import ast
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from driftlab.models.formula import FUNCTIONS, evaluate, is_constant
from driftlab.support.arrays import Array

ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, MULTIPLY_ADD = range(6)
CODES = {name: MULTIPLY_ADD + 1 + position for position, name in enumerate(FUNCTIONS)}
ARITHMETIC = {ast.Add: ADD, ast.Sub: SUBTRACT, ast.Mult: MULTIPLY, ast.Div: DIVIDE}
LARGEST_WHOLE_POWER = 12  # that becomes multiplications, which also serve a negative base


class Tape(NamedTuple):
    operations: Array  # rows of a code, the result's register, and those of three arguments
    registers: Array  # with the numbers filled in; the variables come first
    results: Array  # the register of each formula
    # For each formula in turn, last first: the operations through which a parameter reaches it.
    sweeps: Array
    sweep_bounds: Array


@dataclass
class _Recorder:
    registers: list[float]
    known: dict[object, int]  # the register of each name, number and operation so far
    operations: list[tuple[int, ...]] = field(default_factory=list)

    def number(self, value: float) -> int:
        return self._register(("number", value), value)

    def apply(self, code: int, *arguments: int) -> int:
        padded = (*arguments, *arguments[:1] * (3 - len(arguments)))
        if (code, padded) not in self.known:
            self.operations.append((code, len(self.registers), *padded))
        return self._register((code, padded), 0.0)

    def record(self, node: ast.expr) -> int:
        match node:
            case ast.Name(name):
                return self.known[name]
            case ast.Constant(int() | float() as value):
                return self.number(float(value))
            case ast.UnaryOp(ast.USub(), operand):
                return self.apply(MULTIPLY, self.number(-1.0), self.record(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.record(operand)
            case ast.BinOp(base, ast.Pow(), exponent):
                return self._power(self.record(base), exponent)
            case ast.BinOp(rest, ast.Add(), ast.BinOp(left, ast.Mult(), right)):
                return self.apply(MULTIPLY_ADD, *map(self.record, (left, right, rest)))
            case ast.BinOp(left, operator, right):
                return self.apply(ARITHMETIC[type(operator)], self.record(left), self.record(right))
            case ast.Call(ast.Name(name), arguments):
                return self.apply(CODES[name], *map(self.record, arguments))
        raise ValueError("the formula was not normalised")

    def _power(self, base: int, exponent: ast.expr) -> int:
        text = ast.unparse(exponent)
        power = float(evaluate(text)) if is_constant(text) else np.nan
        if abs(power) not in range(LARGEST_WHOLE_POWER + 1):
            return self.apply(POWER, base, self.record(exponent))
        product = base if power else self.number(1.0)
        for _ in range(int(abs(power)) - 1):
            product = self.apply(MULTIPLY, product, base)
        return product if power >= 0 else self.apply(DIVIDE, self.number(1.0), product)

    def _register(self, key: object, value: float) -> int:
        if key not in self.known:
            self.known[key] = len(self.registers)
            self.registers.append(value)
        return self.known[key]


@lru_cache(maxsize=256)
def record(formulas: tuple[str, ...], inputs: int, parameters: int) -> Tape:
    """For formulas in the inputs x1, x2, … and the parameters p1, p2, …"""
    names = [f"x{j + 1}" for j in range(inputs)] + [f"p{k + 1}" for k in range(parameters)]
    recorder = _Recorder([0.0] * len(names), {name: k for k, name in enumerate(names)})
    results = [recorder.record(ast.parse(text, mode="eval").body) for text in formulas]

    varying = set(range(inputs, len(names)))
    for _, result, *arguments in recorder.operations:
        if varying.intersection(arguments):
            varying.add(result)
    sweeps = [_sweep(recorder.operations, varying, result) for result in results]
    return Tape(
        operations=np.array(recorder.operations, np.uint32).reshape(-1, 5),
        registers=np.array(recorder.registers),
        results=np.array(results, np.uint32),
        sweeps=np.array([position for sweep in sweeps for position in sweep], np.uint32),
        sweep_bounds=np.cumsum([0, *map(len, sweeps)]),
    )


def _sweep(operations: list[tuple[int, ...]], varying: set[int], final: int) -> list[int]:
    needed, sweep = {final}, []
    for position, (_, result, *arguments) in reversed(list(enumerate(operations))):
        if result in needed and result in varying:
            needed.update(arguments)
            sweep.append(position)
    return sweep
