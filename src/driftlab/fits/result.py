"""The result of `driftlab.fit`, and `driftlab.load`.

The methods here import what they need when called: matplotlib alone takes longer to import than
most fits take to run.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driftlab.fits.model import FittedModel

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Fit(FittedModel):
    """A fitted diffusion, from `driftlab.fit` or `driftlab.load`. Printing it gives a summary.

    Every fit has a drift. Asking for something that its method does not estimate, such as a band
    from a spline, raises an `InputError` that says which method gives it.

    Example:
        >>> import driftlab
        >>> y = driftlab.simulate("-x", dt=0.01, n=50_000, seed=0)
        >>> fit = driftlab.fit(y, 0.01)
        >>> round(fit.sigma, 1)
        1.0
    """

    def smooth(
        self,
        y: Any,
        dt: float | None = None,
        *,
        times: Any = None,
        level: float = 0.95,
        noise_sd: Any = None,
        covariates: Mapping[str, Any] | None = None,
    ) -> "pd.DataFrame":
        """The path without its noise, given all of y, with missing values and outliers filled in.

        Args:
            y: Anything that `driftlab.fit` takes. It need not be the data that was fitted.
            dt: The time between values. The default is a pandas index of times, or the fit's.
            times: The time of each value, as numbers or dates.
            level: The probability that the band holds the state at any one time.
            noise_sd: In place of the fitted noise: a number, one for each coordinate, or one
                for each point.
            covariates: Those that the fit's formulas name, each with a number for each point.

        Returns:
            A row for each value: `time`, `mean`, `low` and `high`. Where there are several,
            `track` (from 0) and `coordinate` say which it is. Order 2 adds `velocity`,
            `velocity_low` and `velocity_high`.

        Example:
            >>> list(fit.smooth([0.1, 0.2, float("nan"), 0.4]))
            ['time', 'mean', 'low', 'high']
        """
        from driftlab.fits.paths import given, tables

        data, dates = given.read(self, y, dt, times, noise_sd, covariates)
        return tables.smooth(self, data, level, dates)

    def forecast(
        self,
        y: Any,
        steps: int,
        dt: float | None = None,
        *,
        times: Any = None,
        level: float = 0.95,
        measured: bool = False,
        noise_sd: Any = None,
        covariates: Mapping[str, Any] | None = None,
        future_covariates: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> "pd.DataFrame":
        """Where the state will be after the end of y, or of each of its tracks.

        The band holds quantiles of simulated paths. It allows for the diffusion, and for what is
        unknown of the last state and of the fit itself.

        Args:
            y: The past, as for `smooth`.
            steps: How many steps ahead, each as long as the usual step of y.
            dt: As for `smooth`.
            times: As for `smooth`.
            level: The probability that the band holds the state at any one time.
            measured: Whether the band is that of a future measurement, with the fitted noise.
            noise_sd: Of the past values, as for `smooth`.
            covariates: Their past values, as for `smooth`.
            future_covariates: For each covariate but `t`, one number or one for each step.
            seed: The same seed gives the same forecast.

        Returns:
            A row for each step, with the columns of `smooth`.

        Example:
            >>> len(fit.forecast([0.1, 0.2, 0.4], 20))
            20
        """
        from driftlab.fits.paths import given, tables

        data, dates = given.read(self, y, dt, times, noise_sd, covariates)
        return tables.forecast(self, data, steps, level, measured, future_covariates, seed, dates)

    def events(
        self,
        y: Any,
        dt: float | None = None,
        *,
        times: Any = None,
        noise_sd: Any = None,
        covariates: Mapping[str, Any] | None = None,
    ) -> "pd.DataFrame":
        """The jumps, after which the series stays, and the outliers, from which it comes back.

        Args:
            y: As for `smooth`.
            dt: As for `smooth`.
            times: As for `smooth`.
            noise_sd: As for `smooth`.
            covariates: As for `smooth`.

        Returns:
            A row for each event: `time`, `kind` ("jump" or "outlier"), `size` and its standard
            error `se`, with `track` and `coordinate` as for `smooth`. A jump has the time of the
            first value after it. Order 2 adds a jump's `velocity_size`.

        Example:
            >>> fit.events([0.1, 0.2, 0.1, 4.0, 0.2, 0.1]).kind.tolist()
            ['outlier']
        """
        from driftlab.fits.paths import given, tables

        data, dates = given.read(self, y, dt, times, noise_sd, covariates)
        return tables.events(self, data, dates)

    def save(self, path: Path | str) -> None:
        """Write the fit to a file that `driftlab.load` reads. The method must be a built-in one.

        Args:
            path: The file, usually ending in .npz. One that exists is replaced.

        Example:
            >>> fit.save("fit.npz")
        """
        from driftlab.fits.saving.archive import write

        write(self, path)

    def plot(self) -> "Figure":
        """The figures of the report, as one matplotlib figure.

        Example:
            >>> fit.plot().savefig("fit.png")
        """
        from driftlab.fits.report.figures import overview

        return overview(self)

    def report(self, path: Path | str, title: str | None = None) -> None:
        """Write a self-contained HTML report.

        Args:
            path: The file. One that exists is replaced.
            title: The heading of the page.

        Example:
            >>> fit.report("fit.html", title="Bead 7")
        """
        from driftlab.fits.report.page import write_report

        write_report(self, Path(path), title)

    def __repr__(self) -> str:
        from driftlab.fits.report.summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from driftlab.fits.report.page import summary_html

        return summary_html(self)


def load(path: Path | str) -> Fit:
    """Read a fit that `Fit.save` or `driftlab fit --save` wrote, in this or an earlier release.

    Args:
        path: The file. It holds only numbers and text, so opening it runs no code of its own.

    Raises:
        InputError: If the file is damaged, is no saved fit, or needs a newer driftlab.

    Example:
        >>> fit.save("fit.npz")
        >>> driftlab.load("fit.npz").method
        'likelihood'
    """
    from driftlab.fits.saving.archive import read

    saved = read(path)
    return Fit(saved.method, saved.estimate, saved.data, saved.method_version)
