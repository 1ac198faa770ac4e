"""Fitted fields as compiled code takes them: named tuples of plain numbers and arrays."""

from typing import NamedTuple

from driftlab.support.arrays import Array

NEAREST = 1e-100  # to a pole: keeps the logarithm finite at it, and beyond


class PackedAxis(NamedTuple):
    low: float
    density: float  # intervals per unit
    intervals: int
    terms: int
    ends: int  # the position in `Ends`
    below: float  # the poles, infinite where there is none
    above: float


class PackedSpline(NamedTuple):
    axes: tuple[PackedAxis, ...]
    coefficients: Array
    # Room for the products of B-splines that live at one state.
    terms: Array
    values: Array


class PackedFeatures(NamedTuple):
    directions: Array  # (curves, inputs)
    axes: Array  # a `PackedAxis` in each row
    stops: Array  # after each curve's last function
    functions: Array  # a row of B-spline coefficients for each function
    factors: Array
    owners: Array
    coefficients: Array
    values: Array  # room for the functions' values


class PackedFormulas(NamedTuple):
    operations: Array  # these four are a `Tape`'s
    results: Array
    sweeps: Array
    sweep_bounds: Array
    inputs: int  # the state's entries and the covariates
    argument_map: Array  # a row of shifts and a row of scales
    result_map: Array
    sizes: Array
    work: Array  # rows of the registers' values, slopes and adjoints
