"""Pictures made of a frame and its mask: the overlay and the cut-out."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ImageColor

from bgsub.jit import kernel
from bgsub.media.images import as_bgr, read_image
from bgsub.video.matte import region_of, soft_alpha

MARK_COLOUR = (90, 255, 40)  # BGR

_TINT = 0.35
_PIXELS_PER_LINE = 540
_BLUR_SIDE, _BLUR_SIGMA = 68, 1.5


class Viewable:
    """Makes 8-bit BGR of a source's frames. 16-bit grey is stretched over the range seen so far."""

    def __init__(self) -> None:
        self._low, self._high = np.inf, -np.inf

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """The image itself if it is 8-bit BGR already."""
        if image.dtype != np.uint16 or image.ndim == 3:
            return as_bgr(image)
        # Percentiles, since thermal sensors have dead pixels.
        step = max(min(image.shape) // 100, 1)
        low, high = np.percentile(image[::step, ::step], (0.1, 99.9))
        self._low, self._high = min(self._low, low), max(self._high, high)
        gain = 255 / max(self._high - self._low, 1)
        return as_bgr(cv2.addWeighted(image, gain, image, 0, -gain * self._low, dtype=cv2.CV_8U))


def overlay(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A copy of an 8-bit BGR image, with the foreground tinted and outlined."""
    marked, line = image.copy(), max(round(min(mask.shape) / _PIXELS_PER_LINE), 1)
    if region := region_of(mask, line):
        inside = cv2.erode(mask[region], np.ones((2 * line + 1, 2 * line + 1), np.uint8))
        _mark(marked, region[0].start, region[1].start, np.ascontiguousarray(mask[region]), inside)
    return marked


def cutout(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The foreground of an 8-bit BGR image as BGRA. What is transparent is black, and so private."""
    alpha, cut = soft_alpha(image, mask), np.zeros((*mask.shape, 4), np.uint8)
    if region := region_of(alpha, 2):
        coloured = cv2.cvtColor(image[region], cv2.COLOR_BGR2BGRA)
        coloured[..., 3] = alpha[region]
        # Encoders share colour between neighbours, so black right at the edge would darken it.
        cv2.copyTo(coloured, cv2.dilate(alpha[region], np.ones((5, 5), np.uint8)), cut[region])
    return cut


class Backdrop:
    """What stands behind the foreground: "blur", a colour's name or `#rrggbb`, an image file, or an array."""

    def __init__(self, choice: str | np.ndarray) -> None:
        self._picture: np.ndarray | None = None
        if isinstance(choice, np.ndarray):
            self._picture = as_bgr(choice)
        elif is_backdrop_file(choice):
            self._picture = as_bgr(read_image(choice))
        elif choice != "blur":
            self._picture = np.array([[_colour(choice)]], np.uint8)
        self._fitted: dict[tuple[int, ...], np.ndarray] = {}  # by shape

    def behind(self, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The foreground of an 8-bit BGR image over this backdrop."""
        alpha = soft_alpha(image, mask)
        scene = (
            _blurred_background(image, mask) if self._picture is None else self._filling(mask.shape).copy()
        )
        if region := region_of(alpha, 0):
            _blend(
                scene,
                region[0].start,
                region[1].start,
                np.ascontiguousarray(alpha[region]),
                np.ascontiguousarray(image),
            )
        return scene

    def _filling(self, shape: tuple[int, ...]) -> np.ndarray:
        """The picture, cropped in the middle to fill the frame without being stretched."""
        assert self._picture is not None
        if shape not in self._fitted:
            scale = min(side / wanted for side, wanted in zip(self._picture.shape, shape, strict=False))
            height, width = (max(round(side * scale), 1) for side in shape)
            top, left = (self._picture.shape[0] - height) // 2, (self._picture.shape[1] - width) // 2
            middle = self._picture[top : top + height, left : left + width]
            smoothing = cv2.INTER_AREA if scale > 1 else cv2.INTER_CUBIC
            self._fitted[shape] = cv2.resize(middle, shape[::-1], interpolation=smoothing)
        return self._fitted[shape]


def is_backdrop_file(choice: str) -> bool:
    """Whether a backdrop is named by a path. Colours have no suffix."""
    return Path(choice).suffix[1:2].isalpha() or (choice != "blur" and Path(choice).is_file())


def _colour(text: str) -> tuple[int, ...]:
    try:
        # Whoever asks for green wants a green screen, not the web's dark green.
        return ImageColor.getrgb("lime" if text.lower() == "green" else text)[2::-1]
    except ValueError:
        raise ValueError(
            f"backdrop {text!r} is not blur, a colour such as green or '#00b140', or an image"
        ) from None


def _blurred_background(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Blurs at a small size, and leaves the foreground out, which would glow around itself."""
    height, width = mask.shape
    step = max(min(height, width) // _BLUR_SIDE, 1)
    size = max(width // step, 1), max(height // step, 1)
    small = cv2.resize(cv2.resize(image, (2 * size[0], 2 * size[1])), size, interpolation=cv2.INTER_AREA)
    covered = cv2.dilate(cv2.resize(mask, size), np.ones((3, 3), np.uint8))
    weight = (np.float32(1.0002) - covered / np.float32(255))[..., None]
    blurred = cv2.GaussianBlur(np.dstack([small * weight, weight]), (0, 0), _BLUR_SIGMA)
    return cv2.resize((blurred[..., :3] / blurred[..., 3:] + 0.5).astype(np.uint8), (width, height))


@kernel
def _mark(image: np.ndarray, top: int, left: int, mask: np.ndarray, inside: np.ndarray) -> None:
    tint = round(256 * _TINT)
    for y in range(mask.shape[0]):
        row = image[top + y, left:]
        for x in range(mask.shape[1]):
            if mask[y, x]:
                share = tint if inside[y, x] else 256
                for channel in range(3):
                    row[x, channel] = (row[x, channel] * (256 - share) + MARK_COLOUR[channel] * share) >> 8


@kernel
def _blend(scene: np.ndarray, top: int, left: int, alpha: np.ndarray, image: np.ndarray) -> None:
    for y in range(alpha.shape[0]):
        row, front = scene[top + y, left:], image[top + y, left:]
        for x in range(alpha.shape[1]):
            share = np.int32(alpha[y, x])
            if share:
                for channel in range(3):
                    row[x, channel] = (
                        row[x, channel] * (255 - share) + front[x, channel] * share + 127
                    ) // 255
