"""Render a still life, and make the pictures of docs/stills.md from it."""

from pathlib import Path

import cv2
import numpy as np

import bgsub

HEIGHT, WIDTH, HORIZON = 300, 440, 170
BALLS = [
    (110, 180, 58, (30, 120, 245)),
    (250, 160, 44, (60, 170, 70)),
    (345, 215, 50, (50, 45, 205)),
    (215, 255, 15, (30, 120, 245)),
]
FOLDER = Path(__file__).parents[1] / "docs" / "images"


def still_life() -> np.ndarray:
    """Shaded balls on a wooden table, before a plastered wall."""
    rng = np.random.default_rng(0)
    ys, xs = np.indices((HEIGHT, WIDTH))

    def grain(down: int, across: int) -> np.ndarray:
        return cv2.resize(rng.normal(size=(down, across)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)

    wall = (1 - xs / 1800 + 0.025 * grain(70, 100))[..., None] * (215, 190, 160)
    table = (0.9 + 0.08 * grain(110, 7))[..., None] * (75, 105, 140)
    image = np.where((ys < HORIZON)[..., None], wall, table)
    for x, y, radius, colour in BALLS:
        u, v = (xs - x) / radius, (ys - y) / radius
        image *= 1 - 0.45 * np.exp(-((u - 0.3) ** 2 + (4 * (v - 0.9)) ** 2))[..., None]
        light = np.clip(0.75 * np.sqrt(np.clip(1 - u * u - v * v, 0, 1)) - 0.4 * u - 0.5 * v, 0, 1)[..., None]
        cover = np.clip((1 - np.hypot(u, v)) * radius, 0, 1)[..., None]
        image += cover * ((0.55 + 0.45 * light) * colour + 70 * light**40 - image)
    return (image + rng.normal(0, 5, image.shape)).clip(0, 255).astype(np.uint8)


def write(name: str, *panels: np.ndarray) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(FOLDER / name), np.hstack(panels), [cv2.IMWRITE_JPEG_QUALITY, 85])


def main() -> None:
    image = still_life()
    result = bgsub.segment(image)
    write("stills.jpg", image, result.mean_colours(), result.palette(result.regions))
    grainy = (image + np.random.default_rng(0).normal(0, 18, image.shape)).clip(0, 255).astype(np.uint8)
    write("stills-report.jpg", bgsub.segment(grainy).report())
    strokes = image.copy()
    cv2.line(strokes, (200, 40), (175, 280), (255, 0, 0), 6)
    cv2.line(strokes, (85, 150), (135, 215), (255, 255, 255), 6)
    cv2.line(strokes, (235, 140), (265, 185), (0, 255, 255), 6)
    cv2.line(strokes, (325, 190), (365, 245), (255, 0, 255), 6)
    painted = np.zeros((HEIGHT, WIDTH), np.uint8)
    cv2.circle(painted, BALLS[0][:2], BALLS[0][2] - 3, 255, -1)
    found = bgsub.Segmenter.train([image], [painted]).predict(image).mask()
    write(
        "stills-guided.jpg", strokes, bgsub.segment(image, seeds=strokes).palette(), cv2.copyTo(image, found)
    )


if __name__ == "__main__":
    main()
