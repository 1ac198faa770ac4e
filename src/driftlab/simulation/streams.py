"""Random numbers that depend on a seed and a name, and on nothing that ran before."""

from numpy.random import SFC64, Generator, SeedSequence


def stream(seed: int | None, *branch: int) -> Generator:
    """An independent generator for each branch of a seed."""
    return Generator(SFC64(SeedSequence(seed, spawn_key=branch)))
