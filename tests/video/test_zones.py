import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import read_video, run, run_ok, scene, write_video
from hypothesis import given, settings
from hypothesis import strategies as st

import bgsub
from bgsub.video.zones import Zone, Zones

TOP = [[0, 0], [160, 0], [160, 60], [0, 60]]
LEFT = [[0, 0], [0.625, 0], [0.625, 1], [0, 1]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def last_mask(**zones):
    return list(bgsub.process(scene(), **zones))[-1].mask


def extent(mask):
    return cv2.boundingRect(mask)


def test_ignoring_wins_over_watching():
    assert extent(last_mask()) == pytest.approx((82, 40, 30, 40), abs=1)
    assert extent(last_mask(ignore={"top": TOP})) == pytest.approx((82, 60, 30, 20), abs=1)
    assert extent(last_mask(watch={"left": LEFT})) == pytest.approx((82, 40, 18, 40), abs=1)
    both = last_mask(watch={"left": LEFT}, ignore={"top": TOP})
    assert extent(both) == pytest.approx((82, 60, 18, 20), abs=1)


@pytest.mark.parametrize(
    ("name", "paper", "paint"),
    [
        ("a.png", 0, 255),
        ("a.png", 0, 1),
        ("a.jpg", (0, 0, 0), (0, 0, 255)),
        ("a.png", (9, 9, 9, 0), (0, 0, 0, 255)),
    ],
)
def test_a_mask_image_of_any_size_and_paint(name, paper, paint):
    image = np.full((240, 320, np.size(paper)), paper, np.uint8)
    image[:120] = paint
    cv2.imwrite(name, image)
    assert extent(last_mask(ignore={"top": name})) == pytest.approx((82, 60, 30, 20), abs=1)


def test_zones_change_while_it_runs():
    results = bgsub.process(write_video("a.mp4", scene()))
    before = [next(results) for _ in range(30)][-1]
    results.zones.replace([Zone("top", TOP, ignore=True)])
    after = next(results)
    assert before.mask[:60].any() and after.mask[60:].any()
    assert not any(getattr(after.detection, name)[:60].any() for name in ("mask", "moving", "probability"))


def test_the_file_and_the_options_agree():
    write_video("a.mp4", scene())
    Path("a.toml").write_text("hold = 9\n" + Zones.of({"门 1": LEFT}, {"top": TOP}).as_toml(), "utf-8")
    run_ok("a.mp4", "--config", "a.toml", "--mask", "file.mkv")
    run_ok("a.mp4", "--watch", "0,0 100,0 100,120 0,120", "--ignore", f"top={TOP}", "--mask", "line.mkv")
    masks = [read_video(name, "gray")[1][-1] for name in ("file.mkv", "line.mkv")]
    assert extent(masks[0]) == extent(masks[1]) == pytest.approx((82, 60, 18, 20), abs=2)


@settings(derandomize=True, max_examples=30, database=None)
@given(st.text(min_size=1).filter(lambda name: name.strip() and name.isprintable()))
def test_any_name_survives_the_file(name):
    assert tomllib.loads(Zones.of({name: LEFT}).as_toml()) == {"watch": {name: LEFT}}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[watch]\ndoor = [[0, 0], [9, 9]]", "3 to 10,000 corners"),
        ("[watch]\ndoor = [[0, 0], [5, 5], [9, 9]]", "no area"),
        ("[watch]\ndoor = [0, 0, 9, 9, 9, 0]", "[x, y] corners"),
        ("[watch]\ndoor = [[0, 0], [9, nan], [9, 0]]", "not a position"),
        ("[watch]\ndoor = [[200, 0], [300, 0], [300, 90]]", "outside the frame of 160x120"),
        ("[ignore]\ntree = 'absent.png'", "absent.png"),
        (f"[ignore]\ntop = {TOP}\nhold = 3", "above the line [ignore]"),
        (f"watch = {TOP}", "give each zone a name"),
        (f"watch.a = {TOP}\nignore.a = {TOP}", "two zones"),
    ],
)
def test_a_wrong_zone_is_named(text, words):
    Path("a.toml").write_text(text)
    done = run(write_video("a.mp4", scene(2)), "--config", "a.toml")
    assert done.exit_code and words in done.stderr
