"""Dataclasses to JSON and back.

pydantic does the same, but importing it would lengthen the start of each of a study's many jobs.

A field that has its default is not written. So a new field with a default changes no key, and the
files that were written without it can still be read.
"""

import json
from dataclasses import Field, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

Record = TypeVar("Record")


def to_json(record: object) -> str:
    return json.dumps(record, default=_written_fields)


def identity(record: object) -> str:
    """The same text for equal records. Fields with `compare=False` do not count."""
    return json.dumps(record, default=_compared_fields, sort_keys=True)


def from_json(kind: type[Record], text: str | bytes) -> Record:
    """Raises ValueError unless the text holds a `kind`. Fields that it lacks are ignored."""
    record: Record = _convert(kind, json.loads(text))
    return record


def _written_fields(record: object) -> dict[str, object]:
    values = vars(record)
    kind: type = type(record)
    declared = _fields(kind)
    return {each.name: values[each.name] for each in declared if values[each.name] != each.default}


def _compared_fields(record: object) -> dict[str, object]:
    values = _written_fields(record)
    kind: type = type(record)
    for each in _fields(kind):
        if not each.compare:
            values.pop(each.name, None)
    return values


@cache
def _fields(kind: type) -> tuple[Field[object], ...]:
    return fields(kind)


@cache
def _field_types(kind: type) -> dict[str, object]:
    hints = get_type_hints(kind)
    return {each.name: hints[each.name] for each in fields(kind)}


def _convert(kind: Any, value: Any) -> Any:
    """`kind` is an annotation, for which Python has no type."""
    if kind is object or type(value) is kind or (kind is float and type(value) is int):
        return value
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _convert_to_first(arguments, value)
    if origin is Literal and value in arguments:
        return value
    if origin in (list, tuple) and isinstance(value, list):
        # Most of a result is curves, which are checked in one step.
        if set(map(type, value)) == {arguments[0]}:
            return origin(value)
        return origin(_convert(arguments[0], item) for item in value)
    if origin is dict and isinstance(value, dict):
        return {name: _convert(arguments[1], item) for name, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        return _convert_fields(kind, value)
    raise ValueError(f"expected {kind}, and found {type(value).__name__}")


def _convert_to_first(kinds: tuple[object, ...], value: object) -> object:
    if type(value) in kinds:
        return value
    for kind in kinds:
        try:
            return _convert(kind, value)
        except ValueError:
            continue
    raise ValueError(f"expected one of {kinds}, and found {type(value).__name__}")


def _convert_fields(kind: type, given: dict[str, object]) -> object:
    types = _field_types(kind)
    values = {name: _convert(types[name], given[name]) for name in types if name in given}
    try:
        return kind(**values)
    except TypeError as error:  # a field is missing
        raise ValueError(str(error)) from None
