"""Training many small networks as batched modules under one Lightning Trainer."""

import logging
import re
import signal
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pytorch_lightning as pl
import torch
from numpy.random import Generator
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException
from torch import nn

from driftlab.estimators.network.stack import NETWORKS_AT_A_TIME, Stack
from driftlab.estimators.network.task import Design, Networks, Task
from driftlab.support.errors import SetupError
from driftlab.support.progress import advance, working

LEARNING_RATE = 0.02  # at its peak; high, because training is short
STEPS_PER_CALL = 25  # from Lightning, whose own work in each call is a good part of a step


class Contrast(pl.LightningModule):
    def __init__(self, stacks: Sequence[Stack]) -> None:
        super().__init__()
        self.stacks = nn.ModuleList(stacks)
        self.automatic_optimization = False

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        # The fused version rounds a number according to its place in the stack.
        return [torch.optim.Adam(stack.parameters(), betas=(0.9, 0.99)) for stack in self.stacks]

    def training_step(self, first: int) -> None:
        for stack, optimizer in zip(self.stacks, self.trainer.optimizers):
            for step in range(first, min(first + STEPS_PER_CALL, stack.design.steps)):
                optimizer.param_groups[0]["lr"] = _learning_rate(step, stack.design)
                stack.differentiate(step)
                optimizer.step()
                if stack.design.nonzero:
                    stack.prune(step, stack.design.nonzero)
        advance(STEPS_PER_CALL)


def _learning_rate(step: int, design: Design) -> float:
    """It rises over the first 5% of training, and falls almost to zero over the last 60%."""
    progress = (step + 1) / design.steps
    rate = LEARNING_RATE * min(20 * progress, 1, 1.7 * (1.01 - progress))
    return rate / 2 if design.nonzero else rate  # the paper's networks have no penalty to calm them


def train(tasks: Sequence[Task], rngs: Sequence[Generator], device: str) -> list[Networks]:
    """The trained networks of each task: `members` for its first component, then the next."""
    alike: dict[tuple[Design, int], list[int]] = defaultdict(list)
    for index, task in enumerate(tasks):
        alike[task.design, task.target.shape[1]].append(index)
    groups = []
    for (design, components), indices in alike.items():
        size = max(1, NETWORKS_AT_A_TIME[device] // (design.members * components))
        groups += [indices[first : first + size] for first in range(0, len(indices), size)]

    stacks = [Stack([tasks[i] for i in each], [rngs[i] for i in each], device) for each in groups]
    steps = range(0, max(task.design.steps for task in tasks), STEPS_PER_CALL)
    with _quietly(), _interruptible(), working("Training, step", len(steps) * STEPS_PER_CALL):
        trainer = pl.Trainer(
            accelerator=device,
            devices=1,
            max_epochs=1,
            barebones=True,  # no logs or checkpoints, for which parallel jobs would race
            plugins=[LightningEnvironment()],  # or else it takes a Slurm job for its own
        )
        trainer.fit(Contrast(stacks), steps)
    trained: dict[int, Networks] = {}
    for group, stack in zip(groups, stacks):
        trained.update(zip(group, stack.export()))
    return [trained[index] for index in range(len(tasks))]


@contextmanager
def on_device(device: str) -> Iterator[None]:
    """Surrounds all of a fit's work in torch."""
    if device == "cuda" and not torch.cuda.is_available():
        raise SetupError("device: cuda was asked for, but this torch has no CUDA or sees no GPU")
    try:
        # Tensors that were made in inference mode cannot be trained.
        with torch.inference_mode(False):
            yield
    except RuntimeError as error:
        # torch reports a lack of memory in its own ways.
        if re.search("out of memory|can't allocate memory", str(error)):
            raise MemoryError(str(error)) from None
        raise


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
