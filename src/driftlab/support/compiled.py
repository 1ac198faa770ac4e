"""Specialised copies of numba kernels, cached on disk by their content.

numba's own cache lies beside the source, which may be read-only, and misses edits in other files.
So every kernel is in a template, and every specialisation is a self-contained file in one folder.
"""

import hashlib
import importlib.util
import os
import pickle
import re
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from driftlab.support.atomic import replacing, write_text
from driftlab.support.errors import SetupError
from driftlab.support.progress import working

CHECKSUM_BYTES = hashlib.sha256().digest_size
COMPILING = "Compiling for this machine, only this once"


@cache
def specialise(template: Path, overrides: str = "") -> ModuleType:
    """Import `template` with the definitions in `overrides` replacing its own."""
    import llvmlite.binding as llvm
    import numba

    source = f"{template.read_text(encoding='utf-8')}\n\n{overrides}\n"
    # The nodes of a cluster share a cache, but not always a processor or an environment.
    processor = llvm.get_host_cpu_name() + llvm.get_host_cpu_features().flatten()
    versions = (numba.__version__, sys.version)
    name = f"driftlab_kernel_{_digest(source, _imported(source), processor, versions)}"
    path = _kernel_folder() / f"{name}.py"
    if not path.exists():
        write_text(path, source)  # numba wants a file, and shows it in its errors

    # What runs is the template itself, so a damaged copy does no harm.
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(source, path, "exec"), vars(module))
    for kernel in vars(module).values():
        if numba.extending.is_jitted(kernel) and hasattr(kernel._cache, "_cache_file"):
            kernel._cache._cache_file = MachineCode(path, kernel.py_func.__qualname__)
    _announce_compiling()
    return module


@cache
def _announce_compiling() -> None:
    """numba tells its listeners when it compiles, and not when it loads from the cache."""
    from numba.core import event

    class Announcer(event.Listener):
        def __init__(self) -> None:
            self.depth = 0  # a kernel compiles those that it calls
            self.announcement = ExitStack()

        def on_start(self, _: event.Event) -> None:
            if not self.depth:
                self.announcement.enter_context(working(COMPILING))
            self.depth += 1

        def on_end(self, _: event.Event) -> None:
            self.depth -= 1
            if not self.depth:
                self.announcement.close()

    event.register("numba:compile", Announcer())


@cache
def _imported(source: str) -> list[object]:
    """The text of driftlab's modules that `source` imports, and so compiles into itself."""
    package = Path(__file__).parents[1]
    names = re.findall(r"^from driftlab\.([\w.]+) import", source, re.MULTILINE)
    files = (package / f"{name.replace('.', '/')}.py" for name in names)
    texts = [file.read_text(encoding="utf-8") for file in files]
    return [*texts, *map(_imported, texts)]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def _kernel_folder() -> Path:
    import platformdirs

    chosen = os.environ.get("DRIFTLAB_CACHE") or platformdirs.user_cache_dir("driftlab")
    return writable_cache(Path(chosen), "compiled code")


def writable_cache(folder: Path, content: str) -> Path:
    """The folder, made if need be, or an error that says how to choose another."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise SetupError(
            f"{content} cannot be kept in {folder} ({error.strerror}): set DRIFTLAB_CACHE to "
            "a folder that you can write to"
        ) from None
    return folder


@dataclass(frozen=True)
class MachineCode:
    """Stands in for numba's store, which runs damaged code and whose index processes race for.

    Each signature of a kernel has a file of its own, which starts with a checksum.
    """

    module: Path
    kernel: str

    def load(self, signature: Any) -> Any:
        """None makes numba compile the kernel, and then save it."""
        try:
            stored = self._file(signature).read_bytes()
        except OSError:
            return None
        checksum, code = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        return pickle.loads(code) if hashlib.sha256(code).digest() == checksum else None

    def save(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        code = dumps(compiled)
        with replacing(self._file(signature)) as partial:
            partial.write_bytes(hashlib.sha256(code).digest() + code)

    def _file(self, signature: Any) -> Path:
        return self.module.with_suffix(f".{_digest(self.kernel, signature)}.code")


def import_file(path: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
