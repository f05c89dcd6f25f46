"""Turns the strokes that are painted in the workbench into seeds of any size."""

from typing import Any

import cv2
import numpy as np

from bgsub.still.settings import MAX_CLASSES


def seeds_of(strokes: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """The seeds for `segment`, or None where nothing is painted.

    A stroke is `[paint, width, points]`, and paint 0 erases. Points are shares of the picture's width and
    height, and the stroke's width is a share of its longer side.
    """
    if not strokes:
        return None
    height, width = shape[:2]
    seeds = np.zeros((height, width), np.uint8)
    for paint, thickness, points in strokes:
        places = np.array(points, float).reshape(-1, 2)
        if not (paint in range(MAX_CLASSES + 1) and 0 < thickness <= 1 and len(places)):
            raise ValueError("a stroke needs a paint, a width and points")
        line = np.floor(np.nan_to_num(places).clip(-1, 2) * (width, height)).astype(np.int32)
        pixels = min(max(round(thickness * max(height, width)), 1), 2**14)
        cv2.polylines(seeds, [np.vstack([line, line[-1:]])], False, paint, pixels)
    return seeds if seeds.any() else None
