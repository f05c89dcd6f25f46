"""`bgsub run` refuses what cannot work before it starts, and loses nothing when it is stopped."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from footage import BGSUB, read_video, run, run_ok, scene, wait_for, write_video

import bgsub

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links and limits")


@pytest.fixture(autouse=True)
def door(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("door.mp4", scene(20))


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(arguments, status, words):
    before = files()
    done = run(*arguments.split())
    assert (done.exit_code, done.stdout) == (status, "")
    assert words in done.stderr
    assert files() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("door.mp4 --mask m.mp4", "without loss"),
        ("door.mp4 --cutout c.mp4", "--backdrop"),
        ("door.mp4 --overlay o.txt", ".mp4"),
        ("door.mp4 --background b.mp4", ".png"),
        ("door.mp4 --cutout c.mp4 --backdrop bleu", "not blur"),
        ("door.mp4 --backdrop blur", "needs --cutout"),
        ("door.mp4 --start 1h", "HH:MM:SS"),
        ("door.mp4 --duration nan", "at least"),
        ("door.mp4 --overwrite --skip-existing", "exclude"),
        ("door.mp4 yard.mp4", "name an output"),
        ("door.mp4 --clips all.mp4", "name a folder"),
        ("door.mp4 --clips=", "path is empty"),
        ("door.mp4 --clips c/ --step 500", "at most 60"),
        ("door.mp4 --events e.txt", ".csv"),
        ("door.mp4 yard.mp4 --boxes -", "one source"),
        ("door.mp4 --events - --mask -", "only one output"),
        ("door.mp4 0 --events e.csv --continuous", "takes files"),
        ("door.mp4 --events e.csv --jobs 2 --scheduler x", "exclude"),
        ("0", "name an output"),
    ],
)
def test_wrong_usage(arguments, words):
    assert_refused(arguments, 2, words)


def test_a_missing_source_gets_one_line():
    done = run("gone.mp4")
    assert (done.exit_code, len(done.stderr.splitlines())) == (1, 1) and "gone.mp4" in done.stderr


@posix
@pytest.mark.parametrize(
    "output", ["door.mp4", "sub/../door.mp4", "{stem}.mp4", "soft.mp4", "hard.mp4", "here/door.mp4", "x.mp4"]
)
def test_an_input_is_never_overwritten(output):
    Path("soft.mp4").symlink_to("door.mp4")
    Path("here").symlink_to(".")
    for name in "hard.mp4", "x.partial.mp4":
        Path(name).hardlink_to("door.mp4")
    assert_refused(f"door.mp4 --overlay {output} --overwrite", 1, "overwrite an input")


@pytest.mark.parametrize(
    "arguments",
    [
        "frames --mask frames/",
        "frames --background frames/000001.png",
        "door.mp4 --plate frames/000001.png --mask frames/",
        "door.mp4 --cutout c.mp4 --backdrop frames/000001.png --background frames/000001.png",
    ],
)
def test_nor_is_an_image_that_is_read(arguments):
    Path("frames").mkdir()
    cv2.imwrite("frames/000001.png", scene(1)[0])
    assert_refused(f"{arguments} --overwrite", 1, "overwrite an input")


def test_outputs_that_would_collide_are_refused():
    Path("monday").mkdir()
    shutil.copy("door.mp4", "monday")
    assert_refused("door.mp4 monday/door.mp4 --mask {stem}.mkv", 1, "two outputs")
    assert_refused("door.mp4 --mask a.mkv --overlay ./a.mkv", 1, "two outputs")
    assert_refused("door.mp4 --mask door.mp4/a.mkv", 1, "cannot write")
    run_ok("door.mp4", "monday/door.mp4", "--mask", "out/{parent}/{stem}.mkv")
    assert Path("out/monday/door.mkv").exists()


def test_an_output_that_exists_is_refused_skipped_or_replaced():
    Path("m.mkv").write_text("earlier")
    assert_refused("door.mp4 --overlay o.mp4 --mask m.mkv", 1, "--overwrite")
    run_ok("door.mp4", "--overlay", "o.mp4", "--mask", "m.mkv", "--skip-existing")
    assert Path("m.mkv").read_text() == "earlier" and len(read_video("o.mp4")[0]) == 20
    run_ok("door.mp4", "--mask", "m.mkv", "--overwrite")
    assert len(read_video("m.mkv")[0]) == 20


def test_overwriting_a_folder_replaces_only_its_frames():
    run_ok("door.mp4", "--mask", "masks/")
    Path("masks/notes.txt").write_text("mine")
    run_ok("door.mp4", "--mask", "masks/", "--duration", 0.08, "--overwrite")
    assert sorted(path.name for path in Path("masks").iterdir()) == ["000001.png", "000002.png", "notes.txt"]


def test_a_bad_source_does_not_stop_the_others():
    done = run("gone.mp4", "door.mp4", "--mask", "{stem}.mkv")
    assert done.exit_code == 1 and "1 of 2" in done.stderr and Path("door.mkv").exists()


@pytest.fixture
def midway():
    """A run that is held up in mid-file, since nobody reads its masks yet."""
    write_video("long.mp4", scene(300))
    Path("o.mp4").write_text("earlier")
    arguments = "run long.mp4 --overlay o.mp4 --save-model m.npz --mask - --overwrite"
    with subprocess.Popen(
        [*BGSUB, *arguments.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdout.read(20 * 160 * 120)
        yield child
        child.kill()


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_what_was_done_under_partial_names(midway, number):
    midway.send_signal(number)
    _, errors = midway.communicate(timeout=60)
    assert midway.returncode == 128 + number and b"o.partial.mp4" in errors and b"Traceback" not in errors
    assert 20 <= len(read_video("o.partial.mp4")[0]) < 300
    assert bgsub.Subtractor.load("m.partial.npz").background().shape == (120, 160, 3)
    assert Path("o.mp4").read_text() == "earlier"
    run_ok("long.mp4", "--save-model", "m.npz", "--skip-existing")
    assert Path("m.npz").exists() and not Path("m.partial.npz").exists()


@posix
def test_a_run_never_takes_the_unfinished_file_of_another(midway):
    Path("o.partial.mp4").unlink()
    Path("o.partial.mp4").write_text("another run's")
    _, errors = midway.communicate(timeout=60)
    assert midway.returncode == 1 and b"another program" in errors
    assert (Path("o.mp4").read_text(), Path("o.partial.mp4").read_text()) == ("earlier", "another run's")


def test_a_kill_leaves_the_earlier_output(midway):
    midway.kill()
    midway.wait()
    assert Path("o.mp4").read_text() == "earlier" and not Path("m.npz").exists()


@posix
def test_a_pipe_that_closes_ends_the_run_quietly(midway):
    midway.stdout.close()
    wait_for(lambda: midway.poll() is not None)
    assert midway.returncode == 1 and b"Error" not in midway.stderr.read()


@posix
@pytest.mark.parametrize(
    "output", ["--overlay=o.mp4", "--overlay=o/", "--save-model=o.npz", "--background=o.png"]
)
def test_a_full_disk_fails_with_its_cause_and_harms_nothing(output):
    import resource

    run_ok("door.mp4", output)
    before, limits = files(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        done = run("door.mp4", output, "--overwrite")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (
        done.exit_code == 1 and "cannot write: File too large" in done.stderr and "partial" not in done.stderr
    )
    assert files() == before


def test_help_loads_no_heavy_library():
    code = "import sys, bgsub.cli.main; print({'numpy', 'cv2', 'av', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
