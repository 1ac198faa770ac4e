"""What the commands share: care over where they write, and how they read options."""

from collections.abc import Sequence
from pathlib import Path

from driftlab.support.errors import InputError, naming


def check_outputs(outputs: Sequence[Path | None], source: Path | None = None) -> None:
    """Refuse, before any work, an output that would replace the input or another output."""
    paths = [path for path in outputs if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("two outputs have the same path")
    for path in paths:
        if source is not None and path.exists() and path.samefile(source):
            raise InputError(f"{path} is the input file: choose another name for the output")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file: give the name of one")


def number(text: str) -> float:
    """Such as 0.004, 1e6 or 1/252."""
    numerator, slash, denominator = text.partition("/")
    if slash and not float(denominator):
        raise ValueError(text)
    return float(numerator) / float(denominator or 1)


def named_texts(option: str, pairs: Sequence[str]) -> dict[str, str]:
    """From the values of an option that takes NAME=VALUE."""
    texts = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"{option} takes NAME=VALUE, not {pair!r}")
        texts[name.strip()] = text
    return texts


def named_numbers(option: str, pairs: Sequence[str]) -> dict[str, float]:
    """A value may be a formula without variables, such as 2*pi."""
    from driftlab.models.formula import as_number

    numbers = {}
    for name, text in named_texts(option, pairs).items():
        with naming(f"{option} {name}"):
            numbers[name] = as_number(text)
    return numbers
