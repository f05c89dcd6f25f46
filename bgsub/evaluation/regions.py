"""Scores found regions against those that people drew."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bgsub.errors import Error
from bgsub.media.folder import list_images
from bgsub.media.images import read_image, read_labels


class RegionScores(NamedTuple):
    """One image's scores, averaged over its truths. Variation of information is in bits; lower is better."""

    name: str
    regions: int
    covering: float
    rand_index: float
    variation: float


def holds_stills(folder: str | os.PathLike[str]) -> bool:
    """Whether a folder is laid out as `images/NAME.jpg` and `groundtruth/NAME_1.png`, `NAME_2.png`, ..."""
    return all((Path(folder) / part).is_dir() for part in ("images", "groundtruth"))


def labelled_stills(folder: str | os.PathLike[str]) -> Iterator[tuple[str, np.ndarray, list[np.ndarray]]]:
    """Each image's name, pixels and truths. A single truth may be called `NAME.png`."""
    images, truths = (list_images(Path(folder) / part) for part in ("images", "groundtruth"))
    if not images:
        raise Error(f"{Path(folder) / 'images'}: the folder holds no images")
    stems = {path.stem for path in images}
    by_stem: dict[str, list[Path]] = {}
    for truth in truths:
        by_stem.setdefault(
            truth.stem if truth.stem in stems else re.sub(r"_\d+$", "", truth.stem), []
        ).append(truth)
    for path in images:
        if path.stem not in by_stem:
            raise Error(f"{path}: has no truth, such as groundtruth/{path.stem}_1.png")
    for path in images:
        image = read_image(path)
        yield path.stem, image, [_read_truth(truth, image.shape[:2]) for truth in by_stem[path.stem]]


def score_stills(
    folder: str | os.PathLike[str], find_regions: Callable[[np.ndarray], np.ndarray]
) -> Iterator[RegionScores]:
    """A row for each image, as it is done. `find_regions` turns an image into region numbers."""
    for name, image, truths in labelled_stills(folder):
        yield score_regions(find_regions(image), truths, name)


def score_regions(found: np.ndarray, truths: list[np.ndarray], name: str = "") -> RegionScores:
    """Score an image of region numbers against one or more truths of its size."""
    found = _numbered(found)
    scores = np.mean([_scores(found, _numbered(truth)) for truth in truths], axis=0)
    return RegionScores(name, int(found.max()) + 1, *map(float, scores))


def _read_truth(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    truth = read_labels(path)
    if truth.shape != shape:
        raise Error(f"{path}: is {truth.shape[1]}x{truth.shape[0]}, but its image is {shape[1]}x{shape[0]}")
    return truth


def _numbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1].ravel()


def _scores(found: np.ndarray, truth: np.ndarray) -> tuple[float, float, float]:
    """Covering, Rand index and variation of information, from the overlaps that are not empty."""
    n, found_sizes, true_sizes = len(found), np.bincount(found), np.bincount(truth)
    pairs, overlaps = np.unique(truth * len(found_sizes) + found, return_counts=True)
    true_of, found_of = np.divmod(pairs, len(found_sizes))
    best = np.zeros(len(true_sizes))
    np.maximum.at(best, true_of, overlaps / (true_sizes[true_of] + found_sizes[found_of] - overlaps))
    squares = [np.square(sizes, dtype=float).sum() for sizes in (found_sizes, true_sizes, overlaps)]
    entropies = [-(sizes / n * np.log2(sizes / n)).sum() for sizes in (found_sizes, true_sizes, overlaps)]
    rand_index = 1 - (squares[0] + squares[1] - 2 * squares[2]) / max(n * (n - 1), 1)
    return (best * true_sizes).sum() / n, rand_index, 2 * entropies[2] - entropies[0] - entropies[1]
