"""Errors that are the input's fault, and that say what to change."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The data, a formula or a setting cannot be used."""


class SetupError(RuntimeError):
    """This installation lacks something. In a study it fails the job, not the replicates."""


@contextmanager
def naming(key: str) -> Iterator[None]:
    """Put the name of a setting in front of the input errors that it causes."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def unknown(kind: str, name: object, choices: Iterable[object]) -> str:
    """The message for a name that is not among `choices`, with the nearest one."""
    names = [str(choice) for choice in choices]
    nearest = get_close_matches(str(name), names, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return f"unknown {kind} {name!r}: {hint}"
