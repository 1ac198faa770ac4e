"""Finding an estimator's function, built in or a user's own, and keying its code."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from driftlab.compiled import import_file
from driftlab.errors import InputError
from driftlab.study import keys


@cache
def load(reference: str) -> Callable[..., Any]:
    """The function that `file.py:name` or `package.module:name` refers to."""
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise InputError(f"write it as 'file.py:name' or 'package.module:name', not {reference!r}")
    try:
        if source.endswith(".py"):
            path = Path(source).resolve()
            sys.path.insert(0, str(path.parent))  # for the helper files beside it
            module = import_file(path, f"driftlab_plugin_{keys.digest(str(path))}")
        else:
            module = import_module(source)
        function = getattr(module, name)
        inspect.signature(function).bind_partial(None, None)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"cannot use {reference} as fit(observations, rng): {type(error).__name__}: {error}"
        ) from None
    return function


def batched(reference: str) -> Callable[..., Any] | None:
    """The `<name>_many` beside the function, if there is one."""
    function = load(reference)
    return getattr(inspect.getmodule(function), f"{reference.rpartition(':')[2]}_many", None)


def code_key(reference: str, depends: Sequence[str]) -> str:
    source = reference.rpartition(":")[0]
    file = Path(source if source.endswith(".py") else str(import_module(source).__file__)).resolve()
    folder = None if source.startswith("driftlab.") else file.parent
    return keys.code_key(file, *map(Path, depends), folder=folder)
