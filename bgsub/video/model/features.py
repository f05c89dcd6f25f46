"""The five features of a pixel: blue, green, red, and the two gradients of its luma."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import (
    LANES,
    Ints,
    Lanes,
    load,
    load_int_triples,
    load_ints,
    store,
)

BLUE, GREEN, RED, ACROSS, DOWN = range(5)
FEATURES = 5

# Gradients are stored as bytes, around this value.
FLAT = 128

# Above this level the sensor may have saturated.
CLIPPED = 250

Features = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]


@inline
def fourfold_luma(blue: Lanes | Ints, green: Lanes | Ints, red: Lanes | Ints) -> Lanes | Ints:
    return blue + red + green * 2


@inline
def luma(blue: Lanes, green: Lanes, red: Lanes) -> Lanes:
    return fourfold_luma(blue, green, red) * 0.25


@inline
def read_features(planes: np.ndarray, y: int, x: int) -> Features:
    return (
        load(planes, (BLUE, y, x)),
        load(planes, (GREEN, y, x)),
        load(planes, (RED, y, x)),
        load(planes, (ACROSS, y, x)) - FLAT,
        load(planes, (DOWN, y, x)) - FLAT,
    )


@inline
def write_features(planes: np.ndarray, y: int, x: int, features: Features) -> None:
    store(planes, (BLUE, y, x), features[BLUE])
    store(planes, (GREEN, y, x), features[GREEN])
    store(planes, (RED, y, x), features[RED])
    store(planes, (ACROSS, y, x), features[ACROSS] + FLAT)
    store(planes, (DOWN, y, x), features[DOWN] + FLAT)


@inline
def difference(a: Features, b: Features) -> Features:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3], a[4] - b[4]


@inline
def squares(features: Features) -> tuple[Lanes, Lanes, Lanes]:
    """The squared length of a residual along luma, chroma and gradient, which have a variance each."""
    blue, green, red, across, down = features
    grey = luma(blue, green, red)
    blue, red = blue - grey, red - grey
    return grey * grey, blue * blue + red * red, across * across + down * down


@kernel
def extract(rows: np.ndarray, planes: np.ndarray, start: int, stop: int) -> None:
    """Fill rows `start` to `stop` of `planes` from rows of interleaved BGR bytes."""
    height, width = planes.shape[1:]
    lumas = np.empty((4, width + 2), np.int16)
    for y in range(start - 1, stop + 1):
        above, middle, below = (y - 2) & 3, (y - 1) & 3, y & 3
        for x in range(0, width, LANES):
            blue, green, red = load_int_triples(rows, (min(max(y, 0), height - 1), 3 * x))
            store(lumas, (below, x + 1), fourfold_luma(blue, green, red))
            if start <= y < stop:
                store(planes, (BLUE, y, x), blue)
                store(planes, (GREEN, y, x), green)
                store(planes, (RED, y, x), red)
        lumas[below, 0], lumas[below, width + 1] = lumas[below, 1], lumas[below, width]
        if y <= start:
            continue
        for x in range(0, width, LANES):
            falling = load_ints(lumas, (below, x + 2)) - load_ints(lumas, (above, x))
            rising = load_ints(lumas, (above, x + 2)) - load_ints(lumas, (below, x))
            across = load_ints(lumas, (middle, x + 2)) - load_ints(lumas, (middle, x))
            down = load_ints(lumas, (below, x + 1)) - load_ints(lumas, (above, x + 1))
            store(planes, (ACROSS, y - 1, x), ((falling + rising + across * 2 + 8) >> 4) + FLAT)
            store(planes, (DOWN, y - 1, x), ((falling - rising + down * 2 + 8) >> 4) + FLAT)
