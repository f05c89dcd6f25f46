"""A camera, through OpenCV."""

import contextlib
import time
from collections.abc import Iterator

import cv2
import numpy as np

from bgsub.errors import Error
from bgsub.media.frames import Frame, StreamInfo, as_frame_image, exact_rate
from bgsub.media.names import shown_name
from bgsub.media.opencv_log import opencv_silenced
from bgsub.media.settings import DEFAULT_FPS, SourceSettings, width_and_height

# Cameras fail a read or two while they warm up or change their mode.
_READ_TRIES = 10
_RETRY_SECONDS = 0.1


class CameraReader:
    """Reads until the camera fails. Frames are timed as they arrive."""

    bursts = False

    def __init__(self, camera: int | str, settings: SourceSettings) -> None:
        self._name = shown_name(camera)
        self._timeout = settings.timeout
        self._capture = _open_quietly(camera)
        try:
            if not self._capture.isOpened():
                raise Error(f"{self._name}: cannot be opened: it is missing, in use, or not allowed")
            self._ask_for(settings)
            self._first = self._next_image()
        except BaseException:
            self.close()
            raise
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        height, width = self._first.shape[:2]
        rate = exact_rate(fps if 0.1 <= fps <= 1000 else DEFAULT_FPS)
        self.info = StreamInfo(width, height, rate, deep=self._first.ndim == 2, live=True)

    def read(self, start: float) -> Iterator[Frame]:
        """The frames from now on."""
        image, began, now = self._first, time.perf_counter(), 0.0
        while True:
            yield Frame(now, float(1 / self.info.rate), (image.shape[1], image.shape[0]), image)
            image = self._next_image()
            now = time.perf_counter() - began

    def close(self) -> None:
        """Let other programs have the camera."""
        self._capture.release()

    def _ask_for(self, settings: SourceSettings) -> None:
        if settings.camera_size:
            width, height = width_and_height(settings.camera_size)
            # USB 2 cannot carry large frames at full rate unless the camera compresses them.
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        if settings.camera_fps:
            self._capture.set(cv2.CAP_PROP_FPS, settings.camera_fps)

    def _next_image(self) -> np.ndarray:
        deadline = time.monotonic() + self._timeout
        for _ in range(_READ_TRIES):
            with contextlib.suppress(cv2.error):  # a JPEG that the camera sent in part
                delivered, image = self._capture.read()
                if delivered:
                    return as_frame_image(image)
            if time.monotonic() > deadline:
                break
            time.sleep(_RETRY_SECONDS)
        raise Error(f"{self._name}: gives no frames: it is in use or unplugged")


def _open_quietly(camera: int | str) -> cv2.VideoCapture:
    """OpenCV prints a complaint from each backend that it tries."""
    with opencv_silenced():
        return cv2.VideoCapture(camera, cv2.CAP_V4L2) if isinstance(camera, str) else cv2.VideoCapture(camera)
