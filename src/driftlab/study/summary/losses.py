"""Computing a study's losses from what its fits kept."""

import traceback
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np

from driftlab.study import losses
from driftlab.study.design import plug_ins, sources
from driftlab.study.losses import Loss, NotGivenError, ScoredPoints
from driftlab.study.records.manifest import Manifest
from driftlab.study.records.results import Outcome
from driftlab.study.records.sample import Sample


def load_losses(manifest: Manifest) -> dict[str, Loss]:
    with chdir(Path.cwd()):  # come back, if a plug-in goes elsewhere
        loaded = {label: losses.load(reference) for label, reference in manifest.losses.items()}
    for label, code in manifest.loss_code.items():
        reference = manifest.losses[label]
        if sources.read(reference, []).key != code:
            raise plug_ins.edited(reference)
    return loaded


def with_losses(outcome: Outcome, functions: dict[str, Loss]) -> Outcome:
    """A loss that fails marks the replicate as failed, and leaves it its other figures."""
    if outcome.sample is None:
        return outcome
    measures = dict(outcome.measures)
    errors, traces = [], []
    for label, loss in functions.items():
        try:
            measures[label] = _value(loss, outcome.sample)
        except NotGivenError:
            continue
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            errors.append(f"loss {label!r}: {type(error).__name__}: {error}")
            traces.append(traceback.format_exc())
    if errors:
        error_text, trace = "; ".join(errors), "\n".join(traces)
        outcome = replace(outcome, status="failed", error=error_text, traceback=trace)
    return replace(outcome, measures=measures)


def _value(loss: Loss, sample: Sample) -> float:
    with chdir(Path.cwd()):
        given = loss(ScoredPoints(sample))  # its own arrays, which it may overwrite
    value = np.asarray(given)
    if value.size != 1:
        raise ValueError(f"it must return one number, and gave the shape {value.shape}")
    if value.dtype.kind not in "biuf" or not np.isfinite(value).all():
        raise ValueError(f"it must return a finite number, and gave {given!r}")
    return float(value.item())
