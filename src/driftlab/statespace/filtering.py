"""One pass of the Gaussian filter: the log-likelihood, and its quadratic approximation."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from driftlab.statespace.blocks import Blocks, starting_scores
from driftlab.statespace.fields import Splines, kernels
from driftlab.support.arrays import Array

LONGEST_STEP = 0.2  # in relaxation times
MAX_SUBSTEPS = 24  # after a longer gap the state is forgotten, and the track starts afresh
ALIKE_SPAN = 0.25
BUFFER_VALUES = 2**18


@dataclass(frozen=True)
class Pass:
    log_likelihood: float
    score: Array
    information: Array
    states: Array  # (n, d): the mean of X given the blocks so far
    variances: Array  # (n, d); negative where blur outweighs noise
    innovations: Array  # (n, d), whitened; NaN where a track starts


class Filter:
    def __init__(self, blocks: Blocks, rate: float) -> None:
        self.blocks = blocks
        needed = np.ceil(blocks.steps * rate / LONGEST_STEP)
        longest = max(MAX_SUBSTEPS, 3 * np.median(needed[np.isfinite(needed)]))
        substeps = np.where(needed <= longest, needed.clip(1, MAX_SUBSTEPS), 0).astype(np.int64)
        scores, self.crowding = starting_scores(blocks.values, substeps == 0)
        # Neighbouring blocks hold much the same information, so many of them can share it.
        alike = ALIKE_SPAN / (rate * np.median(blocks.steps))
        tracks = int(np.count_nonzero(substeps == 0))
        self.sharing = int(np.clip(min(alike, len(substeps) / max(2**13, 50 * tracks)), 1, 5))
        self.columns = (blocks.values, blocks.steps, substeps, blocks.counts, blocks.blurs, scores)

    def __call__(self, splines: Splines, theta: Array, nodes: int) -> Pass:
        (n, d), size = self.blocks.values.shape, len(theta)
        quadrature = _gauss_hermite(nodes, d)
        model = (theta, splines.box, splines.cells, quadrature, np.empty((len(quadrature), 3)))
        carry, slopes, ahead = np.zeros(5), *np.zeros((2, 5 * d - 2, size))
        per_block = 3 * d - 1
        stretch = max(BUFFER_VALUES // (per_block * size), 512)
        rows = np.empty((stretch * per_block, size + 1), dtype=np.float32)
        out, gram, total = np.empty((n, 3, d)), np.zeros((size + 1, size + 1)), 0.0
        score = np.zeros(size + 1)
        for first in range(0, n, stretch):
            some = slice(first, first + stretch)
            blocks = (*(column[some] for column in self.columns), self.crowding)
            total += kernels(d).run_filter(blocks, model, carry, slopes, ahead, rows, out[some])
            filled = rows[: len(blocks[0]) * per_block]
            with np.errstate(all="ignore"):  # a step too far overflows, and is then halved
                score += filled[:, -1] @ filled
                shared = filled.reshape(-1, per_block, size + 1)[:: self.sharing].reshape(
                    -1, size + 1
                )
                gram += shared.T @ shared * (len(filled) / len(shared))
        total = total if np.isfinite(gram).all() and np.isfinite(score).all() else -np.inf
        return Pass(total, score[:-1], gram[:-1, :-1], *out.transpose(1, 0, 2))


@cache
def _gauss_hermite(nodes: int, dimension: int) -> Array:
    """Rows of a weight and a point, for means under the standard normal law."""
    points, weights = np.polynomial.hermite_e.hermegauss(nodes)
    indices = np.array(list(product(range(nodes), repeat=dimension)))
    return np.column_stack([(weights / weights.sum())[indices].prod(axis=1), points[indices]])
