import numpy as np
import pytest
from footage import FPS, assert_finds_box, read_video, scene, write_video

import bgsub


def test_gives_the_masks_of_a_subtractor(tmp_path):
    path = write_video(tmp_path / "a.mp4", scene())
    subtractor = bgsub.Subtractor(fps=FPS)
    expected = [subtractor.apply(frame) for frame in read_video(path)[1]]
    np.testing.assert_array_equal([result.mask for result in bgsub.process(path)], expected)
    assert_finds_box(expected[-1], 39)


def test_frames_may_share_one_buffer_and_be_drawn_on():
    def reusing(frames):
        buffer = np.empty_like(frames[0])
        for frame in frames:
            buffer[:] = frame
            yield buffer

    frames = scene(25, 1280, 720)
    results = list(bgsub.process(reusing(frames), fps=10))
    assert [result.time for result in results] == pytest.approx(np.arange(25) / 10)
    np.testing.assert_array_equal(results[20].frame, frames[20])
    results[20].frame[:] = 0
    np.testing.assert_array_equal(results[20].mask, list(bgsub.process(frames, fps=10))[20].mask)


@pytest.mark.parametrize(
    "convert",
    [lambda frame: frame / 255, lambda frame: frame * np.uint16(257), lambda frame: frame[..., [0, 1, 2, 2]]],
)
def test_result_frame_is_8_bit_bgr(convert):
    frame = scene(1)[0]
    np.testing.assert_array_equal(next(bgsub.process([convert(frame)])).frame, frame, strict=True)


def test_goes_on_with_a_given_subtractor():
    frames = scene()
    first = bgsub.process(frames[:20])
    list(first)
    rest = [result.mask for result in bgsub.process(frames[20:], subtractor=first.subtractor)]
    np.testing.assert_array_equal(rest, [result.mask for result in bgsub.process(frames)][20:])


@pytest.mark.parametrize(
    ("source", "settings", "error", "words"),
    [
        (None, {}, TypeError, "source must be"),
        (np.zeros((48, 64, 3), np.uint8), {}, ValueError, "one image"),
        ([], {"durration": 1}, TypeError, "did you mean 'duration'"),
        ([], {"start": "1:75"}, ValueError, "HH:MM:SS"),
        ([], {"duration": -1}, ValueError, "at least"),
        ([], {"camera_size": "big"}, ValueError, "1280x720"),
    ],
)
def test_a_wrong_argument_is_refused_at_the_call(source, settings, error, words):
    with pytest.raises(error, match=words):
        bgsub.process(source, **settings)
