"""Regions and the borders between them, described by sums that add up when two regions merge."""

import dataclasses
from typing import Self

import numpy as np

from bgsub.still.cues import BINS, TEXTURE_MAPS, cues_of

# The columns of a region's sums.
_COUNT, _FRAME = 0, 1
_LAB, _SQUARES = slice(2, 5), slice(5, 8)
_TEXTURE = slice(10, 10 + len(TEXTURE_MAPS))
_PLACE_AND_TEXTURE = slice(8, _TEXTURE.stop)
_HISTOGRAMS = slice(_TEXTURE.stop, None)

# A plain step, in Lab: how large, how flat each side, and its square over the sides' variances.
# The two halves of an even ramp reach a ratio of 6.
_STEP, _FLAT, _STEP_RATIO = 6.0, 4.0, 12.0
_FIELD = 0.005  # the smallest flat side, as a share of the picture


@dataclasses.dataclass(frozen=True)
class RegionGraph:
    """`pairs[:, e]` are the two regions of border `e`. Column 0 of the sums is area or length."""

    regions: np.ndarray
    pairs: np.ndarray
    borders: np.ndarray

    @classmethod
    def of(cls, lab: np.ndarray, labels: np.ndarray, count: int) -> Self:
        """The graph of the regions in `labels`, over `(3, h, w)` Lab."""
        edges, bins = cues_of(lab)
        flat = labels.ravel().astype(np.intp)
        frame = np.zeros(labels.shape, np.float32)
        frame[[0, -1]] = frame[:, [0, -1]] = 1
        places = np.meshgrid(*(np.arange(length) / length for length in labels.shape), indexing="ij")
        planes = [frame, *lab, *lab**2, *places, *(edges[number] for number in TEXTURE_MAPS)]
        sums = [
            np.bincount(flat, minlength=count),
            *(np.bincount(flat, plane.ravel(), count) for plane in planes),
        ]
        for numbers, size in zip(bins, BINS, strict=True):
            sums.append(
                np.bincount(flat * size + numbers.ravel(), minlength=count * size).reshape(count, size)
            )
        sides = _border_pixels(labels)
        strengths = [np.ones(sides.shape[1]), *(plane.take(sides).mean(axis=0) for plane in edges)]
        return cls(
            np.column_stack(sums).astype(np.float32),
            *_pooled(flat[sides], np.array(strengths, np.float32).T, count),
        )

    @property
    def areas(self) -> np.ndarray:
        """Each region's pixels."""
        return self.regions[:, _COUNT]

    def borders_slivers(self) -> np.ndarray:
        """Which borders are those of a region that is at most about two pixels thick."""
        return (self.areas < self._around()[0])[self.pairs].any(axis=0)

    def plain_steps(self) -> np.ndarray:
        """Which borders part two sizeable flat fields of clearly different colours."""
        means = self.regions[:, : _SQUARES.stop] / self.areas[:, None]
        variances = _variances(means)
        is_field = (variances[:, 0] < _FLAT**2) & (self.areas > _FIELD * self.areas.sum())
        steps = np.subtract(*means[:, _LAB][self.pairs]) ** 2
        clear = (steps / variances[self.pairs].sum(axis=0)).sum(axis=1) > _STEP_RATIO
        return is_field[self.pairs].all(axis=0) & clear & (steps.sum(axis=1) > _STEP**2)

    def with_belief(self, belief: np.ndarray) -> Self:
        """With one more number for each border, which is averaged along merged borders."""
        return dataclasses.replace(self, borders=np.column_stack([self.borders, belief * self.borders[:, 0]]))

    def merged(self, chosen: np.ndarray) -> tuple[Self, np.ndarray]:
        """Without the `chosen` borders, no two of which share a region; and each old region's new number."""
        kept, gone = self.pairs[:, chosen]
        remains = np.ones(len(self.regions), bool)
        remains[gone] = False
        numbers = np.cumsum(remains) - 1
        numbers[gone] = numbers[kept]
        regions = self.regions[remains]
        regions[numbers[kept]] += self.regions[gone]
        return type(self)(regions, *_pooled(numbers[self.pairs], self.borders, len(regions))), numbers

    def features(self) -> np.ndarray:
        """What may tell, for each border, whether it parts two things: `(borders, features)` float32."""
        areas, lengths = self.areas, self.borders[:, 0]
        swap = areas[self.pairs[0]] > areas[self.pairs[1]]
        small, large = np.where(swap, self.pairs[::-1], self.pairs)
        means = self.regions / areas[:, None]
        strengths = self.borders[:, 1:] / lengths[:, None]
        roots = np.sqrt(means[:, _HISTOGRAMS])
        overlaps = np.add.reduceat(roots[small] * roots[large], np.cumsum([0, *BINS[:-1]]), axis=1)
        unlike = np.sqrt(np.maximum(1 - overlaps, 0))
        variances = _variances(means)
        steps = (means[small, _LAB] - means[large, _LAB]) ** 2
        perimeters, outlines = self._around(unlike[:, 0], strengths[:, -1])
        traits = np.column_stack([self._traits(means, variances, perimeters), outlines])
        return np.column_stack(
            [
                strengths,
                unlike,
                np.log1p(steps[:, 0]),
                np.log1p(steps[:, 1] + steps[:, 2]),
                np.log1p((steps / (variances[small] + variances[large])).sum(axis=1)),
                np.abs(means[small, _PLACE_AND_TEXTURE] - means[large, _PLACE_AND_TEXTURE]),
                np.log(lengths),
                lengths / perimeters[small],
                lengths / perimeters[large],
                traits[small],
                traits[large],
            ]
        )

    def _traits(self, means: np.ndarray, variances: np.ndarray, perimeters: np.ndarray) -> np.ndarray:
        """Each region's size, raggedness, share of the picture's frame, spread, colour and texture."""
        light, a, b = means[:, _LAB].T
        frame = self.regions[:, _FRAME]
        shape = [self.areas / self.areas.sum(), perimeters**2 / self.areas]
        logs = np.log([*shape, variances[:, 0], variances[:, 1] + variances[:, 2], 1 + np.hypot(a, b)])
        return np.column_stack([logs.T, frame / (frame + perimeters), light, means[:, _TEXTURE]])

    def _around(self, *values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The length of each region's borders, and the mean of each of `values` along them."""
        totals = np.zeros((1 + len(values), len(self.regions)), np.float32)
        for total, value in zip(totals, (1, *values), strict=True):
            for ends in self.pairs:
                total += np.bincount(ends, self.borders[:, 0] * value, len(total))
        return totals[0], (totals[1:] / totals[0]).T


def _variances(means: np.ndarray) -> np.ndarray:
    """Each region's variance in L, a and b, with a floor."""
    return np.maximum(means[:, _SQUARES] - means[:, _LAB] ** 2, 0) + 0.25


def _border_pixels(labels: np.ndarray) -> np.ndarray:
    """The flat places of the pairs of neighbours whose labels differ, as `(2, pairs)`."""
    beside = np.flatnonzero(np.pad(labels[:, 1:] != labels[:, :-1], ((0, 0), (0, 1))))
    above = np.flatnonzero(labels[1:] != labels[:-1])
    return np.hstack([[beside, beside + 1], [above, above + labels.shape[1]]])


def _pooled(pairs: np.ndarray, borders: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """One border for each pair of different regions."""
    keys = np.minimum(*pairs) * count + np.maximum(*pairs)
    order = np.flatnonzero(pairs[0] != pairs[1])
    order = order[np.argsort(keys[order], kind="stable")]
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return np.array(np.divmod(keys[order[starts]], count)), np.add.reduceat(borders[order], starts)
