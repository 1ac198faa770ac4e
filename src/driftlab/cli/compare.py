"""`driftlab compare`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

FORMATS = {"parameters": "{:.1f}".format, "weight": "{:.3f}".format}


def compare(
    files: Annotated[
        list[Path], Argument(help="Fits of the same data, from fit --save.", metavar="FIT.npz...")
    ],
    as_json: Annotated[bool, Option("--json", help="Print a JSON list, the best first.")] = False,
) -> None:
    """Rank saved fits by Akaike's criterion, the best first."""
    from driftlab.fits.comparison import describe, ranked
    from driftlab.fits.result import load
    from driftlab.support.wording import printable

    fits = [load(file) for file in files]
    table = ranked([(f"{file}: {describe(fit)}", fit) for file, fit in zip(files, fits)])
    if as_json:
        print(json.dumps(table.reset_index().to_dict("records"), indent=2))
    else:
        table = table.rename(index=printable).rename_axis(None)
        print(table.to_string(formatters=FORMATS, float_format="{:.2f}".format))
