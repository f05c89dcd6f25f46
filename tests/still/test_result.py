"""Smoothing, regions and the outputs of a result."""

import json
import pickle

import cv2
import numpy as np
import pytest
from make_shapes import random_shapes
from pictures import COLOURS, bands, noisy

import bgsub
from bgsub.evaluation.regions import score_regions

NOISY, HALVES = bands(2, 25, colours=[100, 140])


def test_costs_and_energies_are_those_of_the_potts_model():
    result = bgsub.segment(NOISY, 2, beta=0.7, neighbours=4, data_weight=2)
    costs = result.costs()

    def energy(labels):
        borders = (labels[1:] != labels[:-1]).sum() + (labels[:, 1:] != labels[:, :-1]).sum()
        return np.take_along_axis(costs, labels[..., None], 2).sum(dtype=float) + 0.7 * borders

    assert np.array_equal(costs.argmin(axis=2), result.raw_labels)
    assert result.energies[0] == pytest.approx(energy(result.raw_labels))
    assert result.energies[-1] == pytest.approx(energy(result.labels))
    assert result.energies == sorted(result.energies, reverse=True)
    odds = np.log(result.probabilities(0) / result.probabilities(1))
    assert np.allclose(costs[..., 1] - costs[..., 0], 2 * odds, atol=1e-3)


def test_coarse_to_fine_finds_a_lower_energy():
    single, layered = (bgsub.segment(NOISY, 2, levels=levels) for levels in (1, 3))
    assert layered.energies[-1] < single.energies[-1]
    assert np.mean(layered.labels == HALVES) > 0.99


def test_sweeps_stop_at_the_cap():
    assert len(bgsub.segment(NOISY, 2, max_sweeps=2).sweeps) == 2 < len(bgsub.segment(NOISY, 2).sweeps)


@pytest.mark.parametrize("priors", ["20,1", [20, 1], np.array([0.95, 0.05])])
def test_priors_favour_a_class(priors):
    assert bgsub.segment(NOISY, 2, priors=priors, beta=0).shares[0] > 0.7


def test_contrast_keeps_a_thin_line_that_plain_smoothing_removes():
    image = bands(2, 3, colours=[100, 150])[0]
    image[:, 20] = 150
    assert not bgsub.segment(image, 2, beta=100).labels[:, 20].any()
    assert bgsub.segment(image, 2, beta=100, contrast=10).labels[:, 20].all()


@pytest.mark.parametrize("scale", [1, 9])
def test_two_objects_of_one_class_are_two_regions(scale):
    truth = np.zeros((90, 140), np.uint8)
    truth[20:50, 20:50], truth[40:75, 85:120] = 1, 2
    truth = truth.repeat(scale, axis=0).repeat(scale, axis=1)
    result = bgsub.segment(noisy(COLOURS[[0, 1, 1]][truth], 8))
    assert (result.k, result.regions.max(), result.pieces.max()) == (2, 2, 2)
    assert np.mean(result.regions == truth) > 0.998


@pytest.mark.parametrize("noise", [0, 2, 6])
def test_flat_grey_steps_are_regions_but_a_ramp_is_not_cut_into_steps(noise):
    truth = np.tile(np.arange(400) // 50, (300, 1))
    regions = bgsub.segment(noisy(np.dstack([30 + 28 * truth] * 3), noise)).regions
    assert np.mean(regions == truth) > 0.99
    ramp = np.tile(np.linspace(30, 226, 400), (300, 1))
    assert bgsub.segment(noisy(np.dstack([ramp] * 3), noise)).regions.max() < 3


def test_squares_that_touch_at_a_corner_are_two_regions():
    board = (np.indices((320, 320)) // 80).sum(axis=0) % 2 * 255
    assert np.array_equal(np.bincount(bgsub.segment(board.astype(np.uint8)).regions.ravel()), [6400] * 16)


@pytest.mark.parametrize("gain", [np.uint8(1), np.uint16(3), np.uint16(257)])
def test_a_cutout_holds_its_class_s_exact_pixels_and_no_others(gain):
    image, truth = bands()
    cutout = bgsub.segment(image * gain, 3).cutout(1)
    assert np.array_equal(cutout[truth == 1, :3], image[truth == 1] * gain)
    assert (cutout[truth == 1, 3] == np.iinfo(gain.dtype).max).all()
    assert not cutout[truth != 1].any()


def test_regions_cover_drawn_shapes_and_are_connected():
    rng, coverings = np.random.default_rng(99), []
    for _ in range(10):
        image, truth = random_shapes(rng)
        regions = bgsub.segment(image, 1).regions
        coverings.append(score_regions(regions, [truth]).covering)
        for number in range(regions.max() + 1):
            assert cv2.connectedComponents((regions == number).view(np.uint8), connectivity=4)[0] == 2
    assert np.mean(coverings) > 0.95


def test_merge_sets_how_many_regions_there_are():
    counts = [bgsub.segment(bands()[0], merge=merge).regions.max() + 1 for merge in (0, 0.5, 1)]
    assert counts[0] > 100
    assert counts[1:] == [3, 1]


def test_pictures():
    image, truth = bands()
    result = pickle.loads(pickle.dumps(bgsub.segment(image)))
    means = np.array([image[truth == label].mean(axis=0) for label in range(3)]).round()
    assert np.array_equal(result.mean_colours(), means[truth])
    assert len(np.unique(result.palette().reshape(-1, 3), axis=0)) == 3
    assert np.flatnonzero((result.boundaries() != image).any(axis=(0, 2))).tolist() == [40, 80]
    with pytest.raises(ValueError, match="0 to 2"):
        result.cutout(3)


def test_distances_single_out_a_stain():
    image = bands()[0]
    model = bgsub.segment(image).model
    image[10:14, 10:14] = 128
    distances = model.predict(image).distances()
    assert 1 < np.median(distances) < 2
    assert distances[10:14, 10:14].min() > 6


def test_the_summary_is_strict_json():
    summary = json.loads(
        json.dumps(bgsub.segment(bands(2, 1)[0], criterion="silhouette").summary(), allow_nan=False)
    )
    assert summary["classes"][1] == {"label": 1, "colour": "#c81e1e", "share": 0.5}
    assert summary["iterations"] == len(summary["history"]) > 0
    assert (summary["k_curve"]["best"], summary["k_curve"]["scores"][0]) == (2, None)


@pytest.mark.parametrize(
    "keywords", [{}, {"k": 2, "beta": 0, "space": "hue", "method": "fcm", "position": 1}]
)
def test_the_report_shows_the_input_and_the_classes(keywords):
    result = bgsub.segment(bands(3, 1)[0], **keywords)
    report = result.report()
    for colour in (COLOURS[1], result.palette()[0, 0]):
        assert (np.abs(report - colour.astype(int)).max(axis=2) < 5).mean() > 0.01
