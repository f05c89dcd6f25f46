"""Seeded scenes for the model's tests: a stage, things to put on it, and a camera."""

import cv2
import numpy as np

import bgsub

RED, BLUE = (40, 50, 210), (200, 90, 30)
BOX = (90, 120, 60, 50)  # top, left, height, width


def texture(seed, shape, size):
    noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), size).reshape(shape)
    return noise / noise.std()


def stage(kind="room", seed=0, height=240, width=320):
    """A float BGR picture: a `room` with furniture and some grain, a `rough` wall, or a `plain` one."""
    picture = np.full((height, width, 3), (135, 145, 150), np.float32)
    if kind == "rough":
        picture += 24 * texture(seed, (height, width, 1), 1) + 10 * texture(seed + 1, picture.shape, 4)
    if kind == "room":
        rng = np.random.default_rng(seed)
        for _ in range(30):
            top, left = rng.integers(height), rng.integers(width)
            picture[top : top + height // 5, left : left + width // 6] = rng.uniform(90, 170) + rng.uniform(
                -20, 20, 3
            )
        picture += 6 * texture(seed, (height, width, 1), 1.2)
    return picture


def area(box):
    top, left, height, width = box
    return np.s_[top : top + height, max(left, 0) : left + width]


def placed(picture, box=BOX, colour=RED):
    picture = picture.copy()
    picture[area(box)] = colour
    return picture


class Camera:
    """Films pictures with sensor noise, and feeds them to a subtractor."""

    def __init__(self, subtractor, noise=2.0):
        self.subtractor, self.noise, self._rng, self._grain = (
            subtractor,
            noise,
            np.random.default_rng(1),
            None,
        )

    def shoot(self, picture):
        # Fresh noise for each frame would take most of the tests' time.
        if self._grain is None:
            self._grain = self._rng.standard_normal(picture.size + 100_000, np.float32)
        grain = self._grain[self._rng.integers(100_000) :][: picture.size].reshape(picture.shape)
        return cv2.addWeighted(
            picture.astype(np.float32, copy=False), 1, grain, self.noise, 0, dtype=cv2.CV_8U
        )

    def show(self, picture):
        return self.subtractor.apply(self.shoot(picture))

    def film(self, picture, seconds):
        """The masks of a picture that stays for a while."""
        return [self.show(picture) for _ in range(max(1, round(seconds * self.subtractor.settings.fps)))]


def found(mask, box=BOX):
    """The share of the box that is foreground."""
    return np.mean(mask[area(box)] > 0)


def false_share(mask, box=None):
    """The share of the picture that is foreground, away from the box."""
    mask = mask.copy()
    if box:
        mask[area((max(box[0] - 3, 0), box[1] - 3, box[2] + 6, box[3] + 6))] = 0
    return np.mean(mask > 0)


def passing():
    """Forty frames of a room. In the last twenty-five, a red box crosses it."""
    camera, room = Camera(None), stage()
    boxes = [(90, 8 * step - 40, 60, 50) for step in range(25)]
    return [camera.shoot(picture) for picture in [room] * 15 + [placed(room, box) for box in boxes]]


def masks_of(frames, subtractor=None):
    return list(map((subtractor or bgsub.Subtractor()).apply, frames))
