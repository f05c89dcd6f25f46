"""Pictures of labels."""

import colorsys

import cv2
import numpy as np

from bgsub.media.images import has_alpha

_GOLDEN_TURN = 0.618034
_LINE_COLOUR = (0, 255, 255)
_PIXELS_PER_LINE_WIDTH = 1200


def distinct_colours(count: int) -> np.ndarray:
    """`(count, 3)` BGR colours that are easy to tell apart. A number's colour does not depend on `count`."""
    shades = [(0.7, 0.95), (0.8, 0.7), (0.45, 0.85)]
    rgb = [colorsys.hsv_to_rgb((0.58 + n * _GOLDEN_TURN) % 1, *shades[n // 3 % 3]) for n in range(count)]
    return np.rint(np.array(rgb)[:, ::-1] * 255).astype(np.uint8)


def painted(labels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """A BGR image in which each label has its row of `colours`."""
    if labels.dtype != np.uint8:
        return colours.take(labels, axis=0)
    table = np.zeros((1, 256, 3), colours.dtype)
    table[0, : len(colours)] = colours
    return cv2.LUT(cv2.cvtColor(labels, cv2.COLOR_GRAY2BGR), table)


def outlined(bgr: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The picture with the borders between labels drawn, thick enough to show when it fills a screen."""
    borders = np.zeros(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=borders[:, 1:])
    borders[1:] |= labels[1:] != labels[:-1]
    width = 1 + max(labels.shape) // _PIXELS_PER_LINE_WIDTH
    lines = cv2.dilate(borders.view(np.uint8), np.ones((width, width), np.uint8))
    lined = bgr.copy()
    cv2.subtract(lined, lined, dst=lined, mask=lines)
    return cv2.add(lined, np.array([*_LINE_COLOUR, 0], float), dst=lined, mask=lines)


def with_alpha(bgr: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """BGRA at the depth of `bgr`, or `bgr` itself where there is no 8-bit `alpha`."""
    if alpha is None:
        return bgr
    bgra = cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)
    bgra[..., 3] = alpha if bgr.dtype == np.uint8 else alpha * np.uint16(257)
    return bgra


def cut_out(pixels: np.ndarray, inside: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """Grey, BGR or BGRA `pixels` as BGRA that is all zeros outside the boolean image `inside`."""
    if not has_alpha(pixels):
        bgr = pixels if pixels.shape[2:] == (3,) else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
        pixels = cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA) if alpha is None else with_alpha(bgr, alpha)
    return cv2.copyTo(pixels, inside.view(np.uint8))
