"""The seeds of a cell. They come from definitions, so no label or other cell moves them.

An entry that is swept enters by the keys that its combinations have in common. So these share
their random numbers, and a further value changes nothing for the others.
"""

from collections.abc import Mapping

from driftlab.study.design.cells import Cell
from driftlab.study.design.config import StudyConfig
from driftlab.study.design.entries import Entry
from driftlab.study.design.plug_ins import stable_name
from driftlab.study.records import keys

# These say how a process is scored or run, and not what it is.
NOT_IN_SEEDS = ("domain", "score", "smoothness", "slope", "depends", "time_limit")
SIZE_KEYS = ("delta", "N", "T")


def path_seed(config: StudyConfig, cell: Cell) -> int:
    """Neither `times` nor `missing` enters it, so a scheme loses points of the same path."""
    model = config.models[cell.choices.model.entry]
    scheme = config.schemes[cell.choices.scheme.entry]
    sampling = cell.sampling
    parts: list[object] = [config.seed]
    parts.append(_common(model) if model.sweep or model.function else cell.process.truth.definition)
    if scheme.sweep.keys() & SIZE_KEYS:
        fixed = {name: getattr(cell.choices.scheme.config, name) for name in SIZE_KEYS}
        fixed["N" if scheme.N else "T"] = sampling.size  # of this rung, where there is a ladder
        parts.append({name: fixed[name] for name in SIZE_KEYS if name not in scheme.sweep})
    else:
        parts += [sampling.delta, sampling.N]
    if sampling.tracks > 1 and "tracks" not in scheme.sweep:
        parts.append(sampling.tracks)  # the rungs of a ladder are independent
    return keys.seed(*parts)


def noise_seed(config: StudyConfig, cell: Cell, path_seed: int) -> int:
    noise = config.noises[cell.choices.noise.entry]
    return keys.seed(path_seed, _common(noise) if noise.sweep or noise.function else cell.law)


def _common(entry: Entry) -> Mapping[str, object]:
    """A function enters by its name: mending its code keeps its random numbers."""
    common = {key: value for key, value in entry.fixed_keys().items() if key not in NOT_IN_SEEDS}
    if "function" in common:
        common["function"] = stable_name(common["function"])
    return common
