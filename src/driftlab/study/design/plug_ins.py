"""Finding a user's own function, and keying it by its code."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from inspect import signature
from pathlib import Path

from driftlab.study.design import sources
from driftlab.study.design.entries import Parametric
from driftlab.study.records.specs import PlugIn
from driftlab.support.errors import InputError, SetupError, naming
from driftlab.support.user_code import load_function


def resolve(config: Parametric, folder: Path, arguments: tuple[str, ...]) -> PlugIn | None:
    """The `function` of a model or a noise, which takes `arguments` and then the parameters."""
    if config.function is None:
        return None
    with naming("function"), chdir(Path.cwd()):  # importing it may change the folder
        reference = located(config.function, folder)
        function = load_function(reference)
        try:
            signature(function).bind(*arguments, **config.parameters)
        except (TypeError, ValueError) as error:
            wanted = ", ".join([*arguments, *config.parameters])
            raise InputError(f"{reference} must take ({wanted}): {error}") from None
    depends = located_files(config.depends, folder)
    code = sources.read(reference, depends)
    return PlugIn(
        name=stable_name(reference),
        reference=reference,
        code=code.key,
        depends=depends,
        time_limit=config.time_limit,
    )


@contextmanager
def unedited(reference: str, depends: list[str], code: str, is_own: bool = True) -> Iterator[None]:
    """Fail a job whose function is not, from start to end, the one that its key names."""
    before = sources.read(reference if is_own else None, depends)
    if before.key != code:
        raise edited(reference)
    yield
    if sources.read(reference if is_own else None, depends) != before:
        raise edited(reference)


def edited(reference: str) -> SetupError:
    return SetupError(
        f"{reference}, or a file that it relies on, was edited during the run: run the study again"
    )


def stable_name(reference: str) -> str:
    """The same wherever its file lies, so that moving it changes no seed."""
    source, _, function = reference.rpartition(":")
    return f"{Path(source).stem}:{function}" if source.endswith(".py") else reference


def located(reference: str, folder: Path) -> str:
    source, _, function = reference.rpartition(":")
    return f"{_locate(source, folder)}:{function}" if source.endswith(".py") else reference


def located_files(files: list[str], folder: Path) -> list[str]:
    with naming("depends"):
        return [_locate(file, folder) for file in files]


def _locate(file: str, folder: Path) -> str:
    for path in (folder / file, Path(file)):
        if path.is_file():
            return file if Path(file).is_absolute() else os.path.relpath(path)
    raise InputError(f"there is no file {file!r} beside the config or in the working folder")
