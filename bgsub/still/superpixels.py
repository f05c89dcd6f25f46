"""SLIC superpixels: k-means on colour and place, in which each centre looks only near itself."""

import math

import cv2
import numpy as np

from bgsub.cleanup.pieces import connected_pieces
from bgsub.jit import kernel

_COMPACTNESS = 10.0  # the colour difference that weighs as much as one grid step
_ITERATIONS = 5


def superpixels(lab: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """About `count` connected superpixels of `(3, h, w)` Lab, as int32 numbers from 0, and their count."""
    _, height, width = lab.shape
    step = max(math.sqrt(height * width / count), 1)
    down = min(max(round(height / step), 1), count)
    across = min(max(round(count / down), 1), width)
    grid = np.arange(down * across, dtype=np.int32).reshape(down, across)
    labels = grid[np.arange(height) * down // height][:, np.arange(width) * across // width].copy()
    # Noise would make the borders ragged, but a plain blur would give edges superpixels of their own.
    smooth = np.array(cv2.split(cv2.bilateralFilter(cv2.merge(list(lab)), 5, 20, 1)))
    reach = math.ceil(height / down), math.ceil(width / across)
    centres, nearest = np.empty((grid.size, 6), np.float32), np.empty((height, width), np.float32)
    for _ in range(_ITERATIONS):
        centres[:], nearest[:] = 0, np.inf
        _iterate(smooth, labels, centres, nearest, *reach, np.float32((_COMPACTNESS / step) ** 2))
    colours = centres[:, :3] / np.maximum(centres[:, 5:], 1)
    return connected_pieces(labels, int(step * step / 6), colours)


@kernel
def _iterate(
    lab: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    nearest: np.ndarray,
    down: int,
    across: int,
    pull: np.float32,
) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = np.uint32(labels[y, x])
            for channel in range(3):
                centres[label, channel] += lab[channel, y, x]
            centres[label, 3] += np.float32(y)
            centres[label, 4] += np.float32(x)
            centres[label, 5] += np.float32(1)
    for number in range(len(centres)):
        sums, size = centres[number], centres[number, 5]
        if size == 0:
            continue
        light, a, b, v, u = sums[0] / size, sums[1] / size, sums[2] / size, sums[3] / size, sums[4] / size
        left, right = max(int(u) - across, 0), min(int(u) + across, width)
        for y in range(max(int(v) - down, 0), min(int(v) + down + 1, height)):
            dy = np.float32(y) - v
            for x in range(np.uint32(left), np.uint32(right)):
                dx = np.float32(x) - u
                dl, da, db = lab[0, y, x] - light, lab[1, y, x] - a, lab[2, y, x] - b
                distance = dl * dl + da * da + db * db + pull * (dx * dx + dy * dy)
                labels[y, x] = np.int32(number) if distance < nearest[y, x] else labels[y, x]
                nearest[y, x] = min(distance, nearest[y, x])
