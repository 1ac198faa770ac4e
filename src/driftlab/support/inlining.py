"""Helpers of compiled code, which exist only inside the kernel that calls them.

numba would optimise each helper alone and make machine code of it, at every level of nesting. That
takes most of the time to compile. It also spoils the kernel: loops are rewritten for any length
before they meet their fixed one. So here a helper stays as written until it has been inlined.
"""

from typing import Any

from numba import njit
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _AsWritten(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which keeps a copy for the callers
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM makes no machine code of these
        super()._finalize_final_module()


class _HelperCompiler(Compiler):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.state.library = _AsWritten(self.state.targetctx.codegen(), "helper")


# None of these functions allocates, and counting references would take longer than their work.
PLAIN = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}, "_nrt": False}
INLINED = PLAIN | {"forceinline": True, "pipeline_class": _HelperCompiler}
helper = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **INLINED)
# The same, with sums in the order that they are written in, so that a seed gives one path.
inlined = njit(
    no_cpython_wrapper=True, no_cfunc_wrapper=True, **(INLINED | {"fastmath": {"contract"}})
)
