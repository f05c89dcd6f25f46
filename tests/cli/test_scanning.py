"""The outputs of a scan: events, boxes, clips and the report."""

import csv
import json
import shutil
import signal
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from benchmarks.chromium import launched
from footage import (
    BGSUB,
    FPS,
    assert_spans,
    loud_stretch,
    program,
    read_video,
    run,
    run_ok,
    visits,
    wait_for,
    write_video,
)
from servers import PASSWORD, MjpegServer

import bgsub

SPANS = [(2, 3), (6, 7)]
LANE = "0,30 160,30 160,90 0,90"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("scan") / "door.mp4", visits(8, SPANS), beep_at=2.5)


@pytest.fixture(autouse=True)
def door(recording, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(recording, tmp_path)


def loaded(path):
    return json.loads(Path(path).read_text())


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def has_box(picture):
    return (picture[60, :, 2].astype(int) - picture[60, :, 1] > 150).sum() > 20


def test_json_csv_a_pipe_and_the_library_agree():
    assert "2 events" in run_ok("door.mp4", "--events", "e.json").stdout
    events = loaded("e.json")
    assert_spans(events, SPANS)
    assert events == json.loads(json.dumps([event.as_dict() for event in bgsub.scan("door.mp4")]))
    assert list(map(json.loads, run_ok("door.mp4", "--events", "-").stdout.splitlines())) == events
    run_ok("door.mp4", "--events", "e.csv")
    for row, event in zip(csv.DictReader(Path("e.csv").read_text().splitlines()), events, strict=True):
        numbers = [float(row[name]) for name in ("start", "end", "peak", "x", "y", "width", "height")]
        assert numbers == [event["start"], event["end"], event["peak"], *event["box"]]


def test_no_event_is_an_empty_list():
    run_ok("door.mp4", "--events", "e.json", "--clips", "clips/", "--report", "r.html", "--duration", 1)
    assert loaded("e.json") == loaded("clips/door.clips.json") == []
    assert "Nothing moved" in Path("r.html").read_text()


def test_names_in_csv_are_no_formulas():
    Path("door.mp4").rename('=1+1,"门".mp4')
    run_ok('=1+1,"门".mp4', "--events", "e.csv", "--watch", f"@SUM(A1)={LANE}")
    row = next(csv.DictReader(Path("e.csv").read_text("utf-8").splitlines()))
    assert (row["source"], row["zones"]) == ('\'=1+1,"门".mp4', "'@SUM(A1)")


def test_a_scan_makes_nothing_of_the_full_size(monkeypatch):
    write_video("large.mp4", [cv2.resize(frame, (1280, 960)) for frame in visits(1.6, [(0.6, 1.6)])])
    monkeypatch.delattr("bgsub.media.conversion.PictureConverter.image")
    monkeypatch.delattr("bgsub.video.detection.Detection.mask")
    run_ok("large.mp4", "--events", "e.json", "--boxes", "b.jsonl", "--clips", "clips/")
    assert loaded("e.json")[0]["box"] == pytest.approx([80, 320, 1008, 320], abs=40)


def test_boxes_have_a_line_for_each_frame():
    run_ok("door.mp4", "--boxes", "b.jsonl", "--step", 2)
    lines = list(map(json.loads, Path("b.jsonl").read_text().splitlines()))
    assert [(line["index"], line["time"]) for line in lines] == [(i, i / FPS) for i in range(0, 200, 2)]
    assert lines[10]["blobs"] == []
    assert lines[30]["blobs"][0]["box"] == pytest.approx([50, 40, 30, 40], abs=3)


def test_the_overlay_draws_boxes_and_the_time():
    for folder, options in ("plain/", []), ("drawn/", ["--draw-boxes", "--draw-time"]):
        run_ok("door.mp4", "--overlay", folder, "--duration", 2.5, *options)
    changed = (cv2.imread("plain/000061.png") != cv2.imread("drawn/000061.png")).any(axis=2)
    assert cv2.boundingRect(changed[:95].view(np.uint8)) == pytest.approx((47, 37, 36, 46), abs=4)
    assert changed[105:, :40].mean() > 0.9


@pytest.mark.parametrize("step", [1, 3])
def test_a_clip_has_its_padding_sound_and_speed(step):
    run_ok("door.mp4", "--clips", "clips/", "--pad-before", 1, "--pad-after", 0.6, "--step", step)
    listed = loaded("clips/door.clips.json")
    assert_spans(listed, SPANS)
    for entry in listed:
        times, pictures = read_video(f"clips/{entry['clip']}")
        assert times == pytest.approx(np.arange(len(times)) / FPS)
        assert len(times) / FPS == pytest.approx(2.6, abs=0.2)
        shown = [time for time, picture in zip(times, pictures, strict=True) if has_box(picture)]
        assert (shown[0], len(shown)) == (pytest.approx(1, abs=0.15), FPS)
        assert has_box(cv2.imread(f"clips/{entry['thumbnail']}"))
    assert loud_stretch("clips/door.event-001.mp4") == pytest.approx([1.5, 2.6], abs=0.2)


def test_clips_whose_padding_overlaps_are_both_whole():
    run_ok("door.mp4", "--clips", "clips/", "--pad-before", 4, "--pad-after", 4)
    lengths = [len(read_video(f"clips/door.event-00{number}.mp4")[0]) / FPS for number in (1, 2)]
    assert lengths == pytest.approx([7, 6], abs=0.2)


def test_a_new_scan_replaces_only_its_own_clips():
    run_ok("door.mp4", "--clips", "clips/")
    Path("clips/yard.event-002.mp4").write_text("another source's")
    assert run("door.mp4", "--clips", "clips/").exit_code == 1
    run_ok("door.mp4", "--clips", "clips/", "--min-length", 0.5, "--duration", 6.4, "--overwrite")
    assert names("clips") == [
        "door.clips.json",
        "door.event-001.jpg",
        "door.event-001.mp4",
        "yard.event-002.mp4",
    ]


def test_the_report_stands_alone_and_keeps_names_as_text():
    name, zone = "<img src=x> & $count.mp4", "<b>lane"
    Path("door.mp4").rename(name)
    run_ok(name, "--report", "out/r.html", "--clips", "clips/", "--watch", f"{zone}={LANE}")
    program("chromium")
    with launched() as browser:
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("out/r.html").resolve().as_uri())
        assert page.inner_text("h1") == name and page.locator("figure i").all_inner_texts() == [zone] * 2
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth == 160)")
        assert page.locator("img").count() == 3
        timeline, band = (page.locator(each).first.bounding_box() for each in (".timeline", ".timeline a"))
        assert (band["x"] - timeline["x"]) / timeline["width"] == pytest.approx(2 / 8, abs=0.02)
        assert len([url for url in requests if not url.startswith("data:")]) == 1
        page.click(".play")
        page.wait_for_function("() => document.querySelector('video')?.duration > 4")


def test_a_live_source_gives_each_event_and_clip_as_it_ends():
    camera = MjpegServer(visits(2, [(1.2, 2)]))  # in a loop, since start-up may cut the first event
    camera.start()
    options = "--events e.json --clips clips/ --gap 0.5 --pad-before 0.5 --pad-after 0.5"
    with subprocess.Popen([*BGSUB, "run", camera.url, *options.split()]) as child:
        try:
            wait_for(lambda: len(list(Path("clips").glob("*[0-9].mp4"))) > 1)
            event, clip = loaded("e.json")[1], sorted(Path("clips").glob("*[0-9].mp4"))[1]
            assert child.poll() is None and PASSWORD not in event["source"] + clip.name
            assert event["duration"] == pytest.approx(0.8, abs=0.3)
            assert read_video(clip)[0][-1] == pytest.approx(event["duration"] + 1, abs=0.3)
            child.send_signal(signal.SIGTERM)
            assert child.wait(30) == 0 and loaded("e.json")[1] == event
        finally:
            child.kill()
            camera.stop()


def test_a_camera_that_is_cut_off_gives_its_open_event_and_clip():
    camera = MjpegServer(visits(2.4, [(0.8, 2.4)]))
    camera.start()
    options = "--events e.json --clips clips/ --min-length 0"
    with subprocess.Popen([*BGSUB, "run", camera.url, *options.split()]) as child:
        try:
            wait_for(lambda: list(Path("clips").glob("*.partial.mp4")))
            camera.stop()
            wait_for(lambda: list(Path("clips").glob("*[0-9].mp4")) and Path("e.json").exists(), 10)
            assert child.poll() is None and len(loaded("e.json")) == 1
        finally:
            child.kill()
            camera.stop()
