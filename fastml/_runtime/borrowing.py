"""Telling the kernels that only borrow their arrays, and so need no reference counts.

Such a kernel compiles faster, and takes a slice without an atomic operation. Numba's own switch,
`_nrt=False`, is unchecked: a new array from a callee leaks, and routines compiled under it are
shared with everyone's code. This decides from the inferred types, and in doubt says no.
"""

from typing import Any

from numba.core import ir, types

from fastml._runtime.intrinsics import compare_window, load_word, pack_flags, prefetch

_BORROWING_CALLS = (enumerate, len, zip, compare_window, load_word, pack_flags, prefetch)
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
            return getattr(callee, "typing_key", None) in _BORROWING_CALLS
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
