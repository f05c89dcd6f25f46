"""Small pictures whose true classes are known."""

import numpy as np

# BGR, from dark to light, as classes are numbered.
COLOURS = np.array(
    [(120, 30, 20), (30, 30, 200), (60, 160, 50), (220, 150, 210), (60, 220, 230), (245, 245, 245)]
)


def noisy(image, noise, seed=0):
    return (
        (image + np.random.default_rng(seed).normal(0, noise, np.shape(image)))
        .round()
        .clip(0, 255)
        .astype(np.uint8)
    )


def bands(k=3, noise=5, colours=COLOURS, size=(60, 120), seed=0):
    """Upright bands of the first `k` colours, and each pixel's band."""
    truth = np.tile(np.arange(size[1]) * k // size[1], (size[0], 1))
    return noisy(np.array(colours)[truth], noise, seed), truth


def ball(x, y, ground, seed=0):
    """A shaded orange ball on a ground of one colour, and its mask."""
    ys, xs = np.indices((80, 120))
    inside = np.hypot(xs - x, ys - y) < 14
    orange = np.array([20, 120, 240]) * (0.9 - (ys - y) / 140)[..., None]
    return noisy(np.where(inside[..., None], orange, ground), 4, seed), inside.astype(np.uint8) * 255
