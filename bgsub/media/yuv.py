"""BGR to the YUV 4:2:0 that encoders take. FFmpeg's converter is slow, and OpenCV's knows only BT.601."""

import av
import cv2
import numpy as np

from bgsub.jit import inline, kernel

# The shares of red and blue in luma, by FFmpeg's code of the matrix. It reads untagged video as BT.601.
_BT601 = 0.299, 0.114
LUMA_SHARES = {1: (0.2126, 0.0722), 2: _BT601, 5: _BT601, 6: _BT601, 9: (0.2627, 0.0593)}

_BITS = 14


def yuv420_frame(image: np.ndarray, matrix: int) -> av.VideoFrame:
    """A frame in video range, of an 8-bit BGR or BGRA image of even width and height."""
    height, width = image.shape[:2]
    red, blue = LUMA_SHARES[matrix]
    luma = np.array([blue, 1 - red - blue, red])
    rows = 219 * luma, 112 * ([1, 0, 0] - luma) / (1 - blue), 112 * ([0, 0, 1] - luma) / (1 - red)
    weights = np.rint(np.array(rows) * 2**_BITS / 255).astype(np.int16)
    frame = av.VideoFrame(width, height, "yuva420p" if image.shape[2] == 4 else "yuv420p")
    y, u, v, *alpha = (
        np.frombuffer(memoryview(each), np.uint8).reshape(each.height, -1) for each in frame.planes
    )
    if alpha:
        alpha[0][:, :width], image = cv2.extractChannel(image, 3), cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)
    _convert(np.ascontiguousarray(image).reshape(height, -1), weights, y, u, v)
    return frame


@kernel
def _convert(image: np.ndarray, weights: np.ndarray, y: np.ndarray, u: np.ndarray, v: np.ndarray) -> None:
    """Each loop does one simple thing to a row, so that it vectorises."""
    width = image.shape[1] // 3
    planar = np.empty((2, 3, width), np.uint8)
    sums = np.empty((3, width // 2), np.int16)
    for row in range(len(u)):
        for half in range(2):
            _split(image[2 * row + half], planar[half, 0], planar[half, 1], planar[half, 2])
            _weigh(planar[half], weights[0], 16, _BITS, y[2 * row + half])
        for channel in range(3):
            _sum_blocks(planar[0, channel], planar[1, channel], sums[channel])
        _weigh(sums, weights[1], 128, _BITS + 2, u[row])
        _weigh(sums, weights[2], 128, _BITS + 2, v[row])


@inline
def _split(pixels: np.ndarray, blue: np.ndarray, green: np.ndarray, red: np.ndarray) -> None:
    for x in range(len(blue)):
        blue[x], green[x], red[x] = pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2]


@inline
def _sum_blocks(upper: np.ndarray, lower: np.ndarray, sums: np.ndarray) -> None:
    for x in range(len(sums)):
        sums[x] = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]


@inline
def _weigh(channels: np.ndarray, weights: np.ndarray, offset: int, bits: int, out: np.ndarray) -> None:
    blue, green, red = channels[0], channels[1], channels[2]
    of_blue, of_green, of_red = weights[0], weights[1], weights[2]
    rounded_offset = (2 * offset + 1) << (bits - 1)
    for x in range(len(blue)):
        out[x] = np.int32(of_blue * blue[x] + of_green * green[x] + of_red * red[x] + rounded_offset) >> bits
