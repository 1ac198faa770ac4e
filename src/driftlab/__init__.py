"""Estimate the drift of a diffusion from discrete, noisy data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from driftlab.version import __version__

if TYPE_CHECKING:
    from driftlab.data.observations import Observations
    from driftlab.fits.fitting import fit
    from driftlab.fits.result import Fit
    from driftlab.fits.saving import load
    from driftlab.simulation.paths import simulate
    from driftlab.support.errors import InputError

__all__ = ["Fit", "InputError", "Observations", "__version__", "fit", "load", "simulate"]

# Imported on first use: a study starts hundreds of processes that each need one corner.
_HOMES = {
    "Fit": "driftlab.fits.result",
    "InputError": "driftlab.support.errors",
    "Observations": "driftlab.data.observations",
    "fit": "driftlab.fits.fitting",
    "load": "driftlab.fits.saving",
    "simulate": "driftlab.simulation.paths",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'driftlab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
