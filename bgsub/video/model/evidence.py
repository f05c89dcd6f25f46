"""Evidence for foreground: each pixel's own, and then pooled with its neighbours'."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, Lanes, any_of, clamp, larger, load, smaller, spread, store, where
from bgsub.video.model.features import Features, difference, luma, read_features, squares
from bgsub.video.model.lighting import CLIPPED, Gains, lit, read_gains
from bgsub.video.model.mixture import (
    BACKGROUND_MODES,
    Variances,
    distance,
    floored,
    read_mode,
    read_plate_variances,
)

# The planes of `evidence`.
FINE, BROAD, SHADE = range(3)

QUIET = 2.0
LUMA_SHARE = 0.02
GAIN_DOUBT = 0.2
EDGE_LUMA = 0.03
EDGE_CHROMA = 0.01
EDGE_GRADIENT = 0.05
CHROMA_SHARE = 0.01
SHADE_CHROMA = 0.05

LUMA_HALF = 8.0
CHROMA_HALF = 8.0
GRADIENT_HALF = 8.0
SHADOW_DARKEST = 0.25
SHADOW_DARK = 0.45
SHADOW_DISCOUNT = 0.6
AGREE_FLOOR = 30.0

FINE_LUMA = 90.0
FINE_CHROMA = 60.0
FINE_GRADIENT = 10.0
FINE_AGREE = 0.5
BROAD_LUMA = 40.0
BROAD_CHROMA = 60.0
BROAD_GRADIENT = 80.0
BROAD_AGREE = 60.0
BROAD_ZERO = 64

OWN_SHARE = 0.3
THRESHOLD = 75.0
LAST_MASK = 10.0
UNREST_WEIGHT = 1.5
REACH = 4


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


OTHER_MODE = 12.0


@inline
def _tolerances(expected: Features, variances: Variances, gains: Gains, scale: float, blur: float) -> Variances:
    """The variances, widened for what was not learned: shifts of part of a pixel, and errors of the gain."""
    level, _, edge = squares(expected)
    doubt = (gains[1] - 1) * GAIN_DOUBT
    grey, chroma, gradient = floored((variances[0] * blur, variances[1] * blur, variances[2] * blur))
    return (
        (grey + level * (doubt * doubt + LUMA_SHARE**2) + edge * EDGE_LUMA) * scale,
        (chroma + level * (doubt * doubt * 0.1 + CHROMA_SHARE**2) + edge * EDGE_CHROMA) * scale,
        (gradient + edge * EDGE_GRADIENT) * scale,
    )


@inline
def _surprise(square: Lanes, variance: Lanes, half: float) -> Lanes:
    """From 0 within the noise towards 1, so that no one pixel or feature outvotes the others."""
    excess = larger(square - variance * QUIET, 0)
    return excess / (excess + variance * half)


@inline
def _weigh(sample: Features, expected: Features, tolerances: Variances) -> tuple[Lanes, Lanes, Lanes]:
    """Light and shadow scale all features alike, so chroma and texture are compared after that scaling."""
    level, before = luma(sample[0], sample[1], sample[2]), luma(expected[0], expected[1], expected[2])
    ratio = (level + 4) / (before + 4)
    bounded = clamp(ratio, SHADOW_DARKEST, 2)
    shaded = lit(expected, (bounded, bounded, bounded))
    _, chroma, gradient = squares(difference(sample, shaded))
    change = (level - before) * (level - before)
    grey = _surprise(change, tolerances[0], LUMA_HALF)
    chroma = _surprise(chroma, tolerances[1] + change * SHADE_CHROMA**2, CHROMA_HALF)
    texture = _surprise(gradient, tolerances[2], GRADIENT_HALF)

    edges = squares(sample)[2] + squares(shaded)[2]
    agreement = grey * larger(edges - 2 * gradient, 0) / (edges + AGREE_FLOOR)
    shade = where(ratio < 1, clamp((ratio - SHADOW_DARKEST) * (1 / (SHADOW_DARK - SHADOW_DARKEST)), 0, 1), 0)
    shade = grey * shade * (1 - chroma) * (1 - texture)
    grey -= shade * SHADOW_DISCOUNT
    fine = (grey - agreement * FINE_AGREE) * FINE_LUMA + chroma * FINE_CHROMA + texture * FINE_GRADIENT
    broad = grey * BROAD_LUMA + chroma * BROAD_CHROMA + texture * BROAD_GRADIENT - agreement * BROAD_AGREE
    return fine, broad, shade


@kernel
def gather(
    planes: np.ndarray,
    gain: np.ndarray,
    modes: np.ndarray,
    plate: np.ndarray,
    scale: float, blur: float, evidence: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill rows `start` to `stop` of `evidence`. `scale` multiplies every variance."""
    for y in range(start, stop):
        for x in range(0, planes.shape[2], LANES):
            sample, gains = read_features(planes, y, x), read_gains(gain, y, x)
            expected = _expected(sample, read_features(plate, y, x), gains)
            variances = read_plate_variances(plate, y, x)
            grey, chroma, gradient = squares(difference(sample, expected))
            a, b, c = _tolerances(expected, variances, gains, scale, blur)
            fine = broad = shade = spread(0)
            if any_of((grey > a * QUIET) | (chroma > b * QUIET) | (gradient > c * QUIET)):
                count = load(plate, (BACKGROUND_MODES, y, x))
                if any_of(count > 1):
                    expected, variances = _nearest_mode(
                        modes, y, x, count, sample, gains, expected, variances
                    )
                    a, b, c = _tolerances(expected, variances, gains, scale, blur)
                fine, broad, shade = _weigh(sample, expected, (a, b, c))
            store(evidence, (FINE, y, x), fine)
            store(evidence, (BROAD, y, x), broad + BROAD_ZERO)
            store(evidence, (SHADE, y, x), shade * 255)


@kernel
def pool(
    evidence: np.ndarray,
    unrest: np.ndarray,
    last: np.ndarray,
    score: np.ndarray,
    labels: np.ndarray,
    stir: np.ndarray,
    start: int,
    stop: int,
) -> None:
    height, width = score.shape
    sums = np.zeros((2, width + 2 * REACH), np.float32)
    for y in range(start - REACH - 1, start + REACH):
        for x in range(0, width, LANES):
            entering = load(evidence, (BROAD, min(max(y, 0), height - 1), x))
            store(sums, (BROAD, x + REACH), load(sums, (BROAD, x + REACH)) + entering)
    for y in range(start, stop):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(0, width, LANES):
            entering = load(evidence, (BROAD, min(y + REACH, height - 1), x))
            leaving = load(evidence, (BROAD, max(y - REACH - 1, 0), x))
            store(sums, (BROAD, x + REACH), load(sums, (BROAD, x + REACH)) + entering - leaving)
            column = load(evidence, (FINE, above, x)) + load(evidence, (FINE, below, x))
            store(sums, (FINE, x + REACH), column + load(evidence, (FINE, y, x)))
        for plane in range(2):
            for x in range(REACH):
                sums[plane, x], sums[plane, width + REACH + x] = (
                    sums[plane, REACH],
                    sums[plane, width + REACH - 1],
                )
        for x in range(0, width, LANES):
            broad = spread(0)
            for step in range(2 * REACH + 1):
                broad += load(sums, (BROAD, x + step))
            broad = broad * (1 / (2 * REACH + 1) ** 2) - BROAD_ZERO
            near = (
                load(sums, (FINE, x + REACH - 1))
                + load(sums, (FINE, x + REACH))
                + load(sums, (FINE, x + REACH + 1))
            )
            fine = near * ((1 - OWN_SHARE) / 9) + load(evidence, (FINE, y, x)) * OWN_SHARE
            prior = load(last, (y, x)) * (LAST_MASK / 255) - load(unrest, (y, x)) * UNREST_WEIGHT
            odds = fine + broad + prior - THRESHOLD
            store(score, (y, x), odds + 127.5)
            store(labels, (y, x), where(odds >= 0, 1, 0))
            store(stir, (y, x), broad + fine)
