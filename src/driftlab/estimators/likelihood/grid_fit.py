"""The free fit by the grid filter, where the pilot finds the Gaussian filter biased."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from driftlab.data.rounding import find_lattice
from driftlab.estimators.likelihood import grid_layout, grid_pilot
from driftlab.estimators.likelihood.estimate import StateSpaceFit
from driftlab.estimators.likelihood.families import Family, drift_units
from driftlab.estimators.likelihood.free import TOLERANCE, VARYING_DIFFUSION
from driftlab.estimators.likelihood.grid_pilot import Wall
from driftlab.estimators.likelihood.linear import Solved, log_sigma_prior
from driftlab.estimators.likelihood.problem import SAMPLE, Problem
from driftlab.estimators.likelihood.tensor import DIFFUSION_INTERVALS, resampled
from driftlab.models.fields import Affine
from driftlab.models.splines import Axis, SplineField
from driftlab.models.walls import Walls
from driftlab.statespace import priors
from driftlab.statespace.grid.likelihood import GridFilter, WalledModel
from driftlab.statespace.model import StateSpaceModel
from driftlab.statespace.priors import Frame, Prior
from driftlab.statespace.scoring import LostError, maximise
from driftlab.support.arrays import Array, thin

INTERVALS = 28  # of the drift: such data shows no finer detail, and each costs time
TOLERANCES = (20 * TOLERANCE, TOLERANCE)  # the first round places the second's grid and priors
POLE_GAP = 3e-3  # behind a wall, in standard deviations: σ is small at the wall, but not zero
POWER_SD = 1.0  # of the prior for the power of the distance with which σ vanishes
NO_NOISE = 1.0  # its sd, in widths of the cell at a wall
NO_MEMORY = 0.04  # a correlation of innovations that is too small to call for another structure


@dataclass(frozen=True, eq=False)
class GridSolved(Solved):
    walls: tuple[Wall, ...] = ()

    @property
    def log_cell_sizes(self) -> float:
        assert isinstance(self.likelihood, GridFilter)
        counted = ~np.isnan(self.solution.last.innovations[:, 0])
        return float(np.log(self.likelihood.bin_widths[counted]).sum())

    @property
    def explains_the_data(self) -> bool:
        return grid_pilot.has_little_memory(self, NO_MEMORY)


def grid_fit(linear: Solved) -> GridSolved | None:
    """The last round that converged. None if none did, or if the Gaussian filter will do."""
    problem, model = linear.problem, linear.solution.model
    if not grid_pilot.suits_grid(problem):
        return None
    lattice, long_steps = grid_pilot.lattice_of(problem), grid_pilot.has_long_steps(linear)
    rounded = lattice and grid_pilot.is_coarsely_rounded(problem, lattice)
    walls = grid_pilot.find_walls(linear, lattice, long_steps)
    if not (rounded or ((walls or long_steps) and grid_pilot.is_plain_otherwise(linear))):
        return None

    problem = grid_layout.single_values(problem)
    if rounded:
        model = _rescaled(model, *grid_pilot.before_rounding(problem))
    # Over long steps, what the linear fit takes for noise is mostly the drift's bend.
    noise = np.zeros(1) if long_steps else model.noise.clip(0)
    start = replace(linear.solution, model=replace(model, noise=noise))
    solved = GridSolved(problem, start, linear.typical_law, walls=tuple(walls))
    first_law = model.first_law if model.first_law.size else linear.typical_law
    best = None
    with suppress(LostError):
        for tolerance in TOLERANCES:
            solved = _next_round(problem, solved, first_law, tolerance)
            best = solved if solved.solution.converged else best
    return best


def _rescaled(linear: StateSpaceModel, variance: float, noise: float) -> StateSpaceModel:
    """With this σ² and this noise, and the same stationary law."""
    factor = variance / linear.dynamics.variance(np.zeros((1, 1)))[0, 0]
    drift = linear.drift.with_theta(factor * linear.drift.theta)
    diffusion = linear.diffusion.with_theta(linear.diffusion.theta + np.log(factor) / 2)
    return replace(linear, drift=drift, diffusion=diffusion, noise=np.array([noise]))


def _next_round(
    problem: Problem, earlier: GridSolved, first_law: Array, tolerance: float
) -> GridSolved:
    walls, lattice = list(earlier.walls), grid_pilot.lattice_of(problem)
    ends = grid_layout.extent(problem, walls, lattice)
    family = _family(problem, earlier, ends)
    problem, grid = grid_layout.lay_out(problem, family.diffusion, ends, lattice)
    edges = grid_layout.bin_edges(problem.blocks.values, grid, lattice)
    first_law = first_law + np.array([[0], [grid.widths.max() ** 2]])  # at least a cell wide
    likelihood = GridFilter(problem.blocks, grid, edges, first_law, problem.settings.robust)

    sides = tuple(wall.side for wall in walls)
    noise, shifts = earlier.solution.model.noise, np.zeros(len(walls))
    model = WalledModel(family.drift, family.diffusion, noise, sides=sides, shifts=shifts)
    bounded = problem.priors(model, family.drift_priors, family.diffusion_priors)
    noises = model.slices["noise"]
    bounded.lowest[noises] = bounded.lowest[noises].clip(0)  # the grid knows no blur
    pinned = len(model.theta) - len(walls) + np.flatnonzero([wall.pinned for wall in walls])
    bounded.lowest[pinned] = bounded.highest[pinned] = 0
    solution = maximise(likelihood, model, bounded, tolerance)

    assert isinstance(solution.model, WalledModel)
    placement = solution.model.placement(grid)
    noise_sd = float(np.sqrt(solution.model.noise[0]))
    moved = tuple(_moved(wall, likelihood, placement, noise_sd) for wall in walls)
    solution = replace(solution, model=_placed(solution.model, placement))
    likelihood = replace(likelihood, grid=replace(grid, edges=placement(grid.edges)))
    return GridSolved(problem, solution, earlier.typical_law, earlier.rounds + 1, likelihood, moved)


def _moved(wall: Wall, likelihood: GridFilter, placement: Affine, noise_sd: float) -> Wall:
    """Without noise the likelihood rises until the wall meets a value, and then plunges."""
    grid, values, end = likelihood.grid, likelihood.blocks.values, -wall.side
    if noise_sd < NO_NOISE * grid.widths[end] and not wall.pinned:
        return wall._replace(place=float(values.max() if wall.side else values.min()), pinned=True)
    return wall._replace(place=float(placement(grid.edges)[end]))


def _placed(model: WalledModel, placement: Affine) -> StateSpaceModel:
    """In the coordinate of the values, where the grid has followed the walls."""
    drift = model.drift.in_units(placement, Affine(np.zeros(1), placement.scale))
    diffusion = model.diffusion.in_units(placement, Affine(np.log(placement.scale), np.ones(1)))
    return replace(model, drift=drift, diffusion=diffusion, shifts=0 * model.shifts)


def _family(problem: Problem, earlier: GridSolved, ends: Array) -> Family:
    """Splines over the grid. Towards a wall at which σ vanishes, its knots crowd together."""
    model, (low, high), circle = earlier.solution.model, ends.tolist(), problem.circles[0]
    states = earlier.states if circle else earlier.states.clip(low, high)
    variances = np.median(thin(earlier.solution.last.variances, at_most=SAMPLE), axis=0).clip(0)
    vanishing = [wall.side for wall in earlier.walls if wall.vanishing]
    below = low - POLE_GAP if 0 in vanishing else None
    above = high + POLE_GAP if 1 in vanishing else None
    fine = Axis(low, high, problem.settings.cells or INTERVALS, "periodic" if circle else "linear")
    coarse = Axis(
        low, high, DIFFUSION_INTERVALS[1], "periodic" if circle else "level", below, above
    )
    drift, diffusion = resampled(model.drift, (fine,)), resampled(model.diffusion, (coarse,))
    if vanishing and not earlier.rounds:
        # Start as the square root of the distance, with the linear fit's mean σ².
        poles = np.array([pole for pole in (below, above) if pole is not None])
        at_peaks, at_states = (abs(x - poles).prod(axis=1) for x in (diffusion.peaks(), states))
        diffusion = diffusion.with_theta(diffusion.theta + np.log(at_peaks / at_states.mean()) / 2)

    frame = Frame(drift, states, variances)
    varies = np.log(model.dynamics.variance(states)).std() > VARYING_DIFFUSION
    variance = model.dynamics.variance(drift.peaks())[:, 0] if varies and not vanishing else None
    units = drift_units(model, states, frame.sd)
    drift_priors = priors.drift_priors(frame, problem.settings.prior, units, variance)
    diffusion_prior = _diffusion_prior(coarse, states, log_sigma_prior(problem), bool(vanishing))
    return Family(drift, diffusion, drift_priors, [diffusion_prior])


def _diffusion_prior(axis: Axis, states: Array, level: float, vanishing: bool) -> Prior:
    """The usual one in the warped coordinate, in which a power of the distance is a line."""
    even = axis.warped()
    frame = Frame(SplineField.zero((even,), 1), axis.warp(states), np.zeros(1))
    prior = priors.diffusion_prior(frame, level)
    if not vanishing:
        return prior
    peaks = even.peaks()
    # Near each pole the log distance is the warped coordinate. Between two, it levels off.
    two = axis.pole_below is not None and axis.pole_above is not None
    lines = [-np.logaddexp(0, -peaks), -np.logaddexp(0, peaks)] if two else [peaks]
    return replace(prior, base=np.column_stack([prior.base, *(POWER_SD * u for u in lines)]))


def with_grid_findings(fit: StateSpaceFit, solved: Solved) -> StateSpaceFit:
    """The same fit, with its walls and with what is known of rounding."""
    problem, info, dynamics = solved.problem, dict(fit.info), fit.dynamics
    if problem.dimension == 1 and (lattice := find_lattice(problem.data.values[:, 0])):
        info["rounded_to"] = float(f"{lattice.step:.6g}")
    if isinstance(solved, GridSolved):
        info["filter"] = "grid"
        faces = []
        for wall in solved.walls:
            place = float(problem.position(np.array([wall.place]))[0])
            info[("wall_below", "wall_above")[wall.side]] = place
            faces.append([1.0, place] if wall.side else [-1.0, -place])
        if faces:
            dynamics = replace(dynamics, walls=Walls(faces=np.array(faces)))
    return replace(fit, dynamics=dynamics, info=info)
