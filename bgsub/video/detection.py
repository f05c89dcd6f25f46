"""What the model found in one frame. Nothing of the frame's size is made until it is asked for."""

from functools import cached_property

import cv2
import numpy as np

from bgsub.video.model.engine import Verdict
from bgsub.video.model.pooling import EVEN, SCORE_STEP
from bgsub.video.model.scaling import Geometry, enlarge, shifted

_PROBABILITY = (1 / (1 + np.exp((EVEN - np.arange(256)) * SCORE_STEP))).astype(np.float32)


class Detection:
    """It stays valid after later frames, as long as the frame that it came from is left unchanged."""

    def __init__(self, verdict: Verdict, picture: np.ndarray, frame: np.ndarray, geometry: Geometry) -> None:
        self._verdict, self._picture, self._frame, self._geometry = verdict, picture, frame, geometry

    @property
    def scale(self) -> int:
        """The frame's pixels to one working pixel, along each axis."""
        return self._geometry.scale

    @property
    def disturbed(self) -> bool:
        """Whether the scene as a whole is unlike the learned one. If that lasts, the model starts afresh."""
        return self._verdict.disturbed

    @cached_property
    def mask(self) -> np.ndarray:
        """255 on the foreground and 0 elsewhere, at the frame's size."""
        return enlarge(self._in_view(self._verdict.mask), self._picture, self._frame, self._geometry)

    @cached_property
    def coarse(self) -> np.ndarray:
        """The mask at the working size."""
        return self._cropped(self._verdict.mask)

    @cached_property
    def moving(self) -> np.ndarray:
        """The part of `coarse` that has just changed: empty for a parked car."""
        return self._cropped(self._verdict.moving)

    @cached_property
    def probability(self) -> np.ndarray:
        """The soft evidence for foreground before clean-up: float32 in 0..1, at the frame's size."""
        return cv2.LUT(self._enlarged(self._verdict.score), _PROBABILITY)

    @cached_property
    def shadow(self) -> np.ndarray:
        """255 on background that a passing shadow darkens, at the frame's size."""
        shaded = cv2.threshold(self._enlarged(self._verdict.shade), 127, 255, cv2.THRESH_BINARY)[1]
        return cv2.subtract(shaded, self.mask)

    def _in_view(self, image: np.ndarray) -> np.ndarray:
        dy, dx = self._verdict.shift
        return shifted(image, -dy, -dx)

    def _cropped(self, image: np.ndarray) -> np.ndarray:
        return self._in_view(image)[:, : self._geometry.coarse[1]].copy()

    def _enlarged(self, image: np.ndarray) -> np.ndarray:
        return self._geometry.stretched(self._in_view(image))
