"""From photographs and a table to a guarded pick, as the tutorial goes, on rendered frames."""

import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from calibration import Calibration, Lens, RobotPose
from drivers.sim.cell import SimCell, SimRobot
from drivers.sim.optics import Optics, Placement
from drivers.sim.part import Part, centred
from imaging.clock import Deadline
from imaging.errors import InputError
from imaging.files import read_image, write_image
from imaging.geometry import Box
from recipes.folder import load_recipe
from station.cli.calibrate import app
from station.demo.lcm import write_recipe
from station.pipeline.cycle import run_cycle
from station.pipeline.fiducial import FiducialCheck, with_fiducial
from station.pipeline.frames import Frame, HeldFrames, Shot
from station.pipeline.job import Job
from station.pipeline.result import Reason, Verdict
from station.pipeline.teaching import save_taught
from tests.calibration.photographs import chessboard, views

OPTICS = Optics((2736, 1824), aim=Placement(420, -135, 27), mirrored=True, tilt_deg=(2, -1), distortion=-0.01)
CELL = SimCell(OPTICS, robot=SimRobot(gripper_mm=(9, -6)), fiducial=OPTICS.aim.moved(-57, 36))


def calibrate(*words):
    result = CliRunner().invoke(app, ["calibrate", *map(str, words), "--format", "jsonl"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def with_part(u_mm, v_mm, turn_deg, cell=CELL):
    return replace(cell, part=Part(centred(OPTICS.aim.moved(u_mm, v_mm, turn_deg))))


def cycle(job, cell):
    return run_cycle(job, HeldFrames({Shot(): Frame(cell.photograph())}), Deadline.after(120))


def box_around(pixel):
    return Box(round(pixel[0]) - 64, round(pixel[1]) - 64, 128, 128)


@pytest.fixture(scope="module")
def commissioned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cell")
    lines = ["x_px;y_px;x_mm;y_mm;rz_deg"]
    for index, (u, v) in enumerate((u, v) for u in (-58, -29, 0, 29, 58) for v in (-37, -12, 12, 37)):
        flange = CELL.robot.flange_for(OPTICS.aim.moved(u, v, index * 47 % 180))
        robot = replace(CELL.robot, flange=flange, holds_mark=True)
        write_image(folder / "mark.bmp", replace(CELL, robot=robot, fiducial=None).photograph())
        (mark,), _ = calibrate("mark", folder / "mark.bmp")
        lines.append(";".join(f"{value:.4f}" for value in (mark["x_px"], mark["y_px"], *flange)).replace(".", ","))
    (folder / "points.csv").write_text("\n".join(lines))
    fitted = calibrate("robot", folder / "points.csv", "--out", folder / "robot.json")

    write_recipe(folder / "lcm", CELL)
    recipe = folder / "lcm" / "recipe.toml"
    recipe.write_text(f"# Line 3, 背光\n{recipe.read_text()}", encoding="utf-8")
    lesson = with_part(6, -4, 40)
    write_image(folder / "part.bmp", lesson.photograph())
    using = "--calibration", folder / "robot.json"
    box = box_around(OPTICS.project(CELL.fiducial[:2]))
    calibrate("fiducial", folder / "part.bmp", *using, "--box", ",".join(map(str, box)))
    calibrate("pick", folder / "lcm", folder / "part.bmp", *using, "--pose", ",".join(map(str, lesson.truth)))
    return folder, fitted, Job.load(folder / "lcm", Calibration.load(folder / "robot.json"))


def test_the_robot_command_reports_its_fit_and_what_it_is_not_yet_tied_to(commissioned):
    folder, ((fit,), remarks), _ = commissioned
    assert fit["mirrored"] is True
    assert fit["rms_mm"] <= fit["worst_mm"] <= fit["loo_worst_mm"] < 0.01
    assert fit["mark_mm"] == pytest.approx([9, -6], abs=0.003)
    assert "from its first use" in remarks
    assert read_image(folder / "robot.json.png").std() > 5
    assert Calibration.load(folder / "robot.json").size == OPTICS.size


@pytest.mark.parametrize("place", [(0, 0, 0), (22, 14, 170), (-15, -16, -20), (30, -3, -95)])
def test_the_taught_pick_lands_on_the_part(commissioned, place):
    cell = with_part(*place)
    target = cycle(commissioned[2], cell).target
    gripper = Placement(target.x_mm, target.y_mm, target.rz_deg).to_outer(CELL.robot.gripper_mm)
    assert math.dist(gripper, cell.part.pick[:2]) < min(0.02, target.budget.total_mm)
    assert math.dist((target.x_mm, target.y_mm), cell.truth[:2]) < 0.02


def test_a_bumped_camera_and_a_covered_fiducial_stop_the_picks(commissioned):
    bumped = cycle(commissioned[2], with_part(0, 0, 0, replace(CELL, optics=OPTICS.bumped(0.05, 0.03))))
    covered = cycle(commissioned[2], with_part(0, 0, 0, replace(CELL, fiducial=None)))
    assert (bumped.verdict, bumped.reason, bumped.pick) == (Verdict.ERROR, Reason.CAMERA_MOVED, None)
    assert (covered.verdict, covered.reason) == (Verdict.ERROR, Reason.FIDUCIAL_MISSING)


def test_a_small_drift_goes_into_the_budget(commissioned):
    still, nudged = (
        cycle(commissioned[2], with_part(0, 0, 0, replace(CELL, optics=OPTICS.bumped(drift_mm, 0)))).target.budget
        for drift_mm in (0, 0.02)
    )
    assert nudged.calibration_mm - still.calibration_mm == pytest.approx(0.02, abs=0.005)


def test_a_fiducial_on_the_table_is_followed_by_a_camera_on_the_arm(commissioned):
    fixed = Calibration.load(commissioned[0] / "robot.json")
    on_arm = Calibration.from_json(fixed.model_copy(update={"fiducials": ()}).to_json().replace('"fixed"', '"arm"'))
    cell = replace(CELL, camera_on_arm=True)
    calibration = with_fiducial(on_arm, cell.photograph(), fixed.fiducials[0].box, RobotPose(0, 0, 0))
    moved = replace(cell, robot=SimRobot(Placement(-7, 1, 0.1))).photograph()
    check = FiducialCheck(calibration, 0.04)
    assert check.drift_mm(Frame(moved, robot_pose=(-7, 1, 0.1))) < 0.01
    assert check.drift_mm(Frame(moved, robot_pose=(-7.1, 1, 0.1))).reason is Reason.CAMERA_MOVED


def test_a_flat_box_or_a_straight_edge_is_no_fiducial(commissioned):
    calibration, image = Calibration.load(commissioned[0] / "robot.json"), CELL.photograph()
    image[:, 2000:] += 100
    for centre in ((1400, 900), (2000, 900)):
        with pytest.raises(InputError, match="flat"):
            with_fiducial(calibration, image, box_around(centre))


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "[robot] # mine\nheight_mm = 0\n",
        "[robot.workspace] # mine\nx_mm = [0, 900]\n",
        "robot = {height_mm = 0} # mine\n",
        "robot.height_mm = 0 # mine\nprovider = 'cpu'\n",
        "[robot]\nheight_mm = 0\n[views.main] # mine\n[robot.workspace]\n",
    ],
)
def test_teaching_keeps_the_recipe_as_it_was_typed(commissioned, tmp_path, typed):
    folder, _, job = commissioned
    assert (folder / "lcm" / "recipe.toml").read_text(encoding="utf-8").startswith("# Line 3, 背光\n")
    shutil.copy(folder / "lcm" / "reference.png", tmp_path)
    text = f'format = 1\nid = 1\nname = "a"\nreference = "reference.png"\n{typed}'
    text += '[[locate.levels]]\nname = "a" # first\nbox = [0, 0, 64, 64]\n'
    (tmp_path / "recipe.toml").write_text(text, newline="\r\n")
    for taught in (job.recipe.robot.taught.model_copy(update={"bound_mm": 1}), job.recipe.robot.taught):
        save_taught(tmp_path, taught)
        assert load_recipe(tmp_path).recipe.robot.taught == taught
    saved = (tmp_path / "recipe.toml").read_bytes()
    assert saved.count(b"#") == text.count("#")
    assert saved.count(b"\n") == saved.count(b"\r\n")


def test_nothing_is_taught_from_a_frame_with_no_part(commissioned, tmp_path):
    folder = commissioned[0]
    before = (folder / "lcm" / "recipe.toml").read_bytes()
    write_image(tmp_path / "empty.bmp", CELL.photograph())
    with pytest.raises(InputError, match="Nothing was taught"):
        calibrate(
            "pick", folder / "lcm", tmp_path / "empty.bmp", "--calibration", folder / "robot.json", "--pose", "1,2,3"
        )
    assert (folder / "lcm" / "recipe.toml").read_bytes() == before


def test_the_lens_command_names_dropped_views_and_draws_them(tmp_path):
    for name, image in [*views(chessboard()), ("镜头盖.png", np.zeros((480, 640), np.uint8))]:
        write_image(tmp_path / name, image)
    (tmp_path / "._view0.png").write_bytes(b"\0\5\26\7")  # as macOS leaves it
    for _ in range(2):  # the second run meets the first one's picture in the folder
        (fit,), remarks = calibrate("lens", tmp_path, "--chessboard", "9x6", "--out", tmp_path / "lens.json")
    assert fit["fx"] == Lens.load(tmp_path / "lens.json").fx == pytest.approx(620, abs=2)
    assert "镜头盖.png: -, dropped" in remarks
    assert read_image(tmp_path / "lens.json.png").std() > 5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("lens a.png --out x", "Name the board"),
        ("lens a.png --out x --chessboard 9", "two whole numbers"),
        ("robot p.csv --out p.csv", "would be lost"),
        ("robot p.csv --out x --working-distance-mm 0", "above 0"),
        ("robot p.csv --out x", "Cannot read p.csv"),
        ("pick r a.png --calibration c --pose 1,5,2,5,3", "takes X,Y,RZ"),
    ],
)
def test_a_mistaken_option_is_named(words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        calibrate(*words.split())
