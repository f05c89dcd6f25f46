"""Keeps OpenCV's own complaints off the terminal."""

import contextlib
import threading
from collections.abc import Iterator

import cv2

_LOCK = threading.Lock()
_levels: list[int] = []  # one for each caller now inside; the first is the program's own


@contextlib.contextmanager
def opencv_silenced() -> Iterator[None]:
    """The log level is global, so the last thread to leave puts it back."""
    with _LOCK:
        _levels.append(cv2.utils.logging.getLogLevel())
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        yield
    finally:
        with _LOCK:
            cv2.utils.logging.setLogLevel(_levels.pop())
