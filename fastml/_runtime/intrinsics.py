"""Instructions that numba has no name for. LLVM finds an equivalent on every CPU. Only kernels call these."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

WINDOW = 8
AHEAD = 64  # how many rows early to ask for what a row will load from outside the cache
_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def _instruction(declare: Callable[..., Any]) -> Callable[..., Any]:
    """`declare` takes numba's types, and gives a signature and the function that writes the code."""
    return intrinsic(declare)


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    """Of `array.flat[index]`, for a contiguous array and an index that are the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


@_instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to load `array.flat[index]` into the cache. The index may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_BYTE.as_pointer(), _INT32, _INT32, _INT32])
        to_read, keep_near, as_data = _INT32(0), _INT32(3), _INT32(1)
        address = _address(context, builder, signature, args, _BYTE)
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, to_read, keep_near, as_data])

    return types.void(array, types.int64), generate


@_instruction
def load_word(_: Any, text: Any, index: Any) -> Any:
    """The eight bytes from `text[index]`, the first lowest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _INT64), align=1)

    return types.uint64(text, types.int64), generate


@_instruction
def compare_window(_: Any, values: Any, index: Any, key: Any) -> Any:
    """Which of the `WINDOW` int64 from `values[index]` are at most `key`, and which equal it: a bit each."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(_INT64, WINDOW)
        window = builder.load(_address(context, builder, signature, args, kind), align=8)
        keys = builder.insert_element(kind(None), args[2], _INT32(0))
        keys = builder.shuffle_vector(keys, keys, ir.VectorType(_INT32, WINDOW)(None))
        masks = [builder.bitcast(builder.icmp_signed(test, window, keys), _BYTE) for test in ("<=", "==")]
        return context.make_tuple(builder, signature.return_type, masks)

    return types.UniTuple(types.uint8, 2)(values, types.int64, types.int64), generate


@_instruction
def bit_count(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@_instruction
def pack_flags(_: Any, flags: Any, index: Any) -> Any:
    """The 64 booleans from `flags[index]` as the bits of one word, lowest first."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = builder.load(_address(context, builder, signature, args, ir.VectorType(_BYTE, 64)), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", vector, vector.type(None)), _INT64)

    return types.uint64(flags, types.int64), generate


@_instruction
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set, or 64."""
    return word(word), lambda context, builder, signature, args: builder.cttz(args[0], ir.IntType(1)(0))
