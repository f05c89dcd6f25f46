"""Many sources: patterns and folders, parts of one recording, local processes and a Dask cluster."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import psutil
import pytest
from click.testing import CliRunner
from footage import BGSUB, assert_spans, run, run_ok, scene, visits, wait_for, write_video
from servers import MjpegServer, free_port

from bgsub.cli.main import main

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    for number in 1, 2, 10:
        write_video(folder / f"{number}.mp4", visits(2, [(0.8, 1.6 + number / 50)]))
    return folder


@pytest.fixture(autouse=True)
def cams(recordings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(recordings, "cams")


def outputs(folder):
    return [
        "--events",
        f"{folder}/{{stem}}.json",
        "--clips",
        f"{folder}/",
        "--mask",
        f"{folder}/{{stem}}.mkv",
    ]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def sources_of(*arguments):
    lines = run_ok(*arguments, "--events", "-").stdout.splitlines()
    return [Path(json.loads(line)["source"]).as_posix() for line in lines]


def test_folders_and_patterns_give_their_videos_in_natural_order():
    Path("cams/old").mkdir()
    for name in "old/3.MP4", "._1.mp4", "1.overlay.mp4", "1.event-001.mp4", "notes.txt":
        shutil.copy("cams/1.mp4", f"cams/{name}")
    assert sources_of("cams") == ["cams/1.mp4", "cams/2.mp4", "cams/10.mp4", "cams/old/3.MP4"]
    assert sources_of("cams/1*.mp4", "cams/1.mp4") == ["cams/1.mp4", "cams/10.mp4"]


def test_brackets_in_the_name_of_a_folder_are_no_pattern():
    Path("cams").rename("cams [2]")
    assert sources_of("cams [2]/1*.mp4") == ["cams [2]/1.mp4", "cams [2]/10.mp4"]


def test_a_stream_does_not_keep_other_sources_waiting_for_ever():
    camera = MjpegServer()
    camera.start()
    try:
        done = run(camera.url, "cams/1.mp4", "--events", "-")
        run_ok(camera.url, "cams/1.mp4", "--events", "-", "--duration", 0.1)
    finally:
        camera.stop()
    assert done.exit_code == 1 and "--jobs" in done.stderr and "1.mp4" in done.stdout


def test_outputs_beside_their_sources_are_no_sources():
    for _ in range(2):
        run_ok("cams", "--mask", "cams/{stem}.mask.mkv", "--skip-existing")
    assert len(contents("cams")) == 6


def test_a_bad_file_is_named_and_a_second_run_does_only_that_one():
    Path("cams/2.mp4").write_text("broken")
    done = run("cams", *outputs("out"))
    assert done.exit_code == 1 and "2.mp4: not a video" in done.stderr
    assert "2 of 3 sources done" in done.stdout and "with 2 events" in done.stdout
    shutil.copy("cams/1.mp4", "cams/2.mp4")
    resumed = run_ok("cams", *outputs("out"), "--skip-existing").stdout
    assert "2.json" in resumed and "1.json" not in resumed and "10.json" not in resumed


def test_parts_share_a_model_and_a_clock():
    frames = visits(8, [(1.2, 2.8), (6, 7)])
    parts = [write_video(f"part{number}.mp4", frames[50 * number :][:50]) for number in range(4)]
    run_ok(*parts, "--continuous", "--events", "e.json", "--clips", "clips/")
    events = json.loads(Path("e.json").read_text())
    assert_spans(events, [(1.2, 2.8), (6, 7)])
    assert (events[1]["source"], events[1]["offset"]) == ("part3.mp4", pytest.approx(0, abs=0.15))
    Path("part2.mp4").write_text("broken")
    done = run(*parts, "--continuous", "--events", "e.csv")
    assert done.exit_code == 1 and "part2.mp4" in done.stderr and Path("e.csv").exists()


def test_processes_give_the_outputs_and_messages_of_one():
    Path("cams/bad.mp4").write_text("broken")
    Path("cams/cut.ts").write_bytes(write_video(Path("a.ts"), scene(20)).read_bytes()[:-3000] + bytes(999))
    one, two = run("cams", *outputs("one")), run("cams", *outputs("two"), "--jobs", 2)
    assert (one.exit_code, two.exit_code) == (1, 1)
    assert sorted(one.stderr.splitlines()) == sorted(two.stderr.splitlines())
    assert contents("one") == contents("two")


@pytest.fixture
def long_videos():
    """Long enough to be caught in mid-file."""
    Path("long").mkdir()
    write_video("long/0.ts", visits(4, [(1, 2)]))
    once = Path("long/0.ts").read_bytes()
    for number in range(3):
        Path(f"long/{number}.ts").write_bytes(once * 6)


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as child:
        try:
            yield child
        finally:
            child.kill()


def writer_among(processes):
    """Wait for one of them to be in mid-file, and halt it there."""
    found = []

    def caught():
        for process in processes():
            process.suspend()
            if any(file.path.endswith(".partial.mkv") for file in process.open_files()):
                found.append(process)
                return True
            process.resume()

    wait_for(caught)
    return found[0]


@posix
@pytest.mark.parametrize("ending", ["crash", "signal"])
def test_processes_outlive_a_crash_and_obey_a_signal(long_videos, ending):
    with started(*BGSUB, "run", "long", *outputs("out"), "--jobs", 2, stderr=subprocess.PIPE) as command:
        worker = writer_among(psutil.Process(command.pid).children)
        if ending == "crash":
            worker.kill()
        else:
            command.send_signal(signal.SIGINT)
            worker.resume()
        errors = command.communicate(timeout=60)[1]
    whole = len(list(Path("out").glob("?.json")))
    if ending == "crash":
        assert (command.returncode, whole) == (1, 2) and "crashed or was killed" in errors
    else:
        assert command.returncode == 130 and whole < 3 and "Traceback" not in errors


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, its process and its two workers, which have another current folder."""
    import distributed

    address, folder = f"tcp://127.0.0.1:{free_port()}", tmp_path / "cluster"
    folder.mkdir()
    options = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--host"]
    with contextlib.ExitStack() as stack:

        def dask(*words):
            command = started(sys.executable, "-m", "dask", *words, cwd=folder, stderr=subprocess.DEVNULL)
            return psutil.Process(stack.enter_context(command).pid)

        scheduler = dask("scheduler", *options, address)
        workers = [dask("worker", address, "--no-nanny", "--nthreads=1", *options, "127.0.0.1") for _ in "ab"]
        with distributed.Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, scheduler, workers


@posix
def test_a_cluster_that_loses_a_worker_gives_the_outputs_of_a_local_run(long_videos, cluster, monkeypatch):
    address, scheduler, workers = cluster
    run_ok("long", *outputs("local"))
    with started(*BGSUB, "run", "long", *outputs("spread"), "--scheduler", address) as command:
        (victim := writer_among(lambda: workers)).kill()
        survivors = [worker for worker in workers if worker != victim]
        assert command.wait(90) == 0
    assert contents("spread") == contents("local") and len(json.loads(contents("local")["0.json"])) == 6

    for number in range(2):
        cv2.imwrite(f"{number}.png", scene(30)[20 + number])
    for folder, options in ("here", []), ("there", ["--scheduler", address]):
        words = ["segment", "?.png", "-k", "3", "--labels", f"{folder}/{{stem}}.png", *options]
        assert CliRunner().invoke(main, words).exit_code == 0
    assert contents("here") == contents("there") and len(contents("here")) == 2

    monkeypatch.setattr("bgsub.batch.dask_cluster.__version__", "99")
    refused = run("cams", *outputs("other"), "--scheduler", address)
    assert refused.exit_code == 1 and "but needs 99" in refused.stderr and not Path("other").exists()

    lost = [*BGSUB, "run", "long", *outputs("lost"), "--scheduler", address]
    with started(*lost, stderr=subprocess.PIPE) as command:
        writer_among(lambda: survivors)
        scheduler.kill()
        errors = command.communicate(timeout=60)[1]
    assert command.returncode == 1 and "cluster was lost" in errors and "Traceback" not in errors


def test_a_scheduler_that_is_not_there_gets_one_line(monkeypatch):
    monkeypatch.setattr("bgsub.batch.dask_cluster._CONNECT_SECONDS", 0.3)
    done = run("cams", "--events", "{stem}.json", "--scheduler", f"127.0.0.1:{free_port()}")
    assert (done.exit_code, done.stderr.count("\n")) == (1, 1) and "no Dask scheduler" in done.stderr


def test_a_name_that_the_terminal_cannot_show_does_not_end_the_batch():
    Path("cams/1.mp4").rename("cams/0门.mp4")
    command = [*BGSUB, "run", "cams", "--events", "{stem}.json"]
    shown = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert b"3 of 3" in shown and Path("0门.json").exists()
