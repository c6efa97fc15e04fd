"""The editor in a browser, on the demo."""

import re
import tomllib

import cv2
import pytest

from station.plc.registers import Reg
from tests.hmi.bench import expect, until
from tests.hmi.editor.hands import Hands, audit, draft_of

MARKUP = "<img src=x onerror=alert(1)>{{7*7}}"


def example(demo, name):
    folder = demo.data / "recipes" / name
    return tomllib.loads((folder / "recipe.toml").read_text()), folder / "reference.png"


def status(demo):
    found = demo.api().get("/api/status").json()
    return found["recipe_id"], found["revision"]


def test_a_new_recipe_is_taught_in_twelve_clicks_published_and_run(browse, demo):
    lcm, reference = example(demo, "lcm")
    page = browse("engineer")
    hands = Hands(page)
    hands.follow(lambda: hands.click(page.get_by_role("link", name="Recipes")), "/recipes$")
    hands.open("New recipe")
    hands.upload("Upload a reference", reference)
    hands.draw(lcm["locate"]["levels"][0]["box"], "locate.levels[1]")
    hands.draw(lcm["locate"]["levels"][-1]["box"], "locate.levels[2]")
    hands.tool("Pick")
    hands.tap(lcm["locate"]["pick"])
    hands.type("name", MARKUP)
    taught = until(lambda: (draft := draft_of(demo, page))["name"] == MARKUP and draft["locate"])
    hands.sees("pass")
    hands.publish()
    assert hands.count <= 12
    assert taught["levels"][1]["box"] == pytest.approx(lcm["locate"]["levels"][-1]["box"], abs=8)  # a screen pixel
    assert taught["pick"] == pytest.approx(lcm["locate"]["pick"], abs=8)
    expect(page.locator('[data-recipe="3"]')).to_contain_text(MARKUP)
    assert ("engineer", "publish", "recipe 3, revision 1") in audit(demo)

    operator = browse("operator")
    Hands(operator).press("Recipe")
    operator.get_by_role("dialog").get_by_text(MARKUP).click()
    until(lambda: status(demo) == (3, 1))
    with demo.plc() as plc:
        answer = until(lambda: (registers := plc.request())[Reg.VERDICT] == 1 and registers)
    assert answer[Reg.POSE_SOURCE]
    assert not page.locator("img[src=x]").count() and not operator.locator("img[src=x]").count()


def test_an_inspection_gets_a_region_a_gauge_and_a_rule(browse, demo):
    plate, _ = example(demo, "plate")
    inspect = plate["inspect"]
    region, gauge, rule = (
        f"inspect.{kind}[{len(inspect.get(kind, ())) + 1}]" for kind in ("regions", "gauges", "rules")
    )
    bore = next(each for each in inspect["gauges"] if each["kind"] == "diameter")
    page = browse("engineer", "/recipes")
    hands = Hands(page)
    hands.open("Edit", '[data-recipe="2"]')

    hands.tool("Region")
    hands.draw([2500, 1500, 500, 400], region)
    hands.type(f"{region}.hole", "3")
    expect(hands.field(f"{region}.hole")).to_contain_text("should be less than 1")
    hands.press("Publish", ".top")
    expect(page.get_by_text("The draft is not ready")).to_be_visible()
    hands.type(f"{region}.name", "seat")
    hands.type(f"{region}.hole", "0,4")

    hands.tool("Gauge")
    hands.draw(bore["box"], gauge)
    hands.choose(f"{gauge}.kind", "Diameter")
    reading = page.locator(f'[data-part="{gauge}"] .figure')
    until(lambda: draft_of(demo, page)["inspect"]["gauges"][-1]["kind"] == "diameter")
    until(lambda: (mm := re.match(r"([\d.]+) mm", reading.inner_text())) and bore["min"] <= float(mm[1]) <= bore["max"])

    hands.press("Add a rule")
    hands.choose(f"{rule}.label", "pit")
    hands.choose(f"{rule}.region", "seat")
    hands.type(f"{rule}.max_count", "2")
    hands.part(gauge)
    hands.type(f"{gauge}.max", str(bore["min"] - 1))
    expect(reading).to_contain_text("✕")
    hands.sees("fail")
    hands.press("Undo")
    hands.press("Publish", ".top")
    expect(page.locator(".sheet")).to_contain_text("Region seat · Hole")
    edited = draft_of(demo, page)["inspect"]
    hands.follow(lambda: hands.press("Publish", ".sheet"), "published=2")
    assert edited["regions"][-1]["hole"] == 0.4 and "max" not in edited["gauges"][-1]
    assert edited["rules"][-1] == {"label": "pit", "region": "seat", "max_count": 2}


def test_an_operator_is_refused(browse, demo):
    page = browse("engineer", "/recipes")
    Hands(page).open("New recipe")
    uploader = page.evaluate("Object.values(mounted_app.elements).find(each => each.props.url).props.url")
    before, operator = draft_of(demo, page), demo.api("operator")
    assert operator.get("/recipes").status_code == operator.get(page.url).status_code == 403
    assert operator.get(f"{page.url}/recipe.zip").status_code == 403
    assert operator.post(uploader, files={"file": ("part.png", b"pixels")}).status_code == 403
    assert demo.api().get(page.url).status_code == 401
    assert draft_of(demo, page) == before
    expect(browse("operator").get_by_role("link", name="Recipes")).to_have_count(0)


def test_a_large_reference_zooms_to_single_pixels_and_shapes_land_on_them(browse, demo):
    lcm, reference = example(demo, "lcm")
    x, y = lcm["locate"]["levels"][-1]["box"][:2]
    page, sizes = browse("engineer2", "/recipes"), []
    page.on("response", lambda reply: "/picture/" in reply.url and sizes.append(int(reply.headers["content-length"])))
    hands = Hands(page)
    hands.open("New recipe")
    hands.upload("Upload a reference", reference)
    fitted = hands.view[2]
    assert 0 < sum(sizes) < reference.stat().st_size / 50

    middle = hands.place((x, y))
    hands.touch(
        [(middle[0] - 10, middle[1]), (middle[0] + 10, middle[1])],
        [(middle[0] - 80, middle[1]), (middle[0] + 80, middle[1])],
    )
    until(lambda: hands.view[2] == pytest.approx(8 * fitted, 0.02))
    assert hands.place((x, y)) == pytest.approx(middle, abs=8)
    page.mouse.move(*hands.place((x, y + 50)))
    page.mouse.wheel(0, -960)
    until(lambda: hands.view[2] > 10)

    spot, pixels = (x - 3, y + 47), cv2.imread(str(reference), cv2.IMREAD_UNCHANGED)
    row = [(spot[0] + step, spot[1] + step) for step in range(-6, 7)]
    until(lambda: hands.shown(row) == [pixels[down, across] for across, down in row])
    page.mouse.move(*hands.place(spot))
    expect(page.locator(".readout")).to_contain_text(f"{spot[0]}, {spot[1]}  ·  {pixels[spot[::-1]]}")

    def box():
        return draft_of(demo, page)["locate"]["levels"][0]["box"]

    left, top = spot[0] - 10, spot[1] - 8
    hands.draw([left, top, 12, 10], "locate.levels[1]")
    assert box() == [left, top, 12, 10]
    hands.tool("Move")
    expect(page.locator(".handle").first).to_be_attached()
    corner = hands.place((left + 11.5, top + 9.5))
    hands.touch([(corner[0] + 15, corner[1] + 15)], [(corner[0] + 15 + 3 * hands.view[2], corner[1] + 15)])
    until(lambda: box() == [left, top, 15, 10])
    expect(hands.field("locate.levels[1].box").locator("input").nth(2)).to_have_value("15")
    hands.drag((left + 6, top + 5), (left + 2, top + 7))
    until(lambda: box() == [left - 4, top + 2, 15, 10])
    expect(hands.field("locate.levels[1].box").locator("input").first).to_have_value(str(left - 4))
    page.keyboard.press("ArrowUp")
    until(lambda: box() == [left - 4, top + 1, 15, 10])
    hands.press("Whole picture")
    until(lambda: hands.view[2] == fitted)
