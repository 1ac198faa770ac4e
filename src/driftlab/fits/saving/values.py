"""Dataclasses as JSON and arrays, and back again by their annotations.

A field may be an array, a number, a string, a Literal, None, another dataclass, or a list, tuple,
dict or union of these. Where a union has several dataclasses, each says which it is with a field
such as `kind: Literal["spline"] = "spline"`. No class is named in what is stored.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from driftlab.support.arrays import Array

Json = Any  # as `json.loads` gives it
Annotation = Any  # a class, or a construct of `typing`
Arrays = dict[str, Array]

SCALARS = (bool, int, float, str, NoneType)
TAG = "kind"


def encode(value: object, name: str, arrays: Arrays) -> Json:
    """The value as JSON. Its arrays are added to `arrays`, under names that start with `name`."""
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise TypeError(f"{name} is an array of objects, which cannot be stored")
        arrays[name] = value
        return {"array": name}
    if is_dataclass(value):
        stored = [field.name for field in fields(value) if field.init or field.name == TAG]
        return {key: encode(getattr(value, key), f"{name}.{key}", arrays) for key in stored}
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: encode(part, f"{name}.{key}", arrays) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [encode(part, f"{name}.{index}", arrays) for index, part in enumerate(value)]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, SCALARS):
        return value
    raise TypeError(f"{name} is a {type(value).__name__}, which cannot be stored")


def decode(stored: Json, annotation: Annotation, arrays: Arrays) -> Any:
    """What `encode` was given. It raises TypeError if that is not of the annotated type."""
    annotation = getattr(annotation, "__value__", annotation)  # see through a type alias
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return _decode_union(stored, arguments, arrays)
    if is_array(annotation) and isinstance(stored, dict) and list(stored) == ["array"]:
        return arrays[stored["array"]]
    if is_dataclass(annotation) and isinstance(stored, dict):
        return _decode_dataclass(stored, annotation, arrays)
    if origin in (dict, Mapping) and isinstance(stored, dict):
        return {key: decode(part, arguments[1], arrays) for key, part in stored.items()}
    if origin in (list, Sequence) and isinstance(stored, list):
        return [decode(part, arguments[0], arrays) for part in stored]
    if origin is tuple and isinstance(stored, list):
        types = [arguments[0]] * len(stored) if Ellipsis in arguments else arguments
        if len(types) == len(stored):
            return tuple(decode(part, kind, arrays) for part, kind in zip(stored, types))
    if origin is Literal and stored in arguments:
        return stored
    if _is_scalar_of(stored, annotation):
        return stored
    raise TypeError(f"the stored {type(stored).__name__} is no {annotation}")


def is_array(annotation: Annotation) -> bool:
    return annotation == Array or (get_origin(annotation) or annotation) is np.ndarray


def _is_scalar_of(stored: Json, annotation: Annotation) -> bool:
    if annotation is Any:
        return isinstance(stored, SCALARS)
    if annotation is float:
        return isinstance(stored, int | float)
    return annotation in SCALARS and isinstance(stored, annotation)


def _decode_dataclass(stored: Json, cls: Annotation, arrays: Arrays) -> object:
    """A field that is missing takes its default, so that adding one needs no migration."""
    annotations = get_type_hints(cls)
    if unknown := stored.keys() - annotations.keys():
        raise TypeError(f"{cls.__name__} has no field {min(unknown)!r}")
    values = {name: decode(part, annotations[name], arrays) for name, part in stored.items()}
    accepted = {field.name for field in fields(cls) if field.init}
    return cls(**{name: value for name, value in values.items() if name in accepted})


def _decode_union(stored: Json, options: Sequence[Annotation], arrays: Arrays) -> object:
    """The first option that fits. A dataclass of another kind does not, because of its tag."""
    classes = [option for option in options if is_dataclass(option)]
    if len(classes) > 1 and not all(TAG in get_type_hints(cls) for cls in classes):
        raise TypeError(f"to be told apart, each of {classes} needs a field `{TAG}`")
    errors = []
    for option in options:
        try:
            return decode(stored, option, arrays)
        except TypeError as error:
            errors.append(str(error))
    raise TypeError("; ".join(errors))
