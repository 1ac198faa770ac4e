"""The result of `driftlab.fit`, and `driftlab.load`.

The methods here import what they need when called: matplotlib alone takes longer to import than
most fits take to run.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from driftlab.fits.model import FittedModel

if TYPE_CHECKING:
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
