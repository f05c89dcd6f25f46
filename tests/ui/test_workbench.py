"""The workbench in a real browser: what it shows and saves is what the library gives."""

import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from footage import wait_for
from pictures import COLOURS, bands
from playwright.sync_api import expect

import bgsub
from bgsub.cli.main import main

IMAGE = bands(4, size=(120, 160))[0]
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def empty_tab(serve, visit):
    tab = visit(serve(tab="workbench").url)
    tab.page.get_by_text("up to 100 MB").wait_for()
    return tab


@pytest.fixture
def tab(empty_tab):
    cv2.imwrite("bands.png", IMAGE)
    with empty_tab.page.expect_file_chooser() as chooser:
        empty_tab.press("Open an image…")
    chooser.value.set_files("bands.png")
    empty_tab.page.get_by_text("4 classes").wait_for()
    return empty_tab


def wait_to_see(tab, picture, selector="#result"):
    def is_shown():
        difference = cv2.blur(tab.pixels(selector).astype(np.float32) - picture, (5, 5))
        return np.abs(difference[20:-5, 5:-5]).max() < 25  # without the caption and the round corners

    wait_for(is_shown, 30)


def run_copied_command(tab, *options):
    tab.page.wait_for_selector("#pair[aria-busy=false]")
    done = CliRunner().invoke(main, [*shlex.split(tab.copied("Copy command"))[1:], *options])
    assert done.exit_code == 0, done.output


def test_it_suggests_k_and_shows_what_it_found(tab, camera):
    result = bgsub.segment(IMAGE)
    wait_to_see(tab, IMAGE, "#original")
    wait_to_see(tab, result.mean_colours())
    classes = tab.page.locator("#classes li")
    expect(classes).to_contain_text([each["colour"] + "25.0%" for each in result.summary()["classes"]])
    expect(tab.page.locator("#k-curve")).to_contain_text("K: 4 suggested")
    expect(tab.page.locator("#convergence circle")).to_have_count(len(result.history))
    expect(tab.page.locator("#log")).to_contain_text(f"{result.history[-1]:#.7g}")
    for kind, picture in ("Palette", result.palette()), ("Regions", result.boundaries(result.regions)):
        tab.choose(kind)
        wait_to_see(tab, picture)
    assert not camera.opened


def test_the_result_follows_the_controls_and_the_command_gives_the_same(tab):
    fuzziness = tab.page.get_by_role("slider", name="Fuzziness, m")
    expect(fuzziness).to_be_disabled()
    assert [fuzziness.get_attribute(end) for end in ("min", "max")] == ["1.2", "3.5"]
    for key in "ArrowLeft", "ArrowLeft":
        tab.page.get_by_role("slider", name="Classes, K").press(key)
    wait_to_see(tab, bgsub.segment(IMAGE, 2).mean_colours())
    expect(tab.page.get_by_role("checkbox", name="Suggest")).not_to_be_checked()
    tab.choose("Fuzzy c-means")
    fuzziness.fill("1.5")
    tab.page.get_by_label("Colour space").select_option("rgb")
    for label, value in ("Classes, K", 7), ("Smoothing", 0.5), ("Position weight", 2), ("Random seed", 3):
        tab.type(label, value)
    result = bgsub.segment(
        IMAGE, 7, method="fcm", fuzziness=1.5, space="rgb", beta=0.5, position=2, random_state=3
    )
    tab.choose("Palette")
    wait_to_see(tab, result.palette())
    run_copied_command(tab, "--labels", "again.png")
    for path in tab.downloaded("Save labels"), "again.png":
        assert np.array_equal(bgsub.read_image(path), result.labels)
    assert np.array_equal(bgsub.read_image(tab.downloaded("Save class 2 as a cut-out")), result.cutout(2))


def test_painted_seeds_steer_the_classes(tab):
    for paint, x in ("1", 0.62), ("2", 0.12), ("3", 0.38):
        tab.choose(paint)
        tab.drag("#paint", (x, 0.3), (x, 0.8))
        if paint == "1":
            expect(tab.page.locator("#workbench-command")).to_contain_text("-k 4 --seeds")
    tab.page.get_by_text("3 classes").wait_for()
    assert np.abs(tab.pixels("#paint")[66, 99].astype(int) - (122, 92, 255)).max() < 40
    tab.downloaded("Save seeds")
    run_copied_command(tab, "--labels", "again.png")
    labels = bgsub.read_image(tab.downloaded("Save labels"))
    assert labels[5, [20, 60, 100]].tolist() == [1, 2, 0]
    assert np.array_equal(labels, bgsub.read_image("again.png"))
    tab.type("Classes, K", 2)
    expect(tab.page.locator("#problem")).to_contain_text("the seeds paint 3 classes")
    tab.press("Undo")
    tab.page.get_by_text("2 classes").wait_for()
    expect(tab.page.locator("#problem")).to_be_hidden()


def test_a_large_image_is_previewed_and_saved_at_full_size(empty_tab):
    image = cv2.resize(COLOURS[None, :3].astype(np.uint8), (3600, 2400), interpolation=cv2.INTER_NEAREST)
    cv2.imwrite("large.png", image)
    empty_tab.page.set_input_files("#image-file", "large.png")
    wait_to_see(empty_tab, cv2.resize(image, (160, 120)))
    expect(empty_tab.page.locator("#result-caption")).to_have_text("3 classes", timeout=30_000)
    saved = empty_tab.downloaded("Save PNG")
    assert saved == Path("large.segments.png") and np.array_equal(bgsub.read_image(saved), image)


def test_a_faint_16_bit_image_is_stretched_on_both_sides(empty_tab):
    cv2.imwrite("faint.png", (9000 + 100 * bands(3, size=(120, 160))[1]).astype(np.uint16))
    empty_tab.page.set_input_files("#image-file", "faint.png")
    empty_tab.page.get_by_text("3 classes").wait_for()
    original = empty_tab.pixels("#original")
    assert int(original[60, 140, 0]) - original[60, 20, 0] > 60
    wait_to_see(empty_tab, original)


def test_dropped_files_and_their_names(empty_tab):
    page, name = empty_tab.page, "<img src=x onerror=alert(1)> 猫 $(x).png"
    png = cv2.imencode(".png", cv2.resize(IMAGE, (16, 12)))[1].tolist()
    page.evaluate(DROP, [name, png])
    expect(page.locator("#image-name")).to_contain_text(name)
    page.get_by_text("4 classes").wait_for()
    assert shlex.split(page.inner_text("#workbench-command")) == ["bgsub", "segment", name]
    assert page.locator("main img").count() == 0
    page.evaluate(DROP, ["notes.png", list(b"not a picture")])
    expect(page.locator("#toast")).to_contain_text("notes.png: ")
    page.evaluate(DROP, ["clear.png", cv2.imencode(".png", np.zeros((4, 4, 4), np.uint8))[1].tolist()])
    expect(page.locator("#toast")).to_have_text("clear.png: the image is wholly transparent")
    page.reload()
    page.get_by_text("4 classes").wait_for()
    with Path("huge.png").open("wb") as file:
        file.truncate(101 * 10**6)
    page.set_input_files("#image-file", "huge.png")
    expect(page.locator("#toast")).to_have_text("huge.png: is over the limit of 100 MB")
    expect(page.locator("#image-name")).to_contain_text(name)
    expect(page.locator("#pair")).to_have_attribute("aria-busy", "false")


def test_the_camera_starts_only_when_asked(empty_tab, camera):
    picture, camera.picture = camera.picture, None
    empty_tab.page.get_by_role("tab", name="Live view").click()
    empty_tab.press("Start the camera")
    expect(empty_tab.page.locator("#toast")).to_contain_text("camera 0: cannot be opened")
    camera.picture = picture
    empty_tab.press("Start the camera")
    empty_tab.press("Skip")
    expect(empty_tab.page.locator("#toast")).to_be_empty()
    empty_tab.wait_to_see("overlay", picture)
