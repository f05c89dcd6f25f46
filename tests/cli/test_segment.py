"""`bgsub segment`, with real files."""

import json
import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from pictures import COLOURS, ball, bands

from bgsub.cli.main import main
from bgsub.still.job import StillJob

IMAGE, TRUTH = bands()


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("photo.png", IMAGE)


def write(name, image):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(cv2.imencode(Path(name).suffix, image)[1].tobytes())


def read(name):
    return cv2.imdecode(np.fromfile(name, np.uint8), cv2.IMREAD_UNCHANGED)


def files():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def segment(arguments, status=0):
    done = CliRunner().invoke(main, ["segment", *arguments.split()], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def test_the_default_output_is_the_mean_colours():
    assert "photo.png: 120x60 in 3 classes" in segment("photo.png").stdout
    assert set(files()) == {"photo.png", "photo.segments.png"}
    assert np.abs(read("photo.segments.png") - COLOURS[TRUTH]).max() <= 1


def test_a_folder_gets_names_in_which_the_image_s_own_stays_text():
    write("{class}.png", IMAGE)
    segment("{class}.png -k 2 -o out/ --labels out/ --cutout out/ --summary out/")
    ends = "segments.png", "labels.png", "cutout0.png", "cutout1.png", "summary.json"
    assert {path.name for path in Path("out").iterdir()} == {"{class}." + end for end in ends}


def test_every_output():
    segment(
        "photo.png -k 3 --method fcm -o mean.jpg --labels labels.png --palette palette.png "
        "--boundaries b.png --regions regions.png --region-boundaries rb.png --cutout cut/{class}.png "
        "--probabilities p{class}.png --distances d.png --costs costs.npy --match match.npy "
        "--mask mask.png --summary s.json --report r.png"
    )
    assert np.array_equal(read("labels.png"), TRUTH)
    assert np.array_equal(read("regions.png"), TRUTH)
    assert np.array_equal(np.load("costs.npy").argmin(axis=2), TRUTH)
    assert np.array_equal(read("b.png"), read("rb.png"))
    for label in range(3):
        assert np.array_equal(read(f"cut/{label}.png")[..., 3] > 0, np.equal(TRUTH, label))
        assert np.array_equal(read(f"p{label}.png") > 127, np.equal(TRUTH, label))
    assert 40 < np.median(read("d.png")) < 100
    assert np.load("match.npy").mean() > 0.95
    assert read("mask.png").mean() > 250
    assert read("palette.png").shape == read("mean.jpg").shape == IMAGE.shape
    assert read("r.png").shape == (800, 1500, 3)
    assert json.loads(Path("s.json").read_text())["settings"]["method"] == "fcm"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("photo.png -o photo.png --overwrite", 1, "overwrite an input"),
        ("photo.png other/photo.png", 1, "two outputs"),
        ("photo.png -o other/photo.png", 1, "exists already"),
        ("photo.png --cutout other/{class}.png", 1, "other/2.png: exists already"),
        ("missing.jpg", 1, "missing.jpg: No such file"),
        ("photo.png --load-model photo.png", 1, "not a saved colour model"),
        ("photo.png --cutout c.png --class 7", 1, "photo.png: the class must be 0 to 2"),
        ("photo.png --seeds other/photo.png", 1, "nothing is painted"),
        ("photo.png --labels labels.jpg", 2, "must end in .png"),
        ("photo.png --cutout c.png", 2, "--class"),
        ("photo.png --class 1", 2, "--class needs --cutout"),
        ("photo.png --labels {class}.png", 2, "one file for all classes"),
        ("photo.png -k 0", 2, "k must be 1 to 255"),
        ("photo.png -k 3 --start otsu", 2, "two classes"),
        ("photo.png --train-masks m.png", 2, "--save-model"),
    ],
)
def test_what_cannot_work_is_refused_and_changes_nothing(arguments, status, words):
    write("other/photo.png", IMAGE)
    write("other/2.png", IMAGE)
    before = files()
    assert words in segment(arguments, status).stderr
    assert files() == before


def test_a_batch_goes_on_past_a_damaged_image_and_resumes():
    write("照片%d{}.jpg", IMAGE)
    Path("half.jpg").write_bytes(Path("照片%d{}.jpg").read_bytes()[:1500])
    stderr = segment(".", status=1).stderr
    assert "half.jpg: the image is damaged or cut short" in stderr
    assert "1 of 3 images failed" in stderr
    assert Path("照片%d{}.segments.png").exists()
    write("half.jpg", IMAGE)
    assert segment(". --skip-existing").stdout.count("wrote") == 1


@pytest.mark.parametrize("levels", [(1, 2), (128, 255)])
def test_grey_seeds_as_numbers_or_as_paint(levels):
    seeds = np.zeros(TRUTH.shape, np.uint8)
    seeds[5:9, 90:99], seeds[20:24, 5:9] = levels
    write("seeds/photo.png", seeds)
    segment("photo.png --seeds seeds/{stem}.png -k 3 --labels labels.png")
    assert np.array_equal(read("labels.png"), np.array([1, 2, 0])[TRUTH])


def test_train_on_masks_then_predict_a_folder():
    for number, ground in enumerate([(60, 160, 50), (200, 200, 200)]):
        for folder, image in zip(("balls", "masks"), ball(30, 30, ground), strict=True):
            write(f"{folder}/{number}.png", image)
    image, truth = ball(80, 40, (150, 60, 30))
    write("pitch/a.png", image)
    segment("balls --train-masks masks/{stem}.png --save-model ball.npz --space ab")
    segment("pitch --load-model ball.npz --mask found/{stem}.png --beta 2")
    assert np.mean(read("found/a.png") != truth) < 0.001
    assert "trained with space='ab'" in segment("pitch --load-model ball.npz --space lab", status=2).stderr


def test_images_that_train_together_share_their_classes():
    write("other.png", bands(2, colours=COLOURS[[2, 3]])[0])
    segment("photo.png other.png --save-model m.npz --labels {stem}.labels.png")
    assert [np.unique(read(f"{stem}.labels.png")).tolist() for stem in ("photo", "other")] == [
        [0, 1, 2],
        [2, 3],
    ]


def test_a_job_can_be_sent_to_another_process():
    job = StillJob("photo.png", {"labels": "l.png"}, {}, StillJob("photo.png", {}, {}).segmented().model)
    assert pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(job)).run())).written == ["l.png"]
    assert np.array_equal(read("l.png"), TRUTH)
