"""Real files, read through `process` and held against ffmpeg."""

import logging
import threading

import cv2
import numpy as np
import pytest
from footage import FPS, HEIGHT, WIDTH, assert_finds_box, ffmpeg, ffprobe, scene, wait_for, write_video
from hypothesis import given, settings
from hypothesis import strategies as st

import bgsub
from bgsub.media.folder import list_images
from bgsub.media.source import Source

COUNT = 30
PATTERN = f"-f lavfi -i testsrc2={WIDTH}x{HEIGHT}:r={FPS} -frames:v {COUNT}"
KINDS = {
    "h264.mp4": "-c:v libx264",
    "h264.ts": "-c:v libx264",
    "h264.avi": "-c:v libx264",
    "h264.flv": "-c:v libx264",
    "raw.h264": "-c:v libx264",
    "fragmented.mp4": "-c:v libx264 -g 8 -movflags frag_keyframe+empty_moov",
    "interlaced.mp4": "-c:v libx264 -vf setfield=tff -flags +ildct+ilme",
    "ten-bit.mkv": "-c:v libx264 -pix_fmt yuv420p10le",
    "bt709.mp4": "-c:v libx264 -vf scale=out_color_matrix=bt709 -colorspace bt709",
    "full-range.mp4": "-c:v libx264 -vf scale=out_range=pc -color_range pc",
    "h265.mov": "-c:v libx265 -preset ultrafast -x265-params log-level=none",
    "vp9.webm": "-c:v libvpx-vp9 -deadline realtime",
    "av1.mkv": "-c:v libaom-av1 -usage realtime -cpu-used 8",
    "mjpeg.avi": "-c:v mjpeg",
    "mpeg4.avi": "-c:v mpeg4 -bf 2",
    "mpeg2.mpg": "-c:v mpeg2video -bf 2",
    "old.wmv": "-c:v wmv2",
    "grey.mkv": "-c:v ffv1 -pix_fmt gray",
    "prores.mov": "-c:v prores",
    "palette.gif": "",
    "bottom-up.avi": "-c:v rawvideo -pix_fmt bgr24 -flipped_raw_rgb 1",
}


@pytest.fixture
def warnings(caplog):
    return lambda: [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("reading") / "clip.mp4", scene(100))


def assert_frames_are_ffmpegs(results, path):
    ours = np.array([result.frame for result in results])
    raw = ffmpeg("-i", path, "-fps_mode passthrough -f rawvideo -pix_fmt bgr24 -")
    theirs = np.frombuffer(raw, np.uint8).reshape(-1, *ours.shape[1:])
    assert len(ours) == len(theirs)
    # Versions of FFmpeg differ in how they interpolate colour at sharp edges.
    assert np.percentile(np.abs(ours.astype(int) - theirs), 75, axis=(1, 2, 3)).max() <= 3


@pytest.mark.parametrize("name", KINDS)
def test_every_frame_comes_once_at_its_time(tmp_path, name, warnings, capfd):
    ffmpeg(PATTERN, KINDS[name], tmp_path / name)
    results = list(bgsub.process(tmp_path / name))
    assert [result.index for result in results] == list(range(COUNT))
    assert [result.time for result in results] == pytest.approx(np.arange(COUNT) / FPS, abs=1e-3)
    assert_frames_are_ffmpegs(results, tmp_path / name)
    assert warnings() == []
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_varying_rate_keeps_its_times(tmp_path, suffix, warnings):
    times = [0, 10, 20, 500, 540, 3000, 3033, 3100]
    path = write_video(tmp_path / f"a.{suffix}", scene(8), times)
    assert [1000 * result.time for result in bgsub.process(path)] == pytest.approx(times)
    assert warnings() == []


def test_a_raw_stream_is_timed_by_its_own_rate_unless_one_is_given(tmp_path):
    ffmpeg("-f lavfi -i testsrc2=64x48:r=10 -frames:v 5", tmp_path / "a.h264")
    assert list(bgsub.process(tmp_path / "a.h264"))[-1].time == pytest.approx(0.4)
    assert list(bgsub.process(tmp_path / "a.h264", fps=2))[-1].time == pytest.approx(2)


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("mirror", [False, True])
def test_a_rotation_tag_is_applied(tmp_path, degrees, mirror):
    write_video(tmp_path / "a.mov", scene(2), rotation=(degrees, mirror))
    results = list(bgsub.process(tmp_path / "a.mov"))
    assert results[0].mask.shape == ((HEIGHT, WIDTH) if degrees == 180 else (WIDTH, HEIGHT))
    assert_frames_are_ffmpegs(results, tmp_path / "a.mov")


def test_16_bit_grey_keeps_its_depth(tmp_path):
    frames = [frame[..., 2].astype(np.uint16) + 29_000 for frame in scene()]
    results = list(bgsub.process(write_video(tmp_path / "a.mkv", frames, codec="ffv1", pixels="gray16le")))
    np.testing.assert_array_equal([result.frame for result in results], frames, strict=True)
    assert_finds_box(results[-1].mask, len(frames) - 1)


def test_a_change_of_size_warns_and_makes_no_foreground(tmp_path, warnings):
    parts = [write_video(tmp_path / f"{side}.ts", scene(15, side, 96)) for side in (128, 320)]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    results = list(bgsub.process(tmp_path / "a.ts"))
    assert [result.time for result in results] == pytest.approx(np.arange(30) / FPS)
    assert all(result.frame.shape == (96, 128, 3) and not result.mask.any() for result in results)
    assert "changes to 320x96 at 0.6 s" in warnings()[0]


def test_cover_art_and_a_preview_track_are_passed_over(tmp_path, clip):
    ffmpeg(
        "-i",
        clip,
        "-filter_complex split[a][b];[a]scale=32:24[c] -map [c] -map [b] -t 0.2 -disposition:v 0",
        tmp_path / "a.mkv",
    )
    assert next(bgsub.process(tmp_path / "a.mkv")).mask.shape == (HEIGHT, WIDTH)
    ffmpeg(
        "-f lavfi -i sine=d=0.2 -i",
        clip,
        "-map 0 -map 1 -frames:v 1 -c:v png -disposition:v attached_pic",
        tmp_path / "a.flac",
    )
    with pytest.raises(bgsub.Error, match="only sound"):
        bgsub.process(tmp_path / "a.flac")


@pytest.mark.parametrize("damage", ["middle", "end"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-c:v libx264 -g 10 -crf 5 -movflags faststart"),
        ("a.mkv", "-c:v libx264 -g 10 -crf 5"),
        ("a.ts", "-c:v libx264 -g 10 -crf 5"),
        ("a.avi", "-c:v mjpeg"),
        ("a.webm", "-c:v libvpx-vp9 -deadline realtime -g 10"),
    ],
)
def test_a_damaged_file_gives_what_decodes_and_one_warning(tmp_path, name, options, damage, warnings, capfd):
    path = tmp_path / name
    ffmpeg(f"-f lavfi -i testsrc2={WIDTH}x{HEIGHT}:r={FPS}:d=3", options, path)
    data = path.read_bytes()
    half, hole = len(data) // 2, len(data) // 12
    path.write_bytes(data[:half] + (bytes(hole) + data[half + hole :] if damage == "middle" else b""))
    times = [result.time for result in bgsub.process(path)]
    assert len(times) >= len(ffprobe(path, "frames")) > 25
    assert np.diff(times).min() > 0
    assert damage == "end" or times[-1] > 2.5
    (warning,) = warnings()
    assert name in warning and "lost" in warning
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("claimed", [5, 500])
def test_a_wrong_frame_count_in_the_header_changes_nothing(tmp_path, claimed):
    ffmpeg(PATTERN, "-c:v mjpeg", tmp_path / "a.avi")
    data = bytearray((tmp_path / "a.avi").read_bytes())
    for place in data.index(b"avih") + 24, data.index(b"strh") + 40:
        data[place : place + 4] = claimed.to_bytes(4, "little")
    (tmp_path / "a.avi").write_bytes(data)
    assert len(list(bgsub.process(tmp_path / "a.avi"))) == COUNT


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    return [write_video(folder / f"a.{kind}", scene(8, 48, 32), beep_at=0) for kind in ("mp4", "mkv", "ts")]


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.data())
def test_any_damage_gives_frames_or_an_error(small_files, data):
    original = data.draw(st.sampled_from(small_files))
    content = bytearray(original.read_bytes())
    for place in data.draw(st.lists(st.integers(0, len(content) - 4), min_size=1, max_size=6)):
        content[place : place + 4] = data.draw(st.binary(min_size=4, max_size=4))
    path = original.with_stem("damaged")
    path.write_bytes(content)
    try:
        with Source(path, sound=True) as source:
            frames = list(source)
    except bgsub.Error as error:
        assert "damaged." in str(error)
    else:
        assert {frame.image.shape for frame in frames} == {(source.info.height, source.info.width, 3)}
        assert (np.diff([frame.time for frame in frames]) > 0).all()


@pytest.mark.parametrize(
    "name", ["a b.mp4", "门口.mp4", "a%d.mp4", "{}.mp4", "cam:1.mp4", "0.mp4", "0", "a%d.png"]
)
def test_an_odd_name_is_that_file(tmp_path, monkeypatch, clip, name):
    monkeypatch.chdir(tmp_path)
    still = name.endswith("png")
    (tmp_path / name).write_bytes(cv2.imencode(".png", scene(1)[0])[1] if still else clip.read_bytes())
    assert len(list(bgsub.process(name, duration=0.2))) == (1 if still else 5)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.mp4", None, "No such file"),
        ("empty.mp4", b"", "empty"),
        ("notes.txt", b"Monday: the gate was open.\n" * 400, "not a video"),
        ("notes.mp4", b"Monday: the gate was open.\n", "not a video"),
        ("huge.y4m", b"YUV4MPEG2 W16000 H16000 F25:1 Cmono\nFRAME\n", "limit"),
    ],
)
def test_what_is_no_video_is_named_with_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(bgsub.Error, match=f"{name}.*{cause}"):
        bgsub.process(tmp_path / name)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi", "h264", "flv"])
def test_start_and_duration_give_exactly_those_frames(tmp_path, clip, suffix, warnings):
    path = tmp_path / f"a.{suffix}"
    ffmpeg("-i", clip, "-c:v libx264 -g 12 -preset veryfast", path)
    whole, part = list(bgsub.process(path)), list(bgsub.process(path, start="00:00:02.6", duration=0.4))
    assert [(result.index, round(result.time * FPS)) for result in part] == list(enumerate(range(65, 75)))
    np.testing.assert_array_equal(
        [result.frame for result in part], [result.frame for result in whole[65:75]]
    )
    assert warnings() == []
    with pytest.raises(bgsub.Error, match="no frame"):
        list(bgsub.process(path, start=60))


def test_a_folder_is_read_in_natural_order(tmp_path, warnings):
    names = ["1.png", "2.PNG", "3.png", "10.bmp", "11.png"]
    for level, name in enumerate(names):
        cv2.imwrite(str(tmp_path / name), np.full((24, 32 + 8 * (name == "11.png")), level, np.uint8))
    for name in "Thumbs.db", "._1.png", "3.png":
        (tmp_path / name).write_bytes(b"no picture")
    assert [path.name for path in list_images(tmp_path)] == names
    results = list(bgsub.process(tmp_path, fps=10))
    assert [(result.time, result.frame.max()) for result in results] == [(0, 0), (0.1, 1), (0.3, 3), (0.4, 4)]
    assert {result.frame.shape for result in results} == {(24, 32, 3)}
    assert "3.png" in warnings()[0] and "40x24" in warnings()[1]


def test_an_empty_folder_is_named(tmp_path):
    with pytest.raises(bgsub.Error, match="holds no images"):
        bgsub.process(tmp_path)


def test_leaving_the_loop_releases_the_source(clip):
    def readers():
        return [thread for thread in threading.enumerate() if thread.name == "bgsub-source"]

    wait_for(lambda: not readers())
    for _ in bgsub.process(clip):
        assert readers()
        break
    assert not readers()
