"""A stack of networks in torch: the forward pass, and backpropagation by hand.

The networks are so small that autograd's bookkeeping would cost as much as their arithmetic.
Activations have shape (networks, units, rows), which keeps the long axis contiguous.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from driftlab.estimators.network.task import ROWS_AT_A_TIME, Networks

ROWS_AT_A_TIME_ON_A_GPU = 2**17  # few calls, and about a gigabyte a layer for the most members


class Layers(NamedTuple):
    """What `Networks` holds, transposed."""

    weights: Sequence[Tensor]  # (networks, outputs, inputs)
    biases: Sequence[Tensor]  # (networks, outputs, 1)
    skip: Tensor  # (networks, 1, d)

    @classmethod
    def of(cls, networks: Networks, device: torch.device) -> "Layers":
        weights = [torch.tensor(weight.mT.copy(), device=device) for weight in networks.weights]
        biases = [torch.tensor(bias.mT.copy(), device=device) for bias in networks.biases]
        return cls(weights, biases, torch.tensor(networks.skip.mT.copy(), device=device))

    def some(self, networks: slice) -> "Layers":
        """A view of these networks."""
        weights, biases = (
            [each[networks] for each in part] for part in (self.weights, self.biases)
        )
        return Layers(weights, biases, self.skip[networks])

    def export(self) -> Networks:
        weights = [weight.mT.cpu().numpy().copy() for weight in self.weights]
        biases = [bias.mT.cpu().numpy().copy() for bias in self.biases]
        return Networks(weights, biases, self.skip.mT.cpu().numpy().copy())

    def activations(self, x: Tensor) -> list[Tensor]:
        """The input of each layer, of which `x` is the first."""
        inputs = [x]
        for weight, bias in zip(self.weights[:-1], self.biases):
            inputs.append(torch.bmm(weight, inputs[-1]).add_(bias).relu_())
        return inputs

    def output(self, activations: list[Tensor]) -> Tensor:
        last = torch.baddbmm(self.biases[-1], self.weights[-1], activations[-1])
        return last.baddbmm_(self.skip, activations[0])

    def sensitivities(self, activations: list[Tensor], to_output: Tensor) -> list[Tensor]:
        """A function's derivatives by each layer's sums, given its derivative by the output."""
        found = [to_output]
        for weight, activation in zip(self.weights[:0:-1], activations[:0:-1]):
            # For a layer of one unit, the elementwise product is the same and quicker.
            passed = weight.mT * found[0] if weight.shape[1] == 1 else weight.mT @ found[0]
            # The derivative of ReLU, in place: zero where the unit is off.
            torch.ops.aten.threshold_backward.grad_input(passed, activation, 0, grad_input=passed)
            found.insert(0, passed)
        return found

    def mean(self, x: Tensor) -> Tensor:
        """The networks' mean output at the columns of x."""
        at_a_time = ROWS_AT_A_TIME if x.is_cpu else ROWS_AT_A_TIME_ON_A_GPU
        parts = (part.expand(len(self.skip), -1, -1) for part in x.split(at_a_time, dim=1))
        return torch.cat([self.output(self.activations(part)).mean(dim=0)[0] for part in parts])

    def mean_slopes(self, x: Tensor) -> Tensor:
        """The derivatives of `mean`, with the shape of x."""
        activations = self.activations(x.expand(len(self.skip), -1, -1))
        first, *_ = self.sensitivities(activations, torch.ones_like(activations[0][:, :1]))
        return (self.weights[0].mT @ first + self.skip.mT).mean(dim=0)
