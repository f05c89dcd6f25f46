"""Seeds, and models that are trained once and applied to other images."""

import cv2
import numpy as np
import pytest
from pictures import COLOURS, ball, bands

import bgsub
from bgsub import Segmenter

IMAGE, TRUTH = bands()


def strokes(ground, style=cv2.LINE_8, width=3):
    """The middle band is painted first, then the right, then the left."""
    for (x, y), paint in zip(
        [(50, 5), (90, 20), (10, 35)], [(255, 255, 0), (255, 0, 255), (0, 255, 255)], strict=True
    ):
        cv2.line(ground, (x, y), (x + 20, y + 9), (*paint, 255), width, style)
    return ground


@pytest.mark.parametrize("method", ["gmm", "kmeans", "fcm"])
def test_numbered_seeds_name_the_classes(method):
    seeds = np.zeros(TRUTH.shape, int)
    seeds[30, [20, 60, 100]] = 9, 2, 5
    assert np.array_equal(bgsub.segment(IMAGE, seeds=seeds, method=method).labels, np.array([2, 0, 1])[TRUTH])


@pytest.mark.parametrize(
    "seeds",
    [
        strokes(np.zeros((60, 120, 4), np.uint8)),
        strokes(np.zeros((60, 120, 4), np.uint8), cv2.LINE_AA),
        strokes(np.zeros_like(IMAGE), width=1),
        strokes(np.full_like(IMAGE, 255), cv2.LINE_AA),
        strokes(IMAGE.copy(), cv2.LINE_AA),
        cv2.imdecode(cv2.imencode(".jpg", strokes(IMAGE.copy(), cv2.LINE_AA, 5))[1], 1),
    ],
    ids=["layer", "soft layer", "thin on black", "soft on white", "on the picture", "saved as JPEG"],
)
def test_strokes_as_users_paint_them(seeds):
    assert np.array_equal(bgsub.segment(IMAGE, seeds=seeds).labels, np.array([2, 0, 1])[TRUTH])


def test_seeds_win_where_the_fit_would_drift():
    image, truth = bands(3, 3, colours=[(40, 40, 200), (40, 80, 200), (200, 200, 40)])
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[20:30, 10:20], seeds[20:30, 50:60] = 1, 2
    for method in ("gmm", "kmeans"):
        assert np.array_equal(bgsub.segment(image, seeds=seeds, method=method).labels[:, :80], truth[:, :80])
    assert np.array_equal(bgsub.segment(image, 3, seeds=seeds).labels, truth)


def test_painted_pixels_keep_their_class():
    seeds = np.zeros(TRUTH.shape, np.uint8)
    seeds[5:30, 5:30], seeds[5:30, 50:70], seeds[50, 10] = 1, 2, 2
    assert bgsub.segment(IMAGE, seeds=seeds, median=5).labels[50, 9:12].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("seeds", "words"),
    [
        (np.zeros((60, 120), np.uint8), "nothing is painted"),
        (IMAGE, "nothing is painted"),
        (np.ones((6, 12), np.uint8), "shape"),
        (TRUTH + 1, "k cannot be 2"),
    ],
)
def test_wrong_seeds_are_named(seeds, words):
    with pytest.raises(ValueError, match=words):
        bgsub.segment(IMAGE, 2, seeds=seeds)


@pytest.mark.parametrize(
    "keywords", [{}, {"method": "kmeans", "space": "rgb"}, {"method": "fcm", "position": 0.01}]
)
def test_classes_keep_their_numbers_and_colours(tmp_path, keywords):
    images = (bands(2, colours=COLOURS[pair])[0] for pair in ([0, 1], [2, 3]))
    Segmenter.train(images, **keywords).save(tmp_path / "m.npz")
    image, truth = bands(2, colours=COLOURS[[3, 1]] + 3, seed=1)
    result = Segmenter.load(tmp_path / "m.npz").predict(image)
    assert np.array_equal(result.labels, np.array([3, 1])[truth])
    assert result.colours == pytest.approx(COLOURS[:4], abs=1)


@pytest.mark.parametrize(
    "form", [lambda mask: mask, lambda mask: mask > 0, lambda mask: np.dstack([mask // 255] * 3)]
)
def test_a_model_of_one_thing_finds_it_on_another_ground(form):
    images, masks = zip(ball(30, 30, (60, 160, 50)), ball(80, 50, (200, 200, 200)), strict=True)
    image, truth = ball(60, 40, (30, 30, 170), seed=1)
    result = Segmenter.train(images, map(form, masks)).predict(image)
    assert np.mean(result.mask() != truth) < 0.001
    assert np.median(result.match()[truth > 0]) > 0.99 > 0.01 > result.match()[truth == 0].max()
    assert not result.mask(threshold=1).any()


def test_a_model_of_a_small_copy_labels_the_full_picture():
    model = bgsub.segment(IMAGE[::2, ::2]).model
    assert np.array_equal(model.predict(IMAGE, beta=0, k="auto").labels, TRUTH)
    with pytest.raises(ValueError, match="trained with space='lab'"):
        model.predict(IMAGE, space="rgb")


@pytest.mark.parametrize(
    ("images", "masks", "words"),
    [
        ([], None, "nothing to train on"),
        ([IMAGE], [TRUTH * 0], "nothing to train on"),
        ([IMAGE, IMAGE], [TRUTH], "one mask for each"),
        ([IMAGE], [TRUTH[:5]], "shape"),
        (IMAGE, None, "list of images"),
    ],
)
def test_wrong_training_data_is_named(images, masks, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Segmenter.train(images, masks)
