"""Colour spaces. Each is scaled so that it spans about 100, as Lab's lightness does."""

import cv2
import numpy as np

AXES = {
    "lab": ("L", "a", "b"),
    "rgb": ("R", "G", "B"),
    "ab": ("a", "b"),
    "hsv": ("value", "saturation x cos(hue)", "saturation x sin(hue)"),
    "hue": ("cos(hue)", "sin(hue)"),
}
# The room that all sRGB colours take up in each space. For hue it is the disc inside its circle.
VOLUMES = {"lab": 820_000, "rgb": 1_000_000, "ab": 20_000, "hsv": 785_000, "hue": 7_850}

# Linear BGR to XYZ, as shares of the D65 white.
_TO_XYZ = np.array(
    [[0.180423, 0.357580, 0.412453], [0.072169, 0.715160, 0.212671], [0.950227, 0.119193, 0.019334]]
)
_TO_XYZ = (_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)).astype(np.float32)
# Below these, saturation and hue are mostly noise, and they fade towards grey.
_DARK = 0.15
_PALE = 0.1


def features_of(colours: np.ndarray, space: str) -> np.ndarray:
    """`(n, d)` features of `(n, 3)` float32 BGR colours in 0..1."""
    if space == "rgb":
        return colours[:, ::-1] * 100
    if space in ("lab", "ab"):
        return _lab(colours)[:, -len(AXES[space]) :]
    hue, saturation, value = cv2.cvtColor(colours[None], cv2.COLOR_BGR2HSV)[0].T
    radius = (
        saturation * np.minimum(value / _DARK, 1)
        if space == "hsv"
        else np.minimum(saturation * value / _PALE, 1)
    )
    around = [50 * radius * turn(np.radians(hue)) for turn in (np.cos, np.sin)]
    return np.array([100 * value, *around] if space == "hsv" else around).T


def lab_planes(bgr: np.ndarray) -> np.ndarray:
    """An 8-bit image as float32 Lab of the shape `(3, h, w)`."""
    planes = np.ascontiguousarray(bgr.reshape(-1, 3).T, np.float32)
    return _lab(planes.T / 255).T.reshape(3, *bgr.shape[:2])


def _lab(colours: np.ndarray) -> np.ndarray:
    """OpenCV's float conversion keeps nine bits a channel, too few for a faint 16-bit image."""
    planes = np.ascontiguousarray(colours.T)
    curved = np.exp(np.log(planes * (1 / 1.055) + 0.055 / 1.055) * 2.4)
    linear = np.where(planes > 0.04045, curved, planes * (1 / 12.92))
    xyz = np.einsum("ij,jn->in", _TO_XYZ, linear)
    x, y, z = np.where(xyz > 0.008856, np.exp(np.log(xyz + 1e-9) * (1 / 3)), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)]).T
