"""Each well's mean rate: the drift's slope, averaged over where the process goes in that well."""

from dataclasses import replace

import numpy as np

from driftlab.estimators.results import Estimate, HasDeviations
from driftlab.fits.draws import central, draws
from driftlab.fits.fixed_points import FixedPoint, flow_errors, flow_jacobians, slowest_rate
from driftlab.fits.landscape import Landscape
from driftlab.fits.region import Region
from driftlab.models.dynamics import jacobians
from driftlab.support.arrays import Array, thin

AVERAGED_ENTRIES = 1024  # of the states in a well, which is plenty for a mean Jacobian


def by_density(points: list[FixedPoint], landscape: Landscape) -> list[FixedPoint]:
    """Each draw weighs its slope by its own invariant density, between its own barriers."""
    places = np.array([point.x for point in points])
    is_stable = np.array([point.stable for point in points])
    if landscape.period and not is_stable.all():
        landscape = landscape.turned_to(places[~is_stable][0])
    grid, phi = landscape.grid, landscape.phi
    nodes = np.searchsorted(grid, landscape.placed(places)).clip(1, len(grid) - 1)
    energy = (landscape.free_energy[:, 1:] + landscape.free_energy[:, :-1]) / 2  # of each cell
    falls, widths = -np.diff(landscape.drift), np.diff(grid)

    def with_rate(point: FixedPoint, node: int) -> FixedPoint:
        # A barrier is where Φ is least, on the way to the next well or to the end of the data.
        before = nodes[is_stable & (nodes < node)].max(initial=0)
        after = nodes[is_stable & (nodes > node)].min(initial=len(grid) - 1)
        first = before + phi[:, before:node].argmin(axis=1, keepdims=True)
        stop = node + phi[:, node : after + 1].argmin(axis=1, keepdims=True)
        near, cells = slice(before, after), np.arange(before, after)
        own = np.where((first <= cells) & (cells < stop), energy[:, near], np.inf)
        # From the well's own floor, which may lie very far above another's.
        weights = np.exp(own.min(axis=1, keepdims=True) - own)
        rates = np.einsum("kc,kc->k", weights, falls[:, near]) / (weights @ widths[near])
        interval = central(rates[1:]).tolist()
        return replace(point, mean_rate=float(rates[0]), mean_rate_interval=interval)

    return [with_rate(point, node) if point.stable else point for point, node in zip(points, nodes)]


def by_states(points: list[FixedPoint], estimate: Estimate, region: Region) -> list[FixedPoint]:
    """Where there is no formula for the density, the data's own states stand in for it."""

    def with_rate(point: FixedPoint) -> FixedPoint:
        states = region.states[_in_well(point, points, region)]
        if not len(states):
            return point
        states = thin(states, at_most=AVERAGED_ENTRIES // states.shape[1])
        jacobian = flow_jacobians(estimate, region, states).mean(axis=0)
        if not np.isfinite(jacobian).all():
            return point
        point = replace(point, mean_rate=float(slowest_rate(jacobian)))
        if not isinstance(estimate, HasDeviations):
            return point
        sd = region.states.std(axis=0)
        errors = jacobians(lambda z: flow_errors(estimate, z).mean(axis=1), states, sd)
        interval = central(slowest_rate(draws(jacobian, errors))).tolist()
        return replace(point, mean_rate_interval=interval)

    return [with_rate(point) if point.stable else point for point in points]


def _in_well(well: FixedPoint, points: list[FixedPoint], region: Region) -> Array:
    """Which states lie between the neighbouring points; in d > 1, nearest to this stable one."""
    positions = region.positions
    if positions.shape[1] > 1:
        wells = [point for point in points if point.stable]
        offsets = np.array([region.offsets(positions, np.array(point.x)) for point in wells])
        distances = np.linalg.norm(offsets / positions.std(axis=0), axis=2)
        return np.asarray(distances.argmin(axis=0) == wells.index(well))
    centre = region.unwrapped(np.array([well.x]))
    others = np.array([point.x for point in points if point is not well]).reshape(-1, 1)
    borders, offsets = (region.unwrapped(others) - centre)[:, 0], (positions - centre)[:, 0]
    if period := region.circles[0]:
        above, below = borders % period, -borders % period
        return (offsets % period < above.min(initial=period)) | (
            -offsets % period < below.min(initial=period)
        )
    low, high = borders[borders < 0].max(initial=-np.inf), borders[borders > 0].min(initial=np.inf)
    return np.asarray((low < offsets) & (offsets < high))
