"""The files that make up a plug-in, their key, and whether they were edited meanwhile."""

import ast
import os
import site
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from driftlab.study.records import keys
from driftlab.support.user_code import extend_path

CODE_SUFFIXES = (".py", ".so")
DOCUMENTED = (ast.Module, ast.FunctionDef, ast.ClassDef)
MAY_IMPORT = (ast.Import, ast.ImportFrom, ast.Constant, ast.Call)


@dataclass(frozen=True)
class Sources:
    """Two readings are equal only if no file was written between them, even to restore it."""

    key: str
    stamps: dict[Path, tuple[int, ...]]
    imports_driftlab: bool


def read(plug_in: str | None, depends: Sequence[str]) -> Sources:
    """Read an estimator's `depends`, and its code if it is a plug-in, without running any of it.

    A plug-in's code is its file or its whole package, and likewise every module or package of the
    user's own that it imports. Installed libraries do not count, and neither does driftlab.
    """
    pending = {f"depends {index}": Path(file) for index, file in enumerate(depends)}
    packages = set()  # whose files are pending or read
    folders = []
    if plug_in is not None:
        source = plug_in.rpartition(":")[0]
        extend_path(source)
        if source.endswith(".py"):
            pending["function"] = Path(source)
            folders.append(str(Path(source).resolve().parent))
        else:
            package = source.partition(".")[0]
            packages.add(package)
            pending |= _files(_find(package, folders))

    digests, stamps = {}, {}
    while pending:
        name, path = pending.popitem()
        stamps[path] = _stamp(path)  # before reading, so that no write can slip in between
        digests[name], nodes = _fingerprint(path)
        for script in _scripts_named(nodes, path.parent):
            if script not in stamps:
                pending[f"script {script.name}"] = script
        imported = {module.partition(".")[0] for node in nodes for module in _imported(node)}
        for package in sorted(imported - packages - {"driftlab"}):
            pending |= _files(_find(package, folders), installed_too=False)
        packages |= imported
    return Sources(keys.digest(digests), stamps, imports_driftlab="driftlab" in packages)


def _stamp(path: Path) -> tuple[int, ...]:
    """No program can set back the time of a file's last change. A link has one of its own."""
    file, link = path.stat(), path.lstat()
    return file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns, link.st_ctime_ns


def _fingerprint(path: Path) -> tuple[str, list[ast.AST]]:
    # Nobody edits the comments of an installed package, and it may be too large to parse.
    if path.suffix == ".py" and not _is_installed(path):
        try:
            return _syntax_key(path)
        except (SyntaxError, ValueError):
            pass  # a draft that nothing imports
    return keys.checksum(path), []


def _syntax_key(path: Path) -> tuple[str, list[ast.AST]]:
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
    return keys.digest(outline), imports


def _imported(node: ast.AST) -> Iterator[str]:
    """The modules that `node` may import. A relative import stays within its package."""
    match node:
        case ast.Import(names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(str() as module, _, 0):
            yield module
        case ast.Call(
            ast.Attribute(attr="import_module") | ast.Name("import_module" | "__import__"),
            [ast.Constant(str() as module), *_],
        ) if not module.startswith("."):
            yield module


def _scripts_named(nodes: list[ast.AST], folder: Path) -> Iterator[Path]:
    """Code may also be run by its file's name."""
    texts = (str(node.value) for node in nodes if isinstance(node, ast.Constant))
    named = (folder / text for text in texts if text.endswith(".py") and text[:-3].isidentifier())
    return filter(os.path.isfile, named)


def _find(package: str, folders: list[str]) -> ModuleSpec | None:
    """Another plug-in may have imported a helper of the same name, so `folders` come first."""
    beside = PathFinder.find_spec(package, folders)
    if beside is not None and beside.has_location:
        return beside
    try:
        return find_spec(package)
    except ValueError:  # `__main__`, or a module that was made by hand
        return None


def _files(spec: ModuleSpec | None, installed_too: bool = True) -> dict[str, Path]:
    """The code of a top-level module or package, by names that do not depend on where it lies."""
    if spec is None:
        return {}
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    roots = [Path(place) for place in places]
    return {
        f"{spec.name}/{file.relative_to(root)}": file
        for root in roots
        if installed_too or not _is_installed(root)
        for file in (_package_files(root) if root.is_dir() else [root])
        if file.is_file()
    }


def _package_files(root: Path) -> Iterator[Path]:
    """What could be imported, which leaves out hidden folders and editors' backups."""
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = [name for name in subfolders if name.isidentifier()]
        for name in names:
            if name.endswith(CODE_SUFFIXES) and name.partition(".")[0].isidentifier():
                yield Path(folder, name)


def _is_installed(path: Path) -> bool:
    return any(map(path.resolve().is_relative_to, _library_folders()))


@cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [Path(folder).resolve() for folder in folders]
