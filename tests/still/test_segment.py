"""`bgsub.segment`: classes, the choice of K, features and the images that it takes."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import COLOURS, bands, noisy

import bgsub
from bgsub.still.settings import SegmentSettings

every_method = pytest.mark.parametrize("method", ["gmm", "kmeans", "fcm"])


def right(image, truth, *arguments, **keywords):
    return np.mean(bgsub.segment(image, *arguments, **keywords).labels == truth)


def photo_like(size=(90, 120)):
    coarse = np.random.default_rng(0).uniform(0, 255, (4, 5, 3))
    return noisy(cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC), 2)


@every_method
@pytest.mark.parametrize("space", ["lab", "rgb", "ab", "hsv", "hue"])
def test_classes_run_from_dark_to_light(method, space):
    assert right(*bands(), 3, method=method, space=space) == 1


@every_method
@pytest.mark.parametrize("k", [1, 2, 4, 6])
@pytest.mark.parametrize("noise", [0, 1, 6, 15])
def test_auto_finds_the_flat_colours(method, k, noise):
    image, truth = bands(k, noise)
    result = bgsub.segment(image, method=method)
    assert result.k == k
    assert np.mean(result.labels == truth) > 0.998


def test_auto_is_not_misled_by_jpeg_fringes_or_by_noise_that_hides_the_valleys():
    assert bgsub.segment(cv2.imdecode(cv2.imencode(".jpg", bands(4, 3, size=(100, 300))[0])[1], 1)).k == 4
    assert right(*bands(3, 20, colours=[60, 120, 180])) > 0.99


@pytest.mark.parametrize("k", [5, 7])
def test_auto_parts_close_colours_under_strong_noise(k):
    colours = 100 + 55 * np.array(np.unravel_index(np.arange(k), (2, 2, 2))).T
    assert bgsub.segment(bands(k, 16, colours, size=(150, 280))[0]).k == k


@pytest.mark.parametrize("size", [(120, 90), (2000, 91)])
def test_auto_tells_noise_from_the_edges_of_narrow_stripes(size):
    assert bgsub.segment(bands(6, 20, size=size)[0]).k == 6


@pytest.mark.parametrize(("side", "noise"), [(64, 4), (64, 12), (120, 12)])
def test_auto_gives_no_class_to_the_corners_of_a_checkerboard(side, noise):
    board = (np.indices((side, side)) // 16).sum(axis=0) % 2
    assert bgsub.segment(noisy(np.array([[230] * 3, [20] * 3])[board], noise)).k == 2


def test_auto_stops_on_a_photo_where_bic_does_not():
    result = bgsub.segment(photo_like())
    assert 4 <= result.k == result.k_curve.best <= 10
    assert bgsub.segment(photo_like(), criterion="bic").k == 12


@pytest.mark.parametrize("criterion", ["elbow", "davies-bouldin", "silhouette"])
def test_other_criteria(criterion):
    assert right(*bands(4), criterion=criterion) == 1


@pytest.mark.parametrize("k", ["auto", 3])
def test_a_small_distinct_object_keeps_its_class_unless_asked(k):
    image, _ = bands(2, 8, size=(400, 600))
    image[50:55, 50:55] = noisy(np.full((5, 5, 3), COLOURS[2]), 8)
    labels = bgsub.segment(image, k).labels
    assert (labels[50:55, 50:55] == 2).all()
    assert (labels == 2).sum() == 25
    assert bgsub.segment(image, k, min_share=0.01).shares == pytest.approx([0.5, 0.5], abs=0.001)


def test_auto_gives_a_class_to_a_small_object_in_a_large_photo():
    image = photo_like((1000, 1500)) // np.uint8(2)
    image[50:58, 50:58] = 250, 20, 250
    labels = bgsub.segment(image).labels
    assert (labels == labels[54, 54]).sum() == 64


@every_method
@pytest.mark.parametrize("k", ["auto", 5])
@pytest.mark.parametrize(
    "colours", [[(9, 99, 199)], [0, 254, 255], [(0, 0, 0), (100, 100, 100), (100, 101, 100)]]
)
def test_fewer_colours_than_k_give_a_class_each(method, k, colours):
    image, truth = bands(len(colours), 0, colours)
    result = bgsub.segment(image, k, method=method)
    assert result.k == len(colours)
    assert np.array_equal(result.labels, truth)
    assert np.isfinite([result.probabilities(), result.costs()]).all()


def test_reds_on_both_sides_of_hue_zero_are_one_class():
    image, truth = bands(4, 2, [(20, 40, 200), (40, 20, 200), (60, 200, 50), (60, 200, 50)])
    for space in ("hsv", "hue"):
        assert right(image, truth // 2, 2, space=space) == 1


def test_hue_ignores_shading():
    image, truth = bands(2, 0, [(30, 30, 220), (30, 220, 30)])
    assert right(noisy(image * np.linspace(0.2, 1, 60)[:, None, None], 1), truth, 2, space="hue") == 1


def test_position_parts_two_areas_of_one_colour():
    image, _ = bands(3, colours=COLOURS[[0, 1, 0]])
    assert len(set(bgsub.segment(image, 3, position=1).labels[30, [5, 60, 115]])) == 3


@pytest.mark.parametrize(
    "cure", [{"beta": 1}, {"blur": 2}, {"superpixels": 60}, {"median": 7}, {"beta": 1, "neighbours": 4}]
)
def test_each_kind_of_smoothing_removes_noise(cure):
    image, truth = bands(2, 14, colours=[100, 140])
    assert right(image, truth, 2, beta=0) < 0.94
    assert right(image, truth, 2, **{"beta": 0} | cure) > 0.98


def test_otsu_starts_at_opencv_s_threshold():
    grey = photo_like()[..., 0].copy()
    truth = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1]
    assert right(grey, truth, start="otsu", method="kmeans", space="rgb", max_iter=0, beta=0) > 0.99


def test_lab_is_opencv_s():
    image = bands(6, 0)[0]
    expected = cv2.cvtColor(COLOURS[None].astype(np.float32) / 255, cv2.COLOR_BGR2Lab)[0]
    assert bgsub.segment(image).model.gaussians.means == pytest.approx(expected, abs=0.4)


@pytest.mark.parametrize(
    "form",
    [
        lambda image: image * np.uint16(257),
        lambda image: (image * np.uint16(257)).astype(">u2"),
        lambda image: image / 255,
        lambda image: (image / 255).astype(np.float16),
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: image.repeat(2, axis=1)[:, ::2],
        np.asfortranarray,
        lambda image: np.broadcast_to(image, image.shape),
    ],
)
def test_every_form_of_an_image_gives_the_same_labels(form):
    assert np.array_equal(bgsub.segment(form(photo_like())).labels, bgsub.segment(photo_like()).labels)


@every_method
@pytest.mark.parametrize("k", ["auto", 3])
def test_a_faint_16_bit_image_with_a_hot_pixel(method, k):
    grey, truth = bands(3, 4, colours=[20, 60, 100])
    image = grey + np.uint16(30_000)
    image[0, -1] = 65535
    result = bgsub.segment(image, k, method=method)
    assert np.mean(result.labels == truth) > 0.999
    assert result.mean_colours()[30, [5, 60, 115], 0] == pytest.approx([30_020, 30_060, 30_100], abs=1)


@pytest.mark.parametrize(
    "keywords", [{}, {"blur": 2, "k": 2}, {"superpixels": 50, "k": 2}, {"position": 0.1, "k": 2}]
)
def test_transparent_pixels_take_no_part(keywords):
    image, truth = bands(3)
    bgra = np.dstack([image, np.where(truth == 1, 0, 255).astype(np.uint8)])
    result = bgsub.segment(bgra, **keywords)
    assert result.colours == pytest.approx(COLOURS[[0, 2]], abs=1)
    assert result.shares.tolist() == [0.5, 0.5]
    assert np.array_equal(result.mean_colours()[..., 3], bgra[..., 3])
    assert np.array_equal(result.regions, truth)


def test_threads_change_no_byte_and_the_image_is_left_alone():
    image = photo_like((900, 1100))
    before = image.copy()
    one, three = (bgsub.segment(image, threads=threads) for threads in (1, 3))
    assert np.array_equal(image, before)
    regions = one.regions
    image[:] = 0
    assert np.array_equal(one.labels, three.labels)
    assert np.array_equal(regions, three.regions)


CHOICES = {spec.name: st.sampled_from(spec.choices) for spec in SegmentSettings.specs() if spec.choices}
NUMBERS = {
    "position": [0.5],
    "blur": [0.5, 30],
    "superpixels": [1, 7, 1000],
    "beta": [0, 50],
    "levels": [4],
    "contrast": [9],
    "opening": [3],
    "closing": [4],
    "median": [31],
    "min_share": [0.3, 1],
    "max_iter": [0, 1],
    "merge": [0, 1],
}
OPTIONS = (
    CHOICES | {name: st.sampled_from(values) for name, values in NUMBERS.items()} | {"k": st.integers(1, 9)}
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.integers(1, 20),
    st.integers(1, 20),
    st.sampled_from([1, 3, 4]),
    st.sampled_from([1, 2, 256]),
    st.fixed_dictionaries({}, optional=OPTIONS),
)
@pytest.mark.filterwarnings("error")
def test_any_settings_on_any_tiny_image(height, width, channels, levels, keywords):
    image = np.random.default_rng(0).integers(levels, size=(height, width, channels), dtype=np.uint8)
    image[0, 0, -1] = levels - 1 or 1
    if keywords.get("start") == "otsu":
        keywords["k"] = 2
    result = bgsub.segment(image, **keywords)
    assert result.labels.shape == result.regions.shape == (height, width)
    assert result.labels.max() < result.k
    assert result.shares.sum() == pytest.approx(1)
    assert result.shares.min() >= keywords.get("min_share", 0)
    assert np.allclose(result.probabilities().sum(axis=2), 1, atol=1e-5)
    assert np.isfinite([result.distances(), result.match()]).all()


@pytest.mark.parametrize(
    ("image", "keywords", "words"),
    [
        (None, {}, "NumPy array"),
        (np.zeros((0, 4, 3), np.uint8), {}, "empty"),
        (np.zeros((4, 4, 2), np.uint8), {}, "grey, BGR or BGRA"),
        (np.zeros((4, 4), int), {}, "uint8"),
        (np.full((4, 4), 255.0), {}, "0..1"),
        (np.full((4, 4), np.nan), {}, "NaN"),
        (np.zeros((4, 4, 4), np.uint8), {}, "transparent"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), {}, "250 megapixels"),
        (bands()[0], {"k": 0}, "k must be 1 to 255"),
        (bands()[0], {"k": 2.5}, "k must be int"),
        (bands()[0], {"metod": "fcm"}, "did you mean 'method'"),
        (bands()[0], {"k": 3, "start": "otsu"}, "two classes"),
        (bands()[0], {"priors": "1,x"}, "priors must be"),
        (bands()[0], {"priors": "1,2"}, "there are 3 classes"),
    ],
)
def test_wrong_arguments_are_named(image, keywords, words):
    with pytest.raises((TypeError, ValueError), match=words):
        bgsub.segment(image, **keywords)
