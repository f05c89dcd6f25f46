"""`Subtractor.apply` beside MOG2: on the same decoded frames, in the same run, on as many threads.

Run `python scripts/benchmarks/model.py [DATA] [--only PART...]`.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import psutil
from pipeline import DATA, side_by_side, table

import bgsub

Frames = Sequence[np.ndarray]

# Each one's place under DATA, and the second at which something happens.
CLIPS = {
    "cars": ("clips/car-detection.mp4", 2),
    "people": ("clips/one-by-one-person-detection.mp4", 0),
    "highway": ("labelled/highway/input", 20),
}
SMALL, HD, FULL_HD, UHD = (320, 240), (1280, 720), (1920, 1080), (3840, 2160)
CASES = {
    "320x240": (SMALL, "auto"),
    "720p": (HD, "auto"),
    "1080p": (FULL_HD, "auto"),
    "1080p, native": (FULL_HD, "native"),
}
# Both sides learn from these frames before the clock starts, and then take turns of so many frames.
WARM_UP, TURN = 35, 10


class Race(NamedTuple):
    """Seconds a frame."""

    ours: float
    mog2: float

    def __str__(self) -> str:
        return f"{self.mog2 / self.ours:.1f}x ({self.ours * 1000:.2f})"


def seconds(work: Callable[[np.ndarray], object], frames: Frames) -> float:
    started = time.perf_counter()
    for frame in frames:
        work(frame)
    return time.perf_counter() - started


def race(frames: Frames, threads: int = 1, peer_frames: Frames | None = None, **settings: object) -> Race:
    cv2.setNumThreads(threads)
    sides = [
        (bgsub.Subtractor(threads=threads, **settings).apply, frames),
        (cv2.createBackgroundSubtractorMOG2().apply, peer_frames or frames),
    ]
    for apply, own in sides:
        seconds(apply, own[:WARM_UP])
    turns = [
        [seconds(apply, own[start : start + TURN]) for apply, own in sides]
        for start in range(WARM_UP, len(frames), TURN)
    ]
    return Race(*np.sum(turns, axis=0) / (len(frames) - WARM_UP))


def footage(data: Path, clip: str, size: tuple[int, int]) -> list[np.ndarray]:
    path, start = CLIPS[clip]
    count = WARM_UP + {SMALL: 260, UHD: 20}.get(size, 80)
    with bgsub.process(data / path, start=start) as results:
        return [cv2.resize(result.frame, size) for result in itertools.islice(results, count)]


def against_mog2(data: Path) -> None:
    def row(name: str, size: tuple[int, int], resolution: str) -> list[str]:
        clips = (footage(data, clip, size) for clip in CLIPS)
        races = [[race(frames, threads, resolution=resolution) for threads in (1, 2)] for frames in clips]
        return [name, *(str(pair[threads]) for threads in (0, 1) for pair in races)]

    head = [f"{clip}, {threads}" for threads in (1, 2) for clip in CLIPS]
    table(["clip, threads", *head], (row(name, *case) for name, case in CASES.items()))


def hard_inputs(data: Path, size: tuple[int, int]) -> Iterator[tuple[str, Frames, Frames | None]]:
    """Each one's name and frames, and the 8-bit frames that MOG2 gets in their place."""
    frames, rng = footage(data, "people", size)[: WARM_UP + 40], np.random.default_rng(0)
    first, count = frames[0], len(frames)
    static = [rng.integers(256, size=first.shape, dtype=np.uint8) for _ in range(15)] * 5
    yield "static in every pixel", static, None
    yield "a camera that pans", [np.roll(first, (3 * n, 7 * n), (0, 1)) for n in range(count)], None
    yield "a picture and its negative in turn", [255 - first if n % 2 else first for n in range(count)], None
    yield (
        "a noisy night",
        [cv2.addWeighted(a, 0.2, b, 0.1, 0) for a, b in zip(frames, static, strict=True)],
        None,
    )
    jolts = rng.integers(-size[1] // 60, size[1] // 60, (count, 2))
    yield "a shaking camera", [np.roll(a, b, (0, 1)) for a, b in zip(frames, jolts, strict=True)], None
    greys = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames]
    yield "grey", greys, None
    yield "16-bit grey", [grey * np.uint16(257) for grey in greys], greys


def other_inputs(data: Path) -> None:
    columns = {
        label: {name: str(race(frames, 1, peer)) for name, frames, peer in hard_inputs(data, size)}
        for label, size in (("320x240", SMALL), ("1080p", FULL_HD))
    }
    side_by_side("one thread", columns)


def floor(data: Path) -> None:
    def touch(frame: np.ndarray) -> None:
        frame.max()
        np.full(frame.shape[:2], 255, np.uint8)

    def row(size: tuple[int, int]) -> list[str]:
        frames = footage(data, "people", size)
        ours, least = race(frames), statistics.median(seconds(touch, frames) for _ in range(3)) / len(frames)
        return ["{}x{}".format(*size), str(ours), f"{least * 1000:.2f}", f"{ours.ours / least:.1f}"]

    head = ["people, one thread", "against MOG2 (ms)", "read and write once, ms", "times that"]
    table(head, map(row, (SMALL, HD, FULL_HD, UHD)))


def long_run(data: Path) -> None:
    frames, subtractor = footage(data, "highway", SMALL)[:250], bgsub.Subtractor(threads=1)

    def row(part: int) -> list[str]:
        taken, used = seconds(subtractor.apply, frames * 100), psutil.Process().memory_info().rss
        finite = all(np.isfinite(array).all() for array in subtractor.__getstate__()[1].values())
        return [f"{25_000 * part:,}", f"{taken / 25:.2f}", f"{used / 1e6:.1f}", str(finite)]

    table(["frames", "ms a frame", "MB", "finite"], map(row, range(1, 5)))


PARTS = {"mog2": against_mog2, "inputs": other_inputs, "floor": floor, "long": long_run}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    for part in options.only:
        PARTS[part](options.data)


if __name__ == "__main__":
    main()
