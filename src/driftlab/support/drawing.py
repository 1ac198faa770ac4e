"""The look of every figure, and how one gets into a page or a file."""

import base64
import io
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from driftlab.support.atomic import replacing
from driftlab.support.wording import printable

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#7B3294"]
DASHES = ["-", ":", "-.", (0, (6, 1, 1, 1, 1, 1))]  # plain dashes are kept for the truth
MARKERS = "os^vDPX*<>"
GREY, INK = "#b4b4b4", "#222222"
LABEL_WIDTH = 60  # characters
STYLE: Any = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.formatter.limits": (-4, 5),
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "driftlab",
    "text.usetex": False,
}


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|.*layout not applied")
        yield


def line_style(index: int) -> dict[str, Any]:
    """A look of its own for any number of lines. Markers and dashes tell them apart in grey too."""
    cycle, shape = divmod(index, len(MARKERS))
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)],
        "marker": MARKERS[shape] if cycle < 2 else f"${index + 1}$",
        "markerfacecolor": "white" if cycle == 1 else COLOURS[index % len(COLOURS)],
        "markersize": 4 if cycle < 2 else 7,
    }


def literal(text: str) -> str:
    """A user's label, short enough for an axis, and never read as mathematics."""
    text = printable(text if len(text) <= LABEL_WIDTH else f"{text[: LABEL_WIDTH - 1]}…")
    return text.replace("$", r"\$")


def legend(owner: Axes | Figure, handles: Mapping[str, Any], **options: Any) -> None:
    # The space keeps a label that starts with an underscore from being hidden.
    labels = ["\n".join(f" {literal(line)}" for line in legend_lines(label)) for label in handles]
    owner.legend(list(handles.values()), labels, **options)


def legend_lines(label: str) -> list[str]:
    """A long label is wrapped and not cut, since those of a sweep differ only at the end."""
    return textwrap.wrap(printable(label), LABEL_WIDTH) or [""]


def embedded(figure: Figure) -> str:
    """An address that holds the image itself."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def write_pdf(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, format="pdf", metadata={"CreationDate": None})
