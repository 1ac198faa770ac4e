"""Content hashes: seeds from definitions, and keys from settings and code."""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

LIBRARY_ROOT = Path(__file__).parents[3]
DOCUMENTED = (ast.Module, ast.FunctionDef, ast.ClassDef)
MAY_IMPORT = (ast.Import, ast.ImportFrom, ast.Constant, ast.Call)


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def seed(*parts: Any) -> int:
    return int(digest(*parts), 16)


def module_file(name: str) -> Path | None:
    """The source of a driftlab module."""
    if name.split(".")[0] != "driftlab":
        return None
    base = LIBRARY_ROOT.joinpath(*name.split("."))
    return next((p for p in (base / "__init__.py", base.with_suffix(".py")) if p.is_file()), None)


@cache
def code_key(*files: Path) -> str:
    """A hash of the syntax trees of driftlab's `files`, and of what they import from driftlab.

    A file that is not Python counts by its bytes.
    """
    seen, pending = {}, list(files)
    while pending:
        path = pending.pop()
        if path not in seen:
            seen[path], imports = _read(path)
            pending += imports
    return digest(sorted(seen.values()))


@cache
def module_key(name: str, *more: Path) -> str:
    file = module_file(name)
    assert file is not None
    return code_key(file, *more)


@cache
def _read(path: Path) -> tuple[str, list[Path]]:
    if path.suffix != ".py":
        return bytes_key(path), []
    key, nodes = syntax_key(path)
    files = (file for node in nodes for file in _imported(node, path))
    return key, [file for file in files if file and file.is_file()]


def bytes_key(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def syntax_key(path: Path) -> tuple[str, list[ast.AST]]:
    """A hash that ignores comments, docstrings and layout, and the nodes that may import."""
    tree = ast.parse(path.read_bytes())
    imports: list[ast.AST] = []
    outline = []
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            pending += node.orelse
            continue
        if isinstance(node, DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
        if isinstance(node, MAY_IMPORT):
            imports.append(node)
        # Unlike `ast.dump`, this leaves out empty fields, so every version of Python agrees.
        outline.append(type(node).__name__)
        for name in node._fields:
            if name == "ctx" or (value := getattr(node, name)) is None:
                continue
            for part in value if type(value) is list else (value,):
                if isinstance(part, ast.AST):
                    pending.append(part)
                    outline.append(name)
                else:
                    outline.append(f"{name}={part!r}")
    return digest(outline), imports


def _imported(node: ast.AST, path: Path) -> Iterator[Path | None]:
    match node:
        case ast.Import(names):
            yield from (module_file(alias.name) for alias in names)
        case ast.ImportFrom(str() as module, names):
            for alias in names:
                yield module_file(f"{module}.{alias.name}") or module_file(module)
        # driftlab names its lazily imported modules and its kernel templates in strings.
        case ast.Constant(str() as text) if len(text) < 80 and text.replace(".", "").isidentifier():
            if text.startswith("driftlab.") and not text.endswith("."):
                yield module_file(text)
            elif text.endswith(".py"):
                yield path.with_name(text)
