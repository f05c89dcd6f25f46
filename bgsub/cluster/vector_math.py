"""`exp` and `log` in plain arithmetic. A call to the C library's would keep a loop from vectorising."""

import math

import numpy as np

from bgsub.jit import inline

_LN2 = math.log(2)
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inline
def exp(x: float) -> float:
    """`e ** x` to 12 digits. Zero below -300, which keeps products clear of slow subnormal numbers."""
    clamped = max(x, -300.0)
    twos = np.floor(clamped * (1 / _LN2) + 0.5)
    r = clamped - twos * _LN2
    tail = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * tail)))))
    scale = np.int64((np.int64(np.int32(twos)) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float64)
    return series * scale if x > -300.0 else 0.0


@inline
def log(x: float) -> float:
    """The natural logarithm of a positive number, to 12 digits."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (twos << _MANTISSA_BITS)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    series = 1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9 + q * (1 / 11 + q * (1 / 13))))))
    return float(np.int32(twos) * _LN2 + 2 * s * series)
