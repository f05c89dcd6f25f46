"""Opening, closing and the median, for 0/255 masks and for images of many labels."""

import functools

import cv2
import numpy as np


@functools.lru_cache(maxsize=32)
def disc(size: int) -> np.ndarray:
    """The round structuring element of that diameter."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size | 1, size | 1))


def opened(mask: np.ndarray, size: int) -> np.ndarray:
    """The mask without its parts that are thinner than `size` pixels."""
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(size))


def closed(mask: np.ndarray, size: int) -> np.ndarray:
    """The mask with its gaps filled that are thinner than `size` pixels."""
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc(size))
