"""Each pixel's evidence for foreground, in log-odds, against the background modes of its mixture.

docs/method.md gives the reason for each term, and how the weights were found.
"""

from typing import NamedTuple

import numpy as np

from bgsub.cluster.gaussian import distance_term
from bgsub.jit import inline, kernel
from bgsub.lanes import (
    LANES,
    Lanes,
    any_of,
    clamp,
    larger,
    load,
    ramp,
    rough_log,
    smaller,
    store,
    where,
)
from bgsub.video.model import screening
from bgsub.video.model.features import (
    ACROSS,
    CLIPPED,
    DOWN,
    GREEN,
    Features,
    difference,
    luma,
    read_features,
    squares,
)
from bgsub.video.model.lighting import BAND_ROWS, Gains, lit, read_gains
from bgsub.video.model.mixture import (
    BACKGROUND_MODES,
    LUMA_SHARE,
    Variances,
    count_modes,
    distance,
    floored,
    read_mode,
    read_plate_variances,
)
from bgsub.video.model.state import Scratch, State

# The byte planes of `fine`, in these steps: evidence for the pixel itself, and for its 3x3 neighbours.
OWN, NEAR = range(2)
FINE_STEP = 1 / 12

# The planes of `wide`: evidence as if the edges that have changed ran in all directions, and the vector of
# their doubled angles, whose length takes that back as far as they run one way.
WIDE, SKEW, TWIST = range(3)

# Squared distances: up to which a lighter mode explains a pixel, and up to which a feature is only noise.
OTHER_MODE = 12.0
NOISE_DISTANCE = 2.0

# Doubts that widen the variances: shares of the brightness, of the gain's distance from 1, and of the squared
# gradient (for shifts of part of a pixel). Shadows are a little tinted, by a share of their squared depth.
CHROMA_SHARE = 0.01
GAIN_DOUBT = 0.2
EDGE_LUMA = 0.03
EDGE_CHROMA = 0.01
EDGE_GRADIENT = 0.05
SHADOW_TINT = 0.003

# Shadows leave at least this share of the light.
DARKEST_SHADOW = 0.4

# Each term's weight, and the distance or squared level at which it has half of that.
OWN_LUMA = 1.1
HALF_LUMA = 6.0
OWN_CHROMA = 2.3
HALF_CHROMA = 24.0
OWN_UNLIT = 2.2
HALF_UNLIT = 30.0
NEAR_CHANGE = 3.4
HALF_CHANGE = 3.0
NEAR_GRADIENT = 1.3
HALF_GRADIENT = 8.0
WIDE_CHANGE = 2.0
HALF_WIDE_CHANGE = 12.0
WIDE_TEXTURE = 8.0
HALF_TEXTURE = 60.0
WIDE_AGREEMENT = 15.0
HALF_AGREEMENT = 20.0
WIDE_FAINT = 0.5
HALF_RESTLESS = 60.0
WIDE_BRIGHTER = 2.5
WIDE_CORNERS = 6.2


class Look(NamedTuple):
    """How to look at one frame."""

    shift_y: int
    shift_x: int
    sharpness: float  # divides every variance
    exposure: float
    coarseness: int


@inline
def _expected(sample: Features, means: Features, gains: Gains) -> Features:
    """What a mode looks like in the present light. A level that had saturated may have been any higher."""
    blue, green, red, across, down = lit(means, gains)
    return (
        where(means[0] > CLIPPED, larger(sample[0], blue), blue),
        where(means[1] > CLIPPED, larger(sample[1], green), green),
        where(means[2] > CLIPPED, larger(sample[2], red), red),
        across,
        down,
    )


@inline
def _nearest_mode(
    tile: np.ndarray,
    count: Lanes,
    sample: Features,
    gains: Gains,
    best: Features,
    spreads: Variances,
) -> tuple[Features, Variances]:
    """Swap the heaviest mode for another background mode where that one explains the sample."""
    lowest = smaller(distance(sample, best, spreads)[0], OTHER_MODE)
    for mode in range(1, count_modes(tile)):
        if not any_of(count > mode):
            break
        means, variances = read_mode(tile, mode)
        means = lit(means, gains)
        reach = distance(sample, means, variances)[0]
        nearer = (count > mode) & (reach < lowest)
        lowest = where(nearer, reach, lowest)
        best = (
            where(nearer, means[0], best[0]),
            where(nearer, means[1], best[1]),
            where(nearer, means[2], best[2]),
            where(nearer, means[3], best[3]),
            where(nearer, means[4], best[4]),
        )
        spreads = (
            where(nearer, variances[0], spreads[0]),
            where(nearer, variances[1], spreads[1]),
            where(nearer, variances[2], spreads[2]),
        )
    return best, spreads


@inline
def _precisions(expected: Features, variances: Variances, gains: Gains, sharpness: Lanes) -> Variances:
    """One over the variances, widened for what was not learned."""
    level, _, edge = squares(expected)
    doubt = (gains[GREEN] - 1) * (gains[GREEN] - 1) * GAIN_DOUBT**2
    a, b, c = floored(variances)
    a += level * (doubt + LUMA_SHARE**2) + edge * EDGE_LUMA
    b += level * (doubt * 0.1 + CHROMA_SHARE**2) + edge * EDGE_CHROMA
    c += edge * EDGE_GRADIENT
    common = sharpness / (a * b * c)
    return b * c * common, a * c * common, a * b * common


@inline
def _surprise(reach: Lanes, half: float) -> Lanes:
    """From 0 within the noise towards 1, so that no one pixel or feature outvotes the others."""
    excess = larger(reach - NOISE_DISTANCE, 0)
    return excess / (excess + half)


@inline
def _add(wide: np.ndarray, plane: int, y: int, x: int, value: Lanes) -> None:
    store(wide, (plane, y // BAND_ROWS, x), load(wide, (plane, y // BAND_ROWS, x)) + value)


@inline
def _texture_lost(sample: Features, expected: Features, shaded: Features) -> Lanes:
    """For an object where the background has texture, and against one where that texture shows through."""
    texture, edges = squares(expected)[2], squares(sample)[2] + squares(shaded)[2]
    agreement = larger(edges - squares(difference(sample, shaded))[2], 0) / (edges + HALF_AGREEMENT)
    return texture / (texture + HALF_TEXTURE) * WIDE_TEXTURE - agreement * agreement * WIDE_AGREEMENT


@inline
def _add_new_edges(wide: np.ndarray, y: int, x: int, residual: Features, strength: Lanes) -> None:
    across, down = residual[ACROSS], residual[DOWN]
    weight = strength / (across * across + down * down + 0.001)
    _add(wide, SKEW, y, x, (across * across - down * down) * weight)
    _add(wide, TWIST, y, x, across * down * weight * 2)


@inline
def _weigh(
    sample: Features,
    expected: Features,
    precisions: Variances,
    restless: Lanes,
    fine: np.ndarray,
    wide: np.ndarray,
    y: int,
    x: int,
) -> None:
    """Light and shadow scale all features alike, so hue and texture are compared after that scaling."""
    level, before = luma(sample[0], sample[1], sample[2]), luma(expected[0], expected[1], expected[2])
    ratio = (level + 4) / (before + 4)
    bounded = clamp(ratio, 0.25, 2)
    shaded = lit(expected, (bounded, bounded, bounded))
    residual = difference(sample, shaded)
    grey = distance_term(level - before, precisions[0])
    chroma = squares(difference(sample, expected))[1] * precisions[1]
    hue = (
        squares(residual)[1]
        * precisions[1]
        / (1 + distance_term(level - before, precisions[1]) * SHADOW_TINT)
    )
    gradient = squares(residual)[2] * precisions[2]

    # Far from anything that light could do, evidence keeps growing, so that the smallest objects are found.
    too_bright, too_dark = clamp(ratio * 0.3, 0.5, 4), clamp((DARKEST_SHADOW - ratio) * (1 / 0.15), 0, 1)
    unexplained = larger(hue + grey * where(ratio > 1, too_bright, too_dark) - 3 * NOISE_DISTANCE, 0)
    unlit = smaller(rough_log(unexplained * (1 / HALF_UNLIT) + 1), 3)
    relit, redrawn = _surprise(grey, HALF_LUMA), _surprise(gradient, HALF_GRADIENT)
    own = relit * OWN_LUMA + _surprise(chroma, HALF_CHROMA) * OWN_CHROMA + unlit * OWN_UNLIT
    store(fine, (OWN, y, x), own * (1 / FINE_STEP))

    change = grey + hue + gradient - NOISE_DISTANCE
    changed = _surprise(change, HALF_CHANGE)
    store(fine, (NEAR, y, x), (changed * NEAR_CHANGE + redrawn * NEAR_GRADIENT) * (1 / FINE_STEP))

    evidence = _surprise(change, HALF_WIDE_CHANGE) * WIDE_CHANGE + changed * _texture_lost(
        sample, expected, shaded
    )
    evidence += relit * clamp((ratio - 1.05) * 3, 0, 1) * WIDE_BRIGHTER
    # On water or in heavy noise an object is never many deviations away, but it is over a whole area.
    evidence += restless * smaller(grey, 9) * WIDE_FAINT
    # A shadow brings one edge; an object brings many.
    _add(wide, WIDE, y, x, evidence + redrawn * WIDE_CORNERS)
    _add_new_edges(wide, y, x, residual, redrawn * WIDE_CORNERS)


@inline
def _clear_band(fine: np.ndarray, wide: np.ndarray, active: np.ndarray, band: int) -> None:
    for tile in range(active.shape[1]):
        if active[band, tile]:
            active[band, tile] = False
            for plane in range(wide.shape[0]):
                store(wide, (plane, band, tile * LANES), 0)
            for y in range(band * BAND_ROWS, min((band + 1) * BAND_ROWS, fine.shape[1])):
                store(fine, (OWN, y, tile * LANES), 0)
                store(fine, (NEAR, y, tile * LANES), 0)


@kernel
def gather(state: State, scratch: Scratch, look: Look, shade: np.ndarray, start: int, stop: int) -> None:
    """Fill bands `start` to `stop` of the evidence, and mark what has darkened in the empty `shade`."""
    modes, plate, planes, gain = state.modes, state.plate, scratch.planes, scratch.gain
    fine, wide, active = scratch.fine, scratch.wide, scratch.active
    height, width = shade.shape
    strictness, dimming = screening.factors(look.sharpness, look.exposure, look.coarseness)
    tiles = np.empty(width // LANES, np.int64)
    for band in range(start, stop):
        _clear_band(fine, wide, active, band)
        # There is no evidence where the shifted frame does not reach.
        top, bottom = max(band * BAND_ROWS, -look.shift_y), height - max(look.shift_y, 0)
        for y in range(top, min((band + 1) * BAND_ROWS, bottom)):
            for found in range(
                screening.screen_row(planes, plate, gain, y, strictness, dimming, shade, tiles)
            ):
                x = tiles[found]
                sample, gains = read_features(planes, y, x), read_gains(gain, y, x)
                means, variances = read_features(plate, y, x), read_plate_variances(plate, y, x)
                active[band, x // LANES] = True
                expected, count = _expected(sample, means, gains), load(plate, (BACKGROUND_MODES, y, x))
                if any_of(count > 1):
                    expected, variances = _nearest_mode(
                        modes[y, x // LANES], count, sample, gains, expected, variances
                    )
                column = ramp() + (x + look.shift_x)
                sharpness = where((column >= 0) & (column < width), look.sharpness, 0)
                precisions = _precisions(expected, variances, gains, sharpness)
                _weigh(
                    sample,
                    expected,
                    precisions,
                    variances[0] / (variances[0] + HALF_RESTLESS),
                    fine,
                    wide,
                    y,
                    x,
                )
