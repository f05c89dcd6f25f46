"""Scores masks against true ones, on sequences in the CDnet layout."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from bgsub.errors import Error
from bgsub.media.files import PathLike, naming_errors
from bgsub.media.folder import list_images, natural_order
from bgsub.media.frames import as_frame_image
from bgsub.media.images import as_bgr, read_image

# What a scored pixel turned out to be: the mask adds 1, and the truth 2.
EMPTY, FALSE, MISSED, TRUE, IGNORED = range(5)

_UNKNOWN = 8
_TRUTHS = np.full(256, _UNKNOWN, np.uint8)
_TRUTHS[[0, 50, 85, 170, 255]] = EMPTY, EMPTY, IGNORED, IGNORED, MISSED

_PAINTS = {TRUE: (80, 200, 0), FALSE: (40, 40, 255), MISSED: (255, 130, 30)}


class MaskScores(NamedTuple):
    """One sequence's scores, from the pixels summed over its scored frames."""

    name: str
    frames: int
    precision: float
    recall: float
    f_measure: float

    @classmethod
    def of(cls, name: str, frames: int, true: float, false: float, missed: float) -> Self:
        """A share of nothing is 1: a mask that is rightly empty has made no error."""
        pairs = (true, false), (true, missed), (2 * true, false + missed)
        return cls(name, frames, *(right / (right + wrong) if wrong else 1.0 for right, wrong in pairs))


class Sequence:
    """A folder of `input/in000001.jpg`, `groundtruth/gt000001.png` and, optionally, `temporalROI.txt`."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        inputs, truths = _numbered(folder / "input"), _numbered(folder / "groundtruth")
        scored = _scored_range(folder / "temporalROI.txt") or sorted(truths)
        for number in scored:
            for part, paths in ("input", inputs), ("groundtruth", truths):
                if number not in paths:
                    raise Error(f"{folder / part}: has no image for frame {number}, which is to be scored")
        self._inputs = {number: inputs[number] for number in sorted(inputs) if number <= scored[-1]}
        self._truths = {number: truths[number] for number in scored}

    def __len__(self) -> int:
        return len(self._inputs)

    def __iter__(self) -> Iterator[tuple[int, np.ndarray, np.ndarray | None]]:
        """Each frame's number and pixels, and if it is scored, the outcomes that an empty mask would have."""
        for number, path in self._inputs.items():
            frame, truth = as_frame_image(read_image(path)), self._truths.get(number)
            yield number, frame, _read_truth(truth, frame.shape[:2]) if truth else None

    def score(
        self,
        subtract: Callable[[np.ndarray], np.ndarray],
        show: Callable[[int, np.ndarray, np.ndarray], None] | None = None,
    ) -> MaskScores:
        """Feed every frame to `subtract`. `show` gets each scored frame's number, pixels and outcomes."""
        counts = np.zeros(IGNORED + 2)
        for number, frame, truth in self:
            try:
                mask = subtract(frame)
            except ValueError as error:
                raise Error(f"{self._inputs[number]}: {error}") from error
            if truth is not None:
                outcomes = truth + (mask == 255)
                counts += cv2.calcHist([outcomes], [0], None, [len(counts)], [0, len(counts)]).ravel()
                if show:
                    show(number, frame, outcomes)
        return MaskScores.of(self.name, len(self._truths), *counts[[TRUE, FALSE, MISSED]].tolist())


def find_sequences(folder: PathLike) -> list[Sequence]:
    """The folder if it is a sequence, or else those in it, or in its categories."""
    root = Path(folder)
    for pattern in "input/", "*/input/", "*/*/input/":
        if found := [path.parent for path in root.glob(pattern) if (path.parent / "groundtruth").is_dir()]:
            found.sort(key=lambda path: (path.parent, natural_order(path)))
            return [
                Sequence(path, root.resolve().name if path == root else path.relative_to(root).as_posix())
                for path in found
            ]
    cause = "holds no sequence with input/ and groundtruth/" if root.is_dir() else "is not a folder"
    raise Error(f"{os.fspath(folder)}: {cause}")


def error_picture(frame: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The frame in grey, with true foreground in green, false in red and missed in blue."""
    picture = as_bgr(cv2.cvtColor(as_bgr(frame), cv2.COLOR_BGR2GRAY))
    for outcome, paint in _PAINTS.items():
        painted = outcomes == outcome
        picture[painted] = picture[painted] * 0.3 + np.multiply(paint, 0.7)
    return picture


def _numbered(folder: Path) -> dict[int, Path]:
    paths: dict[int, Path] = {}
    for path in list_images(folder):
        if not (digits := re.findall("[0-9]+", path.stem)):
            raise Error(f"{path}: has no frame number in its name")
        if paths.setdefault(int(digits[-1]), path) != path:
            raise Error(f"{path}: has the same frame number as {paths[int(digits[-1])].name}")
    if not paths:
        raise Error(f"{folder}: the folder holds no images")
    return paths


def _scored_range(path: Path) -> range | None:
    if not path.exists():
        return None
    with naming_errors(path, "read"):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    found = re.fullmatch(r"\s*([0-9]{1,9})[\s,;]+([0-9]{1,9})\s*", text)
    if not found or int(found[1]) > int(found[2]):
        raise Error(
            f"{path}: must hold the first and the last scored frame, as UTF-8 text such as '470 1700'"
        )
    return range(int(found[1]), int(found[2]) + 1)


def _read_truth(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    image = read_image(path)
    if image.shape[:2] != shape:
        raise Error(f"{path}: is {image.shape[1]}x{image.shape[0]}, but its frame is {shape[1]}x{shape[0]}")
    levels = cv2.cvtColor(as_bgr(image), cv2.COLOR_BGR2GRAY)
    truth = cv2.LUT(levels, _TRUTHS)
    if truth.max() == _UNKNOWN:
        raise Error(
            f"{path}: holds the level {levels[truth == _UNKNOWN][0]}; "
            "a truth has 255 for foreground, 0 or 50 for background, and 85 or 170 for what is ignored"
        )
    return truth
