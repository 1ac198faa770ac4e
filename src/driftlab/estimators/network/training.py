"""Training many small networks as batched modules under one Lightning Trainer."""

import logging
import re
import signal
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytorch_lightning as pl
import torch
from numpy.random import Generator
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException
from torch import Tensor, nn

from driftlab.estimators.network.task import BATCH, Design, Networks, Task
from driftlab.support.arrays import Array
from driftlab.support.errors import SetupError

NETWORKS_PER_STACK = {"cpu": 16, "cuda": 2048}  # on a CPU, as many as its cache holds
LEARNING_RATE = 0.02  # at its peak; high, because training is short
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


class Stack(nn.Module):
    """The networks of tasks that share a design. No number passes from one network to another."""

    def __init__(self, tasks: Sequence[Task], rngs: Sequence[Generator]) -> None:
        super().__init__()
        self.design = design = tasks[0].design
        self.per_task = tasks[0].target.shape[1] * design.members

        def drawn(shape: tuple[int, int], sd: float) -> nn.Parameter:
            values = [rng.normal(0, sd, (self.per_task, *shape)) for rng in rngs]
            return nn.Parameter(torch.tensor(np.concatenate(values), dtype=torch.float32))

        # Activations have shape (networks, units, batch), which keeps the long axis contiguous.
        layers = list(pairwise([design.inputs, *[design.width] * design.depth, 1]))
        # These sizes keep the activations near 1, and start the output small.
        scales = [fan_in**-0.5 if out > 1 else 0.3 * fan_in**-0.5 for fan_in, out in layers]
        self.weights = nn.ParameterList(
            drawn((out, fan_in), sd) for (fan_in, out), sd in zip(layers, scales)
        )
        # The first layer's biases spread its kinks over the standardised data.
        offsets = [1.0, *[0.1] * (design.depth - 1), 0]
        self.biases = nn.ParameterList(drawn((out, 1), sd) for (_, out), sd in zip(layers, offsets))
        self.skip = drawn((1, design.inputs), 0)
        if design.nonzero is not None:  # the paper's class has no skip and no last bias
            self.skip.requires_grad = False
            self.biases[-1].requires_grad = False

        penalty = np.repeat([task.penalty for task in tasks], design.members)
        self.register_buffer("penalty", torch.tensor(penalty, dtype=torch.float32))
        favoured = np.concatenate([task.favoured for task in tasks]).repeat(design.members, axis=0)
        count = favoured.sum(axis=1, keepdims=True).clip(1)
        boost = np.where(favoured, FAVOURED_START * np.sqrt(design.inputs / count), 1)
        self.weights[0].data *= torch.tensor(boost[:, None], dtype=torch.float32)
        share = np.where(favoured, FAVOURED_PENALTY, 1)
        self.register_buffer("share", torch.tensor(share, dtype=torch.float32))
        self.tables = [_shuffled(task, rng) for task, rng in zip(tasks, rngs)]
        self.masks: list[Tensor] = []
        self.kept = 0

    def loss(self, step: int) -> Tensor:
        d, members = self.design.inputs, self.design.members
        starts = (step * BATCH % (table.shape[1] - BATCH) for table in self.tables)
        batch = torch.stack([table[:, s : s + BATCH] for table, s in zip(self.tables, starts)])
        batch = batch.to(self.skip.device)
        x = hidden = batch[:, :d].repeat_interleave(self.per_task, dim=0)
        target = batch[:, d:-1].flatten(0, 1).repeat_interleave(members, dim=0)
        weight = batch[:, -1].repeat_interleave(self.per_task, dim=0)
        *inner, (last_matrix, last_bias) = zip(self.weights, self.biases)
        for matrix, bias in inner:
            hidden = torch.baddbmm(bias, matrix, hidden).relu_()
        output = torch.baddbmm(last_bias, last_matrix, hidden).baddbmm(self.skip, x)[:, 0]
        contrast = (weight * (output - target) ** 2).sum() / BATCH
        return contrast if self.design.nonzero else contrast + self.penalty @ self._size(step)

    def _size(self, step: int) -> Tensor:
        """A group lasso on each input's weights; weight decay stops it being scaled away."""
        groups = torch.linalg.vector_norm(self.weights[0], dim=1)
        linear = self.skip[:, 0].abs()
        # Inputs that have clearly earned their place are shrunk less.
        lasso = self.share * torch.log1p(groups / KNEE) + SKIP_PENALTY * torch.log1p(linear / KNEE)
        decay = WEIGHT_DECAY * sum(matrix.square().sum(dim=(1, 2)) for matrix in self.weights)
        return (KNEE * lasso.sum(dim=1) + decay) * min(1.0, step / self.design.steps / RAMP)

    @torch.no_grad()
    def prune(self, step: int, nonzero: int) -> None:
        """Zero the smallest weights, more of them each time, until `nonzero` are left."""
        progress = (step / self.design.steps - PRUNING_START) / PRUNING_SPAN
        if step == self.design.steps - 1:
            self._choose_masks(nonzero, spared=0)
        elif progress > 0 and step % PRUNING_INTERVAL == 0 and self.kept != nonzero:
            # Quickly at first, while most weights are idle, and then ever more gently.
            self._choose_masks(nonzero, spared=max(1 - progress, 0) ** 3)
        for matrix, mask in zip(self.weights, self.masks):
            matrix *= mask

    def _choose_masks(self, nonzero: int, spared: float) -> None:
        """Keep the `nonzero` largest weights, and the share `spared` of the others."""
        # Sizes count against their own layer's, or pruning would empty the wide layers.
        layers = (matrix.abs().flatten(1) for matrix in self.weights)
        sizes = torch.cat([nn.functional.normalize(layer, dim=1) for layer in layers], dim=1)
        surplus = max(sizes.shape[1] - nonzero, 0)
        self.kept = nonzero + int(surplus * spared)
        largest = sizes.topk(min(self.kept, sizes.shape[1]), dim=1).indices
        mask = torch.zeros_like(sizes).scatter_(1, largest, 1.0)
        parts = mask.split([matrix[0].numel() for matrix in self.weights], dim=1)
        self.masks = [part.reshape(matrix.shape) for part, matrix in zip(parts, self.weights)]

    def export(self) -> list[Networks]:
        def arrays(parameters: Iterable[Tensor]) -> list[Array]:
            return [parameter.detach().mT.cpu().numpy().copy() for parameter in parameters]

        whole = Networks(arrays(self.weights), arrays(self.biases), *arrays([self.skip]))
        return whole.in_groups(self.per_task)


def _shuffled(task: Task, rng: Generator) -> Tensor:
    """Rows of inputs, targets and weight, wrapped round so that any batch is one slice."""
    order = rng.permutation(len(task.x))
    order = np.resize(order, len(order) + BATCH)
    return torch.from_numpy(np.column_stack([task.x, task.target, task.weight])[order].T.copy())


class Contrast(pl.LightningModule):
    def __init__(self, stacks: Sequence[Stack]) -> None:
        super().__init__()
        self.stacks = nn.ModuleList(stacks)
        self.automatic_optimization = False

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        # The fused version rounds a number according to its place in the stack.
        return [
            torch.optim.Adam(stack.parameters(), betas=(0.9, 0.99), foreach=True)
            for stack in self.stacks
        ]

    def training_step(self, step: int) -> None:
        for stack, optimizer in zip(self.stacks, self.trainer.optimizers):
            if step >= stack.design.steps:
                continue  # another stack has more steps
            optimizer.param_groups[0]["lr"] = _learning_rate(step, stack.design)
            optimizer.zero_grad()
            stack.loss(step).backward()
            optimizer.step()
            if stack.design.nonzero:
                stack.prune(step, stack.design.nonzero)


def _learning_rate(step: int, design: Design) -> float:
    """It rises over the first 5% of training, and falls almost to zero over the last 60%."""
    progress = (step + 1) / design.steps
    rate = LEARNING_RATE * min(20 * progress, 1, 1.7 * (1.01 - progress))
    return rate / 2 if design.nonzero else rate  # the paper's networks have no penalty to calm them


def train(tasks: Sequence[Task], rngs: Sequence[Generator], device: str) -> list[Networks]:
    """The trained networks of each task: `members` for its first component, then the next."""
    if device == "cuda" and not torch.cuda.is_available():
        raise SetupError("device: cuda was asked for, but this torch has no CUDA or sees no GPU")
    alike: dict[tuple[Design, int], list[int]] = defaultdict(list)
    for index, task in enumerate(tasks):
        alike[task.design, task.target.shape[1]].append(index)
    groups = []
    for (design, components), indices in alike.items():
        size = max(1, NETWORKS_PER_STACK[device] // (design.members * components))
        groups += [indices[first : first + size] for first in range(0, len(indices), size)]

    # Gradients work only on tensors that were made outside inference mode.
    with _quietly(), _interruptible(), torch.inference_mode(False), torch.enable_grad():
        stacks = [Stack([tasks[i] for i in group], [rngs[i] for i in group]) for group in groups]
        trainer = pl.Trainer(
            accelerator=device,
            devices=1,
            max_epochs=1,
            barebones=True,  # no logs or checkpoints, for which parallel jobs would race
            plugins=[LightningEnvironment()],  # or else it takes a Slurm job for its own
        )
        try:
            trainer.fit(Contrast(stacks), range(max(task.design.steps for task in tasks)))
        except RuntimeError as error:
            # torch reports a lack of memory in its own ways.
            if re.search("out of memory|can't allocate memory", str(error)):
                raise MemoryError(str(error)) from None
            raise
    trained: dict[int, Networks] = {}
    for group, stack in zip(groups, stacks):
        trained.update(zip(group, stack.export()))
    return [trained[index] for index in range(len(tasks))]


@contextmanager
def _interruptible() -> Iterator[None]:
    """Lightning turns Ctrl-C and SIGTERM into exits, and may leave later ones ignored."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except SIGTERMException:
        raise KeyboardInterrupt("terminated") from None
    except SystemExit as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise
    finally:
        for number, handler in handlers.items():
            if handler is not None and signal.getsignal(number) is not handler:
                signal.signal(number, handler)


def _flushes_subnormals() -> bool:
    """torch can set this, but not say what it is."""
    return sys.float_info.min / 2 == 0


@contextmanager
def _quietly() -> Iterator[None]:
    logger = logging.getLogger("pytorch_lightning")
    level = logger.level
    logger.setLevel(logging.ERROR)
    # Weights that the penalty drives to zero turn subnormal, which is many times slower.
    flushing = _flushes_subnormals()
    torch.set_flush_denormal(True)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        torch.set_flush_denormal(flushing)
        logger.setLevel(level)
