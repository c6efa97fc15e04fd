"""An engineer's hands on the editor. Places are in the image's own pixels."""

import re
import tomllib

from station.records.reader import Records
from tests.hmi.bench import expect, ready

_SHOWN = """(canvas, places) => places.map(([x, y]) => {
  const { left, top } = canvas.getBoundingClientRect();
  return canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data[0];
})"""


def draft_of(station, page):
    return tomllib.loads((station.data / "drafts" / page.url.rsplit("/", 1)[1] / "recipe.toml").read_text("utf-8"))


def audit(station):
    with Records(station.data) as records:
        return {(entry["who"], entry["action"], entry["subject"]) for entry in records.log("audit")}


class Hands:
    """`count` is of clicks and drags."""

    def __init__(self, page):
        self.page, self.count = page, 0
        self.picture, self.verdict = page.locator(".picture"), page.locator(".outcome")

    def click(self, target):
        self.count += 1
        target.click()

    def press(self, name, within="body"):
        self.click(self.page.locator(within).get_by_role("button", name=name, exact=True))

    def follow(self, press, path):
        press()
        self.page.wait_for_url(re.compile(path))
        ready(self.page)

    def open(self, name, within="body"):
        self.follow(lambda: self.press(name, within), r"/recipes/\w+$")

    def tool(self, name):
        self.press(name, ".tools")
        expect(self.page.locator(".tools [aria-pressed=true]")).to_contain_text(name)

    def tab(self, name):
        self.click(self.page.get_by_role("tab", name=name))

    def part(self, key):
        self.click(self.page.locator(f'[data-part="{key}"]'))

    def field(self, key):
        return self.page.locator(f'.field[data-key="{key}"]')

    def type(self, key, text, index=0):
        self.click(box := self.field(key).locator("input").nth(index))
        box.fill(text)
        box.press("Enter")

    def choose(self, key, option):
        self.click(self.field(key).locator(".q-select"))
        self.click(self.page.get_by_role("option", name=option, exact=True))
        expect(self.field(key)).to_contain_text(option)

    def upload(self, name, files, within="body"):
        with self.page.expect_file_chooser() as chooser:
            self.press(name, within)
        self.count += 1  # in the system's own dialog
        chooser.value.set_files(files)

    @property
    def view(self):
        """Where the image's corner is on the page, and the zoom."""
        expect(self.picture).to_have_attribute("data-view", re.compile(","))
        x, y, zoom = map(float, self.picture.get_attribute("data-view").split(","))
        corner = self.picture.bounding_box()
        return x + corner["x"], y + corner["y"], zoom

    def place(self, point):
        x, y, zoom = self.view
        return x + (point[0] + 0.5) * zoom, y + (point[1] + 0.5) * zoom

    def tap(self, point):
        self.count += 1
        self.page.touchscreen.tap(*self.place(point))

    def drag(self, start, end):
        self.count += 1
        mouse, end = self.page.mouse, self.place(end)
        mouse.move(*self.place(start))
        mouse.down()
        mouse.move(*end, steps=2)
        mouse.up()

    def touch(self, starts, ends):
        """Fingers, from and to places on the page."""
        session = self.page.context.new_cdp_session(self.page)
        for kind, places in (("touchStart", starts), ("touchMove", ends), ("touchEnd", [])):
            fingers = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(places)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    def shown(self, points):
        """The grey levels that are painted there."""
        return self.picture.locator("canvas").evaluate(_SHOWN, [self.place(point) for point in points])

    def draw(self, box, key):
        x, y, width, height = box
        self.drag((x - 0.5, y - 0.5), (x + width - 0.5, y + height - 0.5))
        expect(self.page.locator(f'.shape[data-key="{key}"]')).to_be_attached()

    def sees(self, verdict):
        expect(self.verdict).to_have_attribute("data-outcome", verdict, timeout=300_000)

    def publish(self, answer="Publish"):
        self.press("Publish", ".top")
        self.follow(lambda: self.press(answer, ".sheet"), r"\?published=")
