"""The paper's setting: least squares over the class F(L, p, s, F)."""

import math
from dataclasses import dataclass

import numpy as np

from driftlab.data.observations import Observations, Regression
from driftlab.estimators.network.options import NetworkSettings
from driftlab.estimators.network.task import Design, Networks, Standardised, Task, steps_for
from driftlab.estimators.results import Info
from driftlab.estimators.settings import box_for, component_indices, inside
from driftlab.models.smoothness import Smoothness
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

# A step of training costs depth × width², so these bound its time.
MAX_WIDTH = 512
MAX_DEPTH = 12
LEAST_WIDTH = 4  # the layers that rescale and clip the output have four units
LEAST_MEANS = 20  # within the interval; fewer say nothing of a drift
EPOCHS = 4
LEAST_STEPS = 1200  # pruning is gradual, and the weights that remain need time to adapt


@dataclass
class ClassMember:
    """F · f(u), where f is in F(L, p, s, 1) and u is the point in the unit cube."""

    index: int
    bound: float
    sparsity: int
    weights: list[Array]  # W_0 … W_L, each (outputs, inputs)
    shifts: list[Array]  # v_1 … v_L

    def __call__(self, u: Array) -> Array:
        for weight, shift in zip(self.weights, self.shifts):
            u = np.maximum(u @ weight.T - shift, 0)
        return self.bound * (u @ self.weights[-1][0])


@dataclass
class PaperNetwork:
    box: Array
    components: list[ClassMember]
    info: Info

    def drift(self, x: Array) -> Array:
        u = (x - self.box[:, 0]) / np.ptp(self.box, axis=1)
        values = np.full(x.shape, np.nan)
        for member in self.components:
            values[:, member.index] = member(u) * inside(self.box, x)
        return values


def _horizon(observations: Observations, data: Regression) -> float:
    """T in relaxation times 2 var X / σ² of the slowest coordinate, whatever the unit of time."""
    rates = observations.scales.diffusion_variance / (2 * data.x.var(axis=0))
    # A whole power of √2 gives similar series one design, so that they train as one batch.
    power = np.rint(2 * np.log2(data.duration.sum() * rates.min()))
    return float(2 ** (power / 2))


def sizes(horizon: float, dimension: int, settings: NetworkSettings) -> tuple[int, int, int]:
    """Depth, width and sparsity, at the orders of Theorem 3.2 or Theorem A.1."""
    smoothness = settings.smoothness or Smoothness(t=dimension, beta=1)
    horizon = max(horizon, 2)
    units = horizon ** (1 + smoothness.exponent(dimension))  # nΔφ_n, or N
    log = math.log2(horizon) if smoothness.besov is None else math.log2(units) ** 2
    depth = max(1, round(settings.depth_constant * log))
    width = max(LEAST_WIDTH, math.ceil(settings.width_constant * units))
    per_unit = math.log(horizon) if smoothness.besov is None else depth
    sparsity = math.ceil(settings.sparsity_constant * units * per_unit)
    if width > MAX_WIDTH or depth > MAX_DEPTH:
        raise InputError(
            f"the theory asks for {depth} layers of {width} units, and the limit is {MAX_DEPTH} of "
            f"{MAX_WIDTH}: declare a `smoothness`, or lower `depth_constant` or `width_constant`"
        )
    return depth, width, sparsity


class Recipe:
    """Prepares a series' `task` for training, and turns the trained networks into its drift."""

    def __init__(self, observations: Observations, settings: NetworkSettings) -> None:
        d = observations.dimension
        self.components = component_indices(settings.components, d)
        self.bound = settings.bound
        data = observations.block_means().regression(observations.suitable_lag())
        self.box = box_for(settings.interval, data.x)
        kept = inside(self.box, data.x)
        if kept.sum() < LEAST_MEANS:
            raise InputError(f"interval: fewer than {LEAST_MEANS} block means lie in it")
        self.share_inside = kept.mean()
        within = Regression(data.x[kept], data.target[kept], data.duration[kept])
        self.data = Standardised.of(within, self.components)

        depth, width, sparsity = sizes(_horizon(observations, data), d, settings)
        steps = settings.steps or steps_for(len(self.data.x), EPOCHS, LEAST_STEPS)
        self.task = Task(
            Design(d, width, depth, settings.members, steps, sparsity),
            self.data.x,
            self.data.target,
            self.data.weight,
            penalty=np.zeros(len(self.components)),
            favoured=np.zeros((len(self.components), d), dtype=bool),
        )

    def finish(self, networks: Networks) -> PaperNetwork:
        """The first restart is the estimate. The others show how far it is from the minimum."""
        data = self.data
        members = []
        gap = 0.0
        for k, restarts in enumerate(networks.in_groups(self.task.design.members)):
            unit = data.unit[k]
            outputs = restarts(data.x)
            bound = self.bound or unit * (np.abs(outputs[0]).max() or 1.0)
            outputs = outputs.clip(-bound / unit, bound / unit)
            contrasts = (outputs - data.target[:, k]) ** 2 @ data.weight / len(data.x)
            gap += (contrasts[0] - contrasts.min()) * unit**2 * self.share_inside
            members.append(self._into_class(restarts, self.components[k], unit, bound))
        first = members[0]
        info: Info = {
            "depth": len(first.shifts),
            "width": self.task.design.width,
            "sparsity": first.sparsity,
            "output_bound": first.bound,
            "optimisation_gap": gap,
        }
        return PaperNetwork(self.box, members, info)

    def _into_class(self, trained: Networks, index: int, unit: float, bound: float) -> ClassMember:
        """The first network, clipped at ±bound, rewritten exactly with parameters in [−1, 1]."""
        design = self.task.design
        weights = [weight[0].T.astype(float) for weight in trained.weights]
        shifts = [-bias[0, 0].astype(float) for bias in trained.biases[:-1]]
        # It was trained on standardised inputs, and the class has the unit cube.
        shifts[0] -= weights[0] @ ((self.box[:, 0] - self.data.centre) / self.data.spread)
        weights[0] *= np.ptp(self.box, axis=1) / self.data.spread
        weights[-1] *= unit / bound  # Remark 2.5: a unit of time in which F = 1

        halvings = _halve_until_bounded(weights, shifts)
        # Further layers double the output back, as two copies each of its positive and its
        # negative part.
        weights[-1] = np.outer([1, 1, -1, -1], weights[-1])
        doubling = np.kron(np.eye(2), np.ones((2, 2)))
        weights += [doubling] * halvings
        shifts += [np.zeros(4)] * (halvings + 1)
        # The last two clip: σ(f) − σ(f − 1) − σ(−f) + σ(−f − 1).
        weights += [np.eye(4), np.array([[1.0, -1, -1, 1]])]
        shifts += [np.array([0.0, 1, 0, 1])]

        # Every hidden layer is padded with idle units to the common width.
        widths = [design.inputs, *[design.width] * len(shifts), 1]
        weights = [_padded(w, widths[i + 1], widths[i]) for i, w in enumerate(weights)]
        shifts = [_padded(shift, design.width) for shift in shifts]
        # Besides the weights that pruning kept, these may be non-zero: the trained shifts, three
        # more copies of the output's weights, 8 in each doubling, and 10 in the clip.
        others = (design.depth + 3) * design.width + 8 * halvings + 10
        return ClassMember(index, bound, (design.nonzero or 0) + others, weights, shifts)


def _halve_until_bounded(weights: list[Array], shifts: list[Array]) -> int:
    """Bring the parameters into [−1, 1], in place, and say how often that halved the output.

    ReLU is homogeneous, so halving a layer halves all that follows it (Remark 2.2).
    """
    halvings = 0
    for weight, shift in zip(weights, [*shifts, np.zeros(1)]):
        shift /= 2**halvings
        largest = max(np.abs(weight).max(), np.abs(shift).max(), 1)
        more = math.ceil(math.log2(largest))
        weight /= 2**more
        shift /= 2**more
        halvings += more
    return halvings


def _padded(array: Array, *shape: int) -> Array:
    return np.pad(array, [(0, wanted - size) for wanted, size in zip(shape, array.shape)])
