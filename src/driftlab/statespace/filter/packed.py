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
    width: int  # the length of θ, in whole tiles
    carried: int  # the first of the tile from which on P's dependence on θ is followed


class Rules(NamedTuple):
    nodes: Array  # rows of a weight for the drift, one for the diffusion, and a standard point
    outlier: float  # in standard deviations: a larger innovation loses weight
    sharing: int  # the information is summed over one block in so many


class Memory(NamedTuple):
    """What lasts from one stretch of blocks to the next, and room to work in."""

    mean: Array  # (1, n)
    covariance: Array  # (n, n)
    diffusion: Array  # (d, d): σσ′ during the last step
    # The derivatives of those three, each with shape (tiles, rows, columns, TILE).
    mean_derivatives: Array
    covariance_derivatives: Array
    diffusion_derivatives: Array
    # Means over the nodes of one step, with a column for each parameter.
    drift_gradient: Array  # a row for each output
    diffusion_gradient: Array  # likewise
    spreading_gradient: Array  # in one dimension, of 2 Cov(b, x): the drift's effect on P
    transition: Array  # (n, n): the state's linear map since the last block; empty if not wanted


class Conditioning(NamedTuple):
    """What the derivatives need of one block's update. Σ is the covariance of the innovation."""

    gain: Array  # (n, d)
    pull: Array  # (d,): Σ⁻¹ times the innovation
    whiten: Array  # (d, d): the inverse of a root of Σ, or 0 if the block does not count
    by_mean: Array  # (1, d): the slope of its log-likelihood in the predicted measurement
    by_variance: Array  # (d, d): and in Σ
    blurs: Array  # (d, d): the multiple of each entry of Q that R loses
    by_noise: Array  # (d,): the slope of R's diagonal in the noise parameters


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
    """Of a stretch of blocks. The information is rows′·rows, for both kinds of row."""

    score: Array  # is added to
    mean_rows: Array  # (summed blocks × d, width)
    variance_rows: Array  # (summed blocks × d(d + 1)/2, the columns that are carried)
    states: Array  # (blocks, size): the mean, given the blocks so far
    variances: Array  # (blocks, size); negative where blur outweighs noise
    innovations: Array  # (blocks, d), whitened; NaN where a track starts
    history: History
