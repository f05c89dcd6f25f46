"""From a table of costs to smooth labels: ICM from coarse to fine, then morphology."""

import dataclasses
import math

import cv2
import numpy as np

from bgsub.cleanup.icm import Penalties, Sweep, energy, icm, potts_penalties
from bgsub.cleanup.morphology import closed_labels, median_labels, opened_labels
from bgsub.jit import kernel
from bgsub.still.pixels import thread_count
from bgsub.still.settings import SegmentSettings

_SETTLED = 0.001  # the share of pixels that a last sweep may still change


@dataclasses.dataclass(frozen=True)
class Field:
    """The energy of a labelling: the pixel at `[y, x]` costs `costs[rows[y, x], label]`."""

    rows: np.ndarray
    costs: np.ndarray
    bgr: np.ndarray
    settings: SegmentSettings

    def smooth(self, labels: np.ndarray) -> list[Sweep]:
        """Lower the energy of the cheapest `labels` in place. Returns the sweeps at full size."""
        return self._smooth(labels, self.settings.levels)

    def energy(self, labels: np.ndarray) -> float:
        """The summed costs and penalties of `labels`."""
        return energy(labels, *self._terms(), self.settings.neighbours)

    def _smooth(self, labels: np.ndarray, levels: int) -> list[Sweep]:
        refines = levels > 1 and min(labels.shape) > 1
        if refines:
            coarse = self._halved()
            start = coarse.costs.argmin(axis=1).astype(np.uint8).reshape(coarse.rows.shape)
            coarse._smooth(start, levels - 1)
            doubled = cv2.resize(start, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
            labels[:] = doubled[: len(labels), : labels.shape[1]]
        return icm(
            labels,
            *self._terms(),
            neighbours=self.settings.neighbours,
            max_sweeps=self.settings.max_sweeps,
            tolerance=_SETTLED,
            starts_cheapest=not refines,
            threads=thread_count(self.settings.threads, labels.size),
        )

    def _terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, Penalties]:
        channels = 0 if self.settings.contrast == math.inf else 3
        guide = np.ascontiguousarray(self.bgr.transpose(2, 0, 1)[:channels])
        return self.rows, self.costs, guide, potts_penalties(self.settings.beta, self.settings.contrast)

    def _halved(self) -> "Field":
        """The same energy for labels that are constant on blocks of 2x2, at half the scale."""
        height, width = ((length + 1) // 2 for length in self.rows.shape)
        costs = np.zeros((height * width, self.costs.shape[1]), np.float32)
        _pool(self.rows, self.costs, costs)
        rows = np.arange(height * width, dtype=np.int32).reshape(height, width)
        return Field(rows, costs, cv2.resize(self.bgr, (width, height)), self.settings)


def filtered(labels: np.ndarray, settings: SegmentSettings) -> np.ndarray:
    """The labels after the opening, closing and median that the settings ask for."""
    steps = (
        (opened_labels, settings.opening),
        (closed_labels, settings.closing),
        (median_labels, settings.median),
    )
    for step, size in steps:
        if size > 1:
            labels = step(labels, size)
    return labels


@kernel
def _pool(rows: np.ndarray, costs: np.ndarray, pooled: np.ndarray) -> None:
    height, width = rows.shape
    for y in range(height):
        for x in range(width):
            block = y // 2 * ((width + 1) // 2) + x // 2
            for label in range(costs.shape[1]):
                pooled[block, label] += np.float32(0.5) * costs[rows[y, x], label]
