"""The fixed points that the data supports. docs/checks.md gives the rules and their reasons."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from driftlab.estimators.results import Estimate, HasDeviations, HasDiffusion
from driftlab.fits import roots, wells
from driftlab.fits.draws import DRAWS, draws
from driftlab.fits.region import Region
from driftlab.models.dynamics import DIFFERENCE, jacobians
from driftlab.models.invariant import log_density, running_integral
from driftlab.support.arrays import Array

CLEAR = 0.975  # that a rate has one sign, when its 95% interval just reaches zero
LISTED = 0.5  # a point must be more likely there than not
# A free walk seems drawn to its own mean. One in twenty shows a slope of this many standard errors.
FREE_WALK = 2.4  # under the likelihood's priors, as docs/checks.md measures it
DICKEY_FULLER = 2.86  # under plain least squares, with a constant
LEAST_DAMPING = 0.1  # of a spiral's rate against its speed, if there are no errors to judge it by
WELL_STRIDE = 4  # a well that matters spans many points of the grid of roots
NUDGE = 1e-3  # a share of an error that is small enough for the Jacobian to respond linearly


@dataclass(frozen=True)
class FixedPoint:
    """A state where the drift vanishes. At order 2 its velocity is zero.

    Attributes:
        x: Its position; in d > 1 dimensions, a list of coordinates.
        stable: Whether the data shows that nearby paths are drawn to it.
        rate: −b′(x), so that small departures decay as exp(−rate × time). In several
            dimensions or at order 2, that of the slowest or least stable direction.
        x_interval: The 95% interval [low, high] of `x`, or one such pair per coordinate. It is
            None if the method gives no errors.
        rate_interval: The same for `rate`.
        frequency: The angular speed at which paths spiral round it.
        probability: That a point of this stability is there, given the data. It is None if the
            method gives no errors.
        neutral: Whether the rate is too near zero for its sign to be told. Then `stable` is False.
        mean_rate: −b′ averaged over the well, which the data sets far better than `rate`. In
            several dimensions or at order 2, the slowest rate of the Jacobian averaged over the
            states in the well. It is None unless the point is stable.
        mean_rate_interval: Its 95% interval, if the method gives errors.

    Example:
        >>> point = fit.fixed_points[0]
        >>> relaxation_time = 1 / point.rate
        >>> low, high = point.rate_interval
    """

    x: float | list[float]
    stable: bool
    rate: float
    x_interval: list[float] | list[list[float]] | None = None
    rate_interval: list[float] | None = None
    frequency: float = 0.0
    probability: float | None = None
    neutral: bool = False
    mean_rate: float | None = None
    mean_rate_interval: list[float] | None = None


def has_every_component(estimate: Estimate, states: Array) -> bool:
    """Components that were not fitted are NaN, and without them no fixed point can be sought."""
    return bool(np.isfinite(estimate.drift(states[:2])).all())


def find_fixed_points(estimate: Estimate, region: Region) -> list[FixedPoint]:
    if not has_every_component(estimate, region.states):
        return []
    search = _Search(estimate, region)
    points = search.on_a_line() if region.data.dimension == 1 else search.in_space()
    return sorted(points, key=lambda point: point.x)


def count_wells(estimate: Estimate, region: Region) -> dict[int, float]:
    """The share of draws with each number of wells, in one dimension."""
    return _Search(estimate, region).count_wells()


@dataclass(frozen=True)
class _Search:
    estimate: Estimate
    region: Region

    def drift(self, x: Array) -> Array:
        return self.estimate.drift(self.region.at_rest(x))

    def on_a_line(self) -> list[FixedPoint]:
        estimate, region = self.estimate, self.region
        grid = roots.line(region)
        values = self.drift(grid[:, None])[:, 0]
        if not isinstance(estimate, HasDeviations):
            found = self._in_one_turn(roots.crossings(grid, values, np.zeros(len(grid))))
            return [self._without_errors(np.array([crossing.x])) for crossing in found]

        errors = estimate.deviations(region.at_rest(grid[:, None]))[..., 0]
        found = roots.crossings(grid, values, np.linalg.norm(errors, axis=0))
        not_free = self._not_a_free_walk(grid, values, errors)
        points, positive = [], draws(values, errors) > 0
        for crossing in self._in_one_turn(found):
            before = positive[:, crossing.span] == crossing.falling
            is_there = (before[:, :-1] & ~before[:, 1:]).any(axis=1)
            if not_free * is_there.mean() >= LISTED:
                points.append(self._at_crossing(crossing, is_there, not_free))
        return points

    def _not_a_free_walk(self, grid: Array, values: Array, errors: Array) -> float:
        """The drift's mean slope is tested over all the data, and between each two barriers."""
        found = roots.crossings(grid, values, np.linalg.norm(errors, axis=0))
        barriers = np.searchsorted(grid, [crossing.x for crossing in found if not crossing.falling])
        basins = [slice(None), *(slice(*ends) for ends in pairwise([0, *barriers, len(grid)]))]
        weights = self._information(grid)
        scores = [_slope_score(grid[b], weights[b], values[b], errors[:, b]) for b in basins]
        return _not_free(max(scores))

    def count_wells(self) -> dict[int, float]:
        estimate, region = self.estimate, self.region
        assert isinstance(estimate, HasDeviations)
        grid = roots.line(region)
        z = region.at_rest(grid[:, None])
        values, errors = estimate.drift(z)[:, 0], estimate.deviations(z)[..., 0]
        not_free = self._not_a_free_walk(grid, values, errors)
        some = slice(None, None, WELL_STRIDE)
        grid, z, values, errors = grid[some], z[some], values[some], errors[:, some]
        drifts = draws(values, errors)
        positive = drifts > 0
        (low,), (high,) = region.limits(roots.SEARCHED)
        is_well = positive[:, :-1] & ~positive[:, 1:]
        if z.shape[1] > 1:
            # With inertia a well must also damp the motion.
            moving = z + np.array([0, DIFFERENCE * region.states[:, 1].std()])
            change = estimate.drift(moving)[:, 0] - values
            is_well &= draws(change, estimate.deviations(moving)[..., 0] - errors)[:, :-1] < 0
        several = is_well.sum(axis=1) > 1
        if several.any():
            energy = self._free_energy(drifts[several], grid, z)
            visits = self._sums(grid, np.full(len(region.states), 1 / len(region.states)))
            is_well[several] = wells.one_in_each_basin(is_well[several], energy, visits)
        is_well &= ((low <= grid) & (grid < high))[:-1]
        shares = not_free * np.bincount(is_well.sum(axis=1)) / len(is_well)
        shares[0] += 1 - not_free
        # The draws can tell nothing finer than one in their number.
        counts = np.rint(DRAWS * shares)
        return {k: float(count / counts.sum()) for k, count in enumerate(counts) if count}

    def _free_energy(self, drifts: Array, grid: Array, z: Array) -> Array:
        """Of each draw, with the estimate's σ. With inertia, kT is the velocity's variance."""
        if z.shape[1] > 1:
            return -running_integral(drifts, grid) / self.region.states[:, 1].var()
        assert isinstance(self.estimate, HasDiffusion)
        return -log_density(drifts, np.ravel(self.estimate.diffusion(z)) ** 2, grid)

    def in_space(self) -> list[FixedPoint]:
        found = roots.newton(self.drift, self.region)
        if not isinstance(self.estimate, HasDeviations):
            return [self._without_errors(x) for x in found]
        points, d = [], self.region.data.dimension
        for x in found:
            local = self._linearised(x)
            is_there = roots.surrounded(draws(x, local.moves), self.region)
            # A root is isolated only if the drift changes even in the direction where it is least.
            slopes, errors = local.jacobian[-d:, :d], local.jacobian_errors[:, -d:, :d]
            left, sizes, right = np.linalg.svd(slopes)
            not_free = _not_free(_score(sizes[-1], errors @ right[-1] @ left[:, -1]))
            if not_free * is_there.mean() >= LISTED:
                points.append(local.point(is_there, not_free))
        return points

    def _in_one_turn(self, found: list[roots.Crossing]) -> list[roots.Crossing]:
        (low,), (high,) = self.region.limits(roots.SEARCHED)
        return [crossing for crossing in found if low <= crossing.x < high]

    def _information(self, grid: Array) -> Array:
        """What the data says of the drift near each point of a grid: its count there, over σ²."""
        states = self.region.states
        weights = np.ones(len(states))
        if isinstance(self.estimate, HasDiffusion):
            weights /= np.ravel(self.estimate.diffusion(states)) ** 2
        return self._sums(grid, weights)

    def _sums(self, grid: Array, weights: Array) -> Array:
        """Of the weights of the states near each point of a grid, on each of its turns."""
        states, period = self.region.states, self.region.circles[0]
        nearest = np.searchsorted(grid, states[:, 0]).clip(max=len(grid) - 1)
        sums = np.bincount(nearest, weights, len(grid))
        turn = len(grid) // 3
        return sums + np.roll(sums, turn) + np.roll(sums, -turn) if period else sums

    def _at_crossing(
        self, crossing: roots.Crossing, is_there: Array, not_free: float
    ) -> FixedPoint:
        point = self._linearised(np.array([crossing.x])).point(is_there, not_free)
        interval = np.array(crossing.interval) + point.x - crossing.x
        point = replace(point, x_interval=interval.tolist())
        if self.region.states.shape[1] > 1:
            return point
        # At order 1 the signs on either side settle the stability, even where the slope is flat.
        probability = not_free * float(is_there.mean())
        return replace(point, stable=crossing.falling, neutral=False, probability=probability)

    def _without_errors(self, x: Array) -> FixedPoint:
        z, data = self.region.at_rest(x[None]), self.region.data
        eigenvalues = np.linalg.eigvals(flow_jacobians(self.estimate, self.region, z)[0])
        slowest = eigenvalues[eigenvalues.real.argmax()]
        rate = -float(slowest.real)
        # Over a time T, a rate has a standard error of at least √(2 rate / T).
        least = max(2 * DICKEY_FULLER**2 / (data.n * data.dt), LEAST_DAMPING * abs(slowest))
        place, frequency = _per_coordinate(z[0, : len(x)]), float(eigenvalues.imag.max())
        stable, neutral = bool(rate > least), bool(abs(rate) <= least)
        return FixedPoint(place, stable, rate, frequency=frequency, neutral=neutral)

    def _linearised(self, x: Array) -> "_Linearised":
        """The delta method."""
        assert isinstance(self.estimate, HasDeviations)
        z, sd, d = self.region.at_rest(x[None]), self.region.states.std(axis=0), len(x)
        jacobian = flow_jacobians(self.estimate, self.region, z)[0]
        errors_at = partial(flow_errors, self.estimate)

        # Each independent error of the drift moves the point …
        moves = -(errors_at(z)[:, 0] / sd) @ np.linalg.pinv(jacobian).T * sd
        # … and changes the Jacobian, both by that move and by the error's own slope.
        by_move = (flow_jacobians(self.estimate, self.region, z + NUDGE * moves) - jacobian) / NUDGE
        errors = by_move + jacobians(errors_at, z, sd)[:, 0]
        return _Linearised(z[0, :d], moves[:, :d], jacobian, errors)


@dataclass(frozen=True)
class _Linearised:
    """A root and its Jacobian, and what each independent error of the drift does to them."""

    x: Array
    moves: Array
    jacobian: Array
    jacobian_errors: Array

    def point(self, is_there: Array, not_free: float) -> FixedPoint:
        """`is_there` says which draws of the drift have this root."""
        rate, rates = (
            float(slowest_rate(self.jacobian)),
            slowest_rate(draws(self.jacobian, self.jacobian_errors)),
        )
        # Of one rate the error is exact. The least of several does not respond linearly.
        rate_sd = np.linalg.norm(self.jacobian_errors) if len(self.jacobian) == 1 else rates.std()
        sides = roots.Z_95 * np.array([-1, 1])
        x_interval = self.x[:, None] + np.outer(np.linalg.norm(self.moves, axis=0), sides)
        attracts = float(np.mean(rates > 0))
        stable = attracts > CLEAR
        return FixedPoint(
            x=_per_coordinate(self.x),
            stable=stable,
            rate=rate,
            x_interval=_per_coordinate(x_interval),
            rate_interval=(rate + rate_sd * sides).tolist(),
            frequency=float(np.linalg.eigvals(self.jacobian).imag.max()),
            probability=not_free * float(np.mean(is_there & ((rates > 0) == stable))),
            neutral=1 - CLEAR <= attracts <= CLEAR,
        )


def _slope_score(x: Array, weights: Array, values: Array, errors: Array) -> float:
    """The slope of a line through the values, in standard errors and without its sign."""
    if np.count_nonzero(weights) < 2:
        return 0.0
    contrast = weights * (x - np.average(x, weights=weights))
    return _score(values @ contrast, errors @ contrast)


def _score(value: float | Array, errors: Array) -> float:
    """In standard errors. A drawn fit has none, and is certain."""
    se = np.linalg.norm(errors)
    return float(np.abs(value) / se) if se else np.inf


def _not_free(score: float) -> float:
    """The probability that a slope is real. Its likelihood ratio is exp(score²/2).

    The prior odds are those that make it even where a free walk rarely gets to.
    """
    return float(1 / (1 + np.exp((FREE_WALK**2 - score**2) / 2)))


def flow_jacobians(estimate: Estimate, region: Region, z: Array) -> Array:
    """Of the whole state's rate of change."""
    d, wrapped = region.data.dimension, region.data.wrapped

    def flow(z: Array) -> Array:
        return np.hstack([z[:, d:], estimate.drift(wrapped(z))])

    sd = region.states.std(axis=0)
    steps = np.diag(DIFFERENCE * sd)
    # In one call, since in many dimensions each costs far more than a row does.
    shifted = z[:, None, None] + np.stack([steps, -steps])
    flows = flow(shifted.reshape(-1, len(sd))).reshape(shifted.shape)
    return (flows[:, 0] - flows[:, 1]).transpose(0, 2, 1) / (2 * DIFFERENCE * sd[:, None])


def flow_errors(estimate: HasDeviations, z: Array) -> Array:
    """At order 2 the positions change by the velocities, which have no error."""
    errors = estimate.deviations(z)
    return np.pad(errors, [(0, 0), (0, 0), (z.shape[1] - errors.shape[2], 0)])


def slowest_rate(jacobian: Array) -> Array:
    """How fast departures decay in the least stable direction, for each matrix."""
    return -np.linalg.eigvals(jacobian).real.max(axis=-1)


def _per_coordinate(values: Array) -> Any:
    """A list with an entry for each coordinate; in one dimension, that entry alone."""
    return (values[0] if len(values) == 1 else values).tolist()
