"""The study's models as formulas, and its other entries in words."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from driftlab.study.design.config import ModelConfig
from driftlab.study.design.families import family_drift
from driftlab.study.records.manifest import Truth
from driftlab.study.report.results import Results
from driftlab.study.report.tex_text import GREEK

RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
IN_THE_FORMULA = ["name", "drift", "diffusion", "order"]
LETTER_OF = {name: letter for letter, name in GREEK.items() if letter != "µ"}
LISTS = (list, tuple)
MOST_EQUATIONS = 4  # of one model


class Definition(NamedTuple):
    name: str
    formulas: list[str]
    details: str


def definitions(results: Results, axis: str) -> list[Definition]:
    """One for each entry of the config that has a cell, however many values it sweeps."""
    manifest = results.manifest
    section: Any = manifest.config[f"{axis}s"]
    labels = {cell.entries[axis]: getattr(cell, axis) for cell in reversed(manifest.cells)}
    found = []
    for label, entry in section.items():
        if label not in labels:
            continue
        formulas, hidden = [], ["name"]
        if axis == "model":
            formulas = equations(_as_written(entry, manifest.truths[labels[label]]))
            hidden = IN_THE_FORMULA
            if entry.get("function"):
                formulas.append("The paths come from a function, and are scored against this.")
        given = {key: _spelt(value) for key, value in entry.items() if key not in hidden}
        details = (f"{key}: {text}" for key, text in given.items() if text)
        found.append(Definition(results.entry_name(axis, label), formulas, "; ".join(details)))
    return found


def _as_written(entry: dict[str, Any], truth: Truth) -> dict[str, Any]:
    """The config's formulas, which keep their parameters' names, and the truth's for the rest."""
    model = truth.definition | entry
    if family := entry.get("family"):
        beta: Any = "β"
        active = entry.get("active", ModelConfig.model_fields["active"].default)
        model["drift"] = family_drift(family, truth.dimension, beta, min(active, truth.dimension))
    return model


def equations(model: Mapping[str, Any]) -> list[str]:
    drifts = model["drift"] if isinstance(model["drift"], LISTS) else [model["drift"]]
    diffusion = model.get("diffusion", 1)
    lines = []
    for index, drift in enumerate(drifts):
        j = str(index + 1).translate(LOWERED) if len(drifts) > 1 else ""
        own = diffusion[index] if isinstance(diffusion, LISTS) else diffusion
        if isinstance(own, LISTS):  # a row of a matrix
            terms = [
                f"{_factor(value)}dW{str(k + 1).translate(LOWERED) if j else ''}"
                for k, value in enumerate(own)
                if typeset(value) != "0"
            ]
        else:
            terms = [f"{_factor(own)}dW{j}"]
        terms += [f"dJ{j}"] * bool(model.get("jumps"))
        left = f"dx{j} = v{j} dt,  dv{j}" if model.get("order") == 2 else f"dx{j}"
        line = f"{left} = {' + '.join([f'{_factor(drift)}dt', *terms])}"
        lines.append(line if j else line.replace("x₁", "x"))
    if len(lines) > MOST_EQUATIONS:
        lines[MOST_EQUATIONS - 2 : -1] = ["⋮"]
    if "rough(" in lines[0]:
        lines.append("rough(u, β) = 1.5 Σⱼ 2^(−jβ) sin(2ʲπu + φⱼ), whose smoothness is β.")
    if transform := model.get("transform"):
        lines.append(f"The process is {typeset(transform)}.")
    return lines


def typeset(formula: object) -> str:
    text = re.sub(r"(?<=\d)\.0\b", "", str(formula))
    text = re.sub(r"(\*\*|\^)(\d+)(?![\d.*^])", lambda power: power[2].translate(RAISED), text)
    text = re.sub(r"\b([xv])(\d+)", lambda name: name[1] + name[2].translate(LOWERED), text)
    text = re.sub(r"[A-Za-z_]\w*", lambda name: LETTER_OF.get(name[0], name[0]), text)
    return text.replace("**", "^").replace("*", "·").replace("-", "−").replace("sqrt(", "√(")


def _factor(formula: object) -> str:
    text = typeset(formula)
    if text == "1":
        return ""
    return f"({text}) " if re.search(r"[+−]", text[1:]) else f"{text} "


def _spelt(value: object) -> str:
    if isinstance(value, dict):
        given = {key: part for key, part in value.items() if part is not None}
        return ", ".join(f"{key} = {_spelt(part)}" for key, part in given.items())
    if isinstance(value, LISTS):
        return f"[{', '.join(map(_spelt, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value)
