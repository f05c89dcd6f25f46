"""All the work for one image file, as a value that can be sent to another process."""

import dataclasses
import json
import time
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from bgsub.errors import Error
from bgsub.media.files import is_taken, written
from bgsub.media.images import ALPHA_SUFFIXES, encode_image, has_alpha, read_image
from bgsub.still.outputs import CLASS_MARK, KINDS, Wish
from bgsub.still.result import Segmentation
from bgsub.still.segmenter import Segmenter, segment


class StillSummary(NamedTuple):
    """What a job did."""

    name: str
    width: int
    height: int
    classes: int
    seconds: float
    written: list[str]


@dataclasses.dataclass(frozen=True)
class StillJob:
    """`outputs` maps a name of `KINDS` to a path. Files that exist are replaced, unless `skip_existing`."""

    image: str
    outputs: dict[str, str]
    settings: dict[str, Any]
    model: Segmenter | None = None
    seeds: str | None = None
    wish: Wish = dataclasses.field(default_factory=Wish)
    skip_existing: bool = False

    def run(self) -> StillSummary:
        """Segment the image and write its outputs. Raises Error, which names the file and the cause."""
        started = time.perf_counter()
        result = self.segmented()
        try:
            paths = [path for kind in self.outputs for path in self._write(kind, result)]
        except ValueError as error:
            raise Error(f"{self.image}: {error}") from error
        height, width = result.labels.shape
        return StillSummary(self.image, width, height, result.k, time.perf_counter() - started, paths)

    def segmented(self) -> Segmentation:
        """The result, with nothing written."""
        image, seeds = read_image(self.image), None if self.seeds is None else _read_seeds(self.seeds)
        try:
            return (self.model.predict if self.model else segment)(image, seeds=seeds, **self.settings)
        except ValueError as error:
            raise Error(f"{self.image}: {error}") from error

    def files(self, name: str, k: int) -> dict[str, Wish]:
        """The paths of one output for `k` classes, and what each holds."""
        template = self.outputs[name]
        if CLASS_MARK not in template:
            return {template: self.wish}
        labels = range(k) if self.wish.label is None else [self.wish.label]
        return {template.replace(CLASS_MARK, str(n)): self.wish._replace(label=n) for n in labels}

    def _write(self, name: str, result: Segmentation) -> list[str]:
        kind, wishes = KINDS[name], self.files(name, result.k)
        paths = [path for path in wishes if not (self.skip_existing and is_taken(path))]
        for path in paths:
            _save(path, kind.make(result, wishes[path]), kind.white)
        return paths


def _read_seeds(path: str) -> np.ndarray:
    """A grey file of a few levels on black holds numbers. Any other is paint, whose strokes may be soft."""
    seeds = read_image(path)
    if seeds.ndim == 2 and not (seeds.dtype.kind == "u" and np.median(seeds) == 0 and seeds.max() < 64):
        return seeds[..., None]
    return seeds


def _save(path: str, value: Any, white: float) -> None:
    suffix = Path(path).suffix.lower()
    with written(path) as temporary, temporary.open("wb") as file:
        if suffix == ".json":
            file.write(json.dumps(value, indent=2).encode() + b"\n")
        elif suffix == ".npy":
            np.save(file, value)
        else:
            file.write(encode_image(_as_image(value, white, suffix), suffix))


def _as_image(array: np.ndarray, white: float, suffix: str) -> np.ndarray:
    if array.dtype.kind == "f":
        return cv2.convertScaleAbs(array, alpha=255 / white)
    if array.dtype == np.int32:
        if array.max() > np.iinfo(np.uint16).max:
            raise ValueError("there are too many regions for a 16-bit image; write .npy")
        return array.astype(np.uint16)
    if has_alpha(array) and suffix not in ALPHA_SUFFIXES:
        raise ValueError(f"the image has transparency, which {suffix} cannot hold; write .png")
    return array
