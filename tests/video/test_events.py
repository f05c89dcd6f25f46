"""`bgsub.scan` and a result's blobs."""

import cv2
import made_footage as made
import numpy as np
import pytest
from footage import BOX_COLOUR, FPS, assert_spans, box, scene, visits, write_video
from hypothesis import given, settings
from hypothesis import strategies as st

import bgsub
from bgsub.video.blobs import blobs_of

SPANS = [(1, 2), (3, 4), (7, 7.6)]


def scanned(spans=SPANS, **options):
    return list(bgsub.scan(visits(9, spans), fps=FPS, **options))


def test_blobs_are_in_the_pixels_of_the_source():
    frames = [cv2.resize(frame, None, fx=6, fy=6, interpolation=cv2.INTER_NEAREST) for frame in scene(25)]
    results = list(bgsub.process(frames))
    assert results[10].blobs == []
    (blob,), left = results[24].blobs, 6 * box(24)[1].start
    assert blob.box == pytest.approx((left, 240, 180, 240), abs=8)
    assert blob.centre == pytest.approx((left + 90, 360), abs=4)
    assert blob.area == pytest.approx(180 * 240, rel=0.08)


@given(st.integers(0, 2**32 - 1), st.integers(1, 40), st.integers(1, 70), st.floats(0, 1))
@settings(max_examples=40, deadline=None, derandomize=True)
def test_blobs_agree_with_opencv(seed, height, width, share):
    mask = (np.random.default_rng(seed).random((height, width)) < share).astype(np.uint8) * 255
    expected = cv2.connectedComponentsWithStats(mask, connectivity=8)[2][1:].tolist()
    assert sorted([*blob.box, blob.area] for blob in blobs_of(mask, 1, (width, height))) == sorted(expected)


@pytest.mark.parametrize(("times", "step"), [(made.steady(28, 12), 1), (made.varying(28), 2)])
def test_known_events_are_found_at_their_times(tmp_path, times, step):
    video = made.write(tmp_path / "a.mp4", made.with_trips(made.street(), made.TRIPS), times)
    events = list(bgsub.scan(video, step=step))
    assert_spans(events, [trip[:2] for trip in made.TRIPS], within=0.3)
    assert all(event.start <= event.peak <= event.end for event in events)
    assert events[0].box == pytest.approx((60, 230, 350, 80), abs=30)


@pytest.mark.parametrize("name", made.NUISANCES)
def test_a_nuisance_is_no_event(name):
    nuisance = made.NUISANCES[name](made.street(), np.random.default_rng(0))
    assert list(bgsub.scan(made.filmed(nuisance, made.steady(8, 15)), fps=15)) == []


def test_the_gap_joins_events_and_short_ones_are_dropped():
    assert_spans(scanned(), [(1, 4), (7, 7.6)])
    assert_spans(scanned(gap=0.5), SPANS)
    assert_spans(scanned(gap=0.5, min_length=0.8), SPANS[:2])


@pytest.mark.parametrize(
    ("sizes", "count"),
    [
        ({"min_size": 800, "max_size": 1800}, 1),
        ({"min_size": 1800}, 0),
        ({"max_size": 800}, 0),
        ({"min_size": 0.04, "max_size": 0.1}, 1),
        ({"min_size": 0.1}, 0),
    ],
)
def test_sizes_are_pixels_or_shares(sizes, count):
    assert len(scanned([(1, 2)], duration=3, **sizes)) == count


def test_motion_in_place_counts_only_on_request():
    frames = visits(3, [])
    for index in range(25, 50):
        frames[index][40:70, 40:70] = (0, 0, 255) if index % 4 < 2 else (255, 0, 0)
    assert list(bgsub.scan(frames, fps=FPS)) == []
    assert_spans(bgsub.scan(frames, fps=FPS, min_travel=0), [(1, 2)])


def test_an_event_names_its_zones_and_what_is_ignored_is_none():
    lane = [(0, 30), (60, 30), (60, 90), (0, 90)]
    sky, far = [(0, 0), (160, 0), (160, 20), (0, 20)], [(60, 30), (160, 30), (160, 90), (60, 90)]
    (event,) = scanned([(1, 3)], watch={"lane": lane, "sky": sky, "far": far})
    assert event.zones == ("lane", "far")
    assert scanned(watch={"sky": sky}) == scanned(ignore={"lane": lane, "far": far}) == []


def test_start_keeps_the_times_of_the_file(tmp_path):
    video = write_video(tmp_path / "a.mp4", visits(9, SPANS))
    assert_spans(bgsub.scan(video, start=5), SPANS[2:])


def test_a_change_of_size_is_no_event(tmp_path):
    parts = [write_video(tmp_path / f"{width}.ts", scene(15, width, width // 2) * 3) for width in (160, 320)]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert list(bgsub.scan(tmp_path / "joined.ts")) == []


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"min_lenght": 1}, TypeError, "did you mean 'min_length'"),
        ({"gap": -1}, ValueError, "gap must be"),
        ({"min_size": 500, "max_size": 100}, ValueError, "above max_size"),
    ],
)
def test_a_wrong_setting_is_refused_at_the_call(options, error, words):
    with pytest.raises(error, match=words):
        bgsub.scan([], **options)


def test_what_comes_straight_at_the_camera_is_an_event():
    frames = visits(3, [])
    for reach in range(25):
        frames[25 + reach][50 - reach : 70 + reach, 70 - reach : 90 + reach] = BOX_COLOUR
    assert_spans(bgsub.scan(frames, fps=FPS), [(1, 2)])


def test_a_branch_that_swings_by_its_own_width_is_no_event():
    def swinging(time):
        return cv2.circle(street(time), (round(300 + 12 * np.sin(3 * time)), 105), 12, (40, 130, 50), -1)

    street = made.street()
    assert list(bgsub.scan(made.filmed(swinging, made.steady(8, 15)), fps=15)) == []


def test_a_scan_passes_over_frames_unless_it_is_told_not_to(tmp_path):
    video = write_video(tmp_path / "a.mp4", visits(3, [(1, 2)]))
    assert_spans(bgsub.scan(video, scan_fps=np.inf), [(1, 2)], within=1 / FPS)
    assert_spans(bgsub.scan(video, scan_fps=5), [(1, 2)], within=0.2)


def test_a_zone_smaller_than_the_object_has_the_time_of_its_passing():
    (event,) = scanned([(1, 3)], duration=4, watch={"mat": [(70, 50), (76, 50), (76, 56), (70, 56)]})
    assert_spans([event], [(1.6, 2.32)])
    assert event.box == pytest.approx((70, 50, 6, 6), abs=1)


def test_what_stops_just_inside_the_picture_is_an_event():
    trip = made.Trip(1, 2.5, (-60, 230), (0, 230), (60, 60), stays=9)
    frames = made.filmed(made.with_trips(made.street(), [trip]), made.steady(4, 15))
    assert_spans(bgsub.scan(frames, fps=15), [trip[:2]], within=0.3)


@pytest.mark.parametrize("turns", range(4))
def test_a_plain_object_moves_until_it_has_left_the_picture(turns):
    frames = visits(4.5, [])
    for index in range(75):
        frames[25 + index][40:70, max(3 * index - 65, 0) : 3 * index] = BOX_COLOUR
    assert_spans(bgsub.scan([np.rot90(frame, turns) for frame in frames], fps=FPS), [(1, 4)])


@pytest.mark.parametrize("options", [{}, {"min_travel": 0}, {"step": 4}])
def test_no_gap_cuts_motion_that_does_not_pause(options):
    assert_spans(scanned(SPANS[:2], gap=0, duration=5, **options), SPANS[:2], within=0.2)


def test_what_comes_in_between_uneven_frames_starts_in_time(tmp_path):
    times = [*np.arange(0, 1, 0.1), 1.04, 1.2, 1.4, 1.46, 1.62, 1.78, 1.9]
    stamps = [round(1000 * time) for time in times]
    frames = [scene(1, 320)[0].copy() for _ in times]
    for frame, time in zip(frames[10:], times[10:], strict=True):
        frame[40:60, (left := round(320 - 175 * (time - 1))) : left + 30] = BOX_COLOUR
    assert_spans(bgsub.scan(write_video(tmp_path / "a.mp4", frames, stamps)), [(1, 1.9)])
