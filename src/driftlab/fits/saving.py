"""A saved fit: a NumPy .npz archive of its arrays, with a JSON outline. Nothing in it is code."""

import io
import json
import zipfile
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from driftlab.fits.result import Fit
from driftlab.support.arrays import Array
from driftlab.support.atomic import replacing
from driftlab.support.errors import InputError

# Renaming one of these classes or a field of theirs needs a new version and a migration.
# Format 2 added `repairs` and `warnings` to Record, whose defaults serve format 1.
FORMAT_VERSION = 2
HOMES = {
    "Fit": "fits.result",
    "Record": "fits.record",
    "StateSpaceFit": "estimators.likelihood.estimate",
    "Units": "estimators.likelihood.estimate",
    "Splines": "statespace.fields",
    "PiecewisePolynomial": "estimators.spline.univariate",
    "MultivariateSpline": "estimators.spline.multivariate",
    "Space": "estimators.spline.multivariate",
    "KernelDrift": "estimators.kernel",
    "SparseEnsemble": "estimators.network.adaptive",
    "Component": "estimators.network.adaptive",
    "Networks": "estimators.network.task",
    "Ridge": "estimators.network.ridges",
    "PaperNetwork": "estimators.network.paper",
    "ClassMember": "estimators.network.paper",
}


def save(fit: Fit, path: Path | str) -> None:
    kind = type(fit.estimate)
    if kind.__module__ != f"driftlab.{HOMES.get(kind.__name__)}":
        raise InputError(f"a {kind.__name__} cannot be saved: only built-in methods' fits can")
    arrays: dict[str, Any] = {}

    def outline(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = value
            return {"array": name}
        if is_dataclass(value):
            parts = {field.name: outline(getattr(value, field.name)) for field in fields(value)}
            return {"class": type(value).__name__, "fields": parts}
        if isinstance(value, dict):
            return {"fields": {key: outline(part) for key, part in value.items()}}
        if isinstance(value, list | tuple):
            return [outline(part) for part in value]
        return value.item() if isinstance(value, np.generic) else value

    header = json.dumps({"driftlab_format": FORMAT_VERSION, "fit": outline(fit)})
    with replacing(path) as partial, open(partial, "wb") as file:
        np.savez_compressed(file, outline=np.frombuffer(header.encode(), np.uint8), **arrays)


def load(path: Path | str) -> Fit:
    """Read a fit that `Fit.save` or `driftlab fit --save` wrote."""
    stored = Path(path).read_bytes()
    try:
        with np.load(io.BytesIO(stored), allow_pickle=False) as archive:
            # NumPy may stop short of the end of an array, where its checksum is compared.
            if archive.zip.testzip():
                raise zipfile.BadZipFile
            header = json.loads(archive["outline"].tobytes())
            if (version := header["driftlab_format"]) <= FORMAT_VERSION:
                return _rebuild(header["fit"], archive)
    except MemoryError:
        raise
    except Exception as error:  # each layer, from zlib to the outline, has errors of its own
        raise InputError(f"{path} is not a saved fit, or it is damaged") from error
    raise InputError(f"{path} has format {version}, which needs a newer driftlab")


def _rebuild(outline: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(outline, list):
        return [_rebuild(part, arrays) for part in outline]
    if not isinstance(outline, dict):
        return outline
    if "array" in outline:
        return arrays[outline["array"]]
    parts = {key: _rebuild(part, arrays) for key, part in outline["fields"].items()}
    if name := outline.get("class"):
        return getattr(import_module(f"driftlab.{HOMES[name]}"), name)(**parts)
    return parts
