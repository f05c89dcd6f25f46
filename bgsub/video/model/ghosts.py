"""Foreground that has stopped changing: an object to hold, or a ghost or a change of light to learn."""

import numpy as np

from bgsub.cleanup.runs import REGION, ROW, START, STOP, VALUE
from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, any_of, load, store, where
from bgsub.video.model.features import ACROSS, DOWN, FLAT, luma
from bgsub.video.model.learning import SAMPLES, STILL_TIME
from bgsub.video.model.mixture import read_plate_variances

MOTION_FLOOR = 150.0
SETTLE_TIME = 0.2
GHOST_BIAS = 0.0
LIGHT_BIAS = 0.1
EDGE_FLOOR = 20.0
MIN_VOTES = 6.0
SAME_TEXTURE = 0.7
PROBE = 2
OPEN_SHARE = 0.15


@kernel
def track_motion(
    planes: np.ndarray,
    plate: np.ndarray,
    mask: np.ndarray,
    last: np.ndarray,
    anchor: np.ndarray,
    history: np.ndarray,
    seconds: float,
    moving: np.ndarray,
    settled: np.ndarray,
) -> None:
    """Time how long each foreground pixel has kept the colour in `anchor`."""
    for y in range(mask.shape[0]):
        for x in range(0, mask.shape[1], LANES):
            marked = load(mask, (y, x)) > 0
            if not any_of(marked | (load(last, (y, x)) > 0)):
                continue
            b = load(planes, (0, y, x)) - load(anchor, (0, y, x))
            g = load(planes, (1, y, x)) - load(anchor, (1, y, x))
            r = load(planes, (2, y, x)) - load(anchor, (2, y, x))
            changed = luma(b * b, g * g, r * r) > read_plate_variances(plate, y, x)[0] * 4 + MOTION_FLOOR
            for channel in range(3):
                colour = where(changed, load(planes, (channel, y, x)), load(anchor, (channel, y, x)))
                store(anchor, (channel, y, x), colour)
            still = where(marked, where(changed, 0, load(history, (y, STILL_TIME, x)) + seconds), 0)
            store(history, (y, STILL_TIME, x), still)
            store(moving, (y, x), where(marked & changed, 255, 0))
            store(settled, (y, x), where(still > SETTLE_TIME, 255, 0))


@inline
def _step(planes: np.ndarray, y: int, x: int, v: int, u: int) -> np.int64:
    size = np.int64(0)
    for channel in range(3):
        size += abs(np.int64(planes[channel, y, x]) - np.int64(planes[channel, v, u]))
    return size


@kernel
def find_ghosts(
    runs: np.ndarray,
    planes: np.ndarray,
    plate: np.ndarray,
    mask: np.ndarray,
    settled: np.ndarray, ghostly: np.ndarray) -> int:
    height, width = mask.shape
    sums = np.zeros((len(runs), 6), np.float32)
    for run in range(len(runs)):
        if not runs[run, VALUE]:
            continue
        y, region = runs[run, ROW], runs[run, REGION]
        for x in range(runs[run, START], runs[run, STOP]):
            for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                v, u = y + PROBE * dy, x + PROBE * dx
                if 0 <= v < height and 0 <= u < width and not settled[y + dy, x + dx]:
                    sums[region, 5] += 1
                    if mask[v, u]:
                        continue
                    p, q = min(max(y - dy, 0), height - 1), min(max(x - dx, 0), width - 1)
                    if not settled[p, q]:
                        p, q = y, x
                    new, old = _step(planes, p, q, v, u), _step(plate, p, q, v, u)
                    sums[region, 0] += (new - old) / (new + old + EDGE_FLOOR)
                    sums[region, 1] += 1
            for feature in (ACROSS, DOWN):
                new, old = np.int64(planes[feature, y, x]) - FLAT, np.int64(plate[feature, y, x]) - FLAT
                sums[region, 2] += new * old
                sums[region, 3] += new * new + 4
                sums[region, 4] += old * old + 4
    found = 0
    for run in range(len(runs)):
        region = runs[run, REGION]
        votes = sums[region, 1]
        if not runs[run, VALUE] or votes < max(MIN_VOTES, OPEN_SHARE * sums[region, 5]):
            continue
        light = sums[region, 2] > SAME_TEXTURE * np.sqrt(sums[region, 3] * sums[region, 4])
        if sums[region, 0] < (LIGHT_BIAS if light else GHOST_BIAS) * votes - GHOST_DOUBT * np.sqrt(votes):
            found += 1
            for x in range(runs[run, START], runs[run, STOP]):
                ghostly[runs[run, ROW], x] = 255
    return found


GHOST_DOUBT = 0.5
