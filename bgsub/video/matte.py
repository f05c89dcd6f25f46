"""Gives a mask a soft edge that follows the full-size picture.

Near the outline, a pixel's alpha is how far its colour lies along the way from the background's colour
nearby to the foreground's. Where the two are alike, the mask decides.
"""

import cv2
import numpy as np

from bgsub.jit import inline, kernel

# Colours that differ by less than about this many levels say little about the edge.
_COLOUR_DOUBT = 12.0
_PIXELS_PER_REACH = 120


def edge_reach(mask: np.ndarray) -> int:
    """How many pixels an edge may move. It grows with the picture, as the mask's errors do."""
    return max(2, round(min(mask.shape) / _PIXELS_PER_REACH))


def region_of(mask: np.ndarray, margin: int) -> tuple[slice, slice] | None:
    """The rows and columns that hold all the foreground and a margin, or None if there is none."""
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        return None
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]


def soft_alpha(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The alpha, 0 to 255, of the foreground of an 8-bit BGR image."""
    alpha, reach = np.zeros(mask.shape, np.uint8), edge_reach(mask)
    if region := region_of(mask, 4 * reach):
        nearness = cv2.blur(mask[region], (2 * reach + 1, 2 * reach + 1))
        fitted = mask[region].copy()
        _fit_edges(
            np.ascontiguousarray(image),
            region[0].start,
            region[1].start,
            fitted.copy(),
            nearness,
            reach,
            fitted,
        )
        alpha[region] = cv2.GaussianBlur(fitted, (3, 3), 0)
    return alpha


@kernel
def _fit_edges(
    image: np.ndarray,
    top: int,
    left: int,
    mask: np.ndarray,
    nearness: np.ndarray,
    reach: int,
    alpha: np.ndarray,
) -> None:
    """Work in cells, so that the two colours are found once for each, and only along the outline."""
    height, width = mask.shape
    cell = 2 * reach
    colours = np.empty((2, 4), np.float32)
    on_edge = np.empty(width, np.uint8)
    for y0 in range(0, height, cell):
        y1 = min(y0 + cell, height)
        _mark_edge_columns(nearness, y0, y1, on_edge)
        for x0 in range(0, width, cell):
            x1, found = min(x0 + cell, width), 0
            for x in range(x0, x1):
                found |= on_edge[x]
            if found:
                _side_colours(image, top, left, mask, nearness, y0 + reach, x0 + reach, reach, colours)
                for y in range(y0, y1):
                    for x in range(x0, x1):
                        if 0 < nearness[y, x] < 255:
                            alpha[y, x] = _alpha_of(
                                image[top + y, left + x], colours, mask[y, x], nearness[y, x]
                            )


@inline
def _mark_edge_columns(nearness: np.ndarray, y0: int, y1: int, on_edge: np.ndarray) -> None:
    for x in range(len(on_edge)):
        on_edge[x] = 0
    for y in range(y0, y1):
        row = nearness[y]
        for x in range(len(on_edge)):
            on_edge[x] |= (row[x] != 0) & (row[x] != 255)


@inline
def _side_colours(
    image: np.ndarray,
    top: int,
    left: int,
    mask: np.ndarray,
    nearness: np.ndarray,
    centre_y: int,
    centre_x: int,
    step: int,
    colours: np.ndarray,
) -> None:
    """The mean colour of the background (row 0) and the foreground, trusting pixels far from the outline."""
    for side in range(2):
        for channel in range(4):
            colours[side, channel] = 0
    for row in range(-3, 4):
        y = min(max(centre_y + row * step, 0), mask.shape[0] - 1)
        for column in range(-3, 4):
            x = min(max(centre_x + column * step, 0), mask.shape[1] - 1)
            side = 1 if mask[y, x] else 0
            depth = (nearness[y, x] if side else 255 - nearness[y, x]) / 255
            weight = (depth * depth) * (depth * depth) * (depth * depth)
            for channel in range(3):
                colours[side, channel] += weight * image[top + y, left + x, channel]
            colours[side, 3] += weight
    for side in range(2):
        for channel in range(3):
            colours[side, channel] /= max(colours[side, 3], 1e-12)


@inline
def _alpha_of(pixel: np.ndarray, colours: np.ndarray, inside: int, nearness: int) -> int:
    if colours[0, 3] == 0 or colours[1, 3] == 0:
        return inside
    along, length = _COLOUR_DOUBT**2 * inside / 255, _COLOUR_DOUBT**2
    for channel in range(3):
        way = colours[1, channel] - colours[0, channel]
        along += (pixel[channel] - colours[0, channel]) * way
        length += way * way
    # Away from the outline the mask takes over, so that no seam shows where the fitting ends.
    # It does so sooner outside, where a stray mark of the scene would be taken for the object.
    depth = max(2 * nearness / 255 - 1 if inside else 1 - 2 * nearness / 255, 0.0)
    pull = depth * depth * (depth if inside else -2.5)
    share = min(max(1.4 * along / length - 0.2, 0.0), 1.0)
    return int(255 * min(max(share + pull, 0.0), 1.0) + 0.5)
