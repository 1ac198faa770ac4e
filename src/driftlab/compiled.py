"""Specialised copies of numba kernels, cached on disk by their content.

numba's own cache misses edits in other files, and processes that add different signatures to
one function can corrupt its index. So every specialisation is a self-contained file of its own.
"""

import hashlib
import importlib.util
import os
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from driftlab.io.atomic import write_text


@cache
def specialise(template: Path, overrides: str = "") -> ModuleType:
    """Import `template` with the definitions in `overrides` replacing its own."""
    import llvmlite.binding as llvm
    import platformdirs

    source = f"{template.read_text(encoding='utf-8')}\n\n{overrides}\n"
    # The nodes of a cluster share a cache, but not always a processor.
    processor = llvm.get_host_cpu_name() + llvm.get_host_cpu_features().flatten()
    name = f"driftlab_kernel_{hashlib.sha256((source + processor).encode()).hexdigest()[:20]}"
    folder = Path(os.environ.get("DRIFTLAB_CACHE") or platformdirs.user_cache_dir("driftlab"))
    path = folder / f"{name}.py"
    if not path.exists():
        write_text(path, source)
    return import_file(path, name)


def import_file(path: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
