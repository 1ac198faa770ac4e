"""Content hashes: seeds from definitions, and keys from settings and code."""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

LIBRARY_ROOT = Path(__file__).parents[2]
DOCUMENTED = (ast.Module, ast.FunctionDef, ast.ClassDef)
MAY_IMPORT = (ast.Import, ast.ImportFrom, ast.Constant)


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def seed(*parts: Any) -> int:
    return int(digest(*parts), 16)


def module_file(name: str, folder: Path | None = None) -> Path | None:
    """The source of a driftlab module, or of a module in a plug-in's `folder`."""
    root = LIBRARY_ROOT if name.split(".")[0] == "driftlab" else folder
    if root is None:
        return None
    base = root.joinpath(*name.split("."))
    return next((p for p in (base / "__init__.py", base.with_suffix(".py")) if p.is_file()), None)


@cache
def code_key(*files: Path, folder: Path | None = None) -> str:
    """A hash of the syntax trees of `files`, and of what they import from driftlab or `folder`.

    Comments, docstrings and layout do not count. A file that is not Python counts by its bytes.
    """
    seen, pending = {}, list(files)
    while pending:
        path = pending.pop()
        if path not in seen:
            seen[path], imports = _read(path, folder)
            pending += imports
    return digest(sorted(seen.values()))


@cache
def module_key(name: str, *more: Path) -> str:
    file = module_file(name)
    assert file is not None
    return code_key(file, *more)


@cache
def _read(path: Path, folder: Path | None) -> tuple[str, list[Path]]:
    if path.suffix != ".py":
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest(), []
    tree = ast.parse(path.read_bytes())
    imports, outline = [], []
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            continue
        if isinstance(node, DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
        if isinstance(node, MAY_IMPORT):
            imports += [file for file in _imported(node, path, folder) if file and file.is_file()]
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


def _imported(node: ast.AST, path: Path, folder: Path | None) -> Iterator[Path | None]:
    match node:
        case ast.Import(names):
            yield from (module_file(alias.name, folder) for alias in names)
        case ast.ImportFrom(module, names, level):
            base = path.parents[level - 1] if level else folder
            for alias in names:
                submodule = module_file(f"{module}.{alias.name}" if module else alias.name, base)
                yield submodule or module_file(module or "__init__", base)
        # driftlab names its lazily imported modules and its kernel templates in strings.
        case ast.Constant(str() as text) if len(text) < 80 and text.replace(".", "").isidentifier():
            if text.startswith("driftlab.") and not text.endswith("."):
                yield module_file(text)
            elif text.endswith(".py"):
                yield path.with_name(text)
