"""A fit as HTML: a summary for notebooks, and the whole report."""

from pathlib import Path
from typing import TYPE_CHECKING

from driftlab.fits.report.summary import facts, heading
from driftlab.support.atomic import write_text
from driftlab.support.pages import render

if TYPE_CHECKING:
    from driftlab.fits.result import Fit


def summary_html(fit: "Fit") -> str:
    return render("fit_summary.html", fit=fit, heading=heading(fit), facts=facts(fit))


def write_report(fit: "Fit", path: Path, title: str | None) -> None:
    from matplotlib.figure import Figure

    from driftlab.fits.report.figures import SIZE, panels
    from driftlab.support.drawing import embedded, styled

    figures, chosen = [], panels(fit)
    with styled():
        for panel in chosen:
            wide = panel is chosen[0] and len(chosen) % 2
            figure = Figure((2 * SIZE[0], 0.75 * SIZE[1]) if wide else SIZE, layout="constrained")
            panel(ax := figure.add_subplot(), fit)
            words = {"title": ax.get_title("left"), "caption": panel.__doc__}
            figures.append(words | {"image": embedded(figure), "wide": wide})
    summary = {"fit": fit, "heading": heading(fit), "facts": facts(fit)}
    write_text(
        path, render("fit.html", title=title or "Drift estimate", figures=figures, **summary)
    )
