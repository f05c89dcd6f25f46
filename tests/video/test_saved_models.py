"""A model survives a restart, and a bad file is refused."""

import copy
import json
import math
import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_scenes import masks_of, passing

import bgsub


def through_a_file(subtractor, folder):
    subtractor.save(folder / "model.npz")
    return bgsub.Subtractor.load(folder / "model.npz")


def eventful():
    """An object passes and stops, the light steps, and the camera shakes and is knocked aside."""
    frames = passing()
    stopped = [frames[-1]] * 12 + [cv2.convertScaleAbs(frames[-1], alpha=0.7)] * 8
    return (
        frames + stopped + [np.roll(frames[3], (3, step), (0, 1)) for step in [2, -4, 1] + [6] * 20] + frames
    )


@pytest.mark.parametrize(
    "restart",
    [
        through_a_file,
        lambda model, _: pickle.loads(pickle.dumps(model)),
        lambda model, _: copy.deepcopy(model),
    ],
    ids=["file", "pickle", "deepcopy"],
)
@pytest.mark.parametrize("every", [1, 7])
def test_a_run_that_is_resumed_gives_the_masks_of_an_unbroken_one(restart, every, tmp_path):
    frames, chosen = eventful(), {"fps": 10, "hold": 1, "sensitivity": 1.2}
    subtractor = bgsub.Subtractor(**chosen)
    for index, expected in enumerate(masks_of(frames, bgsub.Subtractor(**chosen))):
        if index % every == 0:
            subtractor = restart(subtractor, tmp_path)
        assert np.array_equal(subtractor.apply(frames[index]), expected), index


def test_settings_are_kept_unless_others_are_given(tmp_path):
    subtractor = bgsub.Subtractor(hold=math.inf, sensitivity=2)
    subtractor.apply(passing()[0])
    subtractor.frozen = True
    subtractor.save(tmp_path / "model")
    loaded = bgsub.Subtractor.load(tmp_path / "model", sensitivity=0.5)
    assert (loaded.settings.hold, loaded.settings.sensitivity, loaded.frozen) == (math.inf, 0.5, True)
    with pytest.raises(ValueError, match="modes must stay 3"):
        bgsub.Subtractor.load(tmp_path / "model", modes=5)
    with pytest.raises(ValueError, match="learned at size 320x240"):
        loaded.apply(np.zeros((48, 64, 3), np.uint8))


def test_a_file_of_version_1_opens():
    """It was saved after twenty frames of this picture."""
    picture = np.arange(16 * 32 * 3).reshape(16, 32, 3).astype(np.uint8) // 4 + 100
    subtractor = bgsub.Subtractor.load(Path(__file__).with_name("model-version-1.npz"))
    assert subtractor.settings.hold == 5
    assert np.array_equal(subtractor.background(), picture)
    assert not subtractor.apply(picture).any()
    picture[4:12, 10:20] = 0, 0, 255
    assert subtractor.apply(picture)[5:11, 11:19].all()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path, subtractor = tmp_path_factory.mktemp("saved") / "model.npz", bgsub.Subtractor()
    frames = [frame[60:160, :100] for frame in passing()[:22]]
    masks_of(frames, subtractor)
    subtractor.save(path)
    return path, frames[-1]


def refused_or_usable(path, frame):
    try:
        subtractor = bgsub.Subtractor.load(path)
    except bgsub.Error as error:
        assert path.name in str(error)
        return
    for picture in frame, np.roll(frame, 4, axis=0), frame // 2, frame:
        assert subtractor.apply(picture).shape == frame.shape[:2]
    assert subtractor.background().shape[:2] == frame.shape[:2]


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    place=st.floats(0, 1) | st.floats(0, 0.001) | st.floats(0.999, 1), patch=st.none() | st.binary(min_size=1)
)
def test_a_damaged_file_is_refused_unless_the_damage_is_harmless(saved, place, patch):
    path, frame = saved
    data, broken = path.read_bytes(), path.with_name("broken.npz")
    start = int(place * (len(data) - 1))
    broken.write_bytes(data[:start] + (patch + data[start + len(patch) :] if patch else b""))
    refused_or_usable(broken, frame)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(data=st.data())
def test_wrong_values_in_a_sound_file_crash_nothing(saved, data):
    path, frame = saved
    arrays = dict(np.load(path))
    name = data.draw(st.sampled_from(sorted(arrays)))
    if name == "header":
        header = json.loads(arrays[name].tobytes())
        key = data.draw(st.sampled_from(sorted(header["values"])))
        wrong = [None, -1, "object", "int8", math.nan, [], {}, [1, 1, 0], [10**9, 10**9, 1], [0, math.inf]]
        header["values"][key] = data.draw(st.sampled_from(wrong))
        arrays[name] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    else:
        value = data.draw(st.sampled_from([0, -1, 255, 10**9, -1e30, 1e30, math.nan]))
        with np.errstate(invalid="ignore"):
            arrays[name].flat[:: data.draw(st.sampled_from([1, 2, 3, 7]))] = np.array(value).astype(
                arrays[name].dtype
            )
    np.savez(path.with_name("wrong.npz"), **arrays)
    refused_or_usable(path.with_name("wrong.npz"), frame)
