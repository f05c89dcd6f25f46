"""Two small networks that say how likely a border is to part two things.

`scripts/train_regions.py` fits them.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bgsub.jit import kernel
from bgsub.media.archive import read_archive, write_archive

WEIGHTS = Path(__file__).with_name("border_model.npz")

_ARCHIVE = ("border model", 1)


class Network(NamedTuple):
    """One hidden layer of rectified units, and a logistic output."""

    inner: np.ndarray
    inner_bias: np.ndarray
    outer: np.ndarray
    outer_bias: np.ndarray

    def hidden(self, features: np.ndarray) -> np.ndarray:
        """The hidden units for each row of features."""
        sums = np.tile(self.inner_bias, (len(features), 1))
        _add_product(np.ascontiguousarray(features), self.inner, sums)
        return np.maximum(sums, 0)

    def chances(self, features: np.ndarray) -> np.ndarray:
        """The output for each row of features."""
        log_odds = np.einsum("ij,j->i", self.hidden(features), self.outer) + self.outer_bias
        return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


class BorderModel(NamedTuple):
    """`first` judges the borders of superpixels. `later` also sees that belief, and judges merged regions."""

    first: Network
    later: Network

    def save(self) -> None:
        """Replace the weights that the package ships."""
        arrays = {
            f"{stage}.{name}": array
            for stage, network in self._asdict().items()
            for name, array in network._asdict().items()
        }
        write_archive(WEIGHTS, *_ARCHIVE, {}, arrays)


@functools.cache
def shipped_model() -> BorderModel:
    """The model that the package ships."""
    _, arrays = read_archive(WEIGHTS, *_ARCHIVE)
    return BorderModel(
        *(Network(*(arrays[f"{stage}.{name}"] for name in Network._fields)) for stage in BorderModel._fields)
    )


@kernel
def _add_product(left: np.ndarray, right: np.ndarray, sums: np.ndarray) -> None:
    """`sums += left @ right`. BLAS would wake its own threads, which on a busy machine costs far more."""
    for row in range(len(left)):
        for inner in range(len(right)):
            factor = left[row, inner]
            for column in range(right.shape[1]):
                sums[row, column] += factor * right[inner, column]
