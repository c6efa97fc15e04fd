"""Alarms, markup, paging and signing out in a real browser, on a station whose camera can be broken."""

import re

import pytest

from station.hmi.users import Users
from station.link.roles import Role
from tests.hmi.bench import PASSWORD, expect, press, ready, until
from tests.hmi.tiny import MARKUP, run_tiny


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with run_tiny(tmp_path_factory.mktemp("screens")) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


def test_an_alarm_gives_its_first_cause_and_what_to_do(browse, demo):
    english, chinese, images = browse("operator"), browse(language="zh"), demo.data.with_name("images")
    away = images.rename(images.with_name("away"))
    english.get_by_role("button", name="Trigger").tap()
    expect(english.locator(".alarm")).to_contain_text("Check the camera's cable, then press Reset.")
    expect(chinese.locator(".alarm")).to_contain_text("请检查相机的线缆")
    expect(english.locator(".sight")).to_contain_text("No picture was taken")
    assert demo.api("operator").post("/api/trigger").status_code == 409
    expect(english.locator(".state-chip")).to_contain_text("Error: Camera sent a broken image")
    away.rename(images)
    english.get_by_role("button", name="Reset").tap()
    expect(chinese.locator(".state")).to_contain_text("就绪")
    expect(chinese.locator(".alarm")).to_be_hidden()


def test_markup_in_a_name_a_serial_or_a_note_stays_text(browse, demo):
    Users(demo.data).add(MARKUP, Role.OPERATOR, PASSWORD, by="test")
    serial, api, page = "<b id=x>'`${1}{{2}}</script>", demo.api(MARKUP), browse(MARKUP)
    page.on("dialog", lambda dialog: browse.faults.append("a script ran"))
    api.post("/api/recipe", json={"recipe_id": 2}).raise_for_status()
    rows = [api.post("/api/trigger", json={"serial": serial}).json() for _ in range(2)]
    expect(page.locator(".sight .serial")).to_have_text(serial)
    expect(page.locator(".recipe .name")).to_have_text(MARKUP)
    expect(page.locator(".bar .user")).to_contain_text(MARKUP)
    page.goto("/history")
    page.get_by_label("Scan or type a serial").fill(serial)
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("serial="))
    expect(page.locator("a.row-of-records", has_text=serial).filter(has_text=MARKUP)).to_have_count(2)
    page.goto(f"/history/{next(row['record'] for row in rows if row['verdict'] != 'pass')}")
    page.get_by_role("button", name="Overrule").tap()
    page.get_by_label("Why is the part good?").fill(MARKUP)
    page.get_by_role("dialog").get_by_role("button", name="Overrule").tap()
    expect(page.locator(".reviews")).to_contain_text(re.compile(f"{re.escape(MARKUP)}.*{re.escape(MARKUP)}"))
    assert page.locator("#x, img[src=x]").count() == 0
    page.goto("/sign-in")
    page.get_by_label("User name").fill(f'">{MARKUP}')
    page.get_by_label("Password").fill("wrong\n")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    expect(page.get_by_label("User name")).to_have_value(f'">{MARKUP}')


def test_history_pages_through_a_filter_and_keeps_it_in_its_address(browse, demo):
    api = demo.api("operator")
    rows = [api.post("/api/trigger", json={"serial": f"P{number:02}"}).json() for number in range(36)]
    passed = [row["serial"] for row in reversed(rows) if row["verdict"] == "pass"]
    page = browse(path="/history")
    shown = page.locator("a.row-of-records > :nth-child(2)")
    page.get_by_label("Verdict").click()
    page.get_by_role("option", name="Pass").click()
    expect(shown).to_have_text(passed[:8])
    page.get_by_role("button", name="Older").tap()
    expect(shown).to_have_text(passed[8:16])
    page.get_by_role("button", name="Older").tap()
    expect(shown.first).to_have_text(passed[16])
    expect(page).to_have_url(re.compile(f"before={next(r['record'] for r in rows if r['serial'] == passed[15])}$"))
    shown.first.tap()
    page.get_by_role("button", name="Back").tap()
    page.get_by_role("button", name="Newer").tap()
    expect(shown).to_have_text(passed[8:16])
    page.get_by_label("From").fill("2999-01-01T00:00")
    expect(page.get_by_text("No record fits these filters.")).to_be_visible()


def test_signing_out_leads_to_the_line_however_slowly_that_loads(browse):
    """The page that is left hears first that its session has ended."""
    page, heard, held = browse("operator", "/sign-in"), [], []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda text: heard.append(str(text))))
    page.goto("/history")
    page.route("**/sign-out", lambda route: held.append(route))
    press(ready(page), "operator")
    page.get_by_text("Sign out").tap(no_wait_after=True)
    answer = until(lambda: page.wait_for_timeout(10) or held)[0].fetch(max_redirects=0)
    until(lambda: page.wait_for_timeout(10) or any("reload()" in text for text in heard))
    held[0].fulfill(response=answer)
    expect(page.get_by_role("button", name="Sign in to operate")).to_be_visible()


def test_anyone_can_change_their_own_password(browse, demo):
    page = browse("viewer")
    page.get_by_role("button", name="viewer").tap()
    page.get_by_text("Change password").tap()
    for label, typed in (
        ("Current password", PASSWORD),
        ("New password", "a new one!"),
        ("New password again", "a new one!"),
    ):
        page.get_by_label(label, exact=True).fill(typed)
    page.get_by_role("dialog").get_by_role("button", name="Change password").tap()
    expect(page.get_by_role("button", name="Sign in", exact=True)).to_be_visible()
    assert Users(demo.data).by_password("viewer", "a new one!")


def test_a_record_shows_its_fusion_beside_what_was_measured_or_else_its_crops(browse, demo):
    api, rows = demo.api("operator"), {}
    for recipe_id in (3, 1):
        api.post("/api/recipe", json={"recipe_id": recipe_id}).raise_for_status()
        rows |= {row["verdict"]: row for row in (api.post("/api/trigger").json() for _ in range(2))}
    page = browse(path=f"/history/{rows['fail']['record']}")
    expect(page.locator(".pair figure:visible > .muted")).to_have_text(["Measured", "Fused (generated)"])
    expect(page.locator(".loading")).to_be_hidden()
    expect(page.locator(".pair figure").last).to_contain_text("glow")
    page.goto(f"/history/{rows['pass']['record']}")
    expect(page.get_by_text("The whole frames of an ordinary pass are not kept.")).to_be_visible()
    expect(page.locator(".crops figure")).to_have_text(["part · main"])
