"""The vector types as numba and LLVM see them, and the steps that all their operations share."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

LANES = 16

Lanes: TypeAlias = Any
Ints: TypeAlias = Any
Flags: TypeAlias = Any  # one truth value a lane, as comparisons give


class Kind(types.Type):
    """A numba type: so many lanes of one scalar type."""

    def __init__(self, name: str, scalar: Any, element: ir.Type) -> None:
        super().__init__(name)
        self.scalar, self.vector = scalar, ir.VectorType(element, LANES)

    @property
    def key(self) -> str:
        return self.name


FLOATS = Kind("lanes", types.float32, ir.FloatType())
INTS = Kind("ints", types.int16, ir.IntType(16))
FLAGS = Kind("flags", types.boolean, ir.IntType(1))
WORDS = ir.VectorType(ir.IntType(32), LANES)


@register_model(Kind)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Kind) -> None:
        super().__init__(manager, kind, kind.vector)


def common(*operands: Any) -> Kind | None:
    """The kind that the scalars among these operands are spread to, or None if they do not go together."""
    kinds = {kind for kind in operands if kind in (FLOATS, INTS)}
    if kinds == {INTS}:
        return None if any(isinstance(kind, types.Float) for kind in operands) else INTS
    return FLOATS if INTS not in kinds else None


def pick(builder: Any, vector: Any, lanes: Iterable[int], other: Any = None) -> Any:
    """Those lanes of the vector. Numbers past its end go on in `other`."""
    order = list(lanes)
    return builder.shuffle_vector(vector, other or vector, ir.VectorType(ir.IntType(32), len(order))(order))


def widened(context: Any, builder: Any, value: Any, kind: Any, target: Kind) -> Any:
    """A scalar in every lane; vectors pass through."""
    if isinstance(kind, Kind):
        return value
    scalar = context.cast(builder, value, kind, target.scalar)
    return pick(builder, builder.insert_element(target.vector(None), scalar, ir.IntType(32)(0)), [0] * LANES)


def lowering(emit: Callable[..., Any], target: Kind | None = None) -> Callable[..., Any]:
    """Numba's form of `emit(builder, *vectors)`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, pairs = target or common(*signature.args) or FLOATS, zip(values, signature.args, strict=True)
        return emit(builder, *(widened(context, builder, value, own, kind) for value, own in pairs))

    return lower


def is_float(vector: Any) -> bool:
    return bool(vector.type == FLOATS.vector)


def compare(builder: Any, sign: str, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if is_float(a) else builder.icmp_signed)(sign, a, b)


def emit_larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(compare(builder, ">", a, b), a, b)


def emit_smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(compare(builder, "<", a, b), a, b)


def narrowed(builder: Any, items: Any, scalar: Any) -> Any:
    """The items as that integer type, clamped to its range. Floats must fit 32 bits; positive ones round."""
    if is_float(items):
        items = builder.fptosi(builder.fadd(items, FLOATS.vector(0.5)), WORDS)
    if items.type.element.width == scalar.bitwidth:
        return items
    items = emit_smaller(
        builder, emit_larger(builder, items, items.type(scalar.minval)), items.type(scalar.maxval)
    )
    return builder.trunc(items, ir.VectorType(ir.IntType(scalar.bitwidth), LANES))
