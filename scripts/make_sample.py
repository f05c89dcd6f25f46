"""Draw videos/sample.mp4: a street with walkers, cars, shadows, swaying trees, drifting light and noise.

`python scripts/make_sample.py --truth FOLDER` writes the frames and their true masks instead, in the CDnet
layout, for `bgsub evaluate FOLDER`.
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

WIDTH, HEIGHT, FPS, SECONDS = 640, 360, 30, 8
SEED = 7
SHADOW_TRUTH = 50

# Each enters at its time, in seconds, and moves at its speed, in pixels a second.
WALKERS = [
    {"enters": 0.8, "speed": 85, "ground": 232, "coat": (50, 50, 190), "trousers": (80, 50, 35)},
    {"enters": 1.6, "speed": -70, "ground": 242, "coat": (40, 185, 225), "trousers": (45, 45, 50)},
    {"enters": 3.6, "speed": 110, "ground": 238, "coat": (170, 110, 40), "trousers": (60, 70, 95)},
]
CARS = [
    {"enters": 4.6, "speed": -240, "ground": 292, "paint": (225, 228, 232)},
    {"enters": 2.2, "speed": 210, "ground": 342, "paint": (165, 85, 30)},
]


def grain(rng: np.random.Generator, size: float) -> np.ndarray:
    """Smooth noise of unit deviation, with blotches of about `size` pixels."""
    noise = cv2.GaussianBlur(rng.standard_normal((HEIGHT, WIDTH), np.float32), (0, 0), size)
    return (noise / noise.std())[..., None]


def draw_street(rng: np.random.Generator) -> np.ndarray:
    street = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    street[:] = (225, 200, 170)
    facades = [
        (0, 30, (105, 125, 170)),
        (170, 55, (170, 195, 205)),
        (320, 20, (150, 145, 140)),
        (490, 45, (120, 160, 190)),
    ]
    for left, top, colour in facades:
        cv2.rectangle(street, (left, top), (left + 160, 205), colour, -1)
        for x in range(left + 16, left + 135, 36):
            for y in range(top + 16, 170, 44):
                cv2.rectangle(street, (x - 2, y - 2), (x + 20, y + 28), (215, 220, 220), -1)
                cv2.rectangle(street, (x, y), (x + 18, y + 26), (115, 95, 75), -1)
    street[205:250], street[250:254], street[254:] = (165, 175, 180), (195, 200, 200), (118, 116, 114)
    for x in range(0, WIDTH + 40, 32):
        cv2.line(street, (x, 205), (x - 14, 249), (140, 150, 155), 1, cv2.LINE_AA)
    for x in range(10, WIDTH, 90):
        cv2.rectangle(street, (x, 302), (x + 46, 305), (215, 218, 218), -1)
    for x in 120, 500:
        cv2.rectangle(street, (x - 4, 130), (x + 4, 214), (55, 75, 95), -1)
    return (street * (1 + 0.04 * grain(rng, 0.9) + 0.015 * grain(rng, 9))).astype(np.float32)


def draw_leaves(rng: np.random.Generator) -> np.ndarray:
    """The trees' crowns, as BGRA."""
    leaves = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    for x in 120, 500:
        for dx, dy, tone in zip(*rng.normal(0, 1, (2, 900)), rng.uniform(0.6, 1.4, 900), strict=True):
            colour = (50 * tone, 125 * tone, 70 * tone, 255)
            if math.hypot(dx, dy) < 2.2:
                cv2.circle(leaves, (round(x + 24 * dx), round(98 + 20 * dy)), 3, colour, -1, cv2.LINE_AA)
    return leaves


def position(actor: dict, time: float, margin: int) -> int:
    start = -margin if actor["speed"] > 0 else WIDTH + margin
    return round(start + actor["speed"] * (time - actor["enters"]))


def draw_walker(layer: np.ndarray, walker: dict, time: float) -> None:
    x, y = position(walker, time, 30), walker["ground"]
    stride = round(11 * math.sin(time * walker["speed"] / 12))
    coat, trousers = (*walker["coat"], 255), (*walker["trousers"], 255)
    for side in -1, 1:
        cv2.line(layer, (x, y - 34), (x + side * stride, y - 3), trousers, 7)
        cv2.line(layer, (x, y - 60), (x - side * stride, y - 36), coat, 5)
    cv2.ellipse(layer, (x, y - 49), (10, 19), 0, 0, 360, coat, -1)
    cv2.circle(layer, (x, y - 73), 7, (120, 155, 205, 255), -1)
    cv2.ellipse(layer, (x, y - 75), (7, 6), 0, 180, 360, (30, 40, 60, 255), -1)


def draw_car(layer: np.ndarray, car: dict, time: float) -> None:
    origin = np.array([position(car, time, 110), car["ground"]])
    facing = np.array([np.sign(car["speed"]), 1])
    body = [(-72, -10), (-72, -31), (-52, -34), (-36, -54), (18, -54), (40, -35), (70, -29), (74, -10)]
    glass = [(-44, -35), (-33, -50), (16, -50), (32, -35)]
    for outline, colour in (body, car["paint"]), (glass, (70, 55, 40)):
        cv2.fillPoly(layer, [origin + facing * outline], (*colour, 255))
    for axle in -44, 44:
        for radius, grey in (12, 25), (5, 185):
            cv2.circle(
                layer, (int(origin[0] + axle), car["ground"] - 11), radius, (grey, grey, grey, 255), -1
            )


def cast_shadow(layer: np.ndarray, ground: int) -> np.ndarray:
    """The layer's silhouette, laid on the ground towards the lower right."""
    lay = np.array([[1, -0.55, 0.55 * ground], [0, -0.22, 1.22 * ground]])
    return cv2.warpAffine(layer[..., 3], lay, (WIDTH, HEIGHT))


def frames(seed: int = SEED) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each frame with its truth: 255 on objects, 50 on their shadows and 0 elsewhere."""
    rng = np.random.default_rng(seed)
    street, leaves, cloth = draw_street(rng), draw_leaves(rng), 1 + 0.05 * grain(rng, 1.2)
    rows, columns = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    actors = [(draw_walker, walker) for walker in WALKERS] + [(draw_car, car) for car in CARS]
    for index in range(FPS * SECONDS):
        time = index / FPS
        sway = 1.6 * np.sin(4.1 * time + rows / 19 + columns / 31) + 0.8 * np.sin(9.7 * time + columns / 11)
        crowns = cv2.remap(leaves, columns + sway, rows + 0.4 * sway, cv2.INTER_LINEAR)
        scene = street * (1 - crowns[..., 3:] / np.float32(255)) + crowns[..., :3]
        objects, shadows = np.zeros((HEIGHT, WIDTH, 4), np.uint8), np.zeros((HEIGHT, WIDTH), np.uint8)
        for draw, actor in sorted(actors, key=lambda pair: pair[1]["ground"]):
            layer = np.zeros_like(objects)
            draw(layer, actor, time)
            shadows = cv2.max(shadows, cast_shadow(layer, actor["ground"]))
            cv2.copyTo(layer, layer[..., 3].copy(), objects)
        scene *= 1 - cv2.GaussianBlur(shadows, (0, 0), 2)[..., None] * np.float32(0.35 / 255)
        scene = np.where(objects[..., 3:] > 0, objects[..., :3] * cloth, scene)
        light = 0.95 + 0.12 * np.sin(0.8 * time + columns[:1, :, None] / 260)
        frame = cv2.GaussianBlur(scene, (0, 0), 0.5) * light + 2.5 * rng.standard_normal(
            scene.shape, np.float32
        )
        truth = np.where(objects[..., 3] > 0, 255, np.where(shadows > 127, SHADOW_TRUTH, 0))
        yield frame.round().clip(0, 255).astype(np.uint8), truth.astype(np.uint8)


def write_video(path: Path) -> None:
    with av.open(str(path), "w", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", FPS, {"crf": "20"}, width=WIDTH, height=HEIGHT)
        for frame, _ in frames():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        container.mux(stream.encode())


def write_truth(folder: Path) -> None:
    for name in "input", "groundtruth":
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, (frame, truth) in enumerate(frames(), 1):
        cv2.imwrite(str(folder / "input" / f"in{number:06}.png"), frame)
        cv2.imwrite(str(folder / "groundtruth" / f"gt{number:06}.png"), truth)
    (folder / "temporalROI.txt").write_text(f"1 {FPS * SECONDS}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--truth", type=Path, metavar="FOLDER")
    if folder := parser.parse_args().truth:
        write_truth(folder)
    else:
        write_video(Path(__file__).parents[1] / "videos" / "sample.mp4")
