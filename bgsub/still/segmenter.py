"""`segment` for one image, and `Segmenter` for classes that are trained once and applied to many."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from bgsub.cluster.em import Gaussians
from bgsub.cluster.estimator import checked_array
from bgsub.cluster.points import Points
from bgsub.errors import Error
from bgsub.media.archive import read_archive, write_archive
from bgsub.still.auto_k import Layout, Noise
from bgsub.still.features import AXES
from bgsub.still.fitting import Fit, Sample, fit_classes
from bgsub.still.picture import Picture
from bgsub.still.result import Segmentation
from bgsub.still.scribbles import seed_numbers
from bgsub.still.settings import MAX_CLASSES, FitSettings, SegmentSettings
from bgsub.still.units import Units, units_of

_ARCHIVE = ("colour model", 1)
_DEFAULTS = SegmentSettings()


def segment(
    image: np.ndarray, k: int | str = _DEFAULTS.k, *, seeds: np.ndarray | None = None, **settings: Any
) -> Segmentation:
    """Divide an image into `k` colour classes. Every field of `SegmentSettings` is a keyword.

    `seeds` is an image of the same size in which a few pixels of each class are painted: numbers from 1
    on 0, or strokes of one colour for each class. Painted pixels keep their class.
    """
    chosen = _DEFAULTS.changed(k=k, **settings)
    picture = Picture.of(image)
    numbers = None if seeds is None else seed_numbers(seeds, picture)
    units = units_of(picture, chosen)
    points = Points(units.features, units.counts, chosen.threads)
    sample = _sample(picture, units, chosen)._replace(layout=Layout(units.rows, points)).thinned(chosen)
    fit = fit_classes(sample, chosen, None if numbers is None else _painted_units(units, numbers))
    while True:
        result = Segmentation(Segmenter(fit, chosen), picture, units.rows, points, numbers, own_colours=True)
        # Smoothing can take a class that was just large enough under the limit.
        if not chosen.min_share or numbers is not None or result.shares.min() >= chosen.min_share:
            return result
        fit = fit.without(int(result.shares.argmin()))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Segmenter:
    """Colour classes that keep their numbers and colours from image to image.

    It comes from `train` or `load`, or is the `model` of a result.
    """

    fit: Fit
    settings: SegmentSettings

    @classmethod
    def train(
        cls, images: Iterable[np.ndarray], masks: Iterable[np.ndarray] | None = None, **settings: Any
    ) -> Self:
        """Fit classes to several images, or to their pixels where `masks` are set. One is held at a time."""
        chosen = _DEFAULTS.changed(**settings)
        samples = list(_samples(images, masks, chosen))
        if not samples:
            raise ValueError("there is nothing to train on: no image, or no pixel inside the masks")
        features, colours, weights, noises, _ = zip(*samples, strict=True)
        noise = Noise(float(np.mean([each.variance for each in noises])), all(each.white for each in noises))
        pooled = Sample(np.vstack(features), np.vstack(colours), np.hstack(weights), noise)
        return cls(fit_classes(pooled.thinned(chosen), chosen), chosen)

    def predict(self, image: np.ndarray, *, seeds: np.ndarray | None = None, **settings: Any) -> Segmentation:
        """Label an image with these classes. `settings` may change the smoothing, but not the classes.

        Pixels that `seeds` paints keep their class, as in `segment`.
        """
        model = self.changed(**settings)
        picture = Picture.of(image)
        numbers = None if seeds is None else seed_numbers(seeds, picture)
        if numbers is not None and numbers.max() > self.k:
            raise ValueError(f"the seeds paint {numbers.max()} classes, but the model has {self.k}")
        units = units_of(picture, model.settings)
        points = Points(units.features, units.counts, model.settings.threads)
        return Segmentation(model, picture, units.rows, points, numbers)

    def changed(self, **settings: Any) -> Self:
        """The same classes with other settings for labelling."""
        chosen = self.settings.changed(**settings)
        for field in dataclasses.fields(FitSettings):
            if getattr(chosen, field.name) != (trained := getattr(self.settings, field.name)):
                raise ValueError(
                    f"the model was trained with {field.name}={trained!r}; train again to change it"
                )
        return dataclasses.replace(self, settings=chosen)

    @property
    def k(self) -> int:
        """The number of classes."""
        return len(self.fit.colours)

    @property
    def gaussians(self) -> Gaussians:
        """The classes' `weights`, `means` and `covariances`, in the colour space of the settings."""
        return self.fit.gaussians

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the classes and settings to one `.npz` file."""
        header = {
            "settings": dataclasses.asdict(self.settings) | {"threads": None},
            "converged": self.fit.converged,
        }
        arrays = {
            **self.gaussians._asdict(),
            "colours": self.fit.colours,
            "history": np.array(self.fit.history),
        }
        write_archive(path, *_ARCHIVE, header, arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. Raises `bgsub.Error` for any other file."""
        header, arrays = read_archive(path, *_ARCHIVE)
        try:
            settings = _DEFAULTS.changed(**header["settings"])
            k = min(len(arrays["weights"]), MAX_CLASSES)
            gaussians = Gaussians.checked(arrays, k, len(AXES[settings.space]) + 2 * (settings.position > 0))
            colours = checked_array("colours", arrays["colours"], (k, 3))
            return cls(
                Fit(gaussians, colours, arrays["history"].tolist(), bool(header["converged"])), settings
            )
        except (LookupError, TypeError, ValueError) as error:
            raise Error(f"{os.fspath(path)}: is damaged: {error}") from error

    def __repr__(self) -> str:
        return f"<Segmenter of {self.k} classes by {self.settings.method} in {self.settings.space}>"


def _sample(picture: Picture, units: Units, settings: SegmentSettings) -> Sample:
    noise = Noise.of(picture, settings.space) if settings.k == "auto" else Noise()
    return Sample(units.features, units.colours, units.counts, noise)


def _painted_units(units: Units, numbers: np.ndarray) -> list[Points]:
    painted = numbers > 0
    rows, classes = units.rows[painted], numbers[painted]
    each = (
        np.unique(rows[classes == number], return_counts=True) for number in range(1, int(classes.max()) + 1)
    )
    return [Points(units.features[own], counts) for own, counts in each]


def _samples(
    images: Iterable[np.ndarray], masks: Iterable[np.ndarray] | None, settings: SegmentSettings
) -> Iterator[Sample]:
    if isinstance(images, np.ndarray) and images.ndim < 4:
        raise TypeError("images must be a list of images; put a single one in a list")
    missing: Any = object()
    for image, mask in itertools.zip_longest(images, () if masks is None else masks, fillvalue=missing):
        if masks is not None and (image is missing or mask is missing):
            raise ValueError("there must be one mask for each image")
        picture = Picture.of(image)
        units = units_of(picture, settings, None if masks is None else _inside(mask, picture))
        if units.counts.any():
            yield _sample(picture, units, settings).thinned(settings)


def _inside(mask: np.ndarray, picture: Picture) -> np.ndarray:
    """The opaque part of a mask with transparency; else its brighter half, so 0/1 and 0/255 both serve."""
    mask = np.asarray(mask)
    if mask.shape[:2] != picture.shape:
        raise ValueError(f"a mask has the shape {mask.shape[:2]}, but its image has {picture.shape}")
    if mask.ndim == 3:
        transparent = mask.shape[2] == 4 and mask[..., 3].min() < mask[..., 3].max()
        mask = mask[..., 3] if transparent else np.maximum.reduce([*mask.transpose(2, 0, 1)[:3]])
    return mask > mask.max() / 2
