"""Opening, closing and the median, for 0/255 masks and for images of many labels."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

# A disc costs its area for each pixel. A wider one is stood in for by an octagon, which costs its width.
_WIDEST_DISC = 15

Operation = Callable[[np.ndarray, np.ndarray], np.ndarray]


@functools.lru_cache(maxsize=32)
def disc(size: int) -> np.ndarray:
    """The round structuring element of that diameter."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size | 1, size | 1))


def opened(mask: np.ndarray, size: int) -> np.ndarray:
    """The mask without its parts that are thinner than `size` pixels."""
    return _in_turn(cv2.erode, cv2.dilate, mask, size)


def closed(mask: np.ndarray, size: int) -> np.ndarray:
    """The mask with its gaps filled that are thinner than `size` pixels."""
    return _in_turn(cv2.dilate, cv2.erode, mask, size)


def opened_labels(labels: np.ndarray, size: int) -> np.ndarray:
    """Parts of a class that are thinner than `size` go to the class whose thick parts surround them."""
    thick = {label: opened(mask, size) for label, mask in _masks(labels)}
    kept = functools.reduce(cv2.bitwise_or, thick.values())
    return cv2.copyTo(labels, kept, _voted(labels, thick.items(), 2 * size + 1))


def closed_labels(labels: np.ndarray, size: int) -> np.ndarray:
    """Each class fills its gaps that are thinner than `size`. Larger classes go first."""
    labels = labels.copy()
    for label in _by_size(labels):
        _paint(labels, label, closed(_mask(labels, label), size))
    return labels


def median_labels(labels: np.ndarray, size: int) -> np.ndarray:
    """The commonest label in each window. Classes have no order, and for two this is the median."""
    return _voted(labels, _masks(labels), size | 1)


def _in_turn(first: Operation, second: Operation, mask: np.ndarray, size: int) -> np.ndarray:
    elements = [disc(size)] if size <= _WIDEST_DISC else _octagon(size)
    # In reverse, the second undoes the first at the frame too.
    return functools.reduce(second, reversed(elements), functools.reduce(first, elements, mask))


def _octagon(size: int) -> list[np.ndarray]:
    """A square and two diagonals, which in turn act as one regular octagon of that width."""
    reach = round(size // 2 * (1 - math.sqrt(0.5)))
    diagonal, side = np.eye(2 * reach + 1, dtype=np.uint8), (size | 1) - 4 * reach
    return [np.ones((side, side), np.uint8), diagonal, diagonal[::-1].copy()]


def _by_size(labels: np.ndarray) -> list[int]:
    counts = cv2.calcHist([labels], [0], None, [256], [0, 256]).ravel()
    return [int(label) for label in np.argsort(-counts, kind="stable") if counts[label]]


def _mask(labels: np.ndarray, label: int) -> np.ndarray:
    return (labels == label).view(np.uint8)


def _paint(labels: np.ndarray, label: int, mask: np.ndarray) -> None:
    """`labels[mask > 0] = label`, without NumPy's branch for each pixel."""
    cv2.copyTo(np.full_like(labels, label), mask, labels)


def _masks(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    return ((label, _mask(labels, label)) for label in _by_size(labels))


def _voted(labels: np.ndarray, masks: Iterable[tuple[int, np.ndarray]], size: int) -> np.ndarray:
    """The label whose mask fills most of each window; the pixel's own where all are empty."""
    winners, most = labels.copy(), np.zeros(labels.shape, np.uint16)
    for label, mask in masks:
        votes = cv2.boxFilter(
            mask, cv2.CV_16U, (size, size), normalize=False, borderType=cv2.BORDER_REPLICATE
        )
        _paint(winners, label, (votes > most).view(np.uint8))
        np.maximum(most, votes, out=most)
    return winners
