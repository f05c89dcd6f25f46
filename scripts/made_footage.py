"""Seeded footage for scanning: what moves without being an event, and objects that cross at known times.

A scene is a function from a time to a float BGR picture. Each nuisance takes a scene and gives another.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from make_sample import HEIGHT, WIDTH, draw_leaves, draw_street, grain

Scene = Callable[[float], np.ndarray]

ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)


def street(seed: int = 0) -> Scene:
    picture = draw_street(np.random.default_rng(seed))
    return lambda time: picture.copy()


def clouds(scene: Scene, rng: np.random.Generator) -> Scene:
    """Soft shadows that take up to 45% of the light drift across."""
    cover = cv2.resize(
        rng.standard_normal((4, 24), np.float32), (6 * WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC
    )
    light, speed = cv2.merge([1 - 0.45 / (1 + np.exp(-3 * cover))] * 3), rng.uniform(50, 130)
    return lambda time: scene(time) * light[:, (left := round(speed * time) % (5 * WIDTH)) : left + WIDTH]


def lamps(scene: Scene, rng: np.random.Generator) -> Scene:
    """One lamp is switched, one fades, and a small one blinks."""
    pools = [
        np.exp(-((COLUMNS - x) ** 2 + (ROWS - y) ** 2) / (2 * radius**2))[..., None]
        * np.float32([0.45, 0.6, 0.7])
        for x, y, radius in zip(rng.uniform(80, 560, 2), rng.uniform(120, 300, 2), (90, 55), strict=True)
    ]

    def lit(time: float) -> np.ndarray:
        fade = min(max(1.5 * math.sin(time * 1.3), 0), 1)
        picture = scene(time) * (1 + pools[0] * (time % 5 > 2.2) + pools[1] * fade)
        return cv2.circle(picture, (300, 150), 6, (40, 170, 255), -1) if time % 0.8 > 0.4 else picture

    return lit


def noise(scene: Scene, rng: np.random.Generator) -> Scene:
    """A dark picture with coarse, coloured grain, whose strength jumps."""
    grains = [np.dstack([grain(rng, 0.8) for _ in range(3)]) for _ in range(2)]

    def grainy(time: float) -> np.ndarray:
        fresh = sum(np.roll(each, rng.integers(WIDTH, size=2), (0, 1)) for each in grains)
        return scene(time) * 0.35 + fresh * (9 if time % 6 > 3 else 5)

    return grainy


def trees(scene: Scene, rng: np.random.Generator) -> Scene:
    """The crowns flutter, and bend by up to ten pixels in gusts."""
    leaves, phase = draw_leaves(rng)[:200], rng.uniform(0, 6)
    rows, columns = ROWS[:200], COLUMNS[:200]

    def swaying(time: float) -> np.ndarray:
        gust = 0.55 + 0.45 * math.sin(0.7 * time + phase)
        sway = gust * (8 * math.sin(2.9 * time) + 2 * np.sin(9.7 * time + columns / 11 + rows / 19))
        crowns, picture = cv2.remap(leaves, columns + sway, rows + 0.3 * sway, cv2.INTER_LINEAR), scene(time)
        picture[:200] = picture[:200] * (1 - crowns[..., 3:] / np.float32(255)) + crowns[..., :3]
        return picture

    return swaying


def clock(scene: Scene, rng: np.random.Generator) -> Scene:
    """A camera's date and time, which passes the full hour, and a counter of milliseconds."""

    def stamped(time: float) -> np.ndarray:
        minutes, seconds = divmod(3595 + int(time), 60)
        lines = f"2024-05-17 {9 + minutes // 60:02}:{minutes % 60:02}:{seconds:02}", f"{time:09.3f}"
        picture = cv2.convertScaleAbs(scene(time))
        for text, place in zip(lines, [(12, 30), (430, 345)], strict=True):
            for colour, weight in (0, 5), (255, 2):
                cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.9, (colour,) * 3, weight)
        return picture.astype(np.float32)

    return stamped


def specks(scene: Scene, rng: np.random.Generator) -> Scene:
    """Insects and drops close to the lens. Each is seen in one or two frames."""
    again: list[tuple[np.ndarray, np.ndarray, int]] = []

    def specked(time: float) -> np.ndarray:
        new = [
            (rng.uniform(0, (WIDTH, HEIGHT)), rng.normal(0, 25, 2), int(rng.integers(2, 12)))
            for _ in range(rng.poisson(1.5))
        ]
        picture = scene(time)
        for place, way, size in again + new:
            cv2.line(picture, place.astype(int), (place + way).astype(int), (245, 245, 245), size)
        again[:] = [(place + 1.5 * way, way, size) for place, way, size in new if rng.random() < 0.5]
        return picture

    return specked


NUISANCES = {each.__name__: each for each in (clouds, lamps, noise, trees, clock, specks)}


class Trip(NamedTuple):
    """An object goes from one corner position to another. It is there before and after only if it `stays`."""

    start: float
    end: float
    origin: tuple[float, float]
    goal: tuple[float, float]
    size: tuple[int, int] = (30, 70)
    colour: tuple[int, int, int] = (50, 50, 190)
    stays: float = 0.0  # seconds for which it is parked at its goal


# One event each: a walker, a fast car, a far figure, a car that parks, and a walker still going at the end.
TRIPS = [
    Trip(2.0, 5.0, (60, 230), (380, 240)),
    Trip(8.0, 9.0, (520, 270), (0, 270), (120, 50), (160, 90, 40)),
    Trip(12.0, 15.0, (250, 205), (340, 205), (9, 20), (30, 30, 30)),
    Trip(18.0, 20.5, (0, 300), (330, 300), (120, 50), (40, 190, 210), stays=math.inf),
    Trip(25.0, 28.0, (600, 200), (480, 215), colour=(150, 60, 140)),
]


def with_trips(scene: Scene, trips: Sequence[Trip]) -> Scene:
    def peopled(time: float) -> np.ndarray:
        picture = scene(time)
        for trip in trips:
            if trip.start <= time < trip.end + trip.stays:
                share = min((time - trip.start) / (trip.end - trip.start), 1)
                corner = np.rint(np.add(trip.origin, np.subtract(trip.goal, trip.origin) * share)).astype(int)
                cv2.rectangle(picture, corner, corner + trip.size - 1, trip.colour, -1)
        return picture

    return peopled


def steady(seconds: float, fps: float = 30) -> list[float]:
    return [index / fps for index in range(round(seconds * fps))]


def varying(seconds: float) -> list[float]:
    """The rate switches between 30, 8 and 15 fps every three seconds."""
    times = [0.0]
    while times[-1] < seconds:
        times.append(round(times[-1] + 1 / (30, 8, 15)[int(times[-1] / 3) % 3], 3))
    return times[:-1]


def filmed(scene: Scene, times: Iterable[float], seed: int = 0) -> Iterator[np.ndarray]:
    """8-bit frames, with a sensor's noise."""
    rng = np.random.default_rng(seed)
    grains = rng.standard_normal(HEIGHT * WIDTH * 3 + 100_000, np.float32)
    for time in times:
        fresh = grains[rng.integers(100_000) :][: HEIGHT * WIDTH * 3].reshape(HEIGHT, WIDTH, 3)
        yield cv2.addWeighted(scene(time).astype(np.float32, copy=False), 1, fresh, 2, 0, dtype=cv2.CV_8U)


def write(path: Path, scene: Scene, times: Sequence[float], seed: int = 0) -> Path:
    """As H.264, with a keyframe every 50 frames."""
    options = {"crf": "25", "preset": "superfast", "g": "50"}
    rate = round((len(times) - 1) / times[-1])
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, options, width=WIDTH, height=HEIGHT)
        stream.cctx.time_base = Fraction(1, 90_000)
        for time, image in zip(times, filmed(scene, times, seed), strict=True):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts, frame.time_base = round(time * 90_000), stream.cctx.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
