"""Draw docs/images/sample.jpg: a frame of the sample, its mask, and the background learned so far."""

import itertools
from pathlib import Path

import cv2
import numpy as np

import bgsub

ROOT = Path(__file__).parents[1]
FRAME = 140

if __name__ == "__main__":
    with bgsub.process(ROOT / "videos" / "sample.mp4") as results:
        result = next(itertools.islice(results, FRAME, None))
        panels = result.frame, cv2.merge([result.mask] * 3), results.subtractor.background()
    framed = [np.pad(panel, ((0, 0), (3, 3), (0, 0)), constant_values=255) for panel in panels]
    cv2.imwrite(str(ROOT / "docs/images/sample.jpg"), np.hstack(framed), [cv2.IMWRITE_JPEG_QUALITY, 85])
