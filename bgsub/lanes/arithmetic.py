"""Operators and functions on vectors."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from bgsub.lanes.kinds import (
    FLAGS,
    FLOATS,
    INTS,
    LANES,
    WORDS,
    Kind,
    common,
    compare,
    emit_larger,
    emit_smaller,
    is_float,
    lowering,
    narrowed,
    pick,
)


def _define(name: str, results: dict[Kind, Kind], emit: Callable[..., Any]) -> None:
    """Teach numba an operator, with its result for each kind of operands. One may be a scalar."""

    def typer(a: Any, b: Any) -> Any:
        kind = FLAGS if a == b == FLAGS else common(a, b)
        fits = kind in (a, b) and all(own == kind or isinstance(own, types.Number) for own in (a, b))
        return results.get(kind) if kind and fits else None

    for function in filter(None, (getattr(operator, name), getattr(operator, f"i{name}", None))):
        type_callable(function)(lambda context: typer)
        for kinds in (Kind, Kind), (Kind, types.Number), (types.Number, Kind):
            lower_builtin(function, *kinds)(lowering(emit))


def _either(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, "f" * is_float(a) + instruction)(a, b)


for _name in "add", "sub", "mul":
    _define(_name, {FLOATS: FLOATS, INTS: INTS}, _either(_name))
for _name, _sign in ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "=="), ("ne", "!="):
    _define(_name, {FLOATS: FLAGS, INTS: FLAGS}, lambda builder, a, b, s=_sign: compare(builder, s, a, b))
_define("truediv", {FLOATS: FLOATS}, ir.IRBuilder.fdiv)
_define("rshift", {INTS: INTS}, ir.IRBuilder.ashr)
_define("and_", {FLAGS: FLAGS, INTS: INTS}, ir.IRBuilder.and_)
_define("or_", {FLAGS: FLAGS}, ir.IRBuilder.or_)


def _alike(emit: Callable[..., Any], *operands: Any) -> Any:
    """An intrinsic whose result is of its operands' kind."""
    kind = common(*operands)
    return (kind(*operands), lowering(emit)) if kind else None


def _call(builder: Any, name: str, vector: Any) -> Any:
    kind = ir.FunctionType(vector.type, [vector.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{LANES}f32"), [vector])


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """A scalar in every lane."""
    return FLOATS(value), lowering(lambda builder, lanes: lanes)


@intrinsic
def ints(_: Any, value: Any) -> Any:
    """An integer in every lane, or `Lanes` rounded."""
    return INTS(value), lowering(lambda builder, lanes: narrowed(builder, lanes, types.int16), INTS)


@intrinsic
def floats(_: Any, value: Any) -> Any:
    """`Ints` as `Lanes`."""
    return FLOATS(value), lowering(lambda builder, lanes: builder.sitofp(lanes, FLOATS.vector))


@intrinsic
def ramp(_: Any) -> Any:
    """0, 1, ... 15."""
    return FLOATS(), lowering(lambda builder: FLOATS.vector([float(lane) for lane in range(LANES)]))


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    return _alike(emit_larger, a, b)


@intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    return _alike(emit_smaller, a, b)


@intrinsic
def clamp(_: Any, a: Any, low: Any, high: Any) -> Any:
    return _alike(lambda ib, a, low, high: emit_smaller(ib, emit_larger(ib, a, low), high), a, low, high)


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    return _alike(
        lambda ib, a: _call(ib, "llvm.fabs", a) if is_float(a) else emit_larger(ib, a, ib.neg(a)), a
    )


@intrinsic
def root(_: Any, a: Any) -> Any:
    return FLOATS(a), lowering(lambda builder, a: _call(builder, "llvm.sqrt", a))


@intrinsic
def rough_log(_: Any, a: Any) -> Any:
    """The natural logarithm to within 0.06, read off the float's bits."""

    def emit(builder: Any, a: Any) -> Any:
        bits = builder.sitofp(builder.bitcast(a, WORDS), a.type)
        return builder.fsub(builder.fmul(bits, a.type(0.6931472 / 2**23)), a.type(127 * 0.6931472))

    return FLOATS(a), lowering(emit)


@intrinsic
def fraction(_: Any, a: Any, share: Any) -> Any:
    """`a * share / 65536`, rounded down, with both taken as unsigned."""

    def emit(builder: Any, a: Any, share: Any) -> Any:
        product = builder.mul(builder.zext(a, WORDS), builder.zext(share, WORDS))
        return builder.trunc(builder.lshr(product, WORDS(16)), a.type)

    return INTS(a, share), lowering(emit, INTS)


@intrinsic
def where(_: Any, flags: Any, a: Any, b: Any) -> Any:
    return _alike(ir.IRBuilder.select, flags, a, b)


@intrinsic(prefer_literal=True)
def slid(_: Any, a: Any, step: Any, fill: Any) -> Any:
    """In each lane, the lane a constant `step` further on, or `fill` past the ends."""

    def emit(builder: Any, a: Any, _: Any, fill: Any) -> Any:
        return pick(builder, a, ((lane + step.literal_value) % (2 * LANES) for lane in range(LANES)), fill)

    return _alike(emit, a, step, fill) if isinstance(step, types.IntegerLiteral) else None


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


@intrinsic
def as_bits(_: Any, flags: Any) -> Any:
    """The flags as a number, with lane 0 in its lowest bit."""
    return types.int64(flags), lowering(_bits)


@intrinsic
def any_of(_: Any, flags: Any) -> Any:
    return types.boolean(flags), lowering(
        lambda ib, a: ib.icmp_unsigned("!=", _bits(ib, a), ir.IntType(64)(0))
    )


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, items: Any) -> Any:
        add = builder.fadd if a == FLOATS else builder.add
        while (half := items.type.count // 2) > 0:
            items = add(pick(builder, items, range(half)), pick(builder, items, range(half, 2 * half)))
        return builder.extract_element(items, ir.IntType(32)(0))

    return a.scalar(a), lowering(emit)
