"""Finding an estimator's function, built in or a user's own."""

import inspect
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from driftlab.study.records import keys
from driftlab.support.compiled import import_file
from driftlab.support.errors import InputError


class Functions(NamedTuple):
    fit: Callable[..., Any]
    fit_many: Callable[..., Any] | None


@cache
def load(reference: str) -> Functions:
    """The function that `file.py:name` or `package.module:name` refers to, and its `name_many`."""
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise InputError(f"write it as 'file.py:name' or 'package.module:name', not {reference!r}")
    try:
        extend_path(source)
        if source.endswith(".py"):
            path = Path(source).resolve()
            module = import_file(path, f"driftlab_plugin_{keys.digest(str(path))}")
        else:
            module = import_module(source)
        function = getattr(module, name)
        inspect.signature(function).bind_partial(None, None)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"cannot use {reference} as fit(observations, rng): {type(error).__name__}: {error}"
        ) from None
    return Functions(function, getattr(module, f"{name}_many", None) or _many_at_home(function))


def extend_path(source: str) -> None:
    """Let a plug-in import from beside its file and from the working folder, in any process."""
    if source.startswith("driftlab."):
        return
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    if source.endswith(".py"):
        sys.path.insert(0, str(Path(source).resolve().parent))


def _many_at_home(function: Callable[..., Any]) -> Callable[..., Any] | None:
    """A function that was re-exported has its `name_many` where it was defined."""
    home, name = inspect.getmodule(function), getattr(function, "__name__", "")
    return getattr(home, f"{name}_many", None) if getattr(home, name, None) is function else None
