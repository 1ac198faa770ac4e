"""The settings of the network method."""

from typing import Annotated, Literal

from annotated_types import Ge, Le

from driftlab.estimators.settings import Components, Interval, Positive, Settings
from driftlab.models.smoothness import Smoothness

Steps = Annotated[int, Ge(1), Le(10**6)]  # about an hour on one core
Members = Annotated[int, Ge(1), Le(64)]  # an average gains nothing from more


class NetworkSettings(Settings):
    setting: Literal["default", "paper"] = "default"
    components: Components | None = None
    device: Literal["cpu", "cuda"] = "cpu"
    steps: Steps | None = None
    members: Members = 4  # networks to average; in the paper's setting, restarts

    # Only the paper's setting reads the rest.
    interval: Interval | None = None
    smoothness: Smoothness | None = None
    bound: Positive | None = None  # F, at which the output is clipped
    # The theory gives the orders of the depth, the width and the sparsity. These are the factors.
    depth_constant: Positive = 0.17
    width_constant: Positive = 3.0
    sparsity_constant: Positive = 8.0
