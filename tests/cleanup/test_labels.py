"""Morphology and connected pieces on images of many labels."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bgsub.cleanup.morphology import closed, closed_labels, median_labels, opened, opened_labels
from bgsub.cleanup.pieces import connected_pieces


@pytest.mark.parametrize("step", [opened_labels, closed_labels, median_labels])
def test_specks_go_to_the_class_around_them_and_borders_stay(step):
    clean = np.tile(np.array([2, 0, 7], np.uint8).repeat(12), (20, 1))
    specked = clean.copy()
    specked[5, 5], specked[9:11, 17:19], specked[12, 30] = 7, 2, 0
    assert np.array_equal(step(specked, 5), clean)


@pytest.mark.parametrize("size", [9, 21, 60])
@pytest.mark.parametrize("degrees", [0, 20, 45, 135])
def test_the_size_is_a_width_in_every_direction(size, degrees):
    y, x = np.mgrid[-100:100, -100:100]
    across = np.abs(x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees)))
    for width, stays in ((0.75 * size, False), (1.25 * size, True)):
        bar = (across < width / 2) * np.uint8(255)
        assert opened(bar, size)[100, 100] == 255 * stays
        assert np.array_equal(closed(~bar, size), ~opened(bar, size))
        assert (opened(bar, size) <= bar).all()


def test_the_median_of_two_labels_is_the_usual_one():
    labels = np.random.default_rng(0).integers(2, size=(30, 40), dtype=np.uint8)
    assert np.array_equal(median_labels(labels, 5), cv2.medianBlur(labels, 5))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(0, 1000), st.integers(1, 14), st.integers(1, 14), st.integers(0, 8))
def test_pieces_are_connected_and_large_enough(seed, height, width, min_size):
    labels = np.random.default_rng(seed).integers(3, size=(height, width))
    pieces, count = connected_pieces(labels, min_size)

    def parts(mask):
        return cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[0] - 1

    assert [parts(pieces == piece) for piece in range(pieces.max() + 1)] == [1] * count
    assert np.bincount(pieces.ravel()).min() >= min(min_size, labels.size)
    if min_size <= 1:
        assert count == sum(parts(labels == label) for label in range(3))
        assert len(set(zip(pieces.flat, labels.flat, strict=True))) == count
