"""The editor in a browser, on a station whose camera is a small file."""

import re
import shutil

import cv2
import numpy as np
import pytest

from imaging.files import write_image
from station.hmi.editor.document import get
from station.hmi.users import Users
from tests.hmi import bench
from tests.hmi.bench import expect, until
from tests.hmi.editor.hands import Hands, audit, draft_of

MARKUP = "<b id=bold>x</b>{{7*7}}"
SCORE, EDIT = "locate.levels[1].min_score", '[data-recipe="1"]'
WIRING = """\
format = 1
data = "data"
cameras.top = { driver = "folder", path = "part.png" }
plc.port = 0
hmi.port = 0
"""
RECIPE = """\
format = 1
id = 1
name = "bracket"
reference = "reference.png"

[locate.recovery]
steps = ["robust"]

# The whole part
[[locate.levels]]
name = "part"
box = [80, 60, 150, 110]
angle_range = [-20, 20]
"""


def bracket():
    image = np.full((240, 320), 40, np.uint8)
    cv2.fillPoly(image, [np.array([(95, 75), (215, 75), (215, 120), (150, 120), (150, 155), (95, 155)])], 190)
    cv2.circle(image, (120, 100), 12, 60, -1)
    return cv2.GaussianBlur(image, (0, 0), 1) + np.random.default_rng(0).integers(4, size=image.shape, dtype=np.uint8)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cell")
    write_image(folder / "recipes" / "bracket" / "reference.png", bracket())
    write_image(folder / "part.png", np.roll(bracket(), (20, 30), (0, 1)))
    (folder / "recipes" / "bracket" / "recipe.toml").write_text(RECIPE)
    (folder / "station.toml").write_text(WIRING)
    (folder / "data").mkdir()
    for name in ("engineer", "engineer2"):
        Users(folder / "data").add(name, bench.ROLES[name], bench.PASSWORD, by="station")
    with bench.Running(["run", "--config", folder / "station.toml"], folder / "data") as running:
        running.said("The station runs")
        yield running
    assert "Traceback" not in running.log.read_text(), running.log.read_text()


@pytest.fixture
def edit(browse, demo):
    def edit(user="engineer"):
        hands = Hands(browse(user, "/recipes"))
        hands.open("Edit", EDIT)
        hands.part("locate.levels[1]")
        return hands

    shutil.rmtree(demo.data / "drafts", ignore_errors=True)  # the last test's, whose pages are closed
    return edit


def revision(demo):
    return demo.api().get("/api/status").json()["revision"]


def test_the_second_engineer_to_publish_is_told_and_keeps_both(edit, demo):
    first, second, began = edit(), edit("engineer2"), revision(demo)
    first.type(SCORE, "0.8")
    first.type("locate.levels[1].name", MARKUP)
    expect(first.picture).to_contain_text(MARKUP)
    second.type("name", "new bracket")
    first.publish()
    until(lambda: revision(demo) == began + 1)

    second.press("Publish", ".top")
    sheet = second.page.locator(".sheet")
    expect(sheet).to_contain_text(f"It is now revision {began + 1}, by engineer,")
    expect(sheet.get_by_role("row").filter(has_text=f"Level {MARKUP} · Least score")).to_contain_text(
        re.compile("0.7.*0.8")
    )
    second.press("Keep both", ".sheet")
    expect(second.field(SCORE).locator("input")).to_have_value("0.8")
    second.publish()
    until(lambda: revision(demo) == began + 2)
    texts = [file.read_text() for file in demo.data.glob("revisions/*/recipe.toml")]
    assert any("new bracket" in text and "min_score = 0.8" in text and "# The whole part" in text for text in texts)
    assert not first.page.locator("#bold").count() and not second.page.locator("#bold").count()

    second.press("Revisions", EDIT)
    second.press("Roll back to this", f'[data-revision="{began}"]')
    second.press("Roll back")
    until(lambda: revision(demo) == began)
    assert {
        ("engineer", "publish", f"recipe 1, revision {began + 1}"),
        ("engineer2", "publish", f"recipe 1, revision {began + 2}"),
        ("engineer2", "roll back", f"recipe 1, revision {began}"),
    } <= audit(demo)


def test_a_draft_is_tried_on_every_kind_of_frame_stressed_and_compared(edit, demo, tmp_path):
    demo.api("engineer").post("/api/trigger").raise_for_status()
    until(lambda: list(demo.data.glob("images/*/*-0.tif")))
    hands = edit()
    hands.sees("pass")
    expect(hands.verdict).to_contain_text("Pick 154.50, 114.50")
    hands.tab("Stored cycles")
    expect(hands.verdict).to_contain_text("Pick 184.50, 134.50")
    expect(hands.picture.locator(".shape.found").first).to_be_attached()

    hands.tab("Images")
    (tmp_path / "notes.png").write_text("not a picture")
    hands.upload("Upload", tmp_path / "notes.png", ".below")
    expect(hands.page.get_by_text("notes.png is damaged or is not an image")).to_be_visible()
    write_image(tmp_path / "零件 1.TIF", np.roll(bracket(), -10, 1).astype(np.uint16) * 16)
    hands.upload("Upload", tmp_path / "零件 1.TIF", ".below")
    expect(hands.verdict).to_contain_text("Pick 144.50, 114.50")

    hands.tab("Camera")
    hands.press("Grab")
    hands.press("Halt and grab")
    expect(hands.verdict).to_contain_text("Pick 184.50, 134.50")
    demo.api("engineer").post("/api/start").raise_for_status()

    hands.part("locate")
    hands.type("locate.pick", "150")
    hands.press("Compare")
    expect(hands.page.locator(".sheet")).to_contain_text("Moved by 4.50 px")
    hands.press("Show", ".sheet")
    expect(hands.verdict).to_contain_text("Pick 180.00, 134.50")
    hands.press("Stress map")
    expect(hands.page.locator(".sheet")).to_contain_text("No pose was wrong")
    expect(hands.page.locator(".trial").filter(has_text=re.compile("^Erased"))).to_contain_text("No pose 3")


def test_an_inspection_is_built_on_a_grabbed_reference_and_travels_as_a_file(edit, demo, tmp_path):
    hands = edit()
    page, region = hands.page, "inspect.regions[1]"

    def saved(*key):
        return get(draft_of(demo, page), key)

    hands.follow(lambda: hands.press("All recipes"), "/recipes$")
    hands.open("New recipe")
    hands.press("Grab a reference")
    hands.press("Halt and grab")
    hands.tool("Gauge")
    demo.api("engineer").post("/api/start").raise_for_status()
    hands.draw([200, 80, 20, 76], "inspect.gauges[1]")
    expect(page.locator(".part .figure")).to_have_text(re.compile(r"4[56]\.\d+ px"))
    knob = page.locator('.handle[data-handle="0"]').bounding_box()
    hands.touch([(knob["x"] + 24, knob["y"] + 24)], [hands.place((260, 67.5))])
    until(lambda: saved("inspect", "gauges", 0, "angle_deg") == 45)
    hands.press("Undo")

    hands.tool("Region")
    hands.draw([130, 100, 100, 36], region)
    expect(hands.verdict).to_contain_text("Add [[inspect.models]]")
    hands.choose(f"{region}.shape", "Polygon")
    expect(page.locator(".handle")).to_have_count(6)
    hands.drag((179.5, 100), (179.5, 92))
    until(lambda: len(saved("inspect", "regions", 0, "polygon")) == 5)
    hands.tool("Mask")
    hands.draw([134, 104, 32, 30], f"{region}.ignore[1]")
    hands.press("Add a model")
    (tmp_path / "mine.onnx").write_text("no model")
    hands.upload("Upload", tmp_path / "mine.onnx", "aside")
    expect(page.locator(".form > .problem")).to_contain_text("mine-")
    hands.choose("inspect.models[1].file", "classifier (shipped)")
    hands.tab("Views")
    hands.press("Add a view")
    hands.type("views.view1.name", "side")
    hands.type("views.side.exposure_us", "2000")
    expect(hands.verdict).to_contain_text("Views: 2.")
    hands.press("Stress map")
    expect(page.locator(".sheet")).to_contain_text("No unusable image passed")
    hands.press("Close")

    hands.press("More")
    page.get_by_text("Edit as text").click()
    text = page.locator(".sheet textarea")
    sound = "# Typed in\n" + text.input_value()
    text.fill(sound.replace('reference = "', 'reference = "../'))
    hands.press("Apply")
    expect(page.locator(".sheet")).to_contain_text("not among the files of this draft")
    text.fill(sound)
    hands.press("Apply")
    hands.press("More")
    with page.expect_download() as download:
        page.get_by_text("Export as a file").click()
    download.value.save_as(tmp_path / "recipe.zip")
    exported = saved("inspect", "regions")
    hands.follow(lambda: hands.press("All recipes"), "/recipes$")
    hands.follow(lambda: hands.upload("Import", tmp_path / "recipe.zip"), r"/recipes/\w+$")
    assert saved("inspect", "regions") == exported
    hands.tab("Settings")
    hands.part("")
    hands.type("id", "1")
    hands.press("Publish", ".top")
    expect(page.locator(".sheet")).to_contain_text("Recipe 1 is already")
    hands.press("Take a free number")
    hands.follow(lambda: hands.press("Publish", ".sheet"), "published=3")
