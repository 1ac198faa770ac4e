"""The present format of saved fits, and the storing of dataclasses that it rests on."""

import json
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import driftlab
from driftlab.estimators.registry import METHODS, built_in
from driftlab.fits.record import Record
from driftlab.fits.saving.archive import FORMAT_VERSION, result_classes
from driftlab.fits.saving.values import decode, encode, is_array
from driftlab.support.arrays import Array

TESTS = Path(__file__).parent
SCHEMA = TESTS.parent / "docs" / f"saved-fit-format{FORMAT_VERSION}.json"


def described(annotation):
    """An annotation in the notation of docs/saved-fits.md."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if is_array(annotation):
        return "array"
    if is_dataclass(annotation):
        hints = get_type_hints(annotation)
        return {part.name: described(hints[part.name]) for part in fields(annotation)}
    if origin in (list, tuple):
        return [described(part) for part in arguments if part is not Ellipsis]
    if origin is dict:
        return "scalars by name"
    if origin in (Union, UnionType):
        return {"one of": [described(option) for option in arguments]}
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    return {int: "integer", float: "number", str: "text", bool: "boolean", NoneType: "null"}[
        annotation
    ]


def schema():
    estimates = {
        method: {kind: described(cls) for kind, cls in result_classes(built_in(method)).items()}
        for method in METHODS
    }
    return {"data": described(Record), "estimate": estimates}


def test_the_stored_fields_are_those_of_the_published_schema():
    published, present = json.loads(SCHEMA.read_text()), schema()
    assert present["data"] == published["data"]
    for method, kinds in published["estimate"].items():
        assert present["estimate"][method] == kinds, "a stored field changed: see saved-fits.md"


def outline_of(path):
    with np.load(path) as archive:
        return json.loads(archive["outline"].tobytes())


@pytest.fixture
def saved(tmp_path):
    driftlab.load(TESTS / "format1/spline.npz").save(tmp_path / "fit.npz")
    return tmp_path / "fit.npz"


def test_a_file_can_be_read_with_numpy_alone(tmp_path):
    fit = driftlab.fit(driftlab.simulate("-x", dt=0.05, n=2000, seed=0), 0.05, method="spline")
    fit.save(tmp_path / "fit.npz")
    outline = outline_of(tmp_path / "fit.npz")
    assert list(outline.pop("data")) == list(described(Record))
    assert outline == {
        "driftlab_format": 2,
        "method": "spline",
        "method_version": built_in("spline").version,
        "kind": "univariate",
        "estimate": {
            "box": {"array": "estimate.box"},
            "pieces": {"array": "estimate.pieces"},
            "chosen": fit.estimate.chosen,
            "info": fit.info,
            "zero_outside": False,
        },
    }
    with np.load(tmp_path / "fit.npz") as archive:
        assert np.array_equal(archive["estimate.pieces"], fit.estimate.pieces)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"driftlab_format": 3}, "format 3, which needs a newer"),
        ({"method": "wavelet"}, "'wavelet', which needs a newer"),
        ({"method_version": 999, "kind": "periodic"}, "version 999 of spline, which needs a newer"),
        ({"kind": "periodic"}, "damaged"),
        ({"estimate": {"box": "wide"}}, "damaged"),
    ],
)
def test_an_outline_that_is_not_understood_is_refused(saved, changes, message):
    text = json.dumps(outline_of(saved) | changes).encode()
    with np.load(saved) as archive:
        arrays = dict(archive) | {"outline": np.frombuffer(text, np.uint8)}
    np.savez(saved, **arrays)
    with pytest.raises(driftlab.InputError, match=message):
        driftlab.load(saved)


@dataclass(frozen=True)
class Cosines:
    coefficients: Array
    kind: Literal["cosines"] = "cosines"


@dataclass(frozen=True)
class Powers:
    coefficients: Array
    kind: Literal["powers"] = field(default="powers", init=False)


@dataclass(frozen=True)
class Process:
    fields: tuple[Cosines | Powers, ...]
    wall: tuple[float, float | None]
    noise: Array | float | None
    names: dict[str, list[int]]


def through_json(value, annotation):
    arrays = {}
    return decode(json.loads(json.dumps(encode(value, "it", arrays))), annotation, arrays)


numbers = st.floats(width=32)
vectors = st.lists(numbers, max_size=3).map(np.float32)
processes = st.builds(
    Process,
    st.lists(st.builds(Cosines, vectors) | st.builds(Powers, vectors), max_size=3).map(tuple),
    st.tuples(numbers, st.none() | numbers),
    st.none() | numbers | vectors,
    st.dictionaries(st.sampled_from(["array", "kind", "é"]), st.lists(st.integers(), max_size=2)),
)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(processes)
def test_nested_dataclasses_and_tagged_unions_come_back_as_they_were(process):
    assert repr(through_json(process, Process)) == repr(process)


def test_what_could_not_be_read_back_is_refused():
    with pytest.raises(TypeError, match=r"it\.0 is a set"):
        through_json([{1}], list[int])
    with pytest.raises(TypeError, match="needs a field `kind`"):
        through_json(Cosines(np.ones(1)), Cosines | Process)
    with pytest.raises(TypeError, match="is no"):
        through_json(np.ones(2), float)
