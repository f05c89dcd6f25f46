"""Pictures of flat, shaded or textured shapes, with their true regions."""

import cv2
import numpy as np

from bgsub.cleanup.pieces import connected_pieces


def random_shapes(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A BGR picture like a chart, a drawing or objects on a table, and its regions."""
    height = int(rng.integers(48, 400))
    width = int(height * rng.uniform(0.7, 1.5))
    truth = _layout(rng, height, width)
    plain = rng.random() < 0.7
    image = np.zeros((height, width, 3), np.float32)
    for label, colour in enumerate(_colours(rng, truth.max() + 1)):
        surface = colour + (0 if plain else _surface(rng, height, width))
        np.copyto(image, surface, where=(truth == label)[..., None], casting="same_kind")
    if rng.random() < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.5))
    image += rng.normal(0, rng.choice([0, 2, 5, 10, 20, 30]), image.shape)
    return image.clip(0, 255).astype(np.uint8), connected_pieces(truth, 16)[0]


def _layout(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    down, across = (1, 1) if rng.random() < 0.5 else (rng.integers(1, 4), rng.integers(1, 7))
    truth = (
        np.arange(height)[:, None] * down // height * across + np.arange(width) * across // width
    ).astype(np.uint8)
    for label in range(down * across, down * across + rng.integers(0, 8)):
        x, y = int(rng.integers(width)), int(rng.integers(height))
        size = height * np.exp(rng.uniform(-3.5, -1))
        a, b = (max(3, int(size * rng.uniform(0.6, 1.6))) for _ in range(2))
        if rng.random() < 0.5:
            cv2.rectangle(truth, (x - a, y - b), (x + a, y + b), label, -1)
        else:
            cv2.ellipse(truth, (x, y), (a, b), rng.uniform(0, 180), 0, 360, label, -1)
    return truth


def _colours(rng: np.random.Generator, count: int) -> np.ndarray:
    if count < 7 and rng.random() < 0.3:
        return rng.permutation(np.linspace(rng.uniform(0, 70), rng.uniform(170, 255), count))[
            :, None
        ] * np.ones(3)
    colours: list[np.ndarray] = []
    while len(colours) < count:
        colour = rng.uniform(-30, 285, 3).clip(0, 255)
        if all(np.linalg.norm(colour - other) > 45 for other in colours):
            colours.append(colour)
    return np.array(colours)


def _surface(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    shading = cv2.resize(rng.normal(0, 12, (2, 2)), (width, height))
    grain = rng.integers(1, 6)
    texture = cv2.resize(
        rng.normal(0, rng.choice([0, 6, 15]), (height // grain, width // grain)), (width, height)
    )
    return (shading + texture)[..., None]
