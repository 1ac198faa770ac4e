"""The result of `driftlab.fit`."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from driftlab.fits.fixed_points import FixedPoint, find_fixed_points
from driftlab.fits.record import Record
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INTEGRATION_POINTS = 4001


@dataclass(eq=False, repr=False)
class Fit:
    """Functions of x take any shape; in d > 1 dimensions its last axis holds the coordinates."""

    method: str
    estimate: Any
    data: Record

    def drift(self, x: Any) -> Array:
        """b(x), in the shape of x."""
        return self.estimate.drift(self._points(x)).reshape(np.shape(x))[()]

    def band(self, x: Any, level: float = 0.95) -> tuple[Array, Array]:
        """Pointwise lower and upper bounds on b(x)."""
        if not 0 < level < 1:
            raise InputError(f"level: must lie between 0 and 1, such as 0.95, not {level!r}")
        lower, upper = self._part("band")(self._points(x), level)
        return lower.reshape(np.shape(x))[()], upper.reshape(np.shape(x))[()]

    def diffusion(self, x: Any) -> Array:
        """σ(x). In d > 1 dimensions, a lower triangular matrix at each point."""
        d = self.data.dimension
        shape = np.shape(x) if d == 1 else (*np.shape(x), d)
        return self._part("diffusion")(self._points(x)).reshape(shape)[()]

    @property
    def noise_sd(self) -> float | Array:
        """Of one measurement; in d > 1 dimensions, one per coordinate."""
        return self._per_coordinate(np.full(self.data.dimension, self._part("noise_sd"), float))

    @property
    def sigma(self) -> float | Array:
        """The root mean square of σ over the data; in d > 1 dimensions, one per coordinate."""
        squares = (self._part("diffusion")(self.states) ** 2).sum(axis=2)
        return self._per_coordinate(np.sqrt(squares.mean(axis=0)))

    @cached_property
    def fixed_points(self) -> list[FixedPoint]:
        return find_fixed_points(self.estimate, self.states)

    @property
    def warnings(self) -> list[str]:
        return [*self.data.warnings, *getattr(self.estimate, "warnings", [])]

    @property
    def info(self) -> dict[str, Any]:
        """What the method chose, such as the spline's m and r."""
        return dict(getattr(self.estimate, "info", {}))

    @property
    def inputs(self) -> dict[int, list[int]]:
        """For each drift component, the coordinates that the network uses. Both count from 1."""
        return dict(self._part("inputs", "the default network"))

    @property
    def states(self) -> Array:
        """A sample of where the process was, with as little noise as the method can leave."""
        return getattr(self.estimate, "states", self.data.sample)

    def gives(self, part: str) -> bool:
        """Whether the method estimates this, such as "band", "diffusion" or "noise_sd"."""
        return hasattr(self.estimate, part)

    def potential(self, x: Any) -> Array:
        """U(x) = −∫ b, in one dimension, with its minimum over the data at zero."""
        grid = self._line(x)
        values = -_running_integral(self.drift(grid), grid)
        return np.interp(x, grid, values - np.interp(self.states, grid, values).min())

    def density(self, x: Any) -> Array:
        """The invariant density ∝ exp(∫ 2b/σ²)/σ², in one dimension, on the range of the data."""
        grid = self._line([])
        variance = self.diffusion(grid) ** 2
        logs = _running_integral(2 * self.drift(grid) / variance, grid) - np.log(variance)
        values = np.exp(logs - logs.max())
        return np.interp(x, grid, values / np.trapezoid(values, grid), left=0, right=0)

    def simulate(
        self,
        n: int,
        dt: float | None = None,
        *,
        paths: int | None = None,
        seed: int | None = None,
        start: Any = None,
        noise: bool = False,
    ) -> Array:
        """Paths of the fitted diffusion, shaped as by `driftlab.simulate`.

        The step is the data's unless given, and each path starts from a state of the data.
        `noise` adds Gaussian measurement noise of the fitted size. The fit knows nothing
        beyond the range of the data, so paths are reflected at its edge.
        """
        from driftlab.simulation.paths import MAX_STEPS, check_size
        from driftlab.simulation.streams import stream

        path, d = self._part("path"), self.data.dimension
        dt = self.data.dt if dt is None else dt
        n, count = check_size(dt, n, paths, d)
        if n * count * self.estimate.substeps(dt) > MAX_STEPS:
            raise InputError(f"n: one call takes at most {MAX_STEPS:g} steps")
        x = np.empty((count, n, d))
        for index, out in enumerate(x):
            rng = stream(seed, index)
            first = rng.choice(self.states) if start is None else self._points(start)[0]
            out[:] = path(first, dt, n, rng)
            if noise:
                out += self.noise_sd * rng.standard_normal((n, d))
        return x[0 if paths is None else slice(None), :, 0 if d == 1 else slice(None)]

    def to_dict(self) -> dict[str, Any]:
        """The headline figures as plain data, with None for what the method cannot give."""
        sigma = np.asarray(self.sigma) if self.gives("diffusion") else None
        return {
            "method": self.method,
            "columns": self.data.names,
            "n": self.data.n,
            "tracks": self.data.tracks,
            "dt": self.data.dt,
            "time_unit": self.data.time_unit,
            "noise_sd": np.asarray(self.noise_sd).tolist() if self.gives("noise_sd") else None,
            "sigma": None if sigma is None else sigma.tolist(),
            "D": None if sigma is None else np.asarray(sigma**2 / 2).tolist(),
            "fixed_points": [asdict(point) for point in self.fixed_points],
            "warnings": self.warnings,
            "notes": [*self.data.notes, *self.data.repairs],
            "info": {key: np.asarray(value).tolist() for key, value in self.info.items()},
        }

    def save(self, path: Path | str) -> None:
        """Write the fit to a file that `driftlab.load` reads."""
        from driftlab.fits.saving import save

        save(self, path)

    def plot(self) -> "Figure":
        """The figures of the report, as one matplotlib figure."""
        from driftlab.fits.report.figures import overview

        return overview(self)

    def report(self, path: Path | str, title: str | None = None) -> None:
        """Write a self-contained HTML report."""
        from driftlab.fits.report.page import write_report

        write_report(self, Path(path), title)

    def __repr__(self) -> str:
        from driftlab.fits.report.summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from driftlab.fits.report.page import summary_html

        return summary_html(self)

    def _part(self, name: str, giver: str = "the likelihood method") -> Any:
        if not self.gives(name):
            what = "diffusion to simulate" if name == "path" else name
            raise InputError(f"this {self.method} fit has no {what}: {giver} gives one")
        return getattr(self.estimate, name)

    def _points(self, x: Any) -> Array:
        d = self.data.dimension
        if d > 1 and np.shape(x)[-1:] != (d,):
            raise InputError(f"x must have {d} coordinates on its last axis, not {np.shape(x)}")
        return np.asarray(x, dtype=float).reshape(-1, d)

    def _per_coordinate(self, values: Array) -> float | Array:
        return float(values[0]) if self.data.dimension == 1 else values

    def _line(self, x: Any) -> Array:
        """A fine grid over the data and a margin, and on to any x beyond."""
        if self.data.dimension > 1:
            raise InputError("the potential and the density exist in one dimension only")
        margin = self.states.std()
        grid = np.linspace(
            self.states.min() - margin, self.states.max() + margin, INTEGRATION_POINTS
        )
        reach = np.append(x, grid)
        reach = reach[np.isfinite(reach)]
        return np.union1d(grid, np.linspace(reach.min(), reach.max(), INTEGRATION_POINTS))


def _running_integral(values: Array, grid: Array) -> Array:
    return np.r_[0, np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(grid))]
