"""The software that a study's numbers depend on."""

import platform
from importlib.metadata import distributions

from driftlab.version import __version__

PACKAGES = (
    *("numpy", "scipy", "sympy", "numba", "llvmlite", "pandas", "pyarrow", "matplotlib"),
    *("snakemake", "torch", "pytorch-lightning"),
)


def software_versions() -> dict[str, str]:
    installed = {name: found.version for name in PACKAGES for found in distributions(name=name)}
    return {"driftlab": __version__, "Python": platform.python_version(), **installed}
