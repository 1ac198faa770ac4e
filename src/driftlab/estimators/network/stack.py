"""The networks that train together: their start, their gradient and their pruning."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from driftlab.estimators.network.layers import Layers
from driftlab.estimators.network.task import BATCH, Networks, Task

NETWORKS_AT_A_TIME = {"cpu": 16, "cuda": 2048}  # on a CPU, as many as its cache holds
WEIGHT_DECAY = 0.25  # as a share of the penalty
KNEE = 0.3  # the size of an input's weights above which the penalty flattens
RAMP = 0.7  # the share of training over which the penalty grows, so that inputs can prove useful
# Inputs that the screening found start with larger weights, and bear a share of the penalty.
FAVOURED_START = 2.0
FAVOURED_PENALTY = 0.3
SKIP_PENALTY = 0.7  # below 1, so that a linear effect goes through the skip
# Pruning waits until the weights' sizes mean something, and ends early so that the rest can adapt.
PRUNING_START, PRUNING_SPAN = 0.2, 0.5  # as shares of training
PRUNING_INTERVAL = 10  # steps; ranking the weights costs more than a step


class Part(NamedTuple):
    """Networks that take their step together, and what each of them fits."""

    layers: Layers
    gradient: Layers
    task: Tensor
    component: Tensor


class Stack(nn.Module):
    """The networks of tasks that share a design. No number passes from one network to another."""

    def __init__(self, tasks: Sequence[Task], rngs: Sequence[Generator], device: str) -> None:
        super().__init__()
        self.design = design = tasks[0].design
        self.per_task = tasks[0].target.shape[1] * design.members

        def drawn(shape: tuple[int, int], sd: float) -> Tensor:
            values = [rng.normal(0, sd, (self.per_task, *shape)) for rng in rngs]
            return torch.tensor(np.concatenate(values), dtype=torch.float32)

        layers = list(pairwise([design.inputs, *[design.width] * design.depth, 1]))
        # These sizes keep the activations near 1, and start the output small.
        scales = [fan_in**-0.5 if out > 1 else 0.3 * fan_in**-0.5 for fan_in, out in layers]
        weights = [drawn((out, fan_in), sd) for (fan_in, out), sd in zip(layers, scales)]
        # The first layer's biases spread its kinks over the standardised data.
        offsets = [1.0, *[0.1] * (design.depth - 1), 0]
        biases = [drawn((out, 1), sd) for (_, out), sd in zip(layers, offsets)]
        skip = drawn((1, design.inputs), 0)

        penalty = np.repeat([task.penalty for task in tasks], design.members)
        self.penalty = torch.tensor(penalty[:, None, None], dtype=torch.float32, device=device)
        favoured = np.concatenate([task.favoured for task in tasks]).repeat(design.members, axis=0)
        count = favoured.sum(axis=1, keepdims=True).clip(1)
        boost = np.where(favoured, FAVOURED_START * np.sqrt(design.inputs / count), 1)
        weights[0] *= torch.tensor(boost[:, None], dtype=torch.float32)
        self.share = self.penalty.new_tensor(np.where(favoured, FAVOURED_PENALTY, 1)[:, None])
        self.tables = [_shuffled(task, rng).to(device) for task, rng in zip(tasks, rngs)]
        self.masks: list[Tensor] = []
        self.kept = 0

        # All parameters are views of one vector, so that Adam updates them in one pass.
        parts = [*weights, *biases, skip]
        vector = torch.cat([part.flatten() for part in parts]).to(device)
        self.vector = nn.Parameter(vector)
        self.gradient_vector = torch.zeros_like(vector)
        self.layers = _as_layers(vector, parts)
        self.gradient = _as_layers(self.gradient_vector, parts)

        numbers, size = torch.arange(len(skip), device=device), NETWORKS_AT_A_TIME[device]
        task, component = numbers // self.per_task, numbers % self.per_task // design.members
        self.parts = [
            Part(self.layers.some(some), self.gradient.some(some), task[some], component[some])
            for some in (slice(first, first + size) for first in range(0, len(skip), size))
        ]

    def batch(self, step: int) -> Tensor:
        """The inputs, targets and weights of each task: shape (tasks, rows of its table, BATCH)."""
        starts = (step * BATCH % (table.shape[1] - BATCH) for table in self.tables)
        return torch.stack([table[:, s : s + BATCH] for table, s in zip(self.tables, starts)])

    def differentiate(self, step: int) -> None:
        """Set the gradient of mean(weight × (output − target)²), and of the penalty."""
        batch, d = self.batch(step), self.design.inputs
        for layers, gradient, task, component in self.parts:
            x = batch[:, :d].index_select(0, task)
            target, weight = batch[task, d + component][:, None], batch[task, -1:]
            activations = layers.activations(x)
            to_output = (layers.output(activations) - target) * weight * (2 / BATCH)
            for k, sensitivity in enumerate(layers.sensitivities(activations, to_output)):
                torch.bmm(sensitivity, activations[k].mT, out=gradient.weights[k])
                torch.sum(sensitivity, dim=2, keepdim=True, out=gradient.biases[k])
            if not self.design.nonzero:
                torch.bmm(to_output, x.mT, out=gradient.skip)
        if self.design.nonzero:  # the paper's class has no penalty, no skip and no last bias
            self.gradient.biases[-1].zero_()
        else:
            self._add_penalty(self.penalty * min(1.0, step / self.design.steps / RAMP))
        self.vector.grad = self.gradient_vector

    def _add_penalty(self, penalty: Tensor) -> None:
        """A group lasso on each input's weights; weight decay stops it being scaled away.

        A group of size s costs KNEE × log(1 + s / KNEE), so that inputs that have clearly earned
        their place are shrunk less.
        """
        layers, gradient = self.layers, self.gradient
        first, skip = layers.weights[0], layers.skip
        sizes = first.square().sum(dim=1, keepdim=True).sqrt().clip(min=1e-20)
        gradient.weights[0].add_(first * (penalty * self.share / (sizes * (1 + sizes / KNEE))))
        gradient.skip.add_(SKIP_PENALTY * penalty * skip.sign() / (1 + skip.abs() / KNEE))
        decay = 2 * WEIGHT_DECAY * penalty
        for matrix, derivative in zip(layers.weights, gradient.weights):
            derivative.add_(decay * matrix)

    def prune(self, step: int, nonzero: int) -> None:
        """Zero the smallest weights, more of them each time, until `nonzero` are left."""
        progress = (step / self.design.steps - PRUNING_START) / PRUNING_SPAN
        if step == self.design.steps - 1:
            self._choose_masks(nonzero, spared=0)
        elif progress > 0 and step % PRUNING_INTERVAL == 0 and self.kept != nonzero:
            # Quickly at first, while most weights are idle, and then ever more gently.
            self._choose_masks(nonzero, spared=max(1 - progress, 0) ** 3)
        for matrix, mask in zip(self.layers.weights, self.masks):
            matrix *= mask

    def _choose_masks(self, nonzero: int, spared: float) -> None:
        """Keep the `nonzero` largest weights, and the share `spared` of the others."""
        # Sizes count against their own layer's, or pruning would empty the wide layers.
        layers = (matrix.abs().flatten(1) for matrix in self.layers.weights)
        sizes = torch.cat([nn.functional.normalize(layer, dim=1) for layer in layers], dim=1)
        surplus = max(sizes.shape[1] - nonzero, 0)
        self.kept = nonzero + int(surplus * spared)
        largest = sizes.topk(min(self.kept, sizes.shape[1]), dim=1).indices
        mask = torch.zeros_like(sizes).scatter_(1, largest, 1.0)
        parts = mask.split([matrix[0].numel() for matrix in self.layers.weights], dim=1)
        self.masks = [
            part.reshape(matrix.shape) for part, matrix in zip(parts, self.layers.weights)
        ]

    def export(self) -> list[Networks]:
        return self.layers.export().in_groups(self.per_task)


def _as_layers(vector: Tensor, parts: list[Tensor]) -> Layers:
    """Views of the vector, shaped like the weights, the biases and the skip in `parts`."""
    pieces = vector.split([part.numel() for part in parts])
    views = [piece.view_as(part) for piece, part in zip(pieces, parts)]
    depth = len(views) // 2
    return Layers(views[:depth], views[depth:-1], views[-1])


def _shuffled(task: Task, rng: Generator) -> Tensor:
    """Rows of inputs, targets and weight, wrapped round so that any batch is one slice."""
    order = rng.permutation(len(task.x))
    order = np.resize(order, len(order) + BATCH)
    return torch.from_numpy(np.column_stack([task.x, task.target, task.weight])[order].T.copy())
