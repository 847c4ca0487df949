"""Numba's compiler, less the work that it would repeat.

It optimises each function fully and makes machine code of it, and does so again in every caller. It also
searches all the overloads of an operator each time that it meets one. Here a callee is only simplified and
linked into its callers, and searches are remembered. If any of that fails, as it may in a new numba, the
kernel goes through numba's own pipeline.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import IRLegalization
from numba.core.types.functions import BaseFunction

from fastml._runtime.borrowing import only_borrows

# They serve comprehensions, array expressions, `with`, inlining in Python and literals in loops.
_UNUSED_PASSES = {
    *("inline_closure_likes", "nopython_rewrites", "with_lifting", "inline_inlinables"),
    *("find_literally", "literal_unroll", "LiteralPropagation", "dump_parfor_diagnostics"),
}

_search = BaseFunction.get_call_type
_found: dict[Any, tuple[Any, Any]] = {}


@contextmanager
def compiling() -> Iterator[None]:
    """Take numba's lock, and meanwhile change what only its holder can see.

    The garbage collector would take a seventh of the time. `NUMBA_DISABLE_JIT` is ignored because kernels
    rely on machine arithmetic, so run as Python they would be wrong as well as slow.
    """
    with global_compiler_lock:
        collecting, before = gc.isenabled(), (numba.config.DISABLE_JIT, BaseFunction.get_call_type)
        try:
            gc.disable()
            numba.config.DISABLE_JIT, BaseFunction.get_call_type = False, _search_once
            yield
        finally:
            numba.config.DISABLE_JIT, BaseFunction.get_call_type = before
            if collecting:
                gc.enable()


def _search_once(function: Any, context: Any, args: Any, kws: Any) -> Any:
    """The signature of a call. As numba's search does, it notes which implementation to lower."""
    try:
        flags = ConfigStack.top_or_none()  # an overload inherits its caller's
        key = function, context, *args, *kws.items(), str(flags.fastmath), flags.error_model, flags.nrt
        if key not in _found:
            signature = _search(function, context, args, kws)
            _found[key] = signature, function._impl_keys[signature.args]
        signature, implementation = _found[key]
        function._impl_keys[signature.args] = implementation
    except AttributeError:
        return _search(function, context, args, kws)
    return signature


class _KernelLibrary(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # the long wrapper for Python, which has no loop
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)


class _CalleeLibrary(_KernelLibrary):
    _final_module: Any

    def _optimize_final_module(self) -> None:
        """Set the code aside for callers. Only the variables that numba looks up are left to compile."""
        self._finalized = True
        self._get_module_for_linking()
        variables = [each for each in self._final_module.global_variables if "NumbaEnv" in each.name]
        self._final_module = llvm.parse_assembly("\n".join(map(str, variables)))


@register_pass(mutates_CFG=False, analysis_only=True)
class _PrepareLowering(AnalysisPass):
    _name = "fastml_prepare_lowering"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        if only_borrows(state):
            state.targetctx = state.targetctx.subtarget(enable_nrt=False, cached_internal_func={})
            vars(state.targetctx).pop("nrt", None)  # so that any attempt to count references is an error
        library = _CalleeLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return False


class KernelCompiler(Compiler):
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [entry for entry in pipeline.passes if entry[0].name() not in _UNUSED_PASSES]
        pipeline.add_pass_after(_PrepareLowering, IRLegalization)
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, func: Any) -> Any:
        state = self.state
        contexts, rest = (state.typingctx, state.targetctx), (state.return_type, state.flags, state.locals)
        with suppress(Exception):
            return super().compile_extra(func)
        return Compiler(*contexts, None, state.args, *rest).compile_extra(func)
