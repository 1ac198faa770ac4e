"""Load a user's own function from "file.py:name" or "package.module:name"."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from driftlab.support.compiled import import_file
from driftlab.support.errors import InputError

UserFunction = str | Callable[..., Any]


def split_reference(reference: str) -> tuple[str, str]:
    """The file or module, and the name within it."""
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise InputError(f"write it as 'file.py:name' or 'package.module:name', not {reference!r}")
    return source, name


def load_function(function: UserFunction) -> Callable[..., Any]:
    """The function that a reference names. A function stands for itself."""
    if not isinstance(function, str):
        return function
    source, name = split_reference(function)
    try:
        found: Callable[..., Any] = getattr(import_source(source), name)
    except (Exception, SystemExit) as error:  # importing it runs the user's code
        raise InputError(f"cannot use {function}: {type(error).__name__}: {error}") from None
    return found


def extend_path(source: str) -> None:
    """Let a plug-in import from beside its file and from the working folder, in any process."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    if source.endswith(".py"):
        folder = str(Path(source).resolve().parent)
        if sys.path[0] != folder:
            sys.path.insert(0, folder)


def import_source(source: str) -> ModuleType:
    extend_path(source)
    if not source.endswith(".py"):
        return import_module(source)
    path = Path(source).resolve()
    return _import_once(path, path.read_bytes())


@cache
def _import_once(path: Path, code: bytes) -> ModuleType:
    """`code` is part of the cache's key, so that a file which was edited is run again."""
    digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return import_file(path, f"driftlab_plugin_{digest}")
