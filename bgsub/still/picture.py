"""Checks a caller's image, and brings every depth and layout to 8-bit BGR."""

import dataclasses
import functools
import math

import cv2
import numpy as np

from bgsub.media.images import MAX_PIXELS, as_8bit, as_bgr, has_alpha

_FLOAT_SLACK = 0.5  # resampling overshoots a little; a picture in 0..255 is far past this
_NARROW_SPAN = 0.25


@dataclasses.dataclass(frozen=True)
class Picture:
    """Our own copy of an image. A level `v` of `bgr` stands for `black + v * step` on a scale of 0 to 1.

    `deep` keeps the pixels of a 16-bit image as they came.
    """

    bgr: np.ndarray
    alpha: np.ndarray | None = None
    deep: np.ndarray | None = None
    black: float = 0.0
    step: float = 1 / 255

    @classmethod
    def of(cls, image: np.ndarray) -> "Picture":
        """Raises TypeError or ValueError for anything but a grey, BGR or BGRA array of a known depth."""
        _check(image)
        deep = image.dtype.kind == "u" and image.itemsize == 2
        if image.dtype != np.uint8:
            image = np.ascontiguousarray(image, np.uint16 if deep else np.float32)
        alpha = as_8bit(image[..., 3].copy()) if has_alpha(image) else None
        if alpha is not None and not alpha.any():
            raise ValueError("the image is wholly transparent")
        if alpha is not None and alpha.min() == 255:
            alpha = None
        if image.dtype == np.uint8:
            bgr = as_bgr(image)
            return cls(image.copy() if bgr is image else bgr, alpha)
        white = 65535 if deep else 1
        black, span = _window(image, alpha, white)
        gain = 255 / span
        levels = cv2.addWeighted(image, gain / white, image, 0, -black * gain, dtype=cv2.CV_8U)
        return cls(as_bgr(levels), alpha, image.copy() if deep else None, black, 1 / gain)

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.bgr.shape[0], self.bgr.shape[1]

    @functools.cached_property
    def visible(self) -> np.ndarray | None:
        """Which pixels take part, where not all do: those at least half as opaque as the most opaque."""
        return None if self.alpha is None else self.alpha > self.alpha.max() // 2

    def colours(self, levels: np.ndarray) -> np.ndarray:
        """Levels of `bgr` on the scale of 0 to 1."""
        return levels * self.step + self.black

    def blurred(self, sigma: float) -> "Picture":
        """After a Gaussian filter that takes nothing from hidden pixels."""
        if sigma == 0:
            return self
        if self.visible is None:
            return dataclasses.replace(self, bgr=_gaussian(self.bgr, sigma))
        shares = self.visible.astype(np.float32)
        mixed = _gaussian(self.bgr * shares[..., None], sigma)
        mixed /= np.maximum(_gaussian(shares, sigma), 1e-6)[..., None]
        return dataclasses.replace(self, bgr=cv2.convertScaleAbs(mixed))

    def opaque(self) -> np.ndarray:
        """`bgr`, with hidden pixels black."""
        return self.bgr if self.visible is None else self.bgr * self.visible[..., None]


def reduced(image: np.ndarray, pixels: int) -> np.ndarray:
    """The image, averaged down to about that many pixels if it has more."""
    height, width = image.shape[:2]
    scale = math.sqrt(height * width / pixels)
    if scale <= 1:
        return image
    size = max(1, round(width / scale)), max(1, round(height / scale))
    # OpenCV halves several times faster than it averages by any other factor.
    while image.shape[1] >= 3 * size[0] and image.shape[0] >= 3 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _gaussian(image: np.ndarray, sigma: float) -> np.ndarray:
    """A wide filter runs on a reduced copy, so that its cost does not grow with its width."""
    height, width = image.shape[:2]
    factor = int(sigma / 3)
    if factor < 2 or min(height, width) < 8 * factor:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    small = cv2.GaussianBlur(reduced(image, height * width // factor**2), (0, 0), sigma / factor)
    return cv2.resize(small, (width, height), interpolation=cv2.INTER_LINEAR)


def _check(image: np.ndarray) -> None:
    if not isinstance(image, np.ndarray):
        raise TypeError(f"an image must be a NumPy array, not {type(image).__name__}; see bgsub.read_image")
    if image.size == 0 or image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"an image must be grey, BGR or BGRA and not empty, but its shape is {image.shape}")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise ValueError(f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if image.dtype.kind == "f":
        low, high = image.min(), image.max()
        if not np.isfinite([low, high]).all():
            raise ValueError("the image holds NaN or infinity")
        if low < -_FLOAT_SLACK or high > 1 + _FLOAT_SLACK:
            raise ValueError(f"a float image must be in 0..1, but this one spans {low:g}..{high:g}; scale it")
    elif image.dtype.kind != "u" or image.itemsize > 2:
        raise TypeError(f"an image must be uint8, uint16 or float in 0..1, not {image.dtype}")


def _window(image: np.ndarray, alpha: np.ndarray | None, white: int) -> tuple[float, float]:
    """The start and span of the part of 0..1 that eight bits will cover: all, unless the image is faint."""
    pixels = image.reshape(image.shape[0] * image.shape[1], -1)[:, :3]
    places = len(pixels) if alpha is None else np.flatnonzero(alpha)
    sample = pixels[np.random.default_rng(0).choice(places, min(len(pixels), 20_000))] / white
    low, high = map(float, np.percentile(sample, (0.1, 99.9)))
    # Room on both sides lets a small object stand out, but one hot pixel cannot crush the rest.
    span = 3 * (high - low)
    was_8bit = np.abs(sample * 255 - np.rint(sample * 255)).max() < 1e-3
    if was_8bit or not 0 < span < _NARROW_SPAN:
        return 0.0, 1.0
    return min(max(low - span / 3, 0), 1 - span), span
