"""What the compiled filter takes and fills. All are plain numbers and arrays."""

from typing import Any, NamedTuple

from driftlab.support.arrays import Array

# What happens before a block is seen.
CONTINUES, RESTARTS, FIRST = range(3)


class Series(NamedTuple):
    """A row for each block."""

    values: Array  # (n, d)
    begins: Array  # CONTINUES; RESTARTS after a long gap; or is the FIRST of a track
    steps: Array  # the time since the block before
    substeps: Array
    counts: Array  # of the values that it averages
    blurs: Array
    known_noise: Array  # (n, d) variances, or no rows
    first_scores: Array  # (n, d): what a Gaussian law of the first state misses, or no rows
    covariates: Array  # (n, k)


class Parameters(NamedTuple):
    drift: Any  # a packed field
    diffusion: Any  # a packed field, as `ScaleDiffusion` reads it
    noise: Array  # (d,) variances. Below zero it is blur, in units of time
    memory: Array  # (2, d): the variance and the log rate of the noise that has memory
    first_law: Array  # (2, size): the mean and the variance of a track's first state
    typical_law: Array  # the same, for a state about which nothing is known


class Columns(NamedTuple):
    """Where each group of parameters starts in θ. The drift's come first."""

    diffusion: int
    noise: int
    memory: int
    first_law: int
    varying: int  # the first of the tile in which the diffusion's start
    carried: int  # from this one on, the covariance's dependence on a parameter is followed


class Rules(NamedTuple):
    nodes: Array  # rows of a weight for the drift, one for the diffusion, and a standard point
    outlier: float  # in standard deviations: a larger innovation loses weight


class Memory(NamedTuple):
    """What lasts from one stretch of blocks to the next, and room to work in."""

    mean: Array  # (1, n)
    covariance: Array  # (n, n)
    diffusion: Array  # (d, d): σσ′ during the last step
    derivatives: Array  # a column per parameter; rows for the mean, the covariance and one more
    outputs: Array  # as wide: the derivatives of the diffusion field's outputs
    transition: Array  # (n, n): the state's linear map since the last block; empty if not wanted


class History(NamedTuple):
    """What a smoother needs of each block. A fit gives these arrays no rows."""

    means: Array  # (blocks, n): of the whole state, given the blocks so far
    covariances: Array  # (blocks, n, n)
    transitions: Array  # (blocks, n, n): from the block before; zero where the filter starts afresh
    gains: Array  # (blocks, n, d)
    precisions: Array  # (blocks, d, d): of the innovation
    pulls: Array  # (blocks, d): the precision times the innovation
    diffusions: Array  # (blocks, d, d): σσ′


class Output(NamedTuple):
    """Regressions whose normal equations hold the score and the Fisher information."""

    mean_rows: Array  # (blocks × d, columns)
    mean_targets: Array
    variance_rows: Array  # (blocks × d(d + 1)/2, columns)
    variance_targets: Array
    states: Array  # (blocks, size): the mean, given the blocks so far
    variances: Array  # (blocks, size); negative where blur outweighs noise
    innovations: Array  # (blocks, d), whitened; NaN where a track starts
    history: History
