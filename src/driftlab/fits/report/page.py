"""A fit as HTML: a summary for notebooks, and the whole report."""

from pathlib import Path
from typing import NamedTuple

from driftlab.fits.model import FittedModel
from driftlab.fits.report.equation import tables, typeset_lines
from driftlab.fits.report.summary import facts, heading, other_warnings
from driftlab.fits.report.typeset import LATEX, MATHML
from driftlab.support.atomic import write_text
from driftlab.support.pages import render

TEMPLATES = Path(__file__).with_name("templates")


class Picture(NamedTuple):
    title: str
    caption: str | None
    image: str  # a data URL
    wide: bool


def summary_html(fit: FittedModel) -> str:
    return _render("fit_summary.html", fit)


def write_report(fit: FittedModel, path: Path, title: str | None) -> None:
    latex = " \\\\\n".join(typeset_lines(fit, LATEX))
    title = title or "Drift estimate"
    page = _render("fit.html", fit, title=title, figures=_pictures(fit), latex=latex)
    write_text(path, page)


def _render(template: str, fit: FittedModel, **more: object) -> str:
    words = {"heading": heading(fit), "facts": facts(fit), "warnings": other_warnings(fit)}
    more |= {"mathml": typeset_lines(fit, MATHML), "tables": tables(fit)}
    return render(TEMPLATES / template, fit=fit, **words, **more)


def _pictures(fit: FittedModel) -> list[Picture]:
    # A notebook's summary needs no matplotlib, which is slow to import.
    from matplotlib.figure import Figure

    from driftlab.fits.report.figures import SIZE, WIDE_SIZE, panels
    from driftlab.support.drawing import embedded, styled

    chosen = panels(fit)
    pictures = []
    with styled():
        for index, panel in enumerate(chosen):
            # The page has two columns. With an odd number of panels, the first spans both.
            wide = index == 0 and len(chosen) % 2 == 1
            figure = Figure(WIDE_SIZE if wide else SIZE, layout="constrained")
            ax = figure.add_subplot()
            panel(ax, fit)
            pictures.append(Picture(ax.get_title("left"), panel.__doc__, embedded(figure), wide))
    return pictures
