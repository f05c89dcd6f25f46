"""Each pixel's evidence for foreground, in log-odds, against the background modes of its mixture."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, Lanes, any_of, clamp, larger, load, ramp, rough_log, smaller, spread, store, where
from bgsub.video.model.features import ACROSS, BLUE, DOWN, GREEN, RED, Features, difference, luma, read_features, squares
from bgsub.video.model.lighting import BAND_ROWS, CLIPPED, Gains, lit, read_gains
from bgsub.video.model.mixture import (
    BACKGROUND_MODES,
    Variances,
    distance,
    floored,
    read_mode,
    read_plate_variances,
)

# The byte planes of `fine`: evidence for the pixel itself, for its 3x3 neighbours, and of shadow.
OWN, NEAR = range(2)
SCREEN = 9.0
_SHADE_RATIO = 0.92
FINE_STEP = 1 / 16

# The planes of `wide`, summed over bands of rows: evidence, and the structure tensor of new edges.
WIDE, TRACE, SKEW, TWIST = range(4)

QUIET = 4.0
OTHER_MODE = 12.0

LUMA_SHARE = 0.02
CHROMA_SHARE = 0.01
GAIN_DOUBT = 0.2
EDGE_LUMA = 0.03
EDGE_CHROMA = 0.01
EDGE_GRADIENT = 0.05
SHADE_CHROMA = 0.003
DARKEST_SHADOW = 0.4
BRIGHT_SURE = 0.5
AGREE_FLOOR = 20.0
TEXTURE_HALF = 60.0

OWN_LUMA = 1.1
OWN_CHROMA = 2.3
OWN_SURE = 2.2
SURE_CAP = 2.5
BRIGHT_SLOPE = 3.0
NEAR_CHANGE = 3.4
NEAR_GRADIENT = 1.3
WIDE_CHANGE = 2.0
WIDE_BRIGHT = 2.5
WIDE_TEXTURE = 9.1
WIDE_AGREE = 16.4

H_LUMA = 6.0
H_CHROMA = 24.0
H_SURE = 30.0
H_CHANGE = 3.0
H_GRADIENT = 8.0
H_ALL = 12.0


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
    modes: np.ndarray,
    y: int,
    x: int,
    count: Lanes,
    sample: Features,
    gains: Gains,
    best: Features,
    spreads: Variances,
) -> tuple[Features, Variances]:
    """Swap the heaviest mode for another background mode where that one explains the sample."""
    lowest = smaller(distance(sample, best, spreads)[0], OTHER_MODE)
    for mode in range(1, modes.shape[1]):
        if not any_of(count > mode):
            break
        means, variances = read_mode(modes, y, mode, x)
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
def _precisions(expected: Features, variances: Variances, gains: Gains, sharpness: float) -> Variances:
    """One over the variances, widened for what was not learned: sub-pixel shifts, and errors of the gain."""
    level, _, edge = squares(expected)
    doubt = (gains[1] - 1) * (gains[1] - 1) * GAIN_DOUBT**2
    a, b, c = floored(variances)
    a += level * (doubt + LUMA_SHARE**2) + edge * EDGE_LUMA
    b += level * (doubt * 0.1 + CHROMA_SHARE**2) + edge * EDGE_CHROMA
    c += edge * EDGE_GRADIENT
    common = sharpness / (a * b * c)
    return b * c * common, a * c * common, a * b * common


@inline
def _surprise(distance: Lanes, half: float) -> Lanes:
    """From 0 within the noise towards 1, so that no one pixel or feature outvotes the others."""
    excess = larger(distance - QUIET / 2, 0)
    return excess / (excess + half)


@inline
def _add(wide: np.ndarray, plane: int, y: int, x: int, value: Lanes) -> None:
    store(wide, (plane, y // BAND_ROWS, x), load(wide, (plane, y // BAND_ROWS, x)) + value)


@inline
def _weigh(
    sample: Features,
    expected: Features,
    precisions: Variances,
    fine: np.ndarray,
    wide: np.ndarray,
    y: int,
    x: int,
) -> None:
    """Light and shadow scale all features alike, so chroma and texture are compared after that scaling."""
    ratio = (luma(sample[0], sample[1], sample[2]) + 4) / (luma(expected[0], expected[1], expected[2]) + 4)
    bounded = clamp(ratio, 0.25, 2)
    shaded = lit(expected, (bounded, bounded, bounded))
    residual = difference(sample, shaded)
    step, tint, _ = squares(difference(sample, expected))
    _, hue, redrawn = squares(residual)
    grey, gradient = step * precisions[0], redrawn * precisions[2]
    hue = hue * precisions[1] / (1 + step * precisions[1] * SHADE_CHROMA)

    excess = larger(grey + hue + gradient - QUIET, 0)
    changed, lighter = excess / (excess + H_CHANGE), _surprise(grey, H_LUMA)
    no_shadow = where(ratio > 1, BRIGHT_SURE, clamp((DARKEST_SHADOW - ratio) * (1 / 0.15), 0, 1))
    sure, edged = (
        smaller(rough_log(larger(hue + grey * no_shadow - 6, 0) * (1 / H_SURE) + 1), SURE_CAP),
        _surprise(gradient, H_GRADIENT),
    )
    own = lighter * OWN_LUMA + _surprise(tint * precisions[1], H_CHROMA) * OWN_CHROMA + sure * OWN_SURE
    store(fine, (OWN, y, x), own * (1 / FINE_STEP))
    store(fine, (NEAR, y, x), (changed * NEAR_CHANGE + edged * NEAR_GRADIENT) * (1 / FINE_STEP))

    edges, texture = squares(sample)[2] + squares(shaded)[2], squares(expected)[2]
    agreement = larger(edges - redrawn, 0) / (edges + AGREE_FLOOR)
    covered = texture / (texture + TEXTURE_HALF) * WIDE_TEXTURE - agreement * agreement * WIDE_AGREE
    brighter = lighter * clamp((ratio - 1.05) * BRIGHT_SLOPE, 0, 1)
    _add(
        wide, WIDE, y, x, changed * covered + excess / (excess + H_ALL) * WIDE_CHANGE + brighter * WIDE_BRIGHT
    )
    across, down, weight = residual[ACROSS], residual[DOWN], edged / (redrawn + 0.001)
    _add(wide, TRACE, y, x, edged)
    _add(wide, SKEW, y, x, (across * across - down * down) * weight)
    _add(wide, TWIST, y, x, across * down * weight * 2)


@inline
def _screen(planes: np.ndarray, plate: np.ndarray, gains: Gains, exposure: float, limit: float, shade: np.ndarray, y: int, x: int) -> bool:
    """A cheap look at colour alone, which settles most tiles: whether any pixel is far from the plate."""
    new = load(planes, (BLUE, y, x)), load(planes, (GREEN, y, x)), load(planes, (RED, y, x))
    old = load(plate, (BLUE, y, x)), load(plate, (GREEN, y, x)), load(plate, (RED, y, x))
    zero = spread(0)
    grey, chroma, _ = squares((new[0] - old[0] * gains[0], new[1] - old[1] * gains[1], new[2] - old[2] * gains[2], zero, zero))
    grey_variance, chroma_variance, _ = floored(read_plate_variances(plate, y, x))
    dimmed = old[GREEN] * (exposure * _SHADE_RATIO) - new[GREEN]
    shaded = dimmed * larger(dimmed, 0) > grey_variance * 4
    if any_of(shaded):
        store(shade, (y, x), where(shaded, 255, 0))
    slack = old[GREEN] * old[GREEN] * LUMA_SHARE**2
    return any_of((grey > (grey_variance + slack) * limit) | (chroma > chroma_variance * limit))


@kernel
def gather(
    planes: np.ndarray,
    gain: np.ndarray,
    modes: np.ndarray,
    plate: np.ndarray,
    shift: tuple[int, int],
    sharpness: float,
    exposure: float,
    fine: np.ndarray,
    wide: np.ndarray,
    active: np.ndarray,
    shade: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill bands `start` to `stop` of the evidence, and mark shadows in the empty `shade`.

    `sharpness` divides every variance. There is no evidence where the frame, moved by `shift`, does not reach.
    `active` flags the tiles of each band that hold any, so that the others need never be touched.
    """
    height, width = shade.shape
    for band in range(start, stop):
        top, bottom = band * BAND_ROWS, min((band + 1) * BAND_ROWS, height)
        for x in range(0, width, LANES):
            if active[band, x // LANES]:
                active[band, x // LANES] = False
                for plane in range(4):
                    store(wide, (plane, band, x), 0)
                for y in range(top, bottom):
                    store(fine, (OWN, y, x), 0)
                    store(fine, (NEAR, y, x), 0)
        for y in range(max(top, -shift[0]), min(bottom, height - shift[0])):
            for x in range(0, width, LANES):
                gains = read_gains(gain, y, x)
                if not _screen(planes, plate, gains, exposure, SCREEN / sharpness, shade, y, x):
                    continue
                active[band, x // LANES] = True
                sample, variances = read_features(planes, y, x), read_plate_variances(plate, y, x)
                expected = _expected(sample, read_features(plate, y, x), gains)
                count = load(plate, (BACKGROUND_MODES, y, x))
                if any_of(count > 1):
                    expected, variances = _nearest_mode(modes, y, x, count, sample, gains, expected, variances)
                column = ramp() + (x + shift[1])
                seen = where((column >= 0) & (column < width), sharpness, 0)
                _weigh(sample, expected, _precisions(expected, variances, gains, seen), fine, wide, y, x)
