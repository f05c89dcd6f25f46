import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bgsub.video import render
from bgsub.video.matte import soft_alpha


def disc(shift=0):
    alpha = np.zeros((1080, 1200), np.uint8)
    return cv2.circle(alpha, (600 + shift, 540), 300, 255, -1)


def test_the_edge_follows_the_picture_where_the_mask_is_off():
    truth = cv2.GaussianBlur(disc(), (0, 0), 1)
    share = truth[..., None] / 255
    image = (share * (40, 60, 200) + (1 - share) * (170, 150, 90)).astype(np.uint8)
    mask = disc(shift=3)
    errors = [np.abs(alpha.astype(int) - truth).sum() for alpha in (soft_alpha(image, mask), mask)]
    assert errors[0] < 0.3 * errors[1]


def test_the_mask_decides_where_the_colours_are_alike():
    alpha = soft_alpha(np.full((1080, 1200, 3), 128, np.uint8), disc())
    assert np.count_nonzero((alpha > 127) != (disc() > 0)) < 20


def test_a_blurred_backdrop_hides_detail_and_has_no_halo():
    stripes = np.where(np.arange(1200) // 7 % 2, 200, 100).astype(np.uint8)
    image = np.where(disc()[..., None], (0, 0, 255), stripes[:, None]).astype(np.uint8)
    picture = render.Backdrop("blur").behind(image, disc())
    outside = picture[cv2.dilate(disc(), np.ones((15, 15), np.uint8)) == 0].astype(int)
    assert outside.std() < 8 and np.abs(outside[:, 2] - outside[:, 0]).max() < 12
    assert picture[540, 600].tolist() == [0, 0, 255]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([0, 0.02, 0.5, 1]), st.integers(0, 99))
def test_any_size_and_mask_can_be_drawn(height, width, share, seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, (height, width, 3), np.uint8)
    mask = (rng.random((height, width)) < share).astype(np.uint8) * 255
    np.testing.assert_array_equal(render.overlay(image, mask)[mask == 0], image[mask == 0])
    cut = render.cutout(image, mask)
    alpha = cut[..., 3:] / 255
    over_white = render.Backdrop("white").behind(image, mask)
    assert over_white == pytest.approx(alpha * cut[..., :3] + (1 - alpha) * 255, abs=0.51)
    assert render.Backdrop("blur").behind(image, mask).shape == image.shape
    assert share not in (0, 1) or (alpha == share).all()
