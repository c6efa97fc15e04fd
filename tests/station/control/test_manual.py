"""Manual control of a whole station on simulated devices, with a PLC looking on over Modbus."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from calibration import Calibration, Lens, Observation, Setup
from calibration.fit import fit_robot
from calibration.history import versions
from calibration.mark import find_mark
from drivers.protocols import Fault
from imaging.errors import StationError
from recipes.schema import View
from station.control.codes import Cause, Command, DeviceFault, State, StationFault
from station.control.manual import Manual
from station.control.session import ManualError
from station.control.upkeep import Upkeep
from station.demo.plc import pose_at
from station.pipeline.result import Verdict
from tests.drivers.robot.fakes import FakeRobot
from tests.station.cells import SMALL, commissioned, running, wait_for
from tests.station.control.test_controller import STAGE, hold

LENS = Lens(size=SMALL, fx=9800, fy=9800, cx=911, cy=607, distortion=(0,) * 5, rms_px=0.1, pinned=True)


@pytest.fixture
def cell(tmp_path):
    with running(commissioned(tmp_path), stage=STAGE) as cell:
        yield equipped(cell)


def equipped(cell):
    cell.manual = Manual(cell.station.commands, cell.station.recorder)
    cell.upkeep = Upkeep(cell.station.commands, cell.station.recorder)
    return cell


def taken(cell, who="anna"):
    cell.plc.request(Command.HALT)
    return cell.manual.begin(who)


def lit(cell, token):
    cell.manual.set_light(token, "dome", 0.5)
    wait_for(lambda: cell.cell.light_levels["dome"] == 0.5)


def at_rest(cell, token):
    problems = []
    state = wait_for(lambda: (now := cell.manual.keep(token), problems.append(now.problem)) and not now.moving and now)
    return state.stage_deg, "".join(problems)


def audit(cell):
    cell.station.recorder.await_written()
    return [tuple(row) for row in cell.station.recorder.changes.rows("SELECT who, action, subject, note FROM audit")]


def test_it_needs_a_halted_station_with_no_alarm_and_serves_one_person(cell):
    with pytest.raises(ManualError, match="needs the station halted"):
        cell.manual.grab_views("anna", {"main": (View(), 0)})
    assert not any(cell.cell.light_levels.values())
    first = taken(cell)
    with pytest.raises(ManualError, match="anna has manual control"):
        cell.manual.begin("ben")
    second = cell.manual.begin("anna")
    with pytest.raises(ManualError, match="another window"):
        cell.manual.home(first)
    cell.manual.end(first)
    assert cell.station.machine.status.manual == "anna"
    cell.manual.end(second)
    cell.station.machine.fault(StationFault.PLC_SILENT, "The PLC is silent.")
    with pytest.raises(ManualError, match="fault reset"):
        cell.manual.begin("ben")


def test_devices_obey_and_the_plc_and_robot_see_only_a_halted_station(tmp_path):
    with FakeRobot() as robot:
        wired = {"profile": "universal_robots", "host": "127.0.0.1", "port": robot.port}
        with running(commissioned(tmp_path), stage=STAGE, robot=wired) as cell:
            token = taken(equipped(cell))
            cell.raw.write(0, 77, Command.RUN)
            held, written = cell.raw.answer(77), len(robot.writes)
            assert (held[101], held[121], held[122]) == (State.HALTED, Verdict.ERROR, Cause.HALTED)
            lit(cell, token)
            dim, bright = (cell.manual.grab(token, View(lights={"dome": level})).image for level in (0.2, 1))
            cell.manual.grab(token, View(lights={"dome": 1}))
            assert dim.shape == SMALL[::-1] and dim.mean() < bright.mean()
            cell.manual.move(token, 10)
            assert "not been homed" in at_rest(cell, token)[1]
            for step, where in (
                (lambda: cell.manual.home(token), 0),
                (lambda: cell.manual.move(token, 30), 30),
                (lambda: cell.manual.move(token, -5, relative=True), 25),
            ):
                step()
                assert at_rest(cell, token) == (where, "")
            with pytest.raises(ManualError, match="cannot expose"):
                cell.manual.grab(token, View(exposure_us=1))
            assert cell.raw.read() | {100: 0} == held | {100: 0} and len(robot.writes) == written
            assert cell.plc.request(Command.SELECT, 1)[121] == Verdict.DONE
            assert cell.manual.keep(token).levels == {"dome": 1}
            assert [row[1] for row in audit(cell) if row[0] == "anna"] == [
                *(
                    "manual control",
                    "set light",
                    "grab",
                    "grab",
                    "move stage",
                    "home",
                    "move stage",
                    "jog stage",
                    "grab",
                )
            ]


def test_a_start_a_halt_a_fault_or_silence_ends_it_with_the_devices_safe(cell):
    def fall_silent(token):
        cell.manual.session(token).due_s = 0

    def unplug(token):
        cell.devices.cameras["top"].fault = Fault.UNPLUGGED
        with pytest.raises(ManualError, match="unplugged"):
            cell.manual.grab(token, View())

    enders = {
        "told to start": lambda _: cell.plc.request(Command.START),
        "halted": lambda _: cell.plc.request(Command.HALT),
        "fell silent": fall_silent,
        "ended by anna": cell.manual.end,
    }
    for why, end in enders.items():
        token, cell.cell.stage_deg = taken(cell), 1e6  # so far from home that it is still on its way
        lit(cell, token)
        cell.manual.home(token)
        wait_for(lambda: cell.cell.stage_deg < 1e6)
        end(token)
        wait_for(lambda: not (cell.station.machine.working or cell.cell.light_levels["dome"]))
        with pytest.raises(ManualError, match=why):
            cell.manual.keep(token)
        assert cell.raw.read()[105] == 0 and why in [row for row in audit(cell) if "end" in row[1]][-1][3]
    unplug(taken(cell))
    wait_for(lambda: not cell.cell.light_levels["dome"])
    assert (cell.raw.read()[105], cell.station.machine.status.manual) == (DeviceFault.CAMERA_UNPLUGGED, None)


def test_stop_ends_the_move_and_not_the_session(cell):
    token, cell.cell.stage_deg = taken(cell), 1e6
    cell.manual.home(token)
    with pytest.raises(ManualError, match="still moving"):
        cell.manual.move(token, 1)
    wait_for(lambda: cell.cell.stage_deg < 1e6)
    cell.manual.stop(token)
    assert at_rest(cell, token) == (cell.cell.stage_deg, "") and cell.state() == State.HALTED


def test_a_start_waits_for_the_frame_under_way_and_what_waited_never_runs(cell):
    token = taken(cell)
    entered, release = hold(cell.devices.cameras["top"], "grab")
    with ThreadPoolExecutor() as threads:
        grab = threads.submit(cell.manual.grab, token, View())
        entered.wait(60)
        cell.manual.home(token)
        cell.raw.write(0, 77, Command.START)
        assert cell.raw.read()[120] == 0
        with pytest.raises(ManualError, match="needs the station halted"):
            cell.manual.begin("anna")
        release.set()
        grab.result()
    assert cell.raw.answer(77)[101] == State.READY and "home" not in [row[1] for row in audit(cell)]
    assert cell.plc.request()[121] == Verdict.PASS


def test_all_of_a_drafts_views_are_taken_and_the_light_goes_off(cell):
    cell.plc.request(Command.HOME)
    cell.plc.request(Command.HALT)
    frames = cell.manual.grab_views("anna", {"main": (View(), 0), "turned": (View(stage_deg=60), -1)})
    assert frames["turned"].image.mean() < frames["main"].image.mean() and cell.cell.stage_deg == 60
    wait_for(lambda: not cell.cell.light_levels["dome"])
    with pytest.raises(StationError, match='"ring", which is not wired'):
        cell.manual.grab_views("anna", {"main": (View(lights={"ring": 1}), 0)})
    assert cell.station.machine.status.manual is None


def test_a_new_calibration_serves_the_next_cycle_and_no_earlier_one_is_lost(cell, tmp_path):
    path = tmp_path / "calibration.json"
    old, cell.cell.optics = Calibration.load(path), cell.cell.optics.bumped(0.5, 0)
    token, points = taken(cell), []
    for turn in range(12):
        pendant = cell.upkeep.hold_up(token, "top", "mark", turn)
        points.append(Observation(*find_mark(cell.manual.grab(token, View()).image), *pendant))
    new = fit_robot(points, Setup(size=SMALL, camera_serial="SIM-0001"))
    for change, why in (({"size": (4000, 3000)}, "4000x3000"), ({"camera_serial": "other"}, "not wired here")):
        with pytest.raises(ManualError, match=why):
            cell.upkeep.adopt(token, new.model_copy(update=change))
    assert versions(path) == [path]
    cell.upkeep.adopt(token, new, "after the bump")
    with pytest.raises(ManualError, match="calibrated again"):
        cell.upkeep.adopt(token, old, amends=True)
    cell.upkeep.adopt(token, new, amends=True)
    assert [Calibration.load(file).plane for file in versions(path)] == [new.plane, new.plane, old.plane]
    assert any(row[:3] == ("anna", "calibrate", "robot") and "after the bump" in row[3] for row in audit(cell))
    cell.plc.request(Command.START)
    assert math.dist(pose_at(cell.plc.request())[:2], cell.cell.truth[:2]) < 0.02
    with pytest.raises(ManualError, match="told to start"):
        cell.upkeep.adopt(token, old)


def test_a_lens_is_kept_for_the_next_calibration_and_across_a_restart(tmp_path):
    with running(commissioned(tmp_path)) as cell:
        equipped(cell).upkeep.adopt_lens(taken(cell), LENS)
        assert cell.upkeep.calibrated().lens == LENS
    with running(tmp_path) as cell:
        assert cell.station.commands.calibrator.lens == LENS
    assert versions(tmp_path / "calibration.json") == [tmp_path / "calibration.json"]
