"""A saved fit: a NumPy .npz archive of its arrays, with a JSON outline. Nothing in it is code."""

import io
import json
import zipfile
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from driftlab.estimators import registry
from driftlab.estimators.contract import Estimator
from driftlab.fits.model import FittedModel
from driftlab.fits.record import Record
from driftlab.fits.saving import format1
from driftlab.fits.saving.values import Arrays, Json, decode, encode
from driftlab.support.atomic import replacing
from driftlab.support.errors import InputError

# Once a format is released, renaming or removing a stored field needs the next number and a
# migration. Classes and modules may be renamed freely.
FORMAT_VERSION = 2


class TooNewError(Exception):
    """The file holds something that only a later release knows."""


def write(fit: FittedModel, path: Path | str) -> None:
    check_savable(fit.method, fit.method_version)
    classes = result_classes(registry.built_in(fit.method))
    kinds = {result: kind for kind, result in classes.items()}
    arrays: Arrays = {}
    outline = {
        "driftlab_format": FORMAT_VERSION,
        "method": fit.method,
        "method_version": fit.method_version,
        "kind": kinds[type(fit.estimate)],
        "estimate": encode(fit.estimate, "estimate", arrays),
        "data": encode(fit.data, "data", arrays),
    }
    text = json.dumps(outline)
    _rebuild(json.loads(text), arrays)  # never write what could not be read back
    arrays["outline"] = np.frombuffer(text.encode(), np.uint8)
    with replacing(path) as partial, open(partial, "wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


def check_savable(method: str, version: int | None) -> None:
    """Reading a user's result back would mean running code that the file names."""
    if version is None:
        raise InputError(f"a fit by {method} cannot be saved: only built-in methods' fits can")


def read(path: Path | str) -> FittedModel:
    stored = Path(path).read_bytes()
    try:
        arrays = _unpack(stored)
        outline = json.loads(arrays.pop("outline").tobytes())
        return _rebuild(_in_current_format(outline, arrays), arrays)
    except TooNewError as error:
        raise InputError(f"{path} has {error}, which needs a newer driftlab") from None
    except MemoryError:
        raise
    except Exception as error:  # each layer, from zlib to the outline, has errors of its own
        raise InputError(f"{path} is not a saved fit, or it is damaged") from error


def result_classes(estimator: Estimator) -> dict[str, type]:
    """The class of each kind of result that an estimator saves."""
    return {
        kind: resolve_name(result) if isinstance(result, str) else result
        for kind, result in estimator.results.items()
    }


def _unpack(stored: bytes) -> Arrays:
    with np.load(io.BytesIO(stored), allow_pickle=False) as archive:
        # NumPy may stop short of the end of an array, where its checksum is compared.
        if archive.zip.testzip():
            raise zipfile.BadZipFile
        return dict(archive)


def _in_current_format(outline: Json, arrays: Arrays) -> Json:
    version = outline["driftlab_format"]
    if version > FORMAT_VERSION:
        raise TooNewError(f"format {version}")
    return format1.migrate(outline, arrays) if version == 1 else outline


def _rebuild(outline: Json, arrays: Arrays) -> FittedModel:
    method, version = outline["method"], outline["method_version"]
    if method not in registry.METHODS:
        raise TooNewError(f"a fit by the method {method!r}")
    estimator = registry.built_in(method)
    try:
        result = result_classes(estimator)[outline["kind"]]
        estimate = decode(outline["estimate"], result, arrays)
    except (KeyError, TypeError) as error:
        if version > estimator.version:
            raise TooNewError(f"a fit by version {version} of {method}") from error
        raise
    return FittedModel(method, estimate, decode(outline["data"], Record, arrays), version)
