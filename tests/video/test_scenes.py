"""What cameras really see, under default settings."""

import itertools
import math

import av
import cv2
import make_sample
import numpy as np
import pytest
from made_scenes import BLUE, BOX, RED, Camera, area, false_share, found, placed, stage, texture

import bgsub


@pytest.fixture(params=["room", "rough", "plain"])
def scene(request):
    return stage(request.param)


def settled_on(picture, seconds=2, **settings):
    camera = Camera(bgsub.Subtractor(**settings))
    camera.film(picture, seconds)
    return camera


@pytest.mark.parametrize("noise", [0, 2, 6, 12, 20])
def test_an_empty_scene_starts_without_a_burst(scene, noise):
    masks = Camera(bgsub.Subtractor(), noise).film(scene, 1.5)
    assert not np.any(masks)


@pytest.mark.parametrize("gain", [1.3, 0.7, (1.2, 1, 0.8), (0.8, 1, 1.25)])
def test_a_step_of_exposure_or_white_balance_is_absorbed_at_once(scene, gain):
    camera = settled_on(scene)
    camera.film(placed(scene), 0.5)
    for mask in camera.film(placed(scene) * gain, 2):
        assert false_share(mask, BOX) < 0.002
        assert found(mask) > 0.95


def test_light_that_changed_under_an_object_leaves_nothing_when_it_goes(scene):
    camera = settled_on(scene)
    camera.film(placed(scene), 0.5)
    camera.film(placed(scene) * 0.7, 12)
    assert false_share(camera.show(scene * 0.7)) < 0.002


# A sharp, bright patch on a plain wall is left out: it is what a sheet of paper looks like.
@pytest.mark.parametrize(
    ("kind", "gain", "softness"),
    [
        *itertools.product(["room", "rough", "plain"], [0.55], [1, 25]),
        *itertools.product(["room", "rough"], [1.5, (1.2, 1.4, 1.6)], [1, 25]),
        *itertools.product(["plain"], [1.5, (1.2, 1.4, 1.6)], [25]),
    ],
)
def test_a_cloud_or_lamp_on_part_of_the_scene_is_absorbed(kind, gain, softness):
    scene = stage(kind)
    patch = np.zeros(scene.shape, np.float32)
    patch[30:200, :190] = 1
    light = 1 + (np.array(gain) - 1) * cv2.GaussianBlur(patch, (0, 0), softness)
    camera = settled_on(scene)
    camera.film(placed(scene), 0.5)
    for mask in camera.film(placed(scene) * light, 2)[15:]:
        assert false_share(mask, BOX) < 0.02
        assert found(mask) > 0.9


def infrared(picture):
    return np.repeat(40 + (picture @ [-0.9, 0.5, 1.2]).clip(0)[..., None] ** 1.05, 3, axis=2)


def inverted(picture):
    return np.repeat(255 - picture.mean(2, keepdims=True), 3, axis=2)


@pytest.mark.parametrize(
    ("change", "noise"),
    [(infrared, 3), (inverted, 3), (lambda p: p * 0.15, 8), (lambda p: p * 0.4, 14), (lambda p: p, 14)],
    ids=["infrared", "inverted", "dark", "dim", "noisy"],
)
def test_night_is_absorbed_within_two_seconds(scene, change, noise):
    camera = settled_on(scene, 4)
    camera.noise = noise
    assert max(map(false_share, camera.film(change(scene), 3)[55:])) < 0.02
    assert found(camera.show(placed(change(scene), colour=250))) > 0.9


@pytest.mark.parametrize("detail", [False, True])
def test_keyframes_of_a_heavily_compressed_stream_are_not_foreground(scene, detail, tmp_path):
    camera = Camera(bgsub.Subtractor(), noise=6)
    scene = scene + 25 * texture(9, (240, 320, 1), 2) * (np.arange(320) < 200)[:, None] * detail
    with av.open(str(tmp_path / "poor.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "38", "g": "25"}, width=320, height=240)
        for _ in range(110):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(camera.shoot(scene), "bgr24")))
        container.mux(stream.encode())
    assert not any(result.mask.any() for result in bgsub.process(tmp_path / "poor.mp4"))


@pytest.mark.parametrize("approach", [1, 30])
@pytest.mark.parametrize(("colour", "grain"), [((60, 70, 170), 0), ((60, 70, 170), 15), (30, 4), (225, 0)])
def test_a_person_who_fills_the_frame_stays_and_leaves_the_model_intact(scene, approach, colour, grain):
    camera = settled_on(scene)
    clothes = np.array(colour) + grain * texture(5, (240, 320, 1), 2)
    for step in range(1, approach + 1):
        box = (0, 160 - 112 * step // approach, 240, 224 * step // approach)
        close = placed(scene, box, clothes[area(box)])
        camera.show(close)
    for mask in camera.film(close, 4):
        assert found(mask, box) > 0.97
        assert false_share(mask, box) < 0.01
    assert false_share(camera.show(scene)) < 0.002


@pytest.mark.parametrize("fps", [5, 30, 60])
def test_a_stopped_object_is_held_for_the_same_seconds_at_any_rate(scene, fps):
    camera = settled_on(scene, fps=fps, hold=3)
    masks = camera.film(placed(scene), 4.5)
    assert min(map(found, masks[: round(2.9 * fps)])) > 0.97
    assert not np.any(masks[round(3.7 * fps) :])


@pytest.mark.parametrize(("hold", "seconds"), [({}, 58), ({"hold": math.inf}, 200)])
def test_long_holds(hold, seconds):
    camera = settled_on(stage(), fps=4, **hold)
    assert min(map(found, camera.film(placed(stage()), seconds))) > 0.97
    assert camera.film(placed(stage()), 4)[-1].any() == bool(hold)


@pytest.mark.parametrize("fps", [5, 30, 60])
@pytest.mark.parametrize("speed", [60, 5000])
def test_an_object_from_the_first_frame_leaves_no_ghost(scene, fps, speed):
    camera = settled_on(placed(scene), fps=fps)
    for left in np.arange(BOX[1], 200, speed / fps):
        camera.show(placed(scene, (90, round(left), 60, 50)))
    parked = (90, 200, 60, 50)
    mask = camera.film(placed(scene, parked), 1.2)[-1]
    assert false_share(mask, parked) == 0
    assert found(mask, parked) > 0.97


@pytest.mark.parametrize(("down", "across"), [(0, 4), (0, -10), (3, 6)])
def test_an_object_from_the_first_frame_that_shifts_a_little_is_found_whole(scene, down, across):
    camera = settled_on(placed(scene, colour=BLUE))
    box = (90 + down, 120 + across, 60, 50)
    mask = camera.film(placed(scene, box, BLUE), 2)[-1]
    assert found(mask, box) > 0.9
    assert false_share(mask, box) < 0.003
    assert not camera.film(scene, 1.5)[-1].any()


@pytest.mark.parametrize("colour", [RED, 25])
def test_an_object_that_walks_off_from_the_first_frame_leaves_no_ghost(scene, colour):
    camera = Camera(bgsub.Subtractor())
    for left in range(60, 340, 4):
        mask = camera.show(placed(scene, (90, left, 60, 40), colour))
    assert not mask.any()


@pytest.mark.parametrize("empty_frames", [1, 3])
def test_an_object_is_found_just_after_the_start(scene, empty_frames):
    camera = settled_on(scene, empty_frames / 30)
    for left in range(20, 110, 3):
        box = (90, left, 60, 40)
        assert found(camera.show(placed(scene, box)), box) > 0.9


@pytest.mark.parametrize("gain", [0.6, 1.4])
@pytest.mark.parametrize("box", [(60, 0, 180, 160), (60, 80, 100, 120)])
def test_light_on_a_plain_coloured_wall_is_known_by_its_colour(gain, box):
    wall = np.full((240, 320, 3), (70, 110, 150), np.float32)
    masks = settled_on(wall).film(placed(wall, box, wall[0, 0] * gain), 1)
    assert max(map(false_share, masks[15:])) < 0.02


def test_a_close_person_in_a_small_frame_is_not_taken_for_noise():
    rows, columns = np.mgrid[:120, :160] // 20
    floor = np.dstack([80 + 80 * ((rows + columns) % 2)] * 3).astype(np.float32)
    box = (0, 24, 120, 112)
    assert min(found(mask, box) for mask in settled_on(floor).film(placed(floor, box), 2)) > 0.95


@pytest.mark.parametrize("fps", [5, 30])
def test_a_smooth_scene_recovers_from_infrared_and_from_a_knock(fps):
    world = 120 + 20 * texture(2, (280, 360, 3), 3)
    ramp = np.dstack(np.broadcast_arrays(np.linspace(60, 160, 320), np.linspace(70, 160, 240)[:, None], 120))
    for before, after in (ramp, infrared(ramp)), (world[:240, :320], world[35:275, 40:]):
        assert false_share(settled_on(before, fps=fps).film(after, 2)[-1]) < 0.005


def test_a_large_object_from_the_first_frame_leaves_no_ghost(scene):
    camera = settled_on(placed(scene, (40, 90, 200, 150)))
    assert not camera.film(scene, 2)[-1].any()


def test_two_things_that_lean_the_same_way_are_not_joined(scene):
    def posts(lean):
        return placed(placed(scene, (90, 20 + lean, 40, 30), BLUE), (90, 270 + lean, 40, 30), BLUE)

    assert not np.array(settled_on(posts(0)).film(posts(4), 1))[:, :, 60:260].any()


@pytest.mark.parametrize("grey", [10, 40, 65])
@pytest.mark.parametrize("box", [BOX, (40, 60, 150, 160)])
def test_a_dark_object_on_a_light_floor_is_no_shadow(scene, grey, box):
    floor = scene + 50
    masks = settled_on(floor).film(placed(floor, box, grey), 3)
    assert min(found(mask, box) for mask in masks) > 0.95


@pytest.mark.parametrize("ratio", [0.5, 0.7, 1.4])
@pytest.mark.parametrize("size", [(20, 20), (60, 50), (150, 160)])
def test_a_plain_grey_object_on_a_plain_grey_wall_is_found(ratio, size):
    wall = np.full((240, 320), 150, np.float32)
    camera = settled_on(wall)
    for left in range(40, 100, 6):
        box = (40, left, *size)
        mask = camera.show(placed(wall, box, 150 * ratio))
        assert found(mask, box) > 0.9
        assert false_share(mask, box) < 0.002


@pytest.mark.parametrize("darkening", [0.5, 0.75])
@pytest.mark.parametrize("softness", [0.8, 5])
def test_a_shadow_is_background_and_is_in_the_shadow_map(scene, darkening, softness):
    camera = settled_on(scene)
    for left in range(60, 120, 4):
        shade = np.zeros(scene.shape, np.float32)
        shade[150:185, left + 10 : left + 110] = 1 - darkening
        picture = placed(scene * (1 - cv2.GaussianBlur(shade, (0, 0), softness)), (90, left, 60, 50))
        detection = camera.subtractor.detect(camera.shoot(picture))
    assert found(detection.mask, (153, left + 10, 32, 100)) < 0.1
    assert found(detection.shadow, (156, left + 16, 23, 88)) > 0.7
    assert false_share(detection.shadow, (140, left, 55, 120)) < 0.01
    assert detection.probability[120, left + 25] > 0.9 > 0.1 > detection.probability[30, 30]


@pytest.mark.parametrize("colour", [RED, 240, 25])
def test_twelve_pixels_in_1080p_are_found(scene, colour):
    large = cv2.resize(scene, (1920, 1080))
    camera = settled_on(large, fps=10, seconds=1.2)
    for step in range(5):
        box = (500 + 31 * step, 700 + 42 * step, 12, 12)
        mask = camera.show(placed(large, box, colour))
        assert found(mask, box) > 0.6
        assert np.count_nonzero(mask) < 3 * 144


def test_a_dot_in_the_night_sky_is_found_without_clean_up():
    sky = np.full((360, 640, 3), 12, np.float32)
    camera = settled_on(sky, resolution="native", cleanup=False)
    for left in range(100, 160, 5):
        mask = camera.show(placed(sky, (50, left, 2, 2), 70))
        assert found(mask, (50, left, 2, 2)) == 1
        assert false_share(mask, (50, left, 2, 2)) == 0


@pytest.mark.parametrize("kind", ["room", "rough"])
@pytest.mark.parametrize(("down", "across"), [(2, 3), (12, -17), (40, 70), (-150, 190)])
def test_a_knocked_camera_recovers_within_two_seconds(kind, down, across):
    world = stage(kind, height=600, width=720)
    view = world[160 + down :, 200 + across :][:240, :320]
    camera = settled_on(world[160:400, 200:520])
    assert max(map(false_share, camera.film(view, 2)[-10:])) < 0.002
    for box in BOX, (0, 0, 40, 40), (200, 280, 40, 40):
        assert found(camera.show(placed(view, box)), box) > 0.9


@pytest.mark.parametrize("kind", ["room", "rough"])
def test_shake_is_compensated(kind):
    world, rng, camera = stage(kind), np.random.default_rng(0), Camera(bgsub.Subtractor())
    for index in range(90):
        box = (90, 3 * index - 60, 60, 50) if index > 30 else None
        dx, dy = rng.uniform(-6, 6, 2)
        jolt = np.array([[1, 0, dx], [0, 1, dy]])
        picture = placed(world, box) if box else world
        mask = camera.show(cv2.warpAffine(picture, jolt, (320, 240), borderMode=cv2.BORDER_REFLECT))
        seen = box and (90 + round(dy), box[1] + round(dx), 60, 50)
        assert false_share(mask, seen) < 0.005
        assert not box or found(mask, seen) > 0.9


@pytest.mark.parametrize(("calm_seconds", "rough_seconds"), [(0, 3), (2, 12)])
def test_water_is_learned_and_a_boat_on_it_is_found(calm_seconds, rough_seconds):
    shore, waves = stage(), 25 * texture(3, (900, 320, 1), 1.5)
    camera = Camera(bgsub.Subtractor())
    for index in range(30 * (calm_seconds + rough_seconds)):
        picture = shore.copy()
        picture[120:] = np.array([150, 120, 90]) + waves[2 * max(index - 30 * calm_seconds, 0) :][:120]
        mask = camera.show(picture)
    assert false_share(mask) < 0.01
    boat = (160, 100, 25, 80)
    assert found(camera.show(placed(picture, boat)), boat) > 0.9


def test_the_sample_street():
    subtractor, counts = bgsub.Subtractor(), np.zeros(2)
    for index, (frame, truth) in enumerate(make_sample.frames()):
        mask, objects = subtractor.apply(frame) > 0, truth == 255
        counts += 2 * np.sum(mask & objects), mask.sum() + objects.sum()
        if index == 135:
            break
    assert counts[0] / counts[1] > 0.88
