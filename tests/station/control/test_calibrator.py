"""Automatic calibration over Modbus, where the robot chooses its own poses or something goes wrong."""

import math
from itertools import product

import numpy as np
import pytest

from calibration import Calibration
from drivers.sim.optics import Placement
from station.control.codes import Cause, Command, State
from station.demo.plc import pose_at
from station.pipeline.result import Reason, Verdict
from tests.station.cells import commissioned, good_cell, running
from tests.station.control.test_manual import LENS


@pytest.fixture
def cell(tmp_path):
    with running(commissioned(tmp_path)) as cell:
        cell.cell.feeder, cell.cell.robot.holds_mark = None, True
        yield cell


def show_grid(cell, noise_mm=0.0):
    rng = np.random.default_rng(0)
    assert cell.plc.request(Command.CALIBRATION_BEGIN)[114] == 0
    for u_mm, v_mm in product((-60, -20, 20, 60), (-38, 0, 38)):
        cell.cell.robot.flange = Placement(*cell.cell.optics.aim.moved(u_mm, v_mm)[:2])
        reported = np.add(cell.cell.robot.flange, [*rng.normal(0, noise_mm, 2), 0])
        registers = cell.plc.request(Command.CALIBRATION_POINT, robot_pose=tuple(reported))
        assert (registers[121], registers[123]) == (Verdict.DONE, 0)


def test_a_bumped_camera_is_calibrated_again_with_no_restart(cell, tmp_path):
    old = Calibration.load(tmp_path / "calibration.json")
    cell.cell.optics = cell.cell.optics.bumped(0.5, 0)
    cell.station.commands.calibrator.lens = LENS.model_copy(update={"size": (640, 480)})  # of an earlier camera
    show_grid(cell)
    watched = cell.station.commands.calibrator.progress
    assert watched.under_way and len(watched.points) == 12 and watched.setup.lens is None
    registers = cell.plc.request(Command.CALIBRATION_FINISH)
    assert registers[121] == Verdict.DONE and 0 < registers[115] < 10
    assert Calibration.load(tmp_path / "calibration.previous.json").plane == old.plane
    assert Calibration.load(tmp_path / "calibration.json").plane != old.plane
    cell.cell.feeder, cell.cell.robot.holds_mark = good_cell().feeder, False
    assert math.dist(pose_at(cell.plc.request())[:2], cell.cell.truth[:2]) < 0.02
    assert cell.plc.request(Command.CALIBRATION_FINISH)[122] == Cause.NOT_CALIBRATING


def test_poor_points_leave_the_old_calibration_in_place(cell, tmp_path):
    before = (tmp_path / "calibration.json").read_bytes()
    show_grid(cell, noise_mm=0.1)
    registers = cell.plc.request(Command.CALIBRATION_FINISH)
    assert (registers[101], registers[121], registers[122]) == (State.READY, Verdict.ERROR, Cause.CALIBRATION_REFUSED)
    assert (tmp_path / "calibration.json").read_bytes() == before


def test_each_slip_has_its_reason(cell):
    start = cell.cell.optics.aim
    assert cell.plc.request(Command.CALIBRATION_POINT, robot_pose=start)[122] == Cause.NOT_CALIBRATING
    registers = cell.plc.request(Command.CALIBRATION_BEGIN, robot_pose=start)
    assert (pose_at(registers, 108), registers[114]) == (start, 108)
    assert cell.plc.request(Command.CALIBRATION_FINISH)[122] == Cause.CALIBRATION_REFUSED
    assert cell.plc.request(Command.CALIBRATION_POINT)[122] == Reason.NO_ROBOT_POSE
    registers = cell.plc.request(Command.CALIBRATION_POINT, robot_pose=start)  # the mark is out of view
    assert (registers[121], registers[122], registers[114]) == (Verdict.NOT_LOCATED, Reason.ABSENT, 107)
    cell.cell.robot.flange = start  # and stays there, whatever it reports
    while registers[114]:
        registers = cell.plc.request(Command.CALIBRATION_POINT, robot_pose=pose_at(registers, 108))
    assert (registers[122], pose_at(registers, 108)) == (Cause.CALIBRATION_REFUSED, (0, 0, 0))
    assert not any(cell.raw.read()[address] for address in range(108, 140))
