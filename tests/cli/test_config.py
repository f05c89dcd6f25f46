import math
from pathlib import Path

import pytest
from footage import read_video, run, run_ok, scene, write_video

import bgsub


@pytest.fixture(autouse=True)
def door(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("door.mp4", scene(20))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_file_sets_options_and_the_command_line_wins(encoding, newline):
    text = """mask = "门/{stem}.mkv"
        save-model = "m.npz"
        learning_time = 7
        hold = inf
        cleanup = false
        sensitivity = 2
        start = 00:00:00.4
    """
    Path("a.toml").write_text(text, encoding, newline=newline)
    run_ok("door.mp4", "--sensitivity", 3, "--config", "a.toml")
    used = bgsub.Subtractor.load("m.npz").settings
    assert (used.learning_time, used.hold, used.cleanup, used.sensitivity) == (7, math.inf, False, 3)
    assert len(read_video("门/door.mkv")[0]) == 10


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"sensitivty = 2", "did you mean 'sensitivity'"),
        (b"sensitivity = 200", "0.1 to 10"),
        (b"sensitivity = true", "must be float"),
        (b"sensitivity = [1, 2]", "must be float"),
        (b'overwrite = "no"', "true or false"),
        (b"mask = 3", "in quotes"),
        (b'mask = "out\\new.mkv"', "single quotes"),
        (b"min-area = 1\nmin_area = 2", "twice"),
        (b"sensitivity = 1,5", "line 1"),
        ("hold\xa0= 1".encode(), "'hold\\xa0= 1'"),
        (b"events = e.json", "in 'single quotes'"),
        (b"[run]\nhold = 1", "unknown setting 'run'"),
        ("hold = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_mistake_is_named(content, words):
    Path("a.toml").write_bytes(content)
    done = run("door.mp4", "--config", "a.toml")
    assert done.exit_code == 2 and "a.toml" in done.stderr and words in done.stderr
