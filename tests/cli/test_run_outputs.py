"""What `bgsub run` writes is right, and plays like its source."""

import pickle
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from footage import (
    BOX_COLOUR,
    FPS,
    HEIGHT,
    WIDTH,
    assert_finds_box,
    ffmpeg,
    ffprobe,
    loud_stretch,
    read_video,
    run,
    run_ok,
    scene,
    write_video,
)

import bgsub
from bgsub.media.formats import Content
from bgsub.media.frames import Frame, StreamInfo
from bgsub.media.writer import VideoWriter
from bgsub.video.job import Job
from bgsub.video.outputs import CutoutOutput, MaskOutput
from bgsub.video.render import Backdrop

INSIDE, OUTSIDE = np.s_[50:70, 90:104], np.s_[92:, :]  # of the box in the last frame


@pytest.fixture(autouse=True)
def door(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("door.mp4", scene(), beep_at=1)


def masks_of(source, **settings):
    return [result.mask for result in bgsub.process(source, **settings)]


def distance(image, expected):
    return np.abs(image.astype(int) - expected).mean()


def test_one_file_gives_an_overlay_that_a_browser_plays():
    done = run_ok("door.mp4")
    assert "40 frames of 160x120" in done.stdout and "door.overlay.mp4" in done.stdout
    with av.open("door.overlay.mp4") as container:
        assert (container.streams.video[0].cctx.name, container.streams.video[0].cctx.pix_fmt) == (
            "h264",
            "yuv420p",
        )
    data = Path("door.overlay.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    last, original = read_video("door.overlay.mp4")[1][-1], read_video("door.mp4")[1][-1]
    assert distance(last[INSIDE], original[INSIDE]) > 30
    assert distance(last[OUTSIDE], original[OUTSIDE]) < 4


def test_all_outputs_come_from_one_pass_and_masks_are_lossless():
    run_ok(
        "door.mp4",
        "--mask",
        "out/{stem}.mkv",
        "--background",
        "b.png",
        "--cutout",
        "cut/",
        "--overlay",
        "o.webm",
    )
    run_ok("door.mp4", "--mask", "masks/")
    raw = run_ok("door.mp4", "--mask", "-").stdout_bytes
    expected = masks_of("door.mp4")
    assert_finds_box(expected[-1], 39)
    np.testing.assert_array_equal(read_video("out/door.mkv", "gray")[1], expected)
    np.testing.assert_array_equal([cv2.imread(f"masks/{n:06}.png", -1) for n in range(1, 41)], expected)
    assert raw == np.array(expected).tobytes()
    assert distance(cv2.imread("b.png"), scene(1)[0]) < 5
    assert len(list(Path("cut").iterdir())) == len(read_video("o.webm")[0]) == 40
    assert not list(Path().rglob("*partial*"))


@pytest.mark.parametrize("size", [(160, 120), (161, 121), (7, 3)])
def test_every_reader_gets_the_very_masks(size):
    masks = (np.random.default_rng(0).random((3, *size[::-1])) < 0.5).astype(np.uint8) * 255
    with VideoWriter("m.mkv", StreamInfo(*size, Fraction(FPS)), Content.MASK) as writer:
        for index, mask in enumerate(masks):
            writer.write(mask, Frame(index / FPS, 1 / FPS, size, mask))
    in_colour, capture = masks[..., None].repeat(3, axis=3), cv2.VideoCapture("m.mkv")
    np.testing.assert_array_equal([capture.read()[1] for _ in masks], in_colour)
    np.testing.assert_array_equal(read_video("m.mkv")[1], in_colour)
    assert ffmpeg("-i m.mkv -f rawvideo -pix_fmt gray -") == masks.tobytes()
    assert ffmpeg("-i m.mkv -f rawvideo -pix_fmt bgr24 -") == in_colour.tobytes()


@pytest.mark.parametrize("name", ["cut.webm", "cut.mov", "cut.mkv", "cut/"])
def test_a_cutout_has_real_alpha_and_hides_the_scene(name):
    run_ok("door.mp4", "--cutout", name)
    if name == "cut/":
        last = cv2.imread("cut/000040.png", cv2.IMREAD_UNCHANGED)
    else:
        raw = ffmpeg("-c:v libvpx-vp9" if "webm" in name else "", f"-i {name} -f rawvideo -pix_fmt bgra -")
        last = np.frombuffer(raw, np.uint8).reshape(40, HEIGHT, WIDTH, 4)[-1]
    assert distance(last[INSIDE], (*BOX_COLOUR, 255)) < 6
    assert distance(last[OUTSIDE], 0) < 1
    assert ((last[..., 3] > 20) & (last[..., 3] < 235)).sum() > 100


@pytest.mark.parametrize(
    ("backdrop", "colour"),
    [("green", (0, 255, 0)), ("#2040c0", (192, 64, 32)), ("beach.png", (200, 180, 90))],
)
def test_a_cutout_stands_over_its_backdrop(backdrop, colour):
    beach = np.zeros((30, 120, 3), np.uint8)
    beach[:, 35:85] = colour  # only the middle fits the frame's shape
    cv2.imwrite("beach.png", beach)
    run_ok("door.mp4", "--cutout", "cut.mp4", "--backdrop", backdrop)
    last = read_video("cut.mp4")[1][-1]
    assert distance(last[INSIDE], BOX_COLOUR) < 6 and distance(last[OUTSIDE], colour) < 4


@pytest.mark.parametrize("output", ["--overlay=o.mp4", "--overlay=o.mkv", "--mask=o.mkv", "--cutout=o.webm"])
def test_a_varying_rate_is_kept(output):
    times = [0, 10, 20, 500, 540, 3000, 3033, 3100]
    run_ok(write_video("a.mp4", scene(8), times), output)
    written = np.array(read_video(output.split("=")[1])[0])
    assert 1000 * written == pytest.approx(times, abs=0.6)


def test_a_steady_rate_stays_exact():
    ffmpeg("-f lavfi -i testsrc2=64x48:r=30000/1001 -frames:v 20 a.mp4")
    run_ok("a.mp4")
    (stream,) = ffprobe("a.overlay.mp4", "streams")
    assert (stream["avg_frame_rate"], stream["r_frame_rate"], stream["nb_frames"]) == (
        "30000/1001",
        "30000/1001",
        "20",
    )


@pytest.mark.parametrize("name", ["o.mp4", "o.webm", "o.mkv"])
@pytest.mark.parametrize(("start", "duration", "loud"), [(0, 9, (1, 1.6)), (0.6, 0.8, (0.4, 0.8))])
def test_sound_stays_in_step(name, start, duration, loud):
    run_ok("door.mp4", "--overlay", name, "--start", start, "--duration", duration)
    first_frame = read_video(name)[0][0]
    assert np.array(loud_stretch(name)) - first_frame == pytest.approx(loud, abs=0.03)


@pytest.mark.parametrize(
    "options",
    ["-c:a pcm_mulaw -ar 8000", "-c:a flac -ar 96000", "-c:a ac3 -af pan=5.1|FL=c0", "-af atrim=0.8"],
)
def test_any_sound_is_carried_over(options):
    ffmpeg("-i door.mp4 -c:v copy", options, "a.mkv")
    run_ok("a.mkv", "--overlay", "o.mp4", "--cutout", "o.webm")
    for name in "o.mp4", "o.webm":
        assert loud_stretch(name)[0] == pytest.approx(1, abs=0.05)


def test_a_phone_video_with_wide_pixels_keeps_its_shape():
    write_video("a.mp4", scene(3), rotation=(90,))
    ffmpeg("-i a.mp4 -c copy -aspect 16:9 b.mp4")
    run_ok("b.mp4", "--overlay", "o.mp4", "--mask", "o.mkv")
    for name in "o.mp4", "o.mkv":
        (stream,) = ffprobe(name, "streams")
        assert (stream["width"], stream["height"], stream["display_aspect_ratio"]) == (HEIGHT, WIDTH, "9:16")


@pytest.mark.parametrize(
    "options",
    [
        "-pix_fmt yuv420p",
        "-vf scale=out_color_matrix=bt709 -colorspace bt709 -color_trc bt709 -pix_fmt yuv420p",
        "-vf scale=out_color_matrix=bt2020 -colorspace bt2020nc -color_trc arib-std-b67 -pix_fmt yuv420p10le",
        "-vf scale=out_range=pc -color_range pc -pix_fmt yuv420p",
        "-c:v png",
    ],
)
def test_colours_are_kept(options):
    cv2.imwrite("flat.png", np.full((48, 64, 3), (40, 190, 90), np.uint8))
    ffmpeg("-loop 1 -i flat.png -frames:v 3", options, "a.mov")
    run_ok("a.mov")
    before, after = (
        np.frombuffer(
            ffmpeg("-i", name, "-sws_flags accurate_rnd+full_chroma_int -f rawvideo -pix_fmt bgr24 -"),
            np.uint8,
        )
        for name in ("a.mov", "a.overlay.mp4")
    )
    assert np.abs(after.astype(int) - before).max() <= 4
    (source,), (written,) = ffprobe("a.mov", "streams"), ffprobe("a.overlay.mp4", "streams")
    assert "png" in options or source.get("color_transfer") == written.get("color_transfer")


@pytest.mark.parametrize("size", [(1, 1), (161, 121)])
def test_an_odd_size_is_exact_or_padded_never_cropped(size):
    write_video("a.mkv", scene(3, *size), codec="ffv1", pixels="bgr0")
    run_ok("a.mkv", "--overlay", "o.mp4", "--mask", "m.mkv", "--background", "b.png", "--cutout", "c.webm")
    width, height = size
    assert read_video("o.mp4")[1][0].shape == (height + 1, width + 1, 3)
    assert read_video("m.mkv")[1][0].shape == read_video("c.webm")[1][0].shape == (height, width, 3)
    assert cv2.imread("b.png").shape == (height, width, 3)


def test_a_thermal_overlay_is_visible_and_its_background_keeps_the_depth():
    frames = [frame[..., 2].astype(np.uint16) + 29_000 for frame in scene(5)]
    run_ok(
        write_video("a.mkv", frames, codec="ffv1", pixels="gray16le"), "--overlay=o.mp4", "--background=b.png"
    )
    assert np.ptp(read_video("o.mp4")[1][0]) > 200
    assert distance(cv2.imread("b.png", cv2.IMREAD_UNCHANGED), frames[0]) < 2


def test_a_saved_and_resumed_run_gives_the_masks_of_an_unbroken_one():
    run_ok("door.mp4", "--duration", 0.8, "--sensitivity", 1.5, "--save-model", "m.npz")
    run_ok(
        "door.mp4",
        "--start",
        0.8,
        "--load-model",
        "m.npz",
        "--save-model",
        "m.npz",
        "--mask",
        "m.mkv",
        "--overwrite",
    )
    np.testing.assert_array_equal(read_video("m.mkv", "gray")[1], masks_of("door.mp4", sensitivity=1.5)[20:])


def test_a_plate_shows_what_is_there_from_the_first_frame():
    cv2.imwrite("plate.png", read_video("door.mp4")[1][0])
    run_ok("door.mp4", "--start", 1.2, "--plate", "plate.png", "--frozen", "--mask", "m.mkv")
    assert_finds_box(read_video("m.mkv", "gray")[1][0], 30)


def test_a_model_of_another_size_is_named_and_leaves_nothing():
    run_ok(write_video("small.mp4", scene(2, 64, 48)), "--save-model", "m.npz")
    done = run("door.mp4", "--load-model", "m.npz")
    assert done.exit_code == 1 and all(word in done.stderr for word in ("m.npz", "64x48", "160x120"))
    assert not list(Path().glob("*overlay*"))


def test_a_job_can_be_sent_to_another_process():
    job = Job("door.mp4", [MaskOutput("m.mkv"), CutoutOutput("c.mp4", Backdrop("blur"))])
    summary = pickle.loads(pickle.dumps(job)).run()
    assert (summary.frames, summary.complete, summary.written) == (40, True, ["m.mkv", "c.mp4"])


def test_the_same_input_gives_the_same_bytes_on_any_number_of_threads():
    for threads in 1, 2:
        run_ok("door.mp4", "--threads", threads, "--mask", f"{threads}.mkv", "--overlay", f"{threads}.mp4")
    assert all(Path(f"1.{kind}").read_bytes() == Path(f"2.{kind}").read_bytes() for kind in ("mkv", "mp4"))
