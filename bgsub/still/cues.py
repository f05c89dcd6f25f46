"""What each pixel can tell about regions: edge strengths, and the bins of four histograms."""

from collections.abc import Iterable

import cv2
import numpy as np

from bgsub.cluster.assign import Quadrics, assign
from bgsub.cluster.kmeans import KMeans
from bgsub.cluster.points import Points

# The picture's own main colours, lightness, chroma, and the direction and strength of the gradient.
BINS = (32, 12, 36, 28)
# The edge maps whose mean inside a region tells its texture: fine lightness, fine chroma, coarse lightness.
TEXTURE_MAPS = [0, 1, 4]


def cues_of(lab: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The edge maps and the bin images of `(3, h, w)` Lab. The border model is fitted to exactly these."""
    maps, gradient_bins = _edge_maps(lab)
    return maps, [*_colour_bins(lab), gradient_bins]


def _colour_bins(lab: np.ndarray) -> list[np.ndarray]:
    rows = lab.reshape(3, -1).T * np.array([1, 2, 2], np.float32)
    sample = Points(rows[:: len(rows) // 2000 | 1], threads=1)
    centres = KMeans(min(BINS[0], sample.n), max_iter=4).fit_points(sample).cluster_centers_
    # One pixel of each 2x2 is enough for a histogram, at a quarter of the cost.
    some = rows.reshape(*lab.shape[1:], 3)[::2, ::2]
    main = assign(Points(some.reshape(-1, 3), threads=1), Quadrics.around(centres)).best.astype(np.uint8)
    main = main.reshape(some.shape[:2]).repeat(2, axis=0).repeat(2, axis=1)[: lab.shape[1], : lab.shape[2]]
    light = np.clip(lab[0] * (BINS[1] / 100), 0, BINS[1] - 1).astype(np.uint8)
    chroma = lab[1:] - np.median(lab[1:, ::8, ::8], axis=(1, 2), keepdims=True)
    a, b = (3 + 3 * chroma / (np.abs(chroma) + 8)).astype(np.uint8)
    return [main, light, a * 6 + b]


def _edge_maps(lab: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """How edge-like each pixel is, by several measures; and the histogram bin of its gradient."""
    size = lab.shape[:0:-1]
    halves = [cv2.pyrDown(plane) for plane in lab]
    (fine, fine_maps), (middle, middle_maps) = _strengths(lab, 0.8), _strengths(halves, 0.9)
    texture_edges = cv2.magnitude(*_gradient(cv2.pyrDown(np.log(fine + 0.3)), 2.5))
    coarse_maps = [*middle_maps, *_strengths(halves, 2.2)[1], *_prominence(middle, 13, 5), texture_edges]
    dx, dy = _gradient(lab[0], 0.8)
    xx, xy, total = (cv2.blur(term, (9, 9)) for term in (dx * dx - dy * dy, 2 * dx * dy, dx * dx + dy * dy))
    coherence = cv2.magnitude(xx, xy) / (total + 0.05)
    maps = [
        *fine_maps,
        *(cv2.resize(plane, size) for plane in coarse_maps),
        *_prominence(fine, 25, 9),
        coherence,
    ]
    direction = (cv2.phase(dx, dy) * (4 / np.pi) + 0.5).astype(np.uint8) & 3
    level = np.clip((fine_maps[0] + 2) * 1.6, 0, 6).astype(np.uint8)
    return maps, level * 4 + direction


def _strengths(lab: Iterable[np.ndarray], sigma: float) -> tuple[np.ndarray, list[np.ndarray]]:
    """The gradient's strength at one scale, and the logs of its parts in lightness and in chroma."""
    light, a, b = (cv2.magnitude(*_gradient(plane, sigma)) for plane in lab)
    chroma = cv2.magnitude(a, b)
    return cv2.magnitude(light, 2 * chroma), [np.log(light + 0.1), np.log(chroma + 0.05)]


def _prominence(strength: np.ndarray, wide: int, narrow: int) -> list[np.ndarray]:
    """The strength against its mean in a wide window, and against its peak in a narrow one."""
    mean, peak = cv2.blur(strength, (wide, wide)), cv2.dilate(strength, np.ones((narrow, narrow), np.uint8))
    return [np.log((strength + 0.1) / (mean + 0.1)), strength / (peak + 0.1)]


def _gradient(plane: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    smooth = cv2.GaussianBlur(plane, (2 * round(2.5 * sigma) + 1,) * 2, sigma)
    return cv2.Sobel(smooth, -1, 1, 0, scale=sigma / 8), cv2.Sobel(smooth, -1, 0, 1, scale=sigma / 8)
