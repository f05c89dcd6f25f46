"""The result of segmenting one image. Only `labels` is made at once; the rest waits until it is asked for."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from bgsub.cleanup.icm import Sweep
from bgsub.cleanup.pieces import connected_pieces
from bgsub.cluster.estimator import check
from bgsub.cluster.points import Points
from bgsub.cluster.selection import KCurve
from bgsub.still import render
from bgsub.still.classes import Verdicts
from bgsub.still.picture import Picture
from bgsub.still.pixels import looked_up, totals
from bgsub.still.regions import regions_of
from bgsub.still.report import report_of
from bgsub.still.settings import MATCH_THRESHOLD, SegmentSettings
from bgsub.still.smoothing import Field, filtered

if TYPE_CHECKING:
    from bgsub.still.segmenter import Segmenter

_PINNED = 1e6  # the cost of giving a painted pixel another class


class Segmentation:
    """`labels` is a `uint8` class for every pixel, `sweeps` what ICM did, and `model` the classes."""

    def __init__(
        self,
        model: "Segmenter",
        picture: Picture,
        rows: np.ndarray,
        points: Points,
        seeds: np.ndarray | None = None,
        own_colours: bool = False,
    ) -> None:
        self.model, self.picture = model, picture
        self._rows, self._seeds, self._own_colours = rows, seeds, own_colours
        self._verdicts = Verdicts(model.gaussians, points, model.settings)
        smooths = self.settings.beta > 0 and self.k > 1
        best, _, costs = self._verdicts.assignment(table=smooths)
        self._best = best.astype(np.uint8)
        self._smoothed = self._cheapest()
        self.sweeps: list[Sweep] = self._field(costs).smooth(self._smoothed) if smooths else []
        self.labels: np.ndarray = self._pinned(filtered(self._smoothed, self.settings))

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<Segmentation of {width}x{height} pixels into {self.k} classes by {self.settings.method}>"

    @property
    def settings(self) -> SegmentSettings:
        """The settings that made it."""
        return self.model.settings

    @property
    def k(self) -> int:
        """The number of classes."""
        return self.model.k

    @property
    def history(self) -> list[float]:
        """The objective before each iteration: the mean log-likelihood for gmm, else the summed cost."""
        return self.model.fit.history

    @property
    def k_curve(self) -> KCurve | None:
        """The score of each K that `k="auto"` tried, if it had to choose."""
        return self.model.fit.curve

    @functools.cached_property
    def regions(self) -> np.ndarray:
        """Connected regions as int32 numbers from 0, after small and alike neighbours are merged."""
        return regions_of(self.picture, self.settings)

    @functools.cached_property
    def pieces(self) -> np.ndarray:
        """The connected pieces of `labels`, as int32 numbers from 0."""
        return connected_pieces(self.labels)[0]

    @functools.cached_property
    def raw_labels(self) -> np.ndarray:
        """The labels before ICM and morphology."""
        return self._cheapest()

    @property
    def shares(self) -> np.ndarray:
        """Each class's share of the visible pixels."""
        return self._totals[:, 0] / self._totals[:, 0].sum()

    @property
    def colours(self) -> np.ndarray:
        """Each class's mean colour, as `(k, 3)` 8-bit BGR. A trained model's classes keep the model's."""
        return np.rint(self._colours * 255).astype(np.uint8)

    @functools.cached_property
    def energies(self) -> list[float]:
        """ICM's energy before its first sweep at full size, and after each."""
        final = self._field(self._verdicts.assignment(table=True).table).energy(self._smoothed)
        drops = [sweep.energy_drop for sweep in self.sweeps]
        return [final + sum(drops[done:]) for done in range(len(drops) + 1)]

    def costs(self) -> np.ndarray:
        """The `(h, w, k)` float32 unary costs that ICM starts from, for a graph cut or CRF of your own."""
        field = self._field(self._verdicts.assignment(table=True).table)
        return field.costs.take(field.rows, axis=0)

    def probabilities(self, label: int | None = None) -> np.ndarray:
        """`(h, w, k)` float32 posteriors or memberships, before smoothing; or `(h, w)` for one class."""
        table = self._verdicts.probabilities()
        if label is None:
            return table.take(self._rows, axis=0)
        return looked_up(table[:, self._checked(label)].copy(), self._rows, self.settings.threads)

    def distances(self) -> np.ndarray:
        """How far each pixel's colour is from its class, in standard deviations, as float32."""
        return self._verdicts.distances()[self._rows, self.labels]

    def match(self) -> np.ndarray:
        """The float32 probability that a pixel is of the model's colours, and not of some other colour."""
        match = looked_up(self._verdicts.matches(), self._rows, self.settings.threads)
        return match if self.picture.visible is None else match * self.picture.visible

    def mask(self, threshold: float = MATCH_THRESHOLD) -> np.ndarray:
        """255 where `match` is above `threshold`, smoothed as the labels are; else 0."""
        check("threshold", threshold, float, low=0, high=1)
        odds, needed = (_log_odds(chance) for chance in (self._verdicts.matches(), np.float32(threshold)))
        inside = looked_up((odds > needed).view(np.uint8), self._rows, self.settings.threads)
        if self.settings.beta > 0:
            costs = np.stack([np.zeros_like(odds), (needed - odds) * self.settings.data_weight], axis=1)
            Field(self._rows, costs, self.picture.bgr, self.settings).smooth(inside)
        inside = filtered(inside, self.settings) * np.uint8(255)
        return inside if self.picture.visible is None else inside * self.picture.visible

    def mean_colours(self) -> np.ndarray:
        """The image with each class in its mean colour. It keeps alpha and 16 bits."""
        colours = (
            self.colours if self.picture.deep is None else np.rint(self._colours * 65535).astype(np.uint16)
        )
        return render.with_alpha(render.painted(self.labels, colours), self.picture.alpha)

    def palette(self, labels: np.ndarray | None = None) -> np.ndarray:
        """The classes, or other `labels` such as `regions`, in colours that are easy to tell apart."""
        labels = self.labels if labels is None else labels
        colours = render.distinct_colours(min(int(labels.max()) + 1, 256))
        return render.with_alpha(
            render.painted(labels.astype(np.uint8, copy=False), colours), self.picture.alpha
        )

    def boundaries(self, labels: np.ndarray | None = None) -> np.ndarray:
        """The image with the borders of the classes drawn, or those of other `labels` such as `regions`."""
        lined = render.outlined(self.picture.bgr, self.labels if labels is None else labels)
        return render.with_alpha(lined, self.picture.alpha)

    def cutout(self, label: int) -> np.ndarray:
        """One class as BGRA, with 16 bits if the image had them. The rest is transparent, and erased."""
        pixels = self.picture.bgr if self.picture.deep is None else self.picture.deep
        return render.cut_out(pixels, self.labels == self._checked(label), self.picture.alpha)

    def report(self) -> np.ndarray:
        """A BGR picture of the labels before and after ICM, the curves and the classes. Needs matplotlib."""
        return report_of(self)

    def summary(self) -> dict[str, Any]:
        """The classes and how they were found, as plain values for JSON."""
        classes = [
            {"label": label, "colour": "#" + colour[::-1].tobytes().hex(), "share": float(share)}
            for label, (colour, share) in enumerate(zip(self.colours, self.shares, strict=True))
        ]
        curve = self.k_curve
        return {
            "width": self.labels.shape[1],
            "height": self.labels.shape[0],
            "k": self.k,
            "classes": classes,
            "iterations": len(self.history),
            "converged": self.model.fit.converged,
            "history": self.history,
            "sweeps": [sweep._asdict() for sweep in self.sweeps],
            "k_curve": curve and curve._replace(scores=[*map(_finite, curve.scores)])._asdict(),
            "settings": {name: _finite(value) for name, value in dataclasses.asdict(self.settings).items()},
        }

    @functools.cached_property
    def _totals(self) -> np.ndarray:
        return totals(self.labels, self.k, self.picture.bgr, self.picture.visible)

    @property
    def _colours(self) -> np.ndarray:
        if not self._own_colours:
            return self.model.fit.colours
        counts = self._totals[:, :1]
        means = self.picture.colours(self._totals[:, 1:4] / np.maximum(counts, 1))
        return np.where(counts > 0, means, self.model.fit.colours)

    def _checked(self, label: int) -> int:
        check("the class", label, int, low=0, high=self.k - 1)
        return label

    def _cheapest(self) -> np.ndarray:
        return self._pinned(looked_up(self._best, self._rows, self.settings.threads))

    def _pinned(self, labels: np.ndarray) -> np.ndarray:
        if self._seeds is not None:
            np.subtract(self._seeds, 1, out=labels, where=self._seeds > 0)
        return labels

    def _field(self, costs: np.ndarray) -> Field:
        """Painted pixels get rows of their own, which allow one class."""
        rows = self._rows
        if self._seeds is not None:
            rows = np.add(self._seeds, len(costs) - 1, out=rows.copy(), where=self._seeds > 0, dtype=np.int32)
            costs = np.vstack([costs, _PINNED * (1 - np.eye(self.k, dtype=np.float32))])
        return Field(rows, costs, self.picture.bgr, self.settings)


def _log_odds(chance: Any) -> Any:
    return np.log(chance + np.float32(1e-7)) - np.log(1 - chance + np.float32(1e-7))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    return None if isinstance(value, float) and not np.isfinite(value) else value
