"""The frames, settings and threads that callers bring to `Subtractor`."""

import copy
import math
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_scenes import BOX, Camera, false_share, found, masks_of, passing, placed, stage, texture

import bgsub

FRAMES = passing()


def read_only(frame):
    frame = frame.copy()
    frame.flags.writeable = False
    return frame


LAYOUTS = {
    "bgra": lambda frame: np.dstack([frame, frame[..., 0]]),
    "uint16": lambda frame: frame.astype(np.uint16) * 257,
    "big-endian": lambda frame: (frame.astype(np.uint16) * 257).astype(">u2"),
    "float32": lambda frame: frame / np.float32(255),
    "float64": lambda frame: frame / 255,
    "strided": lambda frame: frame.repeat(2, axis=1)[:, ::2],
    "fortran": np.asfortranarray,
    "read-only": read_only,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_masks_of_bgr_and_is_left_unchanged(layout):
    frames = [LAYOUTS[layout](frame) for frame in FRAMES]
    masks = masks_of(frames)
    assert masks[-1].any()
    assert np.array_equal(masks, masks_of(FRAMES))
    assert np.array_equal(frames[-1], LAYOUTS[layout](FRAMES[-1]))


@pytest.mark.parametrize("size", [(320, 240), (960, 720)])
def test_grey_gives_the_masks_of_the_same_grey_in_bgr(size):
    greys = [cv2.resize(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), size) for frame in FRAMES]
    masks = masks_of(greys)
    assert masks[-1].any()
    assert np.array_equal(masks, masks_of(grey[..., None] for grey in greys))
    assert np.array_equal(masks, masks_of(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) for grey in greys))


@pytest.mark.parametrize("warmth", [120, -120, 3000])
@pytest.mark.parametrize("grain", [0, 40])
def test_objects_are_found_in_thermal_frames_of_a_few_hundred_counts(warmth, grain):
    scene, rng = 8000 + grain * texture(0, (240, 320), 6), np.random.default_rng(0)
    subtractor = bgsub.Subtractor()
    for picture in [scene] * 30 + [placed(scene, BOX, 8000 + warmth + np.sign(warmth) * 2 * grain)]:
        mask = subtractor.apply(rng.normal(picture, 3).astype(np.uint16))
    assert found(mask) > 0.7
    assert false_share(mask, BOX) == 0
    assert np.abs(subtractor.background() - scene).mean() < 2


@pytest.mark.parametrize(
    "offsets", [[-8000] + [0] * 30, [0] * 20 + [900] * 20, range(0, 1000, 2)], ids=["black", "jump", "drift"]
)
def test_thermal_levels_may_start_black_jump_or_drift(offsets):
    scene, subtractor = 8000 + 20 * texture(0, (120, 160), 6), bgsub.Subtractor()
    for offset in offsets:
        mask = subtractor.apply((scene * (offset >= 0) + max(offset, 0)).astype(np.uint16))
    assert not mask.any()
    box = (40, 60, 40, 30)
    assert found(subtractor.apply((placed(scene, box, 8200) + offset).astype(np.uint16)), box) > 0.8


@pytest.mark.parametrize(
    ("frame", "error", "cause"),
    [
        (FRAMES[0].astype(np.float32), ValueError, "0..1"),
        (np.full(FRAMES[0].shape, np.nan), ValueError, "NaN"),
        (None, TypeError, "None"),
        (np.empty((0, 0, 3), np.uint8), ValueError, "empty"),
        (FRAMES[0][:100], ValueError, "320x100.*320x240"),
        (FRAMES[0][..., :2], ValueError, "shape"),
        (FRAMES[0].astype(np.int64), TypeError, "int64"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), ValueError, "limit"),
    ],
)
def test_a_bad_frame_is_named_and_leaves_the_model_intact(frame, error, cause):
    subtractor = bgsub.Subtractor()
    masks_of(FRAMES[:20], subtractor)
    with pytest.raises(error, match=cause):
        subtractor.apply(frame)
    assert np.array_equal(masks_of(FRAMES[20:], subtractor), masks_of(FRAMES)[20:])


@pytest.mark.parametrize(
    ("wrong", "error", "cause"),
    [
        ({"hold": -1}, ValueError, "hold"),
        ({"fps": math.nan}, ValueError, "fps"),
        ({"resolution": "half"}, ValueError, "native"),
        ({"threads": 1.5}, TypeError, "threads"),
        ({"sensitivty": 2}, TypeError, "did you mean 'sensitivity'"),
    ],
)
def test_a_wrong_setting_is_named(wrong, error, cause):
    with pytest.raises(error, match=cause):
        bgsub.Subtractor(**wrong)


@pytest.mark.parametrize("size", [(48, 48), (321, 241), (1283, 721), (3840, 2160)])
def test_an_object_is_found_at_any_size(size):
    frames = [cv2.resize(frame, size) for frame in FRAMES[:8] + FRAMES[-1:]]
    mask, truth = masks_of(frames)[-1], cv2.resize(masks_of(FRAMES)[-1], size) > 127
    assert mask.shape == truth.shape
    assert np.sum((mask > 0) != truth) < 0.12 * truth.sum()


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    size=st.tuples(st.integers(1, 70), st.integers(1, 70))
    | st.sampled_from([(1, 1), (1, 5000), (9000, 17), (33, 6001), (421, 433)]),
    channels=st.sampled_from([(), (3,), (4,)]),
    dtype=st.sampled_from([np.uint8, np.uint16, np.float32]),
    times=st.lists(st.none() | st.floats(-1e9, 1e9), min_size=7, max_size=7),
    chosen=st.fixed_dictionaries(
        {},
        optional={
            spec.name: st.sampled_from(
                spec.choices or ([False, True] if bool in spec.kinds else [spec.low, min(spec.high, 10**6)])
            )
            for spec in bgsub.Subtractor().settings.specs()
        },
    ),
)
def test_any_size_type_and_settings_give_a_mask_and_a_model_that_loads(size, channels, dtype, times, chosen):
    subtractor, rng = bgsub.Subtractor(**chosen), np.random.default_rng(0)
    white = 1 if dtype == np.float32 else np.iinfo(dtype).max
    picture = rng.random(size + channels) * white
    for index, time in enumerate(times):
        frame = np.roll(picture, 3 * (index % 3), axis=0) * [1, 1, 1, 1, 0, 1, 0.5][index]
        detection = subtractor.detect(frame.astype(dtype), time)
        assert detection.mask.shape == detection.shadow.shape == detection.probability.shape == size
        assert set(np.unique(detection.mask)) <= {0, 255}
    restored = pickle.loads(pickle.dumps(subtractor))
    assert restored.background().shape[:2] == size


@pytest.mark.parametrize("resolution", ["auto", "native"])
def test_masks_do_not_depend_on_the_number_of_threads(resolution):
    frames = [cv2.resize(frame, (1920, 1080)) for frame in FRAMES[10:26:2]]
    one, *more = (masks_of(frames, bgsub.Subtractor(resolution=resolution, threads=n)) for n in (1, 2, 3))
    assert one[-1].any()
    assert all(np.array_equal(one, masks) for masks in more)


def test_times_give_the_masks_of_that_rate():
    subtractor = bgsub.Subtractor(hold=0.5)
    frames = FRAMES + FRAMES[-1:] * 20
    masks = [subtractor.apply(frame, 100 + index / 10) for index, frame in enumerate(frames)]
    assert not masks[-1].any()
    assert np.array_equal(masks, masks_of(frames, bgsub.Subtractor(hold=0.5, fps=10)))


def test_subtractors_in_threads_keep_apart():
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(list(pool.map(masks_of, [FRAMES] * 3)), [masks_of(FRAMES)] * 3)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_a_subtractor_works_after_a_fork():
    frames = [cv2.resize(frame, (1920, 1080)) for frame in FRAMES[::5]]
    subtractor = bgsub.Subtractor(threads=2)
    masks_of(frames[:-1], subtractor)
    context = multiprocessing.get_context("fork")
    area = context.Value("q")
    child = context.Process(target=lambda: setattr(area, "value", int(subtractor.apply(frames[-1]).sum())))
    child.start()
    child.join(60)
    child.kill()
    assert area.value == subtractor.apply(frames[-1]).sum() > 0


def test_a_frozen_model_decides_but_never_learns():
    camera, scene = Camera(bgsub.Subtractor(fps=2, hold=1)), stage()
    camera.film(scene, 10)
    camera.subtractor.frozen, before = True, camera.subtractor.background()
    assert min(map(found, camera.film(placed(scene), 100))) > 0.97
    camera.film(stage(seed=1), 20)
    assert np.array_equal(camera.subtractor.background(), before)
    assert not camera.film(scene, 1)[-1].any()


def test_a_plate_shows_what_is_there_from_the_first_frame():
    camera, scene = Camera(bgsub.Subtractor()), stage()
    camera.subtractor.reset(camera.shoot(scene))
    for mask in camera.film(placed(scene), 1):
        assert found(mask) > 0.97
        assert false_share(mask, BOX) == 0


def test_the_background_leaves_out_what_passes():
    subtractor = bgsub.Subtractor()
    masks_of(FRAMES, subtractor)
    assert np.abs(subtractor.background() - stage()).max() < 8


@pytest.mark.parametrize(
    ("changed", "speck"),
    [({}, True), ({"min_area": 100}, False), ({"opening": 9}, False)],
)
def test_clean_up_settings_decide_what_is_too_small(changed, speck):
    camera = Camera(bgsub.Subtractor(**changed))
    camera.film(stage(), 1)
    mask = camera.show(placed(placed(stage()), (20, 20, 6, 6)))
    assert found(mask) > 0.95
    assert mask[20:26, 20:26].any() == speck


@pytest.mark.parametrize("fill_holes", [True, False])
def test_a_small_hole_is_filled_unless_that_is_turned_off(fill_holes):
    camera, picture = Camera(bgsub.Subtractor(fill_holes=fill_holes)), placed(stage())
    picture[110:124, 138:152] = stage()[110:124, 138:152]
    camera.film(stage(), 1)
    assert camera.show(picture)[110:124, 138:152].all() == fill_holes


def test_memory_stays_level_and_the_model_finite_over_many_frames():
    frames = [cv2.resize(frame, (32, 24), interpolation=cv2.INTER_AREA) for frame in FRAMES]
    subtractor, used = bgsub.Subtractor(), []
    for _ in range(500):
        masks = masks_of(frames, subtractor)
        used.append(psutil.Process().memory_info().rss)
    assert used[-1] - used[50] < 2**20
    assert masks[-1].any()
    assert not masks[5].any()
    # Copying checks that every array is finite.
    assert np.array_equal(copy.deepcopy(subtractor).background(), subtractor.background())
