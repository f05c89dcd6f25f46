"""`bgsub evaluate`, on small sequences whose scores can be worked out."""

import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from footage import BOX_ENTERS, box, scene

from bgsub.cli.main import main
from bgsub.evaluation.masks import find_sequences


def write_sequence(folder, frames, truths, scored=None):
    for part, prefix, images in ("input", "in", dict(enumerate(frames, 1))), ("groundtruth", "gt", truths):
        (folder / part).mkdir(parents=True)
        for number, image in images.items():
            cv2.imwrite(str(folder / part / f"{prefix}{number:06}.png"), image)
    if scored:
        (folder / "temporalROI.txt").write_text(scored, encoding="utf-8")


def write_crossing(folder, shift=0):
    """A box that the model finds, with a truth that is `shift` pixels off."""
    truths = {}
    for index in range(BOX_ENTERS, 25):
        truth = np.zeros((120, 160), np.uint8)
        truth[box(index)] = 255
        truths[index + 1] = np.roll(truth, shift, axis=1)
    write_sequence(folder, scene(25), truths, "16 25\n")


def evaluate(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)])


@pytest.mark.parametrize("scored", ["2 3", "\ufeff2\t3\r\n", " 2\n3\n\n", "2, 3"])
def test_counts_are_summed_over_the_scored_frames_and_pixels(tmp_path, scored):
    truth = np.array([[255, 255, 255, 0, 50, 85, 170, 0]], np.uint8)
    masks = [[255] * 8, [255, 0, 0, 255, 255, 255, 255, 0], [255, 255, 255, 0, 0, 0, 0, 0], [0] * 8]
    frames = [np.array([mask], np.uint8) for mask in masks]
    write_sequence(tmp_path, frames, dict.fromkeys(range(1, 5), truth), scored)
    seen = []

    def subtract(frame):
        seen.append(frame[..., 0])
        return seen[-1]

    scores = find_sequences(tmp_path)[0].score(subtract)
    assert scores[1:] == pytest.approx((2, 4 / 6, 4 / 6, 4 / 6))
    assert np.array_equal(seen, frames[:3])


def test_the_table_and_json_give_each_sequence_and_the_mean(tmp_path):
    write_crossing(tmp_path / "easy" / "exact")
    write_crossing(tmp_path / "hard" / "off", shift=15)
    report = json.loads(evaluate(tmp_path, "--json").stdout)
    exact, off = report["sequences"]
    assert (exact["name"], off["name"], off["frames"]) == ("easy/exact", "hard/off", 10)
    assert exact["f_measure"] > 0.95
    assert off["f_measure"] == pytest.approx(0.5, abs=0.03)
    assert report["mean"]["recall"] == pytest.approx((exact["recall"] + off["recall"]) / 2)
    last = evaluate(tmp_path).stdout.splitlines()[-1].split()
    assert last == ["mean", *(f"{score:.3f}" for score in report["mean"].values())]


def test_settings_reach_the_model(tmp_path):
    write_crossing(tmp_path)
    assert json.loads(evaluate(tmp_path, "--json", "--min-area", 5000).stdout)["mean"]["recall"] == 0


def test_error_pictures_colour_each_outcome_and_are_not_overwritten(tmp_path):
    write_crossing(tmp_path / "off", shift=15)
    assert evaluate(tmp_path / "off", "--errors", tmp_path / "errors").exit_code == 0
    pictures = sorted((tmp_path / "errors" / "off").iterdir())
    assert [path.name for path in pictures] == [f"{number:06}.png" for number in range(16, 26)]
    row = cv2.imread(str(pictures[0]))[60]
    assert [row[x].argmax() for x in (17, 32, 47)] == [2, 1, 0]
    assert np.ptp(row[100]) == 0
    assert "exists already" in evaluate(tmp_path / "off", "--errors", tmp_path / "errors").stderr


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("temporalROI.txt", "16", "the first and the last"),
        ("temporalROI.txt", "16 26", "no image for frame 26"),
        ("groundtruth/gt000020.png", "text", "gt000020.png"),
        ("groundtruth/gt000020.png", np.ones((120, 160), np.uint8), "the level 1;"),
        ("groundtruth/gt000020.png", np.zeros((12, 16), np.uint8), "is 16x12"),
        ("input/in000003.png", np.zeros((12, 16), np.uint8), "in000003.png: the frame size is 16x12"),
    ],
)
def test_a_faulty_sequence_is_named(tmp_path, name, content, cause):
    write_crossing(tmp_path)
    if isinstance(content, str):
        (tmp_path / name).write_text(content)
    else:
        cv2.imwrite(str(tmp_path / name), content)
    result = evaluate(tmp_path)
    assert result.exit_code == 1
    assert cause in result.stderr.splitlines()[-1]


def test_a_folder_without_truth_is_an_error(tmp_path):
    assert "holds no sequence" in evaluate(tmp_path).stderr
    assert "is not a folder" in evaluate(tmp_path / "missing").stderr


def test_stills_are_scored_by_their_regions(tmp_path):
    truth = np.zeros((90, 120), np.uint8)
    truth[:, 50:] = 1
    photo = np.array([(30, 40, 200), (200, 160, 40)], np.uint8)[truth]
    for name, image in ("images/flag.png", photo), ("groundtruth/flag_1.png", truth):
        (tmp_path / name).parent.mkdir()
        cv2.imwrite(str(tmp_path / name), image)
    mean = json.loads(evaluate(tmp_path, "--json").stdout)["mean"]
    assert mean == pytest.approx({"covering": 1, "rand_index": 1, "variation": 0}, abs=0.02)
    assert evaluate(tmp_path, "--hold", 3).exit_code == 2
