"""A compiler pass that drops reference counting from kernels that only borrow their arrays.

Such a kernel compiles faster, and takes a slice without an atomic operation. Numba's own switch,
`_nrt=False`, is unchecked: a new array from a callee leaks, and routines compiled under it are
shared with everyone's code. This pass decides from the inferred types, and in doubt keeps counting.
"""

from contextlib import suppress
from typing import Any

from numba.core import ir, types
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.typed_passes import IRLegalization

_BORROWING_BUILTINS = (enumerate, len, zip)
_REGROUPING = {"build_tuple", "cast", "exhaust_iter", "getiter", "iternext", "pair_first", "pair_second"}


def only_borrows(state: Any) -> bool:
    """Whether each array in a typed function is an argument or a view of one, and none is returned."""

    def holds_memory(kind: Any) -> bool:
        return state.targetctx.data_model_manager[kind].contains_nrt_meminfo()

    def counted(variable: Any) -> bool:
        kind = types.none if variable is None else state.typemap[variable.name]
        return not isinstance(kind, types.StringLiteral) and holds_memory(kind)

    def borrows(statement: Any) -> bool:
        variables = [variable for variable in statement.list_vars() if counted(variable)]
        if not variables or isinstance(statement, ir.Del):
            return True
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):  # an array on the right may be copied
            return variables == [statement.target] and isinstance(
                state.typemap[statement.target.name], types.Array
            )
        if not isinstance(statement, ir.Assign):
            return False
        value = statement.value
        if not isinstance(value, ir.Expr):
            return isinstance(value, ir.Arg | ir.Var)
        if value.op == "call":
            callee = state.typemap[value.func.name]
            if isinstance(callee, types.Dispatcher):
                return not counted(statement.target)
            return getattr(callee, "typing_key", None) in _BORROWING_BUILTINS
        if value.op in ("getitem", "static_getitem"):  # an array as the index makes a copy
            return not counted(value.index if value.op == "getitem" else value.index_var)
        if value.op == "getattr":
            return not counted(statement.target) or isinstance(
                state.typemap[value.value.name], types.BaseTuple
            )
        if value.op == "binop":
            return value.fn.__name__ in ("is_", "is_not")
        return value.op in _REGROUPING

    def plain(kind: Any) -> bool:
        """Lists and text have methods of their own, which count references."""
        if isinstance(kind, types.BaseTuple):
            return all(map(plain, kind))
        return isinstance(kind, types.Array) or not holds_memory(kind)

    statements = (statement for block in state.func_ir.blocks.values() for statement in block.body)
    return (
        all(map(plain, state.args)) and not holds_memory(state.return_type) and all(map(borrows, statements))
    )


@register_pass(mutates_CFG=False, analysis_only=True)
class SkipReferenceCounts(AnalysisPass):
    _name = "fastml_skip_reference_counts"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        with suppress(Exception):  # a numba that we can't read keeps its counts
            if only_borrows(state):
                state.targetctx = state.targetctx.subtarget(enable_nrt=False, cached_internal_func={})
                vars(state.targetctx).pop("nrt", None)  # so that any attempt to count is an error
        return False


class KernelCompiler(Compiler):
    """Numba's pipeline, with the pass above just before lowering."""

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.add_pass_after(SkipReferenceCounts, IRLegalization)
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, func: Any) -> Any:
        state, context = self.state, self.state.targetctx
        arguments = state.typingctx, context, None, state.args, state.return_type, state.flags, state.locals
        try:
            return super().compile_extra(func)
        except Exception:
            if state.targetctx is context:
                raise
        return Compiler(*arguments).compile_extra(func)  # some part of numba needs the counts after all
