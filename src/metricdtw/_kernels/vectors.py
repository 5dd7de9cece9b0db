"""A Numba type for LANES float64 values, which LLVM maps to the processor's vector registers.

Each intrinsic returns its signature and a function that emits its instructions.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

# 128 bytes are several registers on any processor, which hides the recurrence's latency.
LANES = 16
# With AVX-512 a vector takes two of 32 registers. Elsewhere it takes a quarter of them or more.
MANY_REGISTERS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")

Vector: TypeAlias = Any
Typed: TypeAlias = tuple[Any, Callable[..., Any]]

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float64x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


_vector = _VectorType()


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_DOUBLES(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    if array_type.ndim == 1:
        return builder.gep(data, [index])
    return builder.gep(builder.bitcast(data, _DOUBLES.as_pointer()), [index])


def _call_llvm(builder: Any, name: str, operands: Any) -> Any:
    signature = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, signature, f"{name}.v{LANES}f64")
    return builder.call(function, operands)


@intrinsic
def splat(_: Any, value: Any) -> Typed:
    """One number in every lane."""
    return _vector(types.float64), lambda _c, builder, _s, args: _broadcast(builder, args[0])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Typed:
    """A row of an (n, LANES) array, or an entry of a 1-D array in every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, array, *args), align=8)
        return _broadcast(builder, value) if array.ndim == 1 else value

    return _vector(array, types.intp), emit


@intrinsic
def load_along(_: Any, array: Any, index: Any) -> Typed:
    """LANES consecutive entries of a 1-D array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = _address(context, builder, array, *args)
        return builder.load(builder.bitcast(first, _DOUBLES.as_pointer()), align=8)

    return _vector(array, types.intp), emit


@intrinsic
def lane_numbers(_: Any) -> Typed:
    return _vector(), lambda *_: _DOUBLES([float(lane) for lane in range(LANES)])


@intrinsic
def sum_of_lanes(_: Any, value: Any) -> Typed:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        signature = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), _DOUBLES])
        name = f"llvm.vector.reduce.fadd.v{LANES}f64"
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(function, [ir.DoubleType()(-0.0), args[0]], fastmath=("reassoc",))

    return types.float64(_vector), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Typed:
    """Write a row of an (n, LANES) array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=8)

    return types.void(array, types.intp, _vector), emit


@intrinsic
def add_square(_: Any, total: Any, value: Any) -> Typed:
    """`total + value * value`, in one instruction where the processor has it."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        return _call_llvm(builder, "llvm.fmuladd", [args[1], args[1], args[0]])

    return _vector(_vector, _vector), emit


@intrinsic
def subtract_by_multiplier(_: Any, left: Any, right: Any) -> Typed:
    """Exactly `left - right`, as `left * 1 - right`: the adders are busy taking minima."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        # Empty assembly hides the 1 from the optimiser, which would undo this.
        word = ir.IntType(64)
        hide = ir.InlineAsm(ir.FunctionType(word, [word]), "", "=r,0")
        bits = builder.bitcast(ir.DoubleType()(1.0), word)
        hidden = builder.call(hide, [bits], attrs=("readnone", "nounwind"))
        one = _broadcast(builder, builder.bitcast(hidden, ir.DoubleType()))
        return _call_llvm(builder, "llvm.fmuladd", [args[0], one, builder.fneg(args[1])])

    return _vector(_vector, _vector), emit


@intrinsic
def sqrt(_: Any, value: Any) -> Typed:
    return _vector(_vector), lambda _c, builder, _s, args: _call_llvm(builder, "llvm.sqrt", args)


@intrinsic
def where_less(_: Any, left: Any, right: Any, if_less: Any, otherwise: Any) -> Typed:
    """Lane by lane, `if_less if left < right else otherwise`."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args[:2]), *args[2:])

    return _vector(_vector, _vector, _vector, _vector), emit


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Typed:
    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args), *args)

    return _vector(_vector, _vector), emit


@intrinsic
def less_bits(_: Any, left: Any, right: Any) -> Typed:
    """An integer with a bit for each lane, set where `left < right`."""

    def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
        return builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANES))

    return types.Integer(f"uint{LANES}")(_vector, _vector), emit


def _define_operator(python_operator: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Typed:
        def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args)

        return _vector(_vector, _vector), emit

    # Numba wants the two signatures below to be identical, which annotations would prevent.
    @overload(python_operator)
    def select(left, right):  # type: ignore[no-untyped-def]
        if left == right == _vector:
            return lambda left, right: apply(left, right)
        return None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


@intrinsic
def keep_rolled(_: Any) -> Typed:
    """Stop LLVM from unrolling the enclosing loop, whose vectors already fill the registers."""

    def emit(_c: Any, builder: Any, _s: Any, _a: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent", "nounwind"))

    return types.void(), emit
