"""NumPy's standard normal draws from an SFC64 stream, for compiled code.

A `Generator` calls through a pointer for each draw, which takes as long as the rest of a step. Here
the stream's four words stay in registers. The method is Marsaglia and Tsang's (2000) ziggurat:
layers of equal area cover the density, and a point drawn in one is nearly always below it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from driftlab.support.inlining import inlined

Array = NDArray[Any]
Words = Any  # four unsigned integers of 64 bits

LAYERS = 256
TAIL = 3.6541528853610088  # where the lowest layer's rectangle ends, if there are so many
# A draw's lowest 8 bits choose the layer, the next the sign, and the 52 after it the position.
SIGN_BIT, POSITION_BITS = 8, 52


def _widths() -> Array:
    """Of the lowest layer with its tail, and then of the others from the top down."""
    area = TAIL * math.exp(-(TAIL**2) / 2) + math.sqrt(math.pi / 2) * math.erfc(TAIL / math.sqrt(2))
    rising = [TAIL]
    while len(rising) < LAYERS - 1:
        top = math.exp(-(rising[-1] ** 2) / 2) + area / rising[-1]
        rising.append(math.sqrt(-2 * math.log(top)))
    return np.array([area * math.exp(TAIL**2 / 2), *reversed(rising)])


WIDTHS = _widths()
STEPS = WIDTHS / 2**POSITION_BITS
SURE = np.r_[TAIL, 0.0, WIDTHS[1:-1]]  # so far, all of a layer is below the density
HEIGHTS = np.r_[1.0, np.exp(-(WIDTHS[1:] ** 2) / 2)]  # layer k lies between entries k and k − 1


def words_of(rngs: Sequence[Generator]) -> Array:
    return np.array([rng.bit_generator.state["state"]["state"] for rng in rngs], np.uint64)


def resume(rngs: Sequence[Generator], words: Array) -> None:
    """Let each generator go on from where a kernel has left its words."""
    for rng, own in zip(rngs, words):
        rng.bit_generator.state = {**rng.bit_generator.state, "state": {"state": own}}


@inlined
def load_words(row: Array) -> Words:
    return row[0], row[1], row[2], row[3]


@inlined
def store_words(words: Words, row: Array) -> None:
    row[0], row[1], row[2], row[3] = words


@inlined
def next_bits(words: Words) -> tuple[Any, Words]:
    a, b, c, counter = words
    bits = a + b + counter
    turned = (c << np.uint64(24)) | (c >> np.uint64(40))
    return bits, (
        b ^ (b >> np.uint64(11)),
        c + (c << np.uint64(3)),
        turned + bits,
        counter + np.uint64(1),
    )


@inlined
def next_uniform(words: Words) -> tuple[float, Words]:
    bits, words = next_bits(words)
    return np.int64(bits >> np.uint64(11)) / 2**53, words


@inlined
def next_normal(words: Words) -> tuple[float, Words]:
    while True:
        bits, words = next_bits(words)
        layer = bits & np.uint64(LAYERS - 1)
        position = np.int64(bits >> np.uint64(SIGN_BIT + 1)) & (2**POSITION_BITS - 1)
        size, sign = position * STEPS[layer], 1 - 2 * (np.int64(bits) >> SIGN_BIT & 1)
        if size < SURE[layer]:
            return sign * size, words
        if layer == 0:
            size, words = in_the_tail(words)
            return (1 - 2 * (position >> SIGN_BIT & 1)) * size, words
        share, words = next_uniform(words)
        bottom, top = HEIGHTS[layer], HEIGHTS[np.int64(layer) - 1]
        if bottom + share * (top - bottom) < math.exp(-size * size / 2):
            return sign * size, words


@inlined
def in_the_tail(words: Words) -> tuple[float, Words]:
    """By rejection from an exponential law."""
    while True:
        first, words = next_uniform(words)
        second, words = next_uniform(words)
        excess = -math.log1p(-first) / TAIL
        if -2 * math.log1p(-second) > excess * excess:
            return TAIL + excess, words
