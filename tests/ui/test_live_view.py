"""The live view in a real browser, judged by the pixels on its screen."""

import shlex
import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import BOX_COLOUR, read_video, run_ok, wait_for, write_video
from pages import ELSEWHERE, EMPTY, LEFT, RIGHT, alike, inner, with_boxes
from playwright.sync_api import expect

import bgsub
from bgsub.video.render import overlay
from bgsub.video.settings import ModelSettings

ZONES = "#zone-canvas"
LEFT_HALF = [(0.05, 0.1), (0.45, 0.1), (0.45, 0.9), (0.05, 0.9)]


@pytest.fixture
def site(serve):
    site = serve()
    site.request("/live/capture", {"on": False})
    return site


@pytest.fixture
def tab(site, visit):
    return visit(site.url)


@pytest.fixture
def mask_tab(tab, camera):
    """Shows the mask, with a box on the left that has come into an empty scene."""
    tab.choose("Mask")
    camera.picture = with_boxes(LEFT)
    tab.wait_for_mask(LEFT)
    return tab


def test_each_view_shows_its_picture_alone_and_side_by_side(mask_tab):
    frame, mask = with_boxes(LEFT), np.zeros(EMPTY.shape[:2], np.uint8)
    mask[LEFT] = 255
    pictures = {"camera": frame, "overlay": overlay(frame, mask), "background": EMPTY}
    for view, picture in pictures.items():
        mask_tab.choose(view.capitalize())
        mask_tab.wait_to_see(view, picture, LEFT, RIGHT, ELSEWHERE)
        expect(mask_tab.page.locator("#screens canvas:visible")).to_have_count(1)
    mask_tab.choose("Side by side")
    for view, picture in {**pictures, "cutout": BOX_COLOUR, "mask": 255}.items():
        mask_tab.wait_to_see(view, picture, LEFT)
    for figure in "fps", "delay", "dropped":
        assert 0 <= float(mask_tab.page.inner_text(f"#{figure}")) < 1000


def test_backdrops(mask_tab, camera):
    mask_tab.choose("Colour")
    mask_tab.page.fill("#backdrop-colour", "#2040ff")
    mask_tab.wait_to_see("cutout", (255, 64, 32), RIGHT, ELSEWHERE)
    cv2.imwrite("<i>sea.png", sea := cv2.flip(EMPTY, -1))
    mask_tab.page.set_input_files("#backdrop-file", "<i>sea.png")
    mask_tab.wait_to_see("cutout", sea, RIGHT, ELSEWHERE)
    expect(mask_tab.page.locator("#backdrop-name")).to_have_text("<i>sea.png")
    mask_tab.choose("Blur")
    mask_tab.wait_to_see("cutout", cv2.GaussianBlur(EMPTY, (0, 0), 1.5), RIGHT, ELSEWHERE)
    mask_tab.wait_to_see("cutout", BOX_COLOUR, LEFT)
    mask_tab.page.reload()
    mask_tab.choose("Image")
    mask_tab.wait_to_see("cutout", sea, RIGHT, ELSEWHERE)


def test_the_page_for_obs_is_transparent_around_the_foreground(mask_tab, visit, camera):
    page = visit(mask_tab.copied("Copy the OBS URL"), size=(160, 120)).page

    def shot():
        return cv2.imdecode(np.frombuffer(page.screenshot(omit_background=True), np.uint8), -1)

    wait_for(lambda: shot()[..., 3].any())
    assert alike(shot(), (*BOX_COLOUR, 255), LEFT) and not shot()[:, 70:, 3].any()
    camera.picture = with_boxes(RIGHT)
    wait_for(lambda: alike(shot(), (*BOX_COLOUR, 255), RIGHT) and not shot()[:, :90, 3].any())
    camera.picture = EMPTY
    wait_for(lambda: not shot()[..., 3].any())


def with_a_faint_box():
    """The box on the right stands out just enough for the slider's highest sensitivity."""
    subtractor = bgsub.Subtractor(sensitivity=4)
    subtractor.reset(EMPTY)
    subtractor.frozen = True
    for share in np.arange(0.02, 1, 0.02):
        picture = cv2.addWeighted(with_boxes(LEFT, RIGHT), share, with_boxes(LEFT), 1 - share, 0)
        if subtractor.apply(picture)[inner(RIGHT)].all():
            return cv2.addWeighted(with_boxes(LEFT, RIGHT), 0.3 * share, picture, 1 - 0.3 * share, 0)


def test_settings_act_at_once_and_keep_the_model(mask_tab, camera, site):
    mask_tab.type("Sensitivity", "0,25")
    wait_for(lambda: site.status["settings"]["sensitivity"] == 0.25)
    mask_tab.press("Freeze")
    expect(mask_tab.page.locator("#state")).to_have_text("Live, frozen")
    camera.picture = with_a_faint_box()
    site.let_frames_pass()
    mask_tab.wait_for_mask(LEFT)
    mask_tab.page.get_by_role("slider", name="Sensitivity").press("End")
    mask_tab.wait_for_mask(LEFT, RIGHT)
    camera.picture = with_boxes(LEFT)
    mask_tab.type("Remove thin parts", 45)
    mask_tab.wait_for_mask()
    mask_tab.page.get_by_label("Clean up the mask").uncheck()
    mask_tab.wait_to_see("mask", 255, LEFT)
    expect(mask_tab.page.get_by_role("slider", name="Close gaps")).to_be_disabled()
    mask_tab.type("Hold time (s)", 0)
    site.let_frames_pass(20)
    mask_tab.wait_to_see("mask", 255, LEFT)
    mask_tab.press("Freeze")
    mask_tab.wait_for_mask()
    options = "--sensitivity 4 --hold 0 --no-cleanup --opening 45"
    assert mask_tab.copied("Copy the command") == f"bgsub live 0 {options}"


def test_the_controls_are_the_settings_and_a_wrong_value_is_refused(tab, site):
    tab.page.click("#live summary")
    for spec in ModelSettings.specs():
        if spec.name in site.status["settings"]:
            field = tab.page.locator(f"fieldset:has(#live-controls-{spec.name})")
            expect(field).to_have_attribute("title", spec.help)
    tab.type("Sensitivity", 50)
    expect(tab.page.locator("#toast")).to_contain_text("sensitivity must be 0.1 to 10")
    expect(tab.page.get_by_role("textbox", name="Sensitivity")).to_have_value("1")


def test_a_camera_offers_the_countdown_and_holds_for_ever(serve, visit, camera, monkeypatch):
    monkeypatch.setattr("bgsub.ui.live_routes.COUNTDOWN_SECONDS", 1.5)
    camera.picture = with_boxes(LEFT)
    tab = visit(serve().url)
    expect(tab.page.get_by_role("textbox", name="Hold time")).to_have_value("∞")
    expect(tab.page.get_by_role("button", name="Start the countdown")).to_be_focused()
    tab.page.keyboard.press("Enter")
    expect(tab.page.locator("#notice")).to_contain_text("Step out of the picture")
    camera.picture = EMPTY
    expect(tab.page.locator("#toast")).to_contain_text("Captured")
    camera.picture = with_boxes(LEFT)
    tab.choose("Mask")
    tab.wait_for_mask(LEFT)
    tab.press("Reset")
    tab.wait_for_mask()


def test_a_lost_camera_is_said_plainly_and_the_model_is_kept(mask_tab, camera, site, monkeypatch):
    monkeypatch.setattr("bgsub.media.live._SILENCE_SECONDS", 0.3)
    site.let_frames_pass(2)
    camera.picture = None
    expect(mask_tab.page.get_by_role("alert").first).to_contain_text("The source is lost")
    camera.picture = with_boxes(RIGHT)
    expect(mask_tab.page.locator("#notice")).to_be_hidden(timeout=20_000)
    mask_tab.wait_for_mask(RIGHT)


def test_snapshot_recording_and_model(mask_tab, site):
    snapshot = cv2.imread(str(mask_tab.downloaded("Snapshot")), cv2.IMREAD_UNCHANGED)
    assert snapshot.shape == EMPTY.shape[:2] and snapshot[inner(LEFT)].all() and not snapshot[RIGHT].any()
    model = bgsub.Subtractor.load(mask_tab.downloaded("Save model"))
    assert alike(model.background(), EMPTY, LEFT)
    mask_tab.choose("Camera")
    mask_tab.press("Record")
    expect(mask_tab.page.locator("#record")).to_contain_text("Stop")
    site.let_frames_pass()
    mask_tab.page.click("#record")
    with mask_tab.page.expect_download() as download:
        mask_tab.page.locator("#recordings a").click()
    (path,) = Path().glob("camera0-*.camera.mp4")
    frames = read_video(path)[1]
    assert len(frames) > 5 and alike(frames[-1], with_boxes(LEFT))
    assert download.value.path().read_bytes() == path.read_bytes()


def test_zones_are_drawn_moved_and_removed_with_the_mouse(mask_tab, camera):
    camera.picture = with_boxes(LEFT, RIGHT)
    mask_tab.press("+ Watch")
    for corner in *LEFT_HALF, LEFT_HALF[0]:
        mask_tab.page.mouse.click(*mask_tab.place(ZONES, *corner))
    mask_tab.wait_for_mask(LEFT)
    mask_tab.page.get_by_label("Kind of zone").select_option("Ignore")
    mask_tab.wait_for_mask(RIGHT)
    for start, end in [(LEFT_HALF[1], (0.1, 0.1)), (LEFT_HALF[2], (0.1, 0.9))]:
        mask_tab.drag(ZONES, start, end)
    mask_tab.wait_for_mask(LEFT, RIGHT)
    mask_tab.press("Remove the zone")
    expect(mask_tab.page.locator("#live-command")).to_have_text("bgsub live 0")


def test_zones_from_the_keyboard_serve_bgsub_run(tab):
    tab.page.get_by_role("button", name="+ Ignore").press("Enter")
    moves = [["ArrowUp"] * 5, ["ArrowLeft"] * 5, ["ArrowDown"] * 10, ["ArrowRight"] * 5]
    for keys in moves:
        for key in [*(f"Shift+{key}" for key in keys), "Space"]:
            tab.page.keyboard.press(key)
    tab.page.keyboard.press("Enter")
    tab.type("Name of the zone", "the <b>tree's side")
    expect(tab.page.locator("#live-command")).to_contain_text("<b>tree")
    Path("zones.toml").write_text(tab.copied("Copy the settings file"))
    corners = [[0.5, 0], [0, 0], [0, 1], [0.5, 1]]
    assert tomllib.loads(Path("zones.toml").read_text())["ignore"] == {"the <b>tree's side": corners}
    write_video("a.mp4", [EMPTY] * 10 + [with_boxes(LEFT, RIGHT)] * 3)
    for number, options in enumerate(
        [["--config", "zones.toml"], shlex.split(tab.copied("Copy the command"))[3:]]
    ):
        run_ok("a.mp4", "--mask", f"{number}.mkv", *options)
        mask = read_video(f"{number}.mkv", "gray")[1][-1]
        assert mask[inner(RIGHT)].all() and not mask[LEFT].any()


@pytest.mark.parametrize(("size", "touch"), [((1280, 650), False), ((360, 740), True)])
def test_both_tabs_fit_a_laptop_and_a_phone(site, visit, size, touch):
    site.request("/workbench/open", cv2.imencode(".png", EMPTY)[1].tobytes(), name="long name " * 20)
    page = visit(site.url, size=size, is_mobile=touch, has_touch=touch).page
    page.wait_for_selector("#pair[aria-busy=false]", state="attached")
    for picture in "#stage", "#result":
        expect(page.locator(picture)).to_be_in_viewport(ratio=0.99)
        boxes = page.locator("button:visible, input:visible").evaluate_all(
            "all => all.map((each) => each.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) > 20 and all(box["left"] >= 0 and box["right"] <= size[0] for box in boxes)
        assert page.evaluate("document.documentElement.scrollWidth") == size[0]
        page.get_by_role("tab", selected=True).press("ArrowRight")
