"""A whole station on simulated devices, driven over Modbus."""

import math
import struct
import threading

import pytest

from drivers.protocols import DeviceError, Fault
from drivers.sim.part import Part, centred
from imaging.errors import InputError, StationError
from station.control.codes import Cause, Command, DeviceFault, State, StationFault
from station.control.messages import Request
from station.demo.plc import pose_at
from station.pipeline.result import Reason, Verdict
from tests.drivers.robot.fakes import FakeRobot
from tests.station.cells import commissioned, edit_recipe, good_cell, running, wait_for

STAGE = {"driver": "sim", "settle_s": 0}


@pytest.fixture
def data(tmp_path):
    return commissioned(tmp_path)


def outcome(registers):
    """State, alarm, verdict and reason."""
    return [registers[address] for address in (101, 105, 121, 122)]


PASSED = [State.READY, 0, Verdict.PASS, 0]


def hold(device, method):
    """Make the method block, as a stuck device would. Returns the events `entered` and `release`."""
    entered, release, usual = threading.Event(), threading.Event(), getattr(device, method)

    def stuck(*args):
        entered.set()
        release.wait(120)
        return usual(*args)

    setattr(device, method, stuck)
    return entered, release


def test_a_cycle_gives_the_true_pose_and_shutdown_darkens_the_light(data):
    with running(data) as cell:
        assert cell.cell.light_levels == {"dome": 0}
        for _ in range(5):
            registers = cell.plc.request()
            assert outcome(registers) == PASSED and registers[106] == 3
            assert math.dist(pose_at(registers)[:2], cell.cell.truth[:2]) < 0.02
        cell.cell.feeder = cell.cell.part = None
        assert outcome(cell.plc.request()) == [State.READY, 0, Verdict.NOT_LOCATED, Reason.ABSENT]
        assert cell.cell.light_levels == {"dome": 1}
    assert cell.cell.light_levels == {"dome": 0}
    assert not {"worker", "minder", "watchdog", "modbus"} & {thread.name for thread in threading.enumerate()}


def test_each_device_fault_has_its_alarm_and_a_reset_recovers(data):
    edit_recipe(data, "lcm", views={"main": {"stage_deg": 0.0}})
    with running(data, stage=STAGE) as cell:
        not_homed = DeviceFault.STAGE_NOT_HOMED
        assert outcome(cell.plc.request()) == [State.ERROR, not_homed, Verdict.ERROR, not_homed]
        cell.plc.request(Command.RESET)
        assert cell.plc.request(Command.HOME)[121] == Verdict.DONE
        for device in cell.devices:
            for fault in Fault:
                device.fault, code = fault, DeviceFault[f"{device.kind}_{fault}".upper()]
                assert outcome(cell.plc.request()) == [State.ERROR, code, Verdict.ERROR, code]
                assert outcome(cell.plc.request()) == [State.ERROR, code, Verdict.ERROR, Cause.ALARM_ACTIVE]
                assert outcome(cell.plc.request(Command.RESET)) == [State.ERROR, code, Verdict.ERROR, code]
                assert device.kind == "light" or cell.cell.light_levels == {"dome": 0}
                device.fault = None
                assert outcome(cell.plc.request(Command.RESET)) == [State.READY, 0, Verdict.DONE, 0]
            assert outcome(cell.plc.request()) == PASSED


def test_a_camera_that_is_missing_at_start_up_needs_only_a_reset(data):
    def unplug(station):
        station.rig.devices.cameras["top"].fault = Fault.UNPLUGGED

    with running(data, before_start=unplug) as cell:
        assert outcome(cell.raw.read())[:2] == [State.ERROR, DeviceFault.CAMERA_UNPLUGGED]
        cell.devices.cameras["top"].fault = None
        cell.plc.request(Command.RESET)
        assert outcome(cell.plc.request()) == PASSED


def test_nothing_moves_on_start_up_and_a_halt_stops_the_stage(data):
    world = good_cell()
    world.stage_deg = 1e6  # so far from home that it is still on its way when the halt comes
    with running(data, world, stage=STAGE) as cell:
        assert (cell.state(), world.stage_deg) == (State.READY, 1e6)
        cell.raw.write(0, 1, Command.HOME)
        wait_for(lambda: world.stage_deg < 1e6)
        assert outcome(cell.plc.request(Command.HALT)) == [State.HALTED, 0, Verdict.DONE, 0]
        wait_for(lambda: not cell.station.machine.working)
        assert world.stage_deg > 0 and cell.state() == State.HALTED


def test_a_stuck_camera_is_answered_for_and_the_light_goes_off_meanwhile(data):
    edit_recipe(data, "hasty", id=2, deadline_s=1.5)
    with running(data) as cell:
        _, release = hold(cell.devices.cameras["top"], "grab")
        registers = cell.plc.request(recipe_id=2)
        assert outcome(registers) == [State.ERROR, StationFault.WORKER_HUNG, Verdict.ERROR, StationFault.WORKER_HUNG]
        wait_for(lambda: cell.cell.light_levels == {"dome": 0})
        assert cell.raw.read()[100] == registers[100] and not cell.station.alive
        release.set()
        cell.plc.request(Command.RESET)
        assert outcome(cell.plc.request(recipe_id=1)) == PASSED
        wait_for(lambda: cell.raw.read()[100] != registers[100] and cell.station.alive)


def test_recipes_change_and_the_active_one_outlives_a_restart(data):
    edit_recipe(data, "second", id=2)
    edit_recipe(data, "unwired", id=3, views={"main": {"lights": {"ring": 0.5}}})
    with running(data) as cell:
        for command in (Command.SELECT, Command.RUN):
            for recipe_id, reason in ((9, Cause.UNKNOWN_RECIPE), (3, Cause.BAD_RECIPE)):
                registers = cell.plc.request(command, recipe_id)
                assert (outcome(registers), registers[102]) == ([State.READY, 0, Verdict.ERROR, reason], 1)
        assert outcome(cell.plc.request(Command.HOME)) == [State.READY, 0, Verdict.ERROR, Cause.NO_STAGE]
        (memory := data / "recipe-in-use.toml").unlink()
        memory.mkdir()  # so that the change cannot be stored at first
        assert cell.plc.request(Command.RUN, 2)[122] == StationFault.STORAGE_FAILED
        memory.rmdir()
        cell.plc.request(Command.RESET)
        registers = cell.plc.request(Command.RUN, 2)
        assert (outcome(registers), registers[102], registers[103]) == (PASSED, 2, 1)
    with running(data) as cell:
        assert cell.raw.read()[102] == 2
    (data / "recipes/second/recipe.toml").unlink()
    with pytest.raises(StationError, match="Recipe 2 was active"), running(data):
        pass


def test_two_recipes_with_one_id_are_refused(data):
    edit_recipe(data, "copy")
    with pytest.raises(InputError, match="both have id = 1"), running(data):
        pass


def test_with_no_calibration_the_plc_gets_an_error_and_an_operator_gets_pixels(data):
    (data / "calibration.json").unlink()
    recipe = data / "recipes/lcm/recipe.toml"
    recipe.write_text(recipe.read_text().replace("tolerance_px", "tolerance_mm"))
    with running(data) as cell:
        assert outcome(cell.plc.request()) == [State.READY, 0, Verdict.ERROR, Cause.NO_CALIBRATION]
        heard = []
        cell.station.machine.listeners.append(heard.append)
        assert cell.station.machine.submit(Request(Command.RUN))
        assert wait_for(lambda: heard)[0].result.pick
        assert cell.raw.read()[120] == 0


def test_the_record_comes_before_the_result_and_its_failure_is_an_error(data):
    with running(data) as cell:
        entered, release = hold(cell.station.recorder, "commit")
        cell.raw.write(0, 1, Command.RUN)
        assert entered.wait(60)
        registers = cell.raw.read()
        assert (registers[101], registers[106], registers[120]) == (State.BUSY, 1, 0)
        release.set()
        assert outcome(cell.raw.answer(1)) == PASSED

        def full_disk(*_):
            raise InputError("The disk is full.")

        cell.station.recorder.commit = full_disk
        registers = cell.plc.request()
        assert (registers[105], registers[121], registers[123]) == (StationFault.STORAGE_FAILED, Verdict.ERROR, 0)


def test_an_id_that_cannot_be_stored_moves_nothing(data):
    with running(data) as cell:
        (data / "requests.toml").mkdir()
        assert cell.plc.request()[122] == StationFault.STORAGE_FAILED
        assert cell.cell.part is None


def test_a_bug_is_an_alarm_and_not_the_end_of_the_worker(data):
    with running(data) as cell:
        feeder, cell.cell.feeder = cell.cell.feeder, iter([1 / 3])
        assert cell.plc.request()[105] == StationFault.INTERNAL_ERROR
        cell.cell.feeder = feeder
        cell.plc.request(Command.RESET)
        assert outcome(cell.plc.request()) == PASSED


@pytest.mark.parametrize("trigger", ["software", "hardware"])
def test_further_exposures_are_taken_only_where_the_camera_can_give_them(data, trigger):
    world = good_cell()
    world.feeder, world.part = None, Part(centred(world.optics.aim), bad_light="whiteout")
    with running(data, world, cameras={"top": {"driver": "sim", "trigger": trigger}}) as cell:
        camera, asked = cell.devices.cameras["top"], []
        grab = camera.grab

        def one_exposure_only(exposure, deadline):
            asked.append(exposure.ev)
            if exposure.ev:
                raise DeviceError("camera", "top", Fault.REFUSED, "has no exposure control.")
            return grab(exposure, deadline)

        camera.grab = one_exposure_only
        entered, release = hold(cell.station.recorder, "commit")
        cell.raw.write(0, 1, Command.RUN)
        assert entered.wait(60)
        may_move = bool(cell.raw.read()[106] & 2)
        release.set()
        assert outcome(cell.raw.answer(1))[:3] == [State.READY, 0, Verdict.NOT_LOCATED]
    assert may_move == (asked == [0]) == (trigger == "hardware")


def test_a_robot_is_offered_only_the_plcs_live_poses(data):
    with FakeRobot() as robot:
        robot.registers[128] = 99
        table = {"profile": "universal_robots", "host": "127.0.0.1", "port": robot.port, "timeout_s": 20}
        with running(data, robot=table, plc={"pose_ttl_s": 600}) as cell:
            assert robot.registers[128] == 0
            registers = cell.plc.request()
            assert robot.picks == [(1, struct.pack(">6H", *(registers[a] for a in range(124, 130))))]
            cell.station.machine.submit(Request(Command.RUN))
            wait_for(lambda: cell.state() == State.READY)
            assert (len(robot.picks), robot.registers[128]) == (1, 1)
            cell.station.machine.submit(Request(Command.HALT))
            wait_for(lambda: robot.registers[128] == 0)
            cell.plc.request(Command.START)
            robot.writable = [128]
            registers = cell.plc.request()
            assert (registers[105], registers[123], len(robot.picks)) == (DeviceFault.ROBOT_REFUSED, 0, 1)
