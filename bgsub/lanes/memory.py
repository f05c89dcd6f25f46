"""Vectors from and to C-ordered arrays: sixteen items along the last axis, from the tuple `index` on."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bgsub.lanes.kinds import FLAGS, FLOATS, INTS, LANES, WORDS, Kind, narrowed, pick, widened

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def _holds(array: Any, kind: Kind) -> bool:
    return array.layout == "C" and array.dtype in (types.uint8, types.int16, types.uint16, kind.scalar)


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int = LANES) -> Any:
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    items = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    index = [context.cast(builder, item, item_kind, types.intp) for item, item_kind in items]
    if context.enable_boundscheck:
        last = [*index[:-1], builder.add(index[-1], index[-1].type(count - 1))]
        for corner in index, last:
            cgutils.get_item_pointer(context, builder, kind, array, corner, boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, ir.VectorType(context.get_data_type(kind.dtype), count).as_pointer())


def _loader(kind: Kind, ways: int) -> Any:
    """The intrinsic that loads one vector, or several whose items are interleaved."""
    result = types.UniTuple(kind, ways) if ways > 1 else kind

    def converted(builder: Any, items: Any, scalar: Any) -> Any:
        if items.type == kind.vector:
            return items
        extend = builder.sext if scalar.signed else builder.zext
        return (
            extend(items, kind.vector) if kind == INTS else builder.sitofp(extend(items, WORDS), kind.vector)
        )

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = builder.load(_address(context, builder, signature, values, ways * LANES), align=1)
        parts = [pick(builder, items, range(first, ways * LANES, ways)) for first in range(ways)]
        parts = [converted(builder, part, signature.args[0].dtype) for part in parts]
        return context.make_tuple(builder, result, parts) if ways > 1 else parts[0]

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        return (result(array, index), lower) if _holds(array, kind) else None

    return load


load, load_ints = _loader(FLOATS, 1), _loader(INTS, 1)
load_triples, load_int_triples = _loader(FLOATS, 3), _loader(INTS, 3)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector or a scalar. Integers are rounded and clamped to their range; flags become 0 and 255."""
    kind = value if value in (FLOATS, INTS) else FLOATS if array.dtype == types.float32 else INTS

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, items = _address(context, builder, signature, values), values[2]
        if value == FLAGS:
            items = builder.sext(items, ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES))
        else:
            items = widened(context, builder, items, value, kind)
            items = items if array.dtype == types.float32 else narrowed(builder, items, array.dtype)
        builder.store(items, address, align=1)
        return context.get_dummy_value()

    return (types.none(array, index, value), lower) if _holds(array, kind) else None
