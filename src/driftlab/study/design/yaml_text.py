"""Reading a config's YAML, after checking that it stays small with its anchors expanded."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from driftlab.support.errors import InputError

MAX_BYTES = 10**6
MAX_VALUES = 100_000
MAX_VALUE_LENGTH = 10_000  # twice that of the longest formula
MAX_DEPTH = 32


class _Loader(yaml.CSafeLoader):
    """Reads 1e-4 as a number and keys as text, and refuses a key that appears twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise InputError(f"line {line}: the key {key.value!r} appears twice")
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


@dataclass
class _Extent:
    """How large a YAML node is once expanded."""

    values: int = 1
    characters: int = 0
    depth: int = 0

    def include(self, child: "_Extent") -> None:
        self.values += child.values
        self.characters += child.characters
        self.depth = max(self.depth, child.depth + 1)


def read_file(path: Path) -> object:
    with open(path, "rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"a config may have at most {MAX_BYTES:,} bytes")
    return parse(text)


def parse(text: str | bytes, loader: type[yaml.BaseLoader | _Loader] = _Loader) -> object:
    try:
        _check_extent(text)
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError) as error:  # the latter for a date such as 2020-13-01
        where = re.compile(r'in "<\w+ string>", ')
        raise InputError(where.sub("in ", " ".join(str(error).split()))) from None


def check_parsed(content: object) -> None:
    """The same limits for what Snakemake has parsed. Dumping writes shared parts as anchors."""
    try:
        _check_extent(yaml.dump(content, sort_keys=False))
    except RecursionError:
        raise InputError(f"a config may nest at most {MAX_DEPTH} levels deep") from None


def _check_extent(text: str | bytes) -> None:
    """Works on the parser's events, so nothing is built or copied."""
    anchors: dict[str | None, _Extent | None] = {}  # None while the node is still open
    whole = _Extent()
    open_nodes: list[tuple[str | None, _Extent]] = [(None, whole)]
    values = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        assert event.start_mark is not None
        line = f"line {event.start_mark.line + 1}"
        if isinstance(event, yaml.CollectionStartEvent):
            anchors[event.anchor] = None
            open_nodes.append((event.anchor, _Extent()))
            values += 1
            node: _Extent | None = None
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, node = open_nodes.pop()
            anchors[anchor] = node
        elif isinstance(event, yaml.ScalarEvent):
            if len(event.value) > MAX_VALUE_LENGTH:
                raise InputError(
                    f"{line}: a value may have at most {MAX_VALUE_LENGTH:,} characters"
                )
            node = anchors[event.anchor] = _Extent(characters=len(event.value))
            values += 1
        elif isinstance(event, yaml.AliasEvent):
            if (node := anchors.get(event.anchor, _Extent())) is None:
                raise InputError(f"{line}: the anchor {event.anchor!r} contains itself")
            values += node.values
        else:
            continue
        parent = open_nodes[-1][1]
        if node is not None:
            parent.include(node)
        if len(open_nodes) - 2 + max(parent.depth, 1) > MAX_DEPTH:
            raise InputError(f"{line}: a config may nest at most {MAX_DEPTH} levels deep")
        if values > MAX_VALUES or parent.characters > MAX_BYTES:
            raise InputError(
                f"{line}: with its anchors expanded, a config may have at most {MAX_VALUES:,} "
                f"values and {MAX_BYTES:,} characters"
            )
