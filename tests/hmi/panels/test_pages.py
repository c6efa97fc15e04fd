"""Devices, calibration, models, users and the audit trail, in a browser against the real demo.

They share one module so that they share one demo.
"""

import re

import pytest

from calibration import Calibration, Lens
from calibration.history import versions
from drivers.sim.cell import feeding_cell
from imaging.files import write_image
from station.control.codes import Cause, Command
from station.demo.plc import pose_at
from station.hmi.users import Users
from station.link.roles import Role
from station.pipeline.result import Verdict
from station.plc.registers import Reg
from station.records.changes import Changes
from station.records.folder import DataFolder
from tests.calibration.photographs import chessboard, views
from tests.hmi.bench import PASSWORD, expect, press, until
from tests.hmi.panels.hands import arrived, command, fill, sees, shot

MARKUP = "<img src=x onerror=alert(1)><b>Ünal</b>"
PATHS = ["/devices", "/models", "/users", "/audit", "/calibration"]
PATHS += [f"/calibration/{name}" for name in ("lens", "robot", "automatic", "fiducials", "pick", "earlier")]


@pytest.fixture
def halted(demo):
    command(demo, "halt")
    yield
    command(demo, "start")


def audited(demo, action):
    with Changes(DataFolder(demo.data), write=False) as changes:
        return [tuple(row) for row in changes.rows("SELECT who, subject, note FROM audit WHERE action = ?", [action])]


def test_the_server_refuses_an_operator_every_page(demo):
    operator = demo.api("operator")
    assert {operator.get(path).status_code for path in PATHS} == {403}


def test_manual_control_is_refused_while_running_and_works_when_halted(demo, browse):
    page = browse("engineer", "/devices")
    press(page, "Take manual control")
    sees(page, "Manual control needs the station halted")
    expect(page.get_by_role("button", name="+10°")).to_be_disabled()
    shot(page, "devices-running")
    press(page, "Halt the line")
    press(page, "Halt")
    sees(page, "Start the line")
    press(page, "Take manual control")
    sees(page, "● Live")
    press(page, "+10°")
    sees(page, "10.00°")
    fill(page, **{"Angle, -360° to 360°": 400, "Exposure, µs": 20000})
    press(page, "Go")
    sees(page, "cannot go to 400°")
    expect(page.locator(".facts .warn")).to_contain_text("%")  # twice the exposure clips the part
    shot(page, "devices-live")
    page.get_by_role("slider").first.tap()
    assert until(lambda: audited(demo, "set light"))[0][::2] == ("engineer", "0.5")
    page.get_by_role("tab", name="Device state").tap()
    sees(page, "No fault reported")
    shot(page, "devices-state")

    page.get_by_role("tab", name="PLC registers").tap()
    with demo.plc() as plc:
        assert plc.request(serial="<b>7</b>")[Reg.REASON] == Cause.HALTED
        sees(page, "PLC asks: Run a cycle, <b>7</b>")
        sees(page, "You have manual control")
        shot(page, "devices-plc")
        plc.request(Command.START)
    sees(page, "Manual control has ended. The station was told to start.")
    page.get_by_role("tab", name="Live view").tap()
    sees(page, "Take manual control to see the camera.")


def test_closing_the_page_ends_manual_control(demo, browse, halted):
    page = browse("engineer", "/devices?tab=state")
    press(page, "Take manual control")
    sees(page, "You have manual control")
    other = browse("engineer2", "/devices?tab=state")
    press(other, "Take manual control")
    sees(other, "engineer has manual control. Ask them")
    page.close()
    until(lambda: demo.api().get("/api/status").json()["manual"] is None)


def test_a_robot_calibration_from_start_to_applied_and_back(demo, browse, halted, tmp_path):
    path, optics = demo.data / "calibration.json", feeding_cell().optics
    old, lines = Calibration.load(path), ["Line 3", "X (px);Y (px);X (mm);Y (mm)"]
    for x_px, y_px in ((x, y) for x in (700, 2000, 3400, 4800) for y in (600, 1800, 3000)):
        x_mm, y_mm = optics.unproject((x_px, y_px)) + (len(lines) == 8)  # the seventh point is mistyped
        lines.append(f"{x_px};{y_px};{x_mm:.4f};{y_mm:.4f}".replace(".", ","))
    (tmp_path / "点.csv").write_text("\n".join(lines))

    page = browse("engineer", "/calibration")
    shot(page, "calibration")
    page.get_by_role("button", name="Robot").tap()
    arrived(page, "/robot")
    shot(page, "robot-1")
    press(page, "Continue")
    arrived(page, "step=2")
    page.locator("input[type=file]").set_input_files(tmp_path / "点.csv")
    for count in (12, 13):
        sees(page, f"Points: {count}.")
        press(page, "Take the point")
    sees(page, "Points: 14.")
    shot(page, "robot-2")
    press(page, "Fit and review")
    sees(page, re.compile(r"Point 7 is 1\.41\d mm from where the other points put it"))
    expect(page.get_by_role("button", name="Apply this calibration")).to_be_disabled()
    shot(page, "robot-stray")
    press(page, "Correct or remove point 7")
    shot(page, "robot-edit")
    press(page, "Remove")
    sees(page, "Moves poses by")
    assert Calibration.load(path) == old
    fill(page, **{"Note for the audit trail": MARKUP})
    shot(page, "robot-3")
    press(page, "Apply this calibration")
    sees(page, "The calibration is applied")
    new = Calibration.load(path)
    assert len(new.residuals) == 13 and (new.size, new.camera_serial) == (optics.size, "SIM-0001")
    assert abs(new.to_mm(3000 + 2000j) - complex(*optics.unproject((3000, 2000)))) < 0.01
    assert MARKUP in until(lambda: audited(demo, "calibrate"))[-1][2]

    arrived(page, "done=robot")
    press(page, "Earlier calibrations")
    arrived(page, "/earlier")
    shot(page, "earlier")
    press(page, "Use this calibration")
    press(page, "Use it")
    sees(page, "The calibration is applied")
    assert [Calibration.load(file).plane for file in versions(path)] == [old.plane, new.plane, old.plane]


def test_an_automatic_run_is_watched(demo, browse):
    page = browse("engineer2", "/calibration/automatic")
    sees(page, "Waiting for the robot")
    with demo.plc() as plc:
        first = pose_at(plc.request(Command.CALIBRATION_BEGIN, robot_pose=(420, -135, 0)), Reg.NEXT_POSE)
        sees(page, "Under way")
        left = plc.request(Command.CALIBRATION_POINT, robot_pose=first)[Reg.POSES_LEFT]
    expect(page.locator(".reading").last).to_have_text(str(left))
    shot(page, "automatic")


def test_a_lens_from_uploaded_pictures_survives_a_reload(demo, browse, halted, tmp_path):
    files = [tmp_path / name for name, _ in views(chessboard())] + [tmp_path / "镜头盖.png"]
    for file, (_, image) in zip(files, [*views(chessboard()), ("", chessboard()[:480, :640] * 0)], strict=True):
        write_image(file, image)
    page = browse("engineer", "/calibration/lens")
    fill(page, **{"Pitch, mm": 20})
    shot(page, "lens-1")
    press(page, "Continue")
    arrived(page, "step=2")
    page.locator("input[type=file]").set_input_files(files)
    expect(page.locator(".listing tbody tr")).to_have_count(9)
    page.reload()
    sees(page, "The board was not found")
    arrived(page, "step=2")
    shot(page, "lens-2")
    press(page, "Fit and review")
    sees(page, "Focal length")
    shot(page, "lens-3")
    press(page, "Apply this lens")
    sees(page, "The lens is applied")
    assert Lens.load(demo.data / "calibration.lens.json").fx == pytest.approx(620, abs=2)


def test_the_simulated_board_is_found_and_a_flat_fiducial_is_refused(browse, halted):
    page = browse("engineer2", "/calibration/lens")
    press(page, "Continue")
    arrived(page, "step=2")
    press(page, "Take a picture")
    expect(page.get_by_role("row", name="Picture 1")).to_contain_text("Found")
    shot(page, "lens-live")
    page.goto("/calibration/fiducials")
    arrived(page, "/fiducials")
    press(page, "Take manual control")
    sees(page, "13%")  # the zoom, once there is a picture
    press(page, "Draw a box")
    expect(page.locator(".picture")).to_have_css("cursor", "crosshair")
    page.mouse.move(130, 240)
    page.mouse.down()
    page.mouse.move(160, 270, steps=3)
    page.mouse.up()
    sees(page, "Fiducial 1")
    shot(page, "fiducials-1")
    press(page, "Take the picture and review")
    sees(page, "is flat")


def test_a_taught_pick_is_published_and_moves_the_next_pose(demo, browse, halted):
    page = browse("engineer", "/calibration/pick")
    shot(page, "pick-1")
    press(page, "Continue")
    arrived(page, "step=2")
    press(page, "Take manual control")
    expect(page.get_by_label("rz, °")).to_have_value("20")
    shot(page, "pick-2")
    fill(page, **{"x, mm": float(page.get_by_label("x, mm").input_value()) + 12})
    press(page, "Take the picture and review")
    sees(page, "12.00 mm")
    arrived(page, "step=3")
    shot(page, "pick-3")
    press(page, "Publish a new revision")
    sees(page, "The pick is published")
    sees(page, "Taught in 1 of")
    assert "[robot.taught]" in (demo.data / "recipes" / "lcm" / "recipe.toml").read_text()
    command(demo, "start")
    with demo.plc() as plc:
        until(lambda: plc.read()[Reg.REVISION] == 2)
        until(lambda: plc.request()[Reg.VERDICT] == Verdict.PASS)
    row = demo.api().get("/api/results").json()[0]
    seen = Calibration.load(demo.data / "calibration.json").to_mm(complex(row["x_px"], row["y_px"]))
    assert abs(complex(row["x_mm"], row["y_mm"]) - seen) == pytest.approx(12, abs=0.05)


def test_users_are_managed_and_their_names_stay_text(demo, browse):
    def open_user(name):
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.get_by_role("cell", name=name, exact=True).first.tap()

    def secret():
        text = page.locator(".secret").inner_text()
        press(page, "Done")
        return text

    page, store = browse("engineer", "/users"), Users(demo.data)
    press(page, "Add a user")
    fill(page, Name=MARKUP)
    shot(page, "users-add")
    press(page, "Add")
    first = secret()
    assert store.by_password(MARKUP, first).role is Role.OPERATOR
    open_user(MARKUP)
    shot(page, "users-edit")
    press(page, "Viewer")
    press(page, "Set the role")
    open_user(MARKUP)
    press(page, "Reset the password")
    assert store.by_password(MARKUP, secret()).role is Role.VIEWER and not store.by_password(MARKUP, first)
    open_user(MARKUP)
    press(page, "New token")
    assert store.by_token(secret()).name == MARKUP
    shot(page, "users")
    open_user(MARKUP)
    press(page, "Revoke the token")
    for name in (MARKUP, "engineer2", "engineer (you)"):
        open_user(name)
        press(page, "Remove the user")
        press(page, "Remove")
    sees(page, "That would leave no engineer")
    assert [user.name for user in store.all()] == ["engineer", "operator", "viewer"]
    store.add("engineer2", Role.ENGINEER, PASSWORD, by="station")

    with Changes(DataFolder(demo.data)) as changes, changes.transaction():
        for number in range(60):
            changes.note("script", "pin", f"record {number}")
    page.goto("/audit")
    arrived(page, "/audit")
    press(page, "Older")
    sees(page, "Entries 51 to")
    shot(page, "audit")
    fill(page, **{"Subject or note": "<IMG src"})
    expect(page.get_by_role("cell", name=f"user {MARKUP}", exact=True)).to_have_count(6)
    page.get_by_label("Action").tap()
    page.get_by_role("option", name="revoke token").tap()
    sees(page, "Entries 1 to 1")
    assert page.locator("main img, main b").count() == 0


def test_models_show_their_cards_and_provider_in_chinese(browse):
    page = browse("engineer", "/models", "zh")
    expect(page.get_by_role("row").nth(1)).to_contain_text(re.compile("restorer.onnx.*图像复原.*lcm.*(CPU|CUDA)"))
    expect(page.get_by_role("row").nth(2)).to_contain_text(re.compile("图块分类2 · .*当前未使用"))
    page.get_by_role("cell", name="fusion.onnx").tap()
    sees(page, "station train fusion")
    shot(page, "models-zh")
