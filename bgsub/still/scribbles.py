"""Reads the seeds that a user paints: each colour of paint is one class."""

import cv2
import numpy as np

from bgsub.cleanup.morphology import disc
from bgsub.still.picture import Picture
from bgsub.still.settings import MAX_CLASSES

# Colours closer than this in every channel are one paint, whatever JPEG or a soft brush did to it.
_SAME_PAINT = 48
_MOST_SHADES = 64


def seed_numbers(seeds: np.ndarray, picture: Picture) -> np.ndarray:
    """A `uint8` image of 0 where nothing is painted, and of 1, 2, ... for the classes.

    `seeds` is `(h, w)` integers, with 0 for nothing; or strokes of colour on a transparent layer, on a
    plain ground or on the picture itself. Numbers keep their order; paints go in the order they are met.
    """
    if not isinstance(seeds, np.ndarray):
        raise TypeError(f"seeds must be a NumPy array, not {type(seeds).__name__}")
    if seeds.shape[:2] != picture.shape:
        raise ValueError(f"the seeds have the shape {seeds.shape[:2]}, but the image has {picture.shape}")
    numbers = _renumbered(seeds) if seeds.ndim == 2 else _paints(Picture.of(seeds), picture)
    if picture.visible is not None:
        numbers = _renumbered(numbers * picture.visible)
    if not numbers.any():
        raise ValueError("nothing is painted in the seeds")
    return numbers


def _renumbered(seeds: np.ndarray) -> np.ndarray:
    if seeds.dtype.kind not in "biu" or seeds.min() < 0:
        raise ValueError("seeds of the shape (h, w) must be whole numbers, with 0 where nothing is painted")
    painted = seeds != 0
    values, order = np.unique(seeds[painted], return_inverse=True)
    if len(values) > MAX_CLASSES:
        raise ValueError(f"the seeds hold {len(values)} numbers; the most is {MAX_CLASSES}")
    numbers = np.zeros(seeds.shape, np.uint8)
    numbers[painted] = order + 1
    return numbers


def _paints(seeds: Picture, picture: Picture) -> np.ndarray:
    contrast = _contrast(seeds, picture)
    places = np.flatnonzero(contrast > _SAME_PAINT)
    colours, strengths = seeds.bgr.reshape(-1, 3)[places].astype(np.int16), contrast.ravel()[places]
    shades: list[tuple[np.ndarray, float]] = []
    while len(places):
        if len(shades) == _MOST_SHADES:
            raise ValueError("the seeds hold too many colours; paint each class in one plain colour")
        codes = (colours >> 3).astype(np.int32) @ [1024, 32, 1]
        commonest = colours[(codes == np.bincount(codes, strengths).argmax()).argmax()]
        alike = np.abs(colours - commonest).max(axis=1) <= _SAME_PAINT
        shades.append((places[alike], float(strengths[alike].mean())))
        places, colours, strengths = places[~alike], colours[~alike], strengths[~alike]
    numbers = np.zeros(picture.shape, np.uint8)
    for number, stroke in enumerate(sorted(_without_fringes(shades, picture.shape), key=min), 1):
        numbers.ravel()[stroke] = number
    return numbers


def _contrast(seeds: Picture, picture: Picture) -> np.ndarray:
    """How far each pixel stands out from what was painted on."""
    if seeds.visible is not None and (picture.visible is None or (seeds.visible != picture.visible).any()):
        return seeds.visible * np.uint8(255)
    stride = 1 + max(picture.shape) // 100
    plain = np.median(seeds.bgr[::stride, ::stride], axis=(0, 1)).astype(np.uint8)
    # Saving as JPEG smears the picture's own edges, so any colour between its neighbours' is unpainted.
    low, high = cv2.erode(picture.bgr, disc(5)), cv2.dilate(picture.bgr, disc(5))
    steps = [
        cv2.absdiff(seeds.bgr, np.full_like(seeds.bgr, plain)),
        cv2.max(cv2.subtract(low, seeds.bgr), cv2.subtract(seeds.bgr, high)),
    ]
    blue, green, red = cv2.split(min(steps, key=lambda step: step[::stride, ::stride].mean()))
    return cv2.max(cv2.max(blue, green), red)


def _without_fringes(shades: list[tuple[np.ndarray, float]], shape: tuple[int, int]) -> list[np.ndarray]:
    """Drop the shades that only line a stronger one: the blends at a stroke's edge."""
    strokes: list[np.ndarray] = []
    near = np.zeros(shape, np.uint8)
    for places, _ in sorted(shades, key=lambda shade: -(len(shade[0]) ** 0.5) * shade[1] ** 2):
        if near.ravel()[places].mean() < 0.7:
            stroke = np.zeros(shape, np.uint8)
            stroke.ravel()[places] = 1
            near[cv2.dilate(stroke, disc(9)) > 0] = 1
            strokes.append(places)
    return strokes
