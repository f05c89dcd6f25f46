"""A cheap look at colour alone, which settles most tiles. It works in integers, in sixteenths of a level."""

import numpy as np

from bgsub.jit import inline
from bgsub.lanes import LANES, Flags, Ints, any_of, fraction, larger, load_ints, magnitude, smaller, store
from bgsub.video.model.features import BLUE, GREEN, RED, fourfold_luma
from bgsub.video.model.lighting import BAND_ROWS
from bgsub.video.model.mixture import CHROMA_VARIANCE, LUMA_SHARE, LUMA_VARIANCE

# A tile is weighed when one of its pixels is this many deviations from the plate. A model finer than usual
# has more pixels on each object, and needs the time.
SCREEN = 3.46
FINE_SCREEN = 5.0
# The least deviation: the root of the mixture's floors.
_LEAST = 23

# Shadows take at least this share of the light.
_FAINTEST_SHADOW = 0.92


@inline
def factors(sharpness: float, exposure: float, coarseness: int) -> tuple[int, int]:
    """A frame's `strictness` and `dimming`, in 4096ths."""
    screen = SCREEN if coarseness == 1 else FINE_SCREEN
    return int(min(screen / sharpness**0.5, 15.0) * 4096), int(min(exposure * _FAINTEST_SHADOW, 15.0) * 4096)


@inline
def _length(a: Ints, b: Ints) -> Ints:
    """The root of the sum of their squares, to within 7%."""
    return larger(a, b) + fraction(smaller(a, b), 3 * 2**13)


@inline
def _lit(level: Ints, gain: Ints | int) -> Ints:
    """In quarters of a level."""
    return smaller(fraction(level * 64, gain), 4 * 255)


@inline
def _residual(planes: np.ndarray, plate: np.ndarray, gain: np.ndarray, channel: int, y: int, x: int) -> Ints:
    expected = _lit(load_ints(plate, (channel, y, x)), load_ints(gain, (channel, y // BAND_ROWS, x)))
    return load_ints(planes, (channel, y, x)) * 4 - expected


@inline
def _stands_out(
    planes: np.ndarray, plate: np.ndarray, gain: np.ndarray, y: int, x: int, strictness: int
) -> bool:
    """Whether any pixel of the tile is far from the plate, in luma or in chroma."""
    blue, red = _residual(planes, plate, gain, BLUE, y, x), _residual(planes, plate, gain, RED, y, x)
    grey = fourfold_luma(blue, _residual(planes, plate, gain, GREEN, y, x), red)
    chroma = _length(magnitude(blue * 4 - grey), magnitude(red * 4 - grey))
    floor = _length(fraction(load_ints(plate, (GREEN, y, x)), int(LUMA_SHARE * 2**20)), _LEAST)
    # On restless ground faint evidence counts too, so a wide deviation counts for about half.
    deviation = load_ints(plate, (LUMA_VARIANCE, y, x))
    grey_limit = _length(smaller(deviation * 4, deviation * 2 + 56), floor)
    chroma_limit = _length(load_ints(plate, (CHROMA_VARIANCE, y, x)) * 4, _LEAST)
    return any_of(
        (magnitude(grey) > fraction(grey_limit * 16, strictness))
        | (chroma > fraction(chroma_limit * 16, strictness))
    )


@inline
def _is_shaded(planes: np.ndarray, plate: np.ndarray, y: int, x: int, dimming: int) -> Flags:
    """Where the frame is clearly darker than the plate, given the exposure of the whole picture."""
    dimmed = _lit(load_ints(plate, (GREEN, y, x)), dimming) - load_ints(planes, (GREEN, y, x)) * 4
    return dimmed > _length(load_ints(plate, (LUMA_VARIANCE, y, x)) * 2, 11)


@inline
def screen_row(
    planes: np.ndarray,
    plate: np.ndarray,
    gain: np.ndarray,
    y: int,
    strictness: int,
    dimming: int,
    shade: np.ndarray,
    tiles: np.ndarray,
) -> int:
    """Fill the row of `shade`, list the columns of the tiles that stand out, and return their number."""
    count = np.uint64(0)
    for x in range(0, shade.shape[1], LANES):
        store(shade, (y, x), _is_shaded(planes, plate, y, x, dimming))
        tiles[count] = x
        count += np.uint64(_stands_out(planes, plate, gain, y, x, strictness))
    return int(np.int64(count))
