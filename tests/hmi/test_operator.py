"""The operator's pages in a real browser, against the real demo."""

import re
import shutil
import signal
import zipfile

from station.control.codes import Command
from station.records.reader import Records
from tests.hmi.bench import PASSWORD, Browsers, expect, press, run_demo, until
from tests.hmi.relay import relay

TIME_OUT_TWICE = """() => new Promise((done) => {
  const manager = socket.io;
  manager.timeout(200).reconnectionDelay(100);
  manager.on("reconnect_attempt", (count) => count > 2 && done(void manager.timeout(20000)));
  manager.engine.close();
})"""


def first_result(demo, recipe_id, wanted):
    with demo.plc() as plc:
        for number in range(60):
            plc.request(recipe_id=recipe_id, serial=f"R{recipe_id}-{number}")
            if wanted(row := demo.api().get("/api/results?limit=1").json()[0]):
                return row
    raise AssertionError("the demo fed no such part")


def test_a_shift_beside_the_running_plc(chromium, commissioned, tmp_path):
    with run_demo(shutil.copytree(commissioned, tmp_path / "data"), "--seed", 1, external_plc=False) as demo:
        browse = Browsers(chromium, demo)
        page = browse()
        state, parts = page.locator(".state"), page.locator(".counts .parts .value")
        expect(page.locator(".simulated")).to_have_text("Simulated")
        expect(page.locator(".sight .serial")).to_have_text(re.compile(r"SN\d+"))
        expect(page.get_by_role("button", name="Halt")).to_be_disabled()

        press(page, "Sign in to operate")
        page.get_by_label("User name").fill("operator")
        page.get_by_label("Password").fill("not the password")
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong.")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Sign in")

        press(page, "Halt")
        expect(state).to_contain_text("Halted")
        expect(page.locator(".sight .age")).to_contain_text("Last part")
        with Records(demo.data) as records:
            until(lambda: parts.inner_text() == str(records.count()))
        press(page, "Recipe")
        page.locator(".recipes .q-item").nth(1).tap()
        expect(page.locator(".recipe")).to_contain_text("Recipe 2")
        expect(parts).to_have_text("0")
        press(page, "Start")
        expect(parts).not_to_have_text("0")
        expect(page.locator(".sight .small img").nth(1)).to_be_visible()  # the plate's other views
        press(page, "Halt")
        expect(state).to_contain_text("Halted")

        page.get_by_role("link", name="Trends").tap()
        expect(page.locator(".summary")).to_have_text(re.compile(r"[1-9]\d* parts, yield"))
        expect(page.locator(".charts canvas")).to_have_count(5)
        press(page, "中文")
        expect(page.locator(".state-chip")).to_contain_text("已暂停")
        press(page, "operator")
        page.get_by_text("退出登录").tap()
        expect(page.get_by_role("button", name="启动")).to_be_disabled()
        browse.close()
        with Records(demo.data) as records:
            done = [entry["action"] for entry in reversed(records.log("audit")) if entry["who"] == "operator"]
        assert done == ["wrong password", "sign in", "halt", "select", "start", "halt", "sign out"]


def test_a_reject_is_reviewed_on_its_evidence(browse, demo):
    page = browse("operator")
    reject = first_result(demo, 1, lambda row: row["verdict"] != "pass" and len(row["steps"]) >= 5)
    expect(page.locator(".verdict")).to_contain_text("Not located")
    expect(page.locator(".strip .card").first).to_have_attribute("href", f"/history/{reject['record']}")
    page.wait_for_function("document.querySelector('.strip img').naturalWidth > 100")

    page.get_by_role("link", name="History").tap()
    expect(page.get_by_label("Scan or type a serial")).to_be_focused()
    page.keyboard.type(f"{reject['serial'].lower()}\n")
    expect(page.locator(".record-head")).to_contain_text(f"Record {reject['record']}")
    expect(page.locator(".takes button")).to_have_text(["main", re.compile("EV"), re.compile("EV")])
    page.get_by_role("tab", name="Levels").tap()
    captions = ["Taught", "Measured", "Restored (generated)", "Fused (generated)", re.compile("EV"), re.compile("EV")]
    expect(page.locator(".crops").first.locator("figure")).to_have_text(captions)
    page.get_by_role("tab", name="Details").tap()
    expect(page.locator(".record-facts")).to_contain_text("Restoration")
    with page.expect_download() as download:
        page.get_by_role("link", name="Evidence").tap()
    with zipfile.ZipFile(download.value.path()) as bundle:
        assert {"recipe/recipe.toml", f"images/record-{reject['record']}.png"} <= set(bundle.namelist())

    press(page, "Confirm")
    expect(page.locator(".reviews")).to_contain_text("Confirmed")
    press(page, "Overrule")
    page.get_by_role("dialog").get_by_role("button", name="Overrule").tap()
    expect(page.get_by_text("Say why the verdict is overruled.")).to_be_visible()
    page.get_by_label("Why is the part good?").fill("Only glare.")
    page.get_by_role("dialog").get_by_role("button", name="Overrule").tap()
    expect(page.locator(".reviews")).to_contain_text("Only glare.")
    (row,) = demo.api().get("/api/results", params={"serial": reject["serial"]}).json()
    assert (row["verdict"], row["review"]["decision"], row["review"]["who"]) == ("not_located", "overruled", "operator")
    page.goto("/history?review=overruled")
    expect(page.locator("a.row-of-records")).to_have_text([re.compile("Not located.*Overruled")])


def test_a_failed_plate_shows_its_defects_and_gauges(browse, demo):
    reject = first_result(demo, 2, lambda row: any(defect["rejects"] for defect in row["defects"]))
    page, label = browse(), next(defect["label"] for defect in reject["defects"] if defect["rejects"])
    expect(page.locator(".verdict")).to_contain_text(re.compile(f"Fail.*{label}"))
    expect(page.locator(".still.large polygon.bad").first).to_be_visible()
    page.locator(".sight").tap()
    expect(page.locator(".finding.bad").first).to_contain_text(label)
    expect(page.locator(".aside")).to_contain_text(reject["gauges"][0]["name"])
    expect(page.locator(".takes button")).to_have_count(len(reject["takes"]))
    expect(page.get_by_role("button", name="Overrule")).to_be_disabled()


def test_a_lost_connection_is_shown_however_it_is_lost(browse, demo):
    browse.expect_outage()
    with relay(demo.url) as (url, plugged), demo.plc() as plc:
        page = browse(url=url)
        lost, silent = page.locator(".lost-hmi"), page.locator(".lost-controller")
        plugged.clear()
        expect(lost).to_be_visible()
        expect(page.locator(".content")).to_have_css("pointer-events", "none")
        loads = []
        page.on("request", lambda request: request.is_navigation_request() and loads.append(request.url))
        page.evaluate(TIME_OUT_TWICE)
        assert not loads  # which would end on the browser's own error page
        plugged.set()
        expect(lost).to_be_hidden()

        demo.process.send_signal(signal.SIGSTOP)
        expect(silent).to_be_visible()
        assert demo.api().get("/api/status").status_code == 503
        assert "station_up 0" in demo.api().get("/metrics").text
        demo.process.send_signal(signal.SIGCONT)
        expect(silent).to_be_hidden()

        direct = browse()
        lost = direct.locator(".lost-hmi")
        page.close()
        demo.process.send_signal(signal.SIGSTOP)  # or the interface could be back before anyone looks
        demo.hmi.kill()
        expect(lost).to_be_visible()
        demo.process.send_signal(signal.SIGCONT)
        plc.request(Command.RUN, 1, "WHILE-DEAD")
        expect(direct.locator(".sight .serial")).to_have_text("WHILE-DEAD", timeout=180_000)
        expect(lost).to_be_hidden()
