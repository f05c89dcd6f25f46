"""Covering, Rand index and variation of information."""

import cv2
import numpy as np
import pytest
import sklearn.metrics
from pictures import bands

import bgsub
from bgsub.evaluation.regions import score_regions, score_stills


def test_scores_of_a_known_case():
    found, truth = np.array([[5, 5, 5, 9]]), np.array([[1, 1, 2, 2]])
    scores = score_regions(found, [truth, found])
    assert scores.regions == 2
    assert scores.covering == pytest.approx(((2 / 3 + 1 / 2) / 2 + 1) / 2)


def test_rand_index_and_variation_agree_with_scikit_learn():
    found, truth = np.random.default_rng(0).integers(5, size=(2, 600)) // [[1], [2]]
    information = sklearn.metrics.mutual_info_score
    nats = information(found, found) + information(truth, truth) - 2 * information(found, truth)
    scores = score_regions(found, [truth])
    assert (scores.rand_index, scores.variation) == pytest.approx(
        (sklearn.metrics.rand_score(found, truth), nats / np.log(2))
    )


@pytest.fixture
def folder(tmp_path):
    image, truth = bands()
    files = {
        "images/a.png": image,
        "images/a_1.png": image,
        "groundtruth/a_2.png": truth.astype(np.uint16) * 300,
    }
    for name, pixels in (files | {"groundtruth/a_1_1.png": np.full_like(image, 9)}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / name), pixels)
    return tmp_path


def test_a_folder_gives_a_row_for_each_image(folder):
    rows = list(score_stills(folder, lambda image: bgsub.segment(image).regions))
    assert [(row.name, row.regions) for row in rows] == [("a", 3), ("a_1", 3)]
    assert [row.covering for row in rows] == pytest.approx([1, 1 / 3], abs=0.01)


def test_a_truth_of_another_size_or_none_is_named(folder):
    cv2.imwrite(str(folder / "groundtruth/a_2.png"), np.zeros((4, 4), np.uint8))
    with pytest.raises(bgsub.Error, match=r"a_2\.png: is 4x4"):
        list(score_stills(folder, np.zeros_like))
    (folder / "groundtruth/a_2.png").unlink()
    with pytest.raises(bgsub.Error, match=r"a\.png: has no truth"):
        list(score_stills(folder, np.zeros_like))
