"""Sixteen float32 values that a kernel treats as one number, for loops that must stay vectorised.

One branch or one store of another width stops LLVM's own vectoriser in silence. These map straight to
LLVM's portable vector types, which it splits to fit any processor. Arithmetic and comparisons work on
them, also mixed with scalars, so scalar functions such as the Gaussian maths serve unchanged.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

Lanes: TypeAlias = Any
Flags: TypeAlias = Any  # one truth value a lane, as comparisons give


def _vector(element: ir.Type, count: int = LANES) -> ir.VectorType:
    return ir.VectorType(element, count)


_FLOATS, _INTS, _BITS = _vector(ir.FloatType()), _vector(ir.IntType(32)), _vector(ir.IntType(1))


class _VectorType(types.Type):
    pass


_lanes, _flags = _VectorType("lanes"), _VectorType("flags")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _lanes else _BITS)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(_vector(ir.IntType(32), len(lanes)), list(lanes))
    )


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A scalar in every lane; vectors pass through."""
    if isinstance(kind, _VectorType):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    return _pick(builder, builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0)), [0] * LANES)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, value, kind) for value, kind in pairs))

    return lower


def _call(builder: Any, name: str, result: ir.Type, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _define(function: Any, operand: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Teach numba a built-in of two operands, of which one may be a scalar."""

    def typer(a: Any, b: Any) -> Any:
        fits = all(kind == operand or isinstance(kind, types.Number) for kind in (a, b))
        return result if fits and operand in (a, b) else None

    type_callable(function)(lambda context: typer)
    for kinds in (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType):
        lower_builtin(function, *kinds)(_lowering(emit))


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    for _prefix in "", "i":
        _define(getattr(operator, _prefix + _name), _lanes, _lanes, getattr(ir.IRBuilder, _instruction))
for _name, _sign in ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "=="):
    _define(getattr(operator, _name), _lanes, _flags, lambda ib, a, b, s=_sign: ib.fcmp_ordered(s, a, b))
_define(operator.and_, _flags, _flags, ir.IRBuilder.and_)
_define(operator.or_, _flags, _flags, ir.IRBuilder.or_)


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """A scalar in every lane."""
    return _lanes(value), _lowering(lambda builder, lanes: lanes)


@intrinsic
def ramp(_: Any) -> Any:
    """0, 1, ... 15."""
    return _lanes(), _lowering(lambda builder: _FLOATS([float(lane) for lane in range(LANES)]))


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    return _lanes(a, b), _lowering(_larger)


@intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    return _lanes(a, b), _lowering(_smaller)


@intrinsic
def clamp(_: Any, a: Any, low: Any, high: Any) -> Any:
    return _lanes(a, low, high), _lowering(lambda ib, a, low, high: _smaller(ib, _larger(ib, a, low), high))


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    return _lanes(a), _lowering(lambda builder, a: _call(builder, f"llvm.fabs.v{LANES}f32", _FLOATS, a))


@intrinsic
def root(_: Any, a: Any) -> Any:
    return _lanes(a), _lowering(lambda builder, a: _call(builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, a))


@intrinsic
def rough_log(_: Any, a: Any) -> Any:
    """The natural logarithm to within 0.06, read off the float's bits."""

    def emit(builder: Any, a: Any) -> Any:
        bits = builder.sitofp(builder.bitcast(a, _INTS), _FLOATS)
        return builder.fsub(builder.fmul(bits, _FLOATS(0.6931472 / 2**23)), _FLOATS(127 * 0.6931472))

    return _lanes(a), _lowering(emit)


@intrinsic
def where(_: Any, flags: Any, a: Any, b: Any) -> Any:
    return _lanes(flags, a, b), _lowering(ir.IRBuilder.select)


@intrinsic
def any_of(_: Any, flags: Any) -> Any:
    word = ir.IntType(LANES)
    return types.boolean(flags), _lowering(
        lambda ib, bits: ib.icmp_unsigned("!=", ib.bitcast(bits, word), word(0))
    )


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, a: Any) -> Any:
        while (half := a.type.count // 2) > 0:
            a = builder.fadd(_pick(builder, a, range(half)), _pick(builder, a, range(half, 2 * half)))
        return builder.extract_element(a, ir.IntType(32)(0))

    return types.float32(a), _lowering(emit)


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int = LANES) -> Any:
    """A pointer to `count` items of a C-ordered array, from the index of the first."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    items = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    index = [context.cast(builder, item, item_kind, types.intp) for item, item_kind in items]
    if context.enable_boundscheck:
        last = [*index[:-1], builder.add(index[-1], index[-1].type(count - 1))]
        for corner in index, last:
            cgutils.get_item_pointer(context, builder, kind, array, corner, boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, _vector(context.get_data_type(kind.dtype), count).as_pointer())


def _as_floats(builder: Any, items: Any) -> Any:
    return items if items.type == _FLOATS else builder.sitofp(builder.zext(items, _INTS), _FLOATS)


def _is_plain(array: Any) -> bool:
    return array.layout == "C" and array.dtype in (types.uint8, types.uint16, types.float32)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Sixteen items along the last axis, from the tuple `index` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_floats(builder, builder.load(_address(context, builder, signature, values), align=1))

    return (_lanes(array, index), lower) if _is_plain(array) else None


@intrinsic
def load_triples(_: Any, array: Any, index: Any) -> Any:
    """Sixteen interleaved triples, such as BGR pixels, as three vectors."""
    result = types.UniTuple(_lanes, 3)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = builder.load(_address(context, builder, signature, values, 3 * LANES), align=1)
        parts = [_as_floats(builder, _pick(builder, items, range(first, 3 * LANES, 3))) for first in range(3)]
        return context.make_tuple(builder, result, parts)

    return (result(array, index), lower) if _is_plain(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write sixteen items along the last axis. Integers are rounded, and clamped to their range."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = _widen(context, builder, values[2], value)
        if array.dtype != types.float32:
            items = _larger(builder, builder.fadd(items, _FLOATS(0.5)), _FLOATS(0.0))
            items = builder.fptosi(_smaller(builder, items, _FLOATS(float(array.dtype.maxval))), _INTS)
            items = builder.trunc(items, _vector(ir.IntType(array.dtype.bitwidth)))
        builder.store(items, _address(context, builder, signature, values), align=1)
        return context.get_dummy_value()

    return (types.none(array, index, value), lower) if _is_plain(array) else None
