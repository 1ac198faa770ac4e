"""Ridges fitted in closed form, for many components at once.

Gradient descent finds the directions in which a drift varies long before it finds the fine detail
along them. That detail is a linear problem: octaves of frequency, each shrunk by its evidence.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import count, pairwise

import torch
from torch import Tensor

from driftlab.estimators.network.ridges import CELLS, REACH, Ridge

# The edges of the bands of frequency. The cosines of one band share a prior variance.
OCTAVES = (0, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192)
LEAST_FREQUENCIES = 16
UPDATES = 12  # of the prior variances, which need only be roughly right
MIN_EVIDENCE = 4.0  # a log Bayes factor: odds of about 50 to 1


@dataclass
class Remainder:
    """What is still unexplained of one component, and the ridges that have been taken from it."""

    x: Tensor  # (d, n)
    residual: Tensor  # (n,)
    weight: Tensor  # (n,), with mean 1
    horizon: float  # the sum of 1/variance over the residuals
    directions: Tensor  # (count, d), to be tried in turn
    ridges: list[Ridge] = field(default_factory=list)

    @property
    def edges(self) -> tuple[int, ...]:
        """More data can resolve finer detail."""
        highest = max(2 * math.sqrt(self.horizon), LEAST_FREQUENCIES)
        return tuple(edge for edge in OCTAVES if edge <= highest)


def fit_ridges(remainders: Sequence[Remainder]) -> None:
    """Try each remainder's directions in turn, and take from it the ridges that have evidence."""
    for turn in count():
        alike = defaultdict(list)
        for remainder in remainders:
            if turn < len(remainder.directions):
                alike[remainder.edges].append(remainder)
        if not alike:
            return
        for edges, group in alike.items():
            _take_turn(group, turn, edges)


def _take_turn(group: list[Remainder], turn: int, edges: tuple[int, ...]) -> None:
    basis = _cosines(edges[-1], group[0].x.device)
    grams, moments = zip(*(_normal_equations(remainder, turn, basis) for remainder in group))
    horizons = basis.new_tensor([remainder.horizon for remainder in group])
    means, evidences = _posteriors(torch.stack(grams), torch.stack(moments), horizons, edges)
    for remainder, mean, evidence in zip(group, means, evidences.tolist()):
        if evidence > MIN_EVIDENCE:
            heights = basis @ mean
            cell, t = _locate(remainder, turn)
            remainder.residual -= heights.take(cell) + t * heights.diff().take(cell)
            direction = remainder.directions[turn]
            remainder.ridges.append(Ridge(direction.cpu().numpy(), heights.cpu().numpy()))


@cache
def _cosines(frequencies: int, device: torch.device) -> Tensor:
    knots = torch.linspace(0, math.pi, CELLS + 1, dtype=torch.float64, device=device)
    return torch.cos(knots[:, None] * torch.arange(frequencies, device=device))


def _locate(remainder: Remainder, turn: int) -> tuple[Tensor, Tensor]:
    """Each point's cell along a direction, and its position in that cell."""
    along = (remainder.directions[turn].float() @ remainder.x).clip_(-REACH, REACH)
    scaled = (along + REACH) * (CELLS / (2 * REACH))
    cell = scaled.floor().clip_(max=CELLS - 1)
    return cell.long(), scaled - cell


def _normal_equations(remainder: Remainder, turn: int, basis: Tensor) -> tuple[Tensor, Tensor]:
    cell, t = _locate(remainder, turn)
    information = remainder.weight * (remainder.horizon / len(t))

    def to_knots(values: Tensor) -> Tensor:
        """Sums of the values, each shared between the two ends of its cell."""
        # Unlike bincount, index_put adds in a fixed order on a GPU, so that a fit repeats.
        right = values * t
        sums = basis.new_zeros(CELLS + 1)
        sums.index_put_((cell,), values - right, accumulate=True)
        sums[1:].index_put_((cell,), right, accumulate=True)
        return sums

    gram = basis.T * to_knots(information) @ basis
    return gram, to_knots(information * remainder.residual) @ basis


def _posteriors(
    grams: Tensor, moments: Tensor, horizons: Tensor, edges: tuple[int, ...]
) -> tuple[Tensor, Tensor]:
    """The posterior mean of each problem's coefficients, and its log evidence against none."""
    sizes = [stop - first for first, stop in pairwise(edges)]
    band = torch.repeat_interleave(torch.tensor(sizes)).to(grams.device)  # of each cosine
    identity = torch.eye(len(band), device=grams.device)

    def by_band(values: Tensor) -> Tensor:
        return torch.stack([part.sum(dim=1) for part in values.split(sizes, dim=1)], dim=1)

    # MacKay's updates, from a prior that is a few standard errors wide.
    variances = (10 / horizons)[:, None].expand(-1, len(sizes))
    for _ in range(UPDATES):
        sd = variances[:, band].sqrt()
        precision = sd[:, :, None] * grams * sd[:, None] + identity
        covariance = torch.linalg.inv(precision)
        mean = sd * (covariance * (sd * moments)[:, None]).sum(dim=2)
        # How many of a band's coefficients the data determines. The half drives idle bands to 0.
        determined = by_band(1 - covariance.diagonal(dim1=1, dim2=2))
        variances = by_band(mean**2) / (determined + 0.5) + 1e-30
    return mean, ((mean * moments).sum(dim=1) - torch.logdet(precision)) / 2
