"""Checks the frames that callers bring, and turns every depth and layout into 8-bit BGR."""

from typing import NamedTuple

import cv2
import numpy as np

from bgsub.media.frames import MAX_FRAME_PIXELS

# Resampling overshoots a little; a picture in 0..255 is far past this.
_FLOAT_SLACK = 0.5
_WHITE = 65535
# A 16-bit scene that spans less than this is stretched: eight bits would leave it few levels.
_NARROW_SPAN = 4096


class Window(NamedTuple):
    """The 16-bit levels that become 0 and 255."""

    low: float = 0.0
    high: float = _WHITE


def checked(frame: np.ndarray) -> np.ndarray:
    """Return the frame as C-ordered uint8 or uint16, grey or BGR. Raise TypeError or ValueError."""
    if not isinstance(frame, np.ndarray):
        hint = "; a failed read gives None" if frame is None else ""
        raise TypeError(f"a frame must be a NumPy array, not {type(frame).__name__}{hint}")
    if frame.size == 0:
        raise ValueError(f"the frame is empty: its shape is {frame.shape}")
    if frame.ndim not in (2, 3) or frame.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"a frame must be grey, BGR or BGRA, but its shape is {frame.shape}")
    if frame.shape[0] * frame.shape[1] > MAX_FRAME_PIXELS:
        raise ValueError(
            f"a frame of {frame.shape[1]}x{frame.shape[0]} is over the limit of {MAX_FRAME_PIXELS:,} pixels"
        )
    if frame.dtype.kind == "f":
        frame = _from_floats(frame)
    elif frame.dtype.kind != "u" or frame.itemsize > 2:
        raise TypeError(f"a frame must be uint8, uint16 or float in 0..1, not {frame.dtype}")
    frame = np.ascontiguousarray(frame, frame.dtype.newbyteorder("="))
    if frame.shape[2:] == (4,):
        return cv2.cvtColor(frame, cv2.COLOR_BGRA2BGR)
    return frame[..., 0] if frame.shape[2:] == (1,) else frame


def _from_floats(frame: np.ndarray) -> np.ndarray:
    low, high = frame.min(), frame.max()
    if not np.isfinite(low) or not np.isfinite(high):
        raise ValueError("the frame holds NaN or infinity")
    if low < -_FLOAT_SLACK or high > 1 + _FLOAT_SLACK:
        raise ValueError(f"a float frame must be in 0..1, but this one spans {low:g}..{high:g}; scale it")
    return _rescaled(np.ascontiguousarray(frame, np.float32), _WHITE, 0, cv2.CV_16U)


def window_for(frame: np.ndarray) -> Window:
    """The whole range for a picture that uses it; for a thermal scene, its own range with room around it."""
    if frame.dtype == np.uint8:
        return Window()
    sample = _sample(frame)
    low, high = map(float, np.percentile(sample, (0.5, 99.5)))
    if high - low >= _NARROW_SPAN or not (sample % 257).any():
        return Window()
    # The scene takes the middle third, so that warmer and colder objects both stand out.
    reach = 1.5 * max(high - low, 85)
    return Window(max((low + high) / 2 - reach, 0), min((low + high) / 2 + reach, _WHITE))


def has_left(frame: np.ndarray, window: Window) -> bool:
    """Whether a 16-bit scene has drifted out of its window, or is far too narrow for it."""
    if frame.dtype == np.uint8:
        return False
    sample = _sample(frame)
    if window == Window():
        return bool(np.ptp(sample) < _NARROW_SPAN and (sample % 257).any())
    margin = 0.28 * (window.high - window.low)
    low, high = window.low + margin * (window.low > 0), window.high - margin * (window.high < _WHITE)
    return bool(np.count_nonzero((sample >= low) & (sample <= high)) < len(sample) / 10)


def _sample(frame: np.ndarray) -> np.ndarray:
    """The levels on a grid of about a thousand pixels."""
    height, width = frame.shape[:2]
    return frame[:: max(1, height // 32), :: max(1, width // 32)].ravel()


def as_bytes(frame: np.ndarray, window: Window) -> np.ndarray:
    """A checked frame in eight bits."""
    if frame.dtype == np.uint8:
        return frame
    gain = 255 / (window.high - window.low)
    return _rescaled(frame, gain, -window.low * gain, cv2.CV_8U)


def restored(picture: np.ndarray, window: Window, dtype: np.dtype) -> np.ndarray:
    """A float picture in 0..255, back in the levels and type of the caller's frames."""
    if dtype == np.uint8:
        return _rescaled(picture, 1, 0, cv2.CV_8U)
    levels = _rescaled(picture, (window.high - window.low) / 255, window.low, cv2.CV_16U)
    return levels if dtype.kind == "u" else (levels / _WHITE).astype(dtype)


def _rescaled(image: np.ndarray, gain: float, offset: float, depth: int) -> np.ndarray:
    """`image * gain + offset`, rounded and clamped, in one pass."""
    return cv2.addWeighted(image, gain, image, 0, offset, dtype=depth)
