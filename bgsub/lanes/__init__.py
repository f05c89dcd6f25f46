"""Sixteen values that a kernel treats as one number, for loops that must stay vectorised.

One branch or one store of another width stops LLVM's own vectoriser in silence. These map straight to
LLVM's portable vector types, which it splits to fit any processor. `Lanes` are float32; `Ints` are int16,
which wraps around but is twice as fast. Arithmetic and comparisons work on both, also mixed with scalars, so
scalar functions such as the Gaussian maths serve unchanged.
"""

from bgsub.lanes.arithmetic import (
    any_of,
    as_bits,
    clamp,
    floats,
    fraction,
    ints,
    larger,
    magnitude,
    ramp,
    root,
    rough_log,
    slid,
    smaller,
    spread,
    total,
    where,
)
from bgsub.lanes.kinds import LANES, Flags, Ints, Lanes
from bgsub.lanes.memory import aligned_zeros, load, load_int_triples, load_ints, load_triples, store

__all__ = [
    "LANES",
    "Flags",
    "Ints",
    "Lanes",
    "aligned_zeros",
    "any_of",
    "as_bits",
    "clamp",
    "floats",
    "fraction",
    "ints",
    "larger",
    "load",
    "load_int_triples",
    "load_ints",
    "load_triples",
    "magnitude",
    "ramp",
    "root",
    "rough_log",
    "slid",
    "smaller",
    "spread",
    "store",
    "total",
    "where",
]
