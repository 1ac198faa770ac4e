"""The `driftlab` command. Its modules import the library late, so that --help is instant."""

import sys

import typer

from driftlab.cli import compare, fit, simulate, studies
from driftlab.support.errors import InputError, SetupError
from driftlab.support.process import short_lived

app = typer.Typer(
    help="Estimate the drift of a diffusion from discrete, noisy data.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(fit.fit)
app.command()(compare.compare)
app.command()(simulate.simulate)
app.command()(studies.init)
app.command(context_settings=studies.PASSES_ON)(studies.run)
app.command()(studies.status)
app.command(context_settings=studies.PASSES_ON)(studies.rerun)
app.command()(studies.replicate)
app.command()(studies.clean)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with short_lived():
            app(prog_name="driftlab")
    except (InputError, SetupError) as error:
        sys.exit(f"driftlab: {' '.join(str(error).split())}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"driftlab: {where}{error.strerror or error}")
    except MemoryError:
        sys.exit("driftlab: there is not enough memory for this")
