"""Which inputs plainly act on a drift component, alone or in pairs.

Among many inputs, gradient descent is slow to notice two that matter only together. A χ² test on
products of cosines finds them at once, and training then starts from them.
"""

import math

import torch
from torch import Tensor

from driftlab.estimators.network.task import Standardised
from driftlab.support.arrays import Array

WAVES = 5  # cosines of each input: enough for a few turns, and so 25 products for a pair
MAX_VALUES = 2**21  # bounds the time and the memory; a plain effect shows in far fewer


def nonlinear_inputs(data: Standardised, device: str) -> Array:
    """A mask of shape (components, d)."""
    rows = slice(None, None, 1 + data.x.size // MAX_VALUES)
    x = torch.as_tensor(data.x[rows], device=device).T.contiguous()
    targets = torch.tensor(data.target[rows].T.copy(), device=device)
    root_weight = torch.tensor(data.weight[rows], device=device).sqrt()
    d, n = x.shape

    # The design has a row for a constant, for each input, and then for each wave.
    design = x.new_ones(1 + d + d * WAVES, n)
    design[1 : 1 + d] = x
    waves = design[1 + d :]
    # This is close to the normal distribution function, so the cosines are nearly orthogonal.
    uniform = (1 + torch.tanh(0.85 * x)) / 2
    frequencies = math.pi * torch.arange(1, WAVES + 1, device=device)
    torch.mul(uniform[:, None], frequencies[:, None], out=waves.view(d, WAVES, n)).cos_()

    # The components share these sums, since their targets' variances differ only by a factor.
    weighted = design * root_weight
    gram = (weighted @ weighted.T).double()
    weighted_waves = weighted[1 + d :]
    squares = (weighted_waves * waves) @ waves.square().T

    masks = []
    for target, precision in zip(targets * root_weight, (data.horizon / len(data.x)).tolist()):
        covariance = torch.linalg.inv(precision * gram + torch.eye(len(gram), device=device))
        fitted = covariance @ (precision * (weighted @ target).double())
        alone = _wald_statistics(fitted[1 + d :], covariance[1 + d :, 1 + d :])

        # The score statistic for the products of two inputs' waves, in what is left.
        residual = target - fitted.float() @ weighted
        scores = precision * ((weighted_waves * residual) @ waves.T) ** 2 / (squares + 1e-9)
        paired = scores.view(d, WAVES, d, WAVES).sum(dim=(1, 3)).fill_diagonal_(0)

        acts_alone = alone > _threshold(WAVES, tests=d)
        acts_in_a_pair = paired.amax(dim=1) > _threshold(WAVES**2, tests=d * d)
        masks.append(acts_alone | acts_in_a_pair)
    return torch.stack(masks).cpu().numpy()


def _wald_statistics(fitted: Tensor, covariance: Tensor) -> Tensor:
    """For the waves of each input."""
    groups = fitted.view(-1, WAVES)
    blocks = covariance.reshape(*groups.shape, *groups.shape).diagonal(dim1=0, dim2=2)
    solved: Tensor = torch.linalg.solve(blocks.permute(2, 0, 1), groups)
    return (groups * solved).sum(dim=1)


def _threshold(freedom: int, tests: int) -> float:
    """Laurent and Massart's bound: the largest χ² statistic rarely passes it by chance."""
    level = math.log(tests + 1) + 0.5
    return freedom + 2 * math.sqrt(freedom * level) + 2 * level
