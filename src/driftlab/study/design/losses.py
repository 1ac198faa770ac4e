"""From a config's `losses` to what the summary needs of them."""

import inspect
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from driftlab.study import losses
from driftlab.study.design import plug_ins, sources
from driftlab.study.design.config import StudyConfig
from driftlab.study.records import columns
from driftlab.support.errors import InputError, naming

TAKEN_PREFIXES = ("l2", "stated")  # the rates have `l2_slope` and `stated_slope`
RENAMED = ("info_", "setting_")  # how the columns begin that had to give way


class Losses(NamedTuple):
    """Both by label."""

    references: dict[str, str]  # a built-in's name, or file.py:function as a job finds it
    code: dict[str, str]  # the key of each plug-in's code


def resolve_losses(config: StudyConfig, folder: Path) -> Losses:
    """A plug-in is looked for in `folder`, then in the working one."""
    resolved = Losses({}, {})
    printed = columns.PRINTED if config.printed else []
    for label, given in config.losses.items():
        with naming(f"losses.{label}"):
            _check_label(label, printed)
            reference = resolved.references[label] = plug_ins.located(given, folder)
            if reference not in losses.BUILT_IN:
                _check_function(reference)
                resolved.code[label] = sources.read(reference, []).key
    return resolved


def _check_label(label: str, others: list[str]) -> None:
    if not label.isidentifier():
        raise InputError("a loss's label is a column's name: use letters, digits and _")
    if columns.is_taken(label, [*others, *TAKEN_PREFIXES]) or label.startswith(RENAMED):
        raise InputError("the tables use this name for a column of their own: choose another label")


def _check_function(reference: str) -> None:
    with chdir(Path.cwd()):  # importing a plug-in may change the folder
        function = losses.load(reference)
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot use {reference} as loss(points): {error}") from None
